"""Deciding logged requests again for `hindgate replay`, and operators' verdicts for `calibrate`."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

from hindgate.core import sensitive
from hindgate.core.audit import FAILED, Entry, Logged
from hindgate.core.case import Case
from hindgate.core.values import Frozen, Json, Scope
from hindgate.policies.audit import replay
from hindgate.policies.audit.entries import PAYLOAD_FORMAT
from hindgate.policies.evidence import precedence
from hindgate.policies.memory.erasure import FORGOTTEN
from hindgate.policies.policy import Policy

_OUTCOMES = {"release": "answered", "hold": "review", "clarify": "clarify"}


class Replayed(Frozen):
    """One logged decision, beside what a policy would decide now.

    Attributes:
        number: The entry's position in the audit log.
        result: "undecidable" if the policy needs something that was never stored, and "erased" if
            the entry's payload is gone.
        was: The outcome or verdict that was logged.
        now: The one that the policy gives.
        reasons: Why it gives that, or why it cannot decide.
    """

    number: int
    request_id: str
    stage: str
    tool: str | None
    result: Literal["same", "changed", "undecidable", "erased"]
    was: str | None = None
    now: str | None = None
    reasons: tuple[str, ...] = ()


def replayed(entries: Iterable[Logged], policy_for: Callable[[Entry], Policy]) -> Iterator[Replayed]:
    """Yield each gate and action decision of the log, decided again under the policy given for it.

    No model, tool or record loader is called.
    """
    for logged in entries:
        entry = logged.entry
        if entry.kind not in ("gate", "action") or entry.stage == FAILED:
            continue
        subject = {
            "number": logged.number,
            "request_id": entry.correlation_id,
            "stage": entry.stage,
            "tool": entry.tool_name,
        }
        yield Replayed.model_validate(subject | _compare(logged, policy_for(entry)))


def _compare(logged: Logged, policy: Policy) -> dict[str, Any]:
    """Decide a logged entry again, and return the comparison as fields of a `Replayed`."""
    payload = logged.payload
    if payload is None:
        return {"result": "erased"}
    if payload["format"] > PAYLOAD_FORMAT:
        return {"result": "undecidable", "reasons": ["a later release recorded it"]}
    scope = Scope.model_validate(payload["scope"])
    is_an_action = "action" in payload
    # A route that is not in `_OUTCOMES` leads on to the worker, for a first draft or a revision.
    worker_outcome = "proceed" if logged.entry.stage == "preflight" else "revise"
    was = payload["action"]["verdict"] if is_an_action else _OUTCOMES.get(payload["route"], worker_outcome)

    try:
        if is_an_action:
            now, reasons = _replay_action(payload, scope, logged.entry, policy)
        else:
            route, reasons = replay.route(Case.model_validate(payload["case"]), scope, policy, payload.get("earlier"))
            now = _OUTCOMES.get(route, worker_outcome)
    except replay.Undecidable as error:
        return {"result": "undecidable", "was": was, "reasons": [str(error)]}

    if now == was:
        return {"result": "same", "was": was, "now": now, "reasons": reasons}
    if now == worker_outcome:
        reason = "the worker would run, and that draft was never written"
        return {"result": "undecidable", "was": was, "now": now, "reasons": [reason]}
    if FORGOTTEN in json.dumps(payload):
        return {"result": "undecidable", "was": was, "reasons": ["a document that it had seen is forgotten"]}
    if is_an_action and now == "deny" and sensitive.kinds(payload["action"]):
        reasons = (*reasons, "a sensitive value was redacted, so a rule may have read its mark")
    return {"result": "changed", "was": was, "now": now, "reasons": reasons}


def _replay_action(payload: Json, scope: Scope, entry: Entry, policy: Policy) -> tuple[str | None, tuple[str, ...]]:
    """Return the verdict that a logged tool call would get under this policy, and the reasons."""
    action = replay.verdict(payload, scope, entry, policy)
    is_no_longer_denied = payload["action"]["verdict"] == "deny" and action.verdict != "deny"
    if is_no_longer_denied and action.write:
        request = payload["request"]
        if request["judge"] and not request["only_act"]:
            caveat = "the judge was never asked, and might raise this one step"
            return action.verdict, (*action.reasons, caveat)
    return action.verdict, action.reasons


def operator_labels(entries: Iterable[Logged]) -> Iterator[dict[str, Any]]:
    """Yield a labelled row for `calibrate` from each draft or question that an operator decided.

    A draft that they approved is "good", and one that they rejected or rewrote is "bad". A question
    that they approved is answerable.
    """
    for logged in entries:
        payload = logged.payload
        is_about_a_reply = logged.entry.kind == "human" and logged.entry.stage in ("draft", "question")
        if not is_about_a_reply or not payload:
            continue
        case = Case.model_validate(payload["case"])
        is_approved = payload["settlement"]["type"] == "approve"
        row = {
            "id": payload["review_id"],
            "question": case.request.message,
            # In their order, since the draft's citations point to them by position.
            "facts": [fact.text for fact in case.evidence.facts],
            "messages": list(_conversation(case)),
        }
        if case.draft is None:
            yield row | {"answerable": is_approved}
        else:
            yield row | {"draft": case.draft, "label": "good" if is_approved else "bad"}


def _conversation(case: Case) -> Iterator[dict[str, Any]]:
    """Yield a case as OpenAI-style messages, for a row that `calibrate` can check again.

    They are its instructions, dialogue and message, then each tool call with its result.
    """
    request = case.request
    for text in request.instructions:
        yield {"role": "system", "content": text}
    for turn in request.dialogue:
        yield {"role": turn.role, "content": turn.text}
    yield {"role": "user", "content": request.message}
    for item in precedence.gather_evidence(case):
        if item.call:
            yield {"role": "assistant", "tool_calls": [{"id": item.id, **dict(item.call)}]}
            status = "success" if item.status == "executed" else "error"
            yield {"role": "tool", "tool_call_id": item.id, "content": item.text, "status": status}
