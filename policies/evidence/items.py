"""Turns a case's memories, instructions, tool results and user's words into items of evidence."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from hindgate.core.actions import Call, Result
from hindgate.core.case import Case, Request
from hindgate.core.evidence import Evidence, Fact, Status
from hindgate.core.note_keys import IMPORTED, SIDE
from hindgate.core.values import Json, digest
from hindgate.policies.conversation import speech
from hindgate.policies.memory import relative_dates

_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me)\b")
_MAX_ID_CHARS = 40


def memory_item(fact: Fact, today: datetime | None, superseded_by: str | None, conflicts_with: str | None) -> Evidence:
    """Return a recalled fact as an item of evidence.

    Args:
        superseded_by: The id of the memory that outdates it, if any.
        conflicts_with: The id of a memory that disagrees with it, if neither wins.
    """
    return Evidence(
        id=fact.id,
        **_dated_text_fields(fact, today),
        own_words=fact.is_hearsay,
        imported=fact.is_hearsay and (IMPORTED in fact.data or SIDE in fact.data),
        speaker=_speaker(fact),
        kind=fact.kind,
        at=fact.at,
        status=fact.status,
        document_id=fact.document_id,
        superseded_by=superseded_by,
        conflicts_with=conflicts_with,
        instructs=speech.instructs(fact.text),
    )


def _dated_text_fields(fact: Fact, today: datetime | None) -> Json:
    """Return a memory's `text` with dates for words such as "tomorrow", and its `lapsed` phrases.

    Only a short, dated note is changed. In a constraint or in shared knowledge, "today" is any day.
    A phrase has lapsed if it would mean another time today.
    """
    if today is None or fact.at is None:
        return {"text": fact.text}
    is_a_rule = bool(fact.knowledge) or fact.kind == "constraint"
    if is_a_rule or not speech.is_note(fact.text):
        return {"text": fact.text}
    written_on = fact.at.astimezone(today.tzinfo).date()
    text, lapsed = relative_dates.anchored(fact.text, written_on, today.date())
    return {"text": text, "lapsed": lapsed}


def _speaker(fact: Fact) -> str:
    """Return the source of a fact that says "I", so that it is not taken for the user's word.

    It is "" if the fact has no "I", "my" or "me", or if the user is its source.
    """
    if fact.source == "user" or fact.by_customer or not _FIRST_PERSON.search(fact.text):
        return ""
    return fact.source


def instruction_and_date_items(request: Request) -> list[Evidence]:
    """Return the request's instructions as items s1, s2 and so on, and any date of today as d1."""
    items = [
        Evidence(id=f"s{number}", text=text, origin="instructions")
        for number, text in enumerate(request.instructions, 1)
    ]
    if today := request.today:
        items.append(Evidence(id="d1", text=f"Today is {today:%A, %Y-%m-%d}.", origin="clock"))
    return items


def user_items(request: Request) -> list[Evidence]:
    """Return the user's messages, from the oldest to this request's, as u1, u2 and so on."""
    earlier_texts = [turn.text for turn in request.dialogue if turn.role == "user"]
    texts = [text for text in (*earlier_texts, request.message) if text]
    return [Evidence(id=f"u{number}", text=text, origin="user") for number, text in enumerate(texts, 1)]


def result_items(case: Case) -> list[Evidence]:
    """Return the tool results in order: t1, t2... from earlier turns, then this one's o1, o2..."""
    results = {f"t{number}": result for number, result in enumerate(case.request.results, 1)}
    for number, action in enumerate(case.actions, 1):
        if action.status != "proposed":
            results[f"o{number}"] = action.outcome
    superseded_by = _find_superseded_results(results)
    return [_result_item(id, result, superseded_by.get(id)) for id, result in results.items()]


def _find_superseded_results(results: Mapping[str, Result]) -> dict[str, str]:
    """Map the id of each outdated result to that of the last, different result of the same call.

    `results` are by id, oldest first. A call that failed outdates nothing, and a write that was
    done is never outdated.
    """
    call_digests = {id: digest(result.call.name, result.call.args) for id, result in results.items()}
    last_success_by_call = {call_digests[id]: id for id, result in results.items() if result.done}
    superseded_by = {}
    ids_so_far = set()
    for id, result in results.items():
        ids_so_far.add(id)
        last_id = last_success_by_call.get(call_digests[id], id)
        has_a_later_result = last_id not in ids_so_far
        is_done_write = result.write and result.done
        if has_a_later_result and results[last_id].text != result.text and not is_done_write:
            superseded_by[id] = last_id
    return superseded_by


def _result_item(id: str, result: Result, superseded_by: str | None) -> Evidence:
    """Return a tool's result as evidence. Unless it is done, the text first names the call."""
    status: Status | Literal["unknown"]
    if result.done:
        status = "executed"
        text = result.text
    elif result.unknown:
        status = "unknown"
        text = f"{_name_with_ids(result.call)}: {result.text}"
    else:
        status = "failed"
        text = f"{_name_with_ids(result.call)} was not done. {result.text}"
    return Evidence(
        id=id,
        text=text,
        origin="tool",
        status=status,
        superseded_by=superseded_by,
        call=result.call,
        write=result.write,
        unclear=result.unclear,
    )


def _name_with_ids(call: Call) -> str:
    """Return a call's tool and the ids among its arguments, such as "refund A-17".

    A reply may name those ids. The call's amounts are left out, being only the worker's wish.
    """
    ids = [value for name, value in call.args.items() if isinstance(value, str) and name.endswith("id")]
    return " ".join([call.name, *(id[:_MAX_ID_CHARS] for id in ids)])
