"""Puts labelled sentences in their drafts, as the gate sees them, for the examples of the models that check them."""

import json
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar, cast

from hindgate.adapters.files.check_rows import Row
from hindgate.core import Snapshot, parse
from hindgate.core.case import Case, Request
from hindgate.core.roles import Role
from hindgate.core.text.json_records import name_as_words
from hindgate.core.text.markdown import Unit
from hindgate.core.text.sentences import plain
from hindgate.graph import load_policy
from hindgate.policies.conversation import request_fields
from hindgate.policies.evidence import precedence
from hindgate.policies.replies.draft import Draft
from training import sources
from training.sources import LabelledSentence, Message

Item = TypeVar("Item")

_POLICY = load_policy()
LABEL_BY_VERDICT = {"supported": "entailment", "unsupported": "neutral", "contradicted": "contradiction"}
_CHECKED_ROLES = ("record", "rule", "action", "commitment")
# The role model errs. So some statements are read in the other's role, and some talk as a statement.
_MISTAKEN_ROLES: dict[str, Role] = {"record": "rule", "rule": "record", "talk": "commitment", "admission": "rule"}
_CHANCE_OF_A_MISTAKE = 0.12
_FEWEST_WORDS_OF_TALK = 7


class Statement(NamedTuple):
    """A labelled sentence in its draft, with the role in which it is read."""

    draft: Draft
    unit: Unit
    role: Role
    verdict: str


def build_draft(messages: list[Message], text: str) -> Draft:
    """Return a reply as the gate sees it after this conversation, with no memories."""
    row = parse(Row, {"messages": messages, "draft": text}, "a training row")
    request = Request(id="", thread_id="", **request_fields.request_fields(row.conversation, _POLICY))
    evidence = precedence.gather_evidence(Case(request=request, evidence=Snapshot.of([])))
    return Draft(text, request.message, evidence, _POLICY.thresholds("local"))


def labelled(draft: Draft, sentences: Iterable[LabelledSentence]) -> Iterator[Statement]:
    """Yield those of a draft's labelled sentences that the checker may be given."""
    units_by_text = {unit.text: unit for unit in draft.units}
    for sentence in sentences:
        unit = units_by_text.get(plain(sentence.text))
        if unit is None or sentence.verdict not in LABEL_BY_VERDICT:
            continue
        is_mistaken = random.Random(sentence.text).random() < _CHANCE_OF_A_MISTAKE
        if sentence.role in _CHECKED_ROLES:
            role = _MISTAKEN_ROLES.get(sentence.role, sentence.role) if is_mistaken else sentence.role
            yield Statement(draft, unit, cast(Role, role), sentence.verdict)
        elif is_mistaken and sentence.role in _MISTAKEN_ROLES and len(unit.text.split()) >= _FEWEST_WORDS_OF_TALK:
            yield Statement(draft, unit, _MISTAKEN_ROLES[sentence.role], sentence.verdict)


def said_alone(messages: list[Message], sentences: Iterable[LabelledSentence]) -> Iterator[Statement]:
    """Yield the statements of sentences that are each a whole reply to these messages."""
    draft = build_draft(messages, "Replaced below.")
    for sentence in sentences:
        yield from labelled(replace(draft, text=sentence.text), [sentence])


def of_businesses(businesses: Iterable[dict[str, Any]]) -> list[Statement]:
    """Return the statements of businesses that are written as in `rows/businesses/`."""
    return [
        statement
        for business in businesses
        for statement in said_alone(
            sources.business_messages(business), sources.labelled_sentences(business["sentences"])
        )
    ]


def sample(items: Sequence[Item], most: int) -> list[Item]:
    """Return a fixed sample of at most so many items, in their own order."""
    return [items[index] for index in sorted(random.Random(0).sample(range(len(items)), min(most, len(items))))]


def of_reply(reply: sources.LabelledReply) -> Iterator[Statement]:
    """Yield the statements of a recorded reply."""
    return labelled(build_draft(reply.messages, reply.draft), reply.sentences)


def values_by_key(replies: Iterable[sources.LabelledReply]) -> dict[str, set[str]]:
    """Return the values that the replies give to each state, such as "status"."""
    values: dict[str, set[str]] = defaultdict(set)
    for reply in replies:
        for key, value in reply.states.values():
            values[key].add(value)
    return values


def with_other_states(
    statement: Statement, key: str, value: str, values: dict[str, set[str]]
) -> list[tuple[Statement, str]]:
    """Return a true statement made wrong by each other value of its record's state, and the line that shows it.

    The first is chosen at random, by a fixed seed. `values` is from `values_by_key`.
    """
    others = sorted(other for other in values[key] if other.split()[0] != value.split()[0])
    first = random.Random(statement.unit.text).choice(others) if others else None
    return [
        (
            statement._replace(draft=_with_changed_field(statement.draft, key, value, other), verdict="contradicted"),
            f"{name_as_words(key)}: {name_as_words(other)}",
        )
        for other in sorted(others, key=lambda other: other != first)
    ]


def _with_changed_field(draft: Draft, key: str, old_value: str, new_value: str) -> Draft:
    """Return the draft with `"key": "old_value"` given the new value throughout its evidence."""
    old_field, new_field = (f"{json.dumps(key)}: {json.dumps(value)}" for value in (old_value, new_value))
    evidence = [
        item.model_copy(update={"text": item.text.replace(old_field, new_field)}) for item in draft.raw_evidence
    ]
    return replace(draft, raw_evidence=evidence)
