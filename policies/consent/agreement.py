"""What code can say of a customer's consent: whether its values are the proposal's, and whether those were shown."""

import json
import re
import string
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from decimal import Decimal

from hindgate.core.actions import Action
from hindgate.core.case import Request
from hindgate.core.evidence import Evidence
from hindgate.core.reviews import Effect
from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record
from hindgate.core.text.sentences import plain, sentences, terms
from hindgate.core.values import Json
from hindgate.policies.consent import quotations, signatures, units
from hindgate.policies.policy import Policy
from hindgate.policies.rules import templates
from hindgate.policies.values import Value, values

_DETAIL_CHARS = 4000
_COMMON_PHRASE_CHARS = 20  # a customer may well say "Sounds good." after the agent has
_UNSPACED = "[\\u0e00-\\u0e4f\\u3040-\\u30ff\\u4e00-\\u9fff\\uac00-\\ud7af]"
# Chinese, Japanese, Korean and Thai put no space around a figure, and without one it is not read as a value.
_FIGURE_EDGE = re.compile(rf"(?<={_UNSPACED})(?=\d)|(?<=\d)(?={_UNSPACED})")
_GO_AHEAD = "shall go ahead proceed continue confirm approve agree want like wish ok okay correct right sound good"
# A sentence that declines offers nothing to agree to.
_DECLINES = re.compile(r"\b(?:not|cannot|unable|never)\b|n['\u2019]t\b", re.IGNORECASE)


def _named(action: Action, evidence: Sequence[Evidence]) -> Iterator[tuple[Record, list[Record]]]:
    """Each record that an argument names by its id, with its rivals: those like it, beside it, that none names."""
    ids = {
        str(value) for value in json_records.scalars(action.call.args) if isinstance(value, str) or type(value) is int
    }

    def is_named(record: Record) -> bool:
        return any(str(id) in ids for _, id in record.ids)

    results = (json_records.read(item.text) for item in evidence if item.origin == "tool")
    top = json_records.Record("", (), (json_records.tree(action.record), *filter(None, results)))
    for parent in top.walk():
        for record in filter(is_named, parent.children):
            others = () if parent is top else (each for each in parent.children if not is_named(each))
            yield record, [other for other in others if other.ids and other.ids[0][0] == record.ids[0][0]]


def _texts(record: Record) -> Iterator[str]:
    """The words of a record and of its parts. Its numbers, such as a balance, are no part of a proposal."""
    yield from (value for _, value in record.fields if isinstance(value, str))
    for child in record.children:
        yield from () if any(each.ids for each in child.walk()) else _texts(child)


def _records_of(action: Action, evidence: Sequence[Evidence]) -> list[Record]:
    """The call's own record, and those that its arguments name."""
    return [json_records.tree(action.record), *(record for record, _ in _named(action, evidence))]


def own_words(
    message: str, action: Action, last_reply: str, policy: Policy, could_be_a_name: Callable[[str], bool]
) -> str:
    """Return what the customer wrote in answer to this proposal, without their signature or what they quote.

    It is empty if they only quote, if they ask the proposal back, or if they quote a question about another proposal.
    """
    if quotations.quotes_another_question(message, action.description, policy.wording.confirm):
        return ""
    notes = [result.message for result in action.rules if result.verdict == "confirm"]
    said_before = [sentence for sentence in sentences(last_reply) if len(sentence) > _COMMON_PHRASE_CHARS]
    our_texts = [action.description, *notes, policy.wording.confirm, *said_before]
    answer = quotations.own_words(message, our_texts)
    proposal = f"{action.description} {json.dumps(action.call.args, ensure_ascii=False)}"
    answer = signatures.without_signature(answer, proposal, could_be_a_name)
    return "" if quotations.asks_it_back(answer, action.description) else answer


def with_our_amounts(answer: str, action: Action, last_reply: str, evidence: Sequence[Evidence]) -> str:
    """Return the answer with each of the proposal's amounts written as in the proposal: "fifty dollars" as "$50.00"."""
    return units.with_our_amounts(answer, action, _records_of(action, evidence), last_reply)


def details(action: Action, evidence: Sequence[Evidence]) -> tuple[str, str]:
    """The call, and the words of the records that it names."""
    said = "; ".join(dict.fromkeys(text for record in _records_of(action, evidence) for text in _texts(record)))
    return f"{action.call.name} {json.dumps(action.call.args, ensure_ascii=False)}", said[:_DETAIL_CHARS]


def differences(message: str, action: Action, last_reply: str, evidence: Sequence[Evidence], schema: Json) -> list[str]:
    """The values and units in a message that are not the proposal's, and the words in it that name another choice."""
    message = _FIGURE_EDGE.sub(" ", message)
    action = action.model_copy(update={"description": _FIGURE_EDGE.sub(" ", action.description)})
    return [
        *_other_values(message, action, last_reply, evidence),
        *units.other_units(message, action, _records_of(action, evidence), last_reply),
        *_other_choices(message, action, evidence, schema),
    ]


def _other_values(message: str, action: Action, last_reply: str, evidence: Sequence[Evidence]) -> list[str]:
    """A value that the agent has just shown differs from nothing if the proposal has none of its sort.

    Nor does another record's id beside this one's, as in "Yes, cancel both W1 and W2".
    """
    call, named = details(action, evidence)
    said = [value for sentence in sentences(message) for value in values(plain(sentence)) if _is_a_detail(value)]
    proposed = [*values(action.description), *values(call)]
    numbers = [value for value in json_records.scalars(action.call.args) if type(value) in (int, float)]
    restated = {_sort(value) for value in said if value.kind == "id" and _is_among(value, proposed)}
    taken = {_sort(value) for value in proposed} - restated | ({"money", "number"} if numbers else set())
    ours = [*proposed, *(value for value in values(named) if not value.money)]
    ours += [value for value in values(last_reply) if _sort(value) not in taken]
    args = action.call.args
    sizes = {Decimal(len(value)) for value in args.values() if isinstance(value, list)}
    sizes |= {Decimal(value) / 100 for name, value in args.items() if type(value) is int and "cents" in name}
    return [v.written for v in said if not _is_among(v, ours) and not (v.kind == "number" and v.size in sizes)]


def _is_a_detail(value: Value) -> bool:
    """Not "that one", and not a field's name."""
    return value.written.lower() != "one" and not (value.spelt_out and "_" in value.written)


def _sort(value: Value) -> str:
    """Values of one sort could stand in each other's place. A payment method has ids of several forms."""
    written = value.written
    if value.kind == "ending" or (value.kind == "id" and "_" in written):
        return "method"
    if value.kind == "id" or (written.isdigit() and len(written) > 4):
        return "email" if "@" in written else f"id of {len(written)}"
    if value.kind == "number":
        return "money" if value.money else " ".join(sorted(value.units)) or "number"
    return "time"


def _other_choices(message: str, action: Action, evidence: Sequence[Evidence], schema: Json) -> Iterator[str]:
    """An argument's other options, and the records beside one that an argument names, such as another card."""
    fields = schema.get("function", {}).get("parameters", {}).get("properties", {})
    rivals = [str(option) for field in fields.values() for option in field.get("enum", ())]
    rivals += [text for _, others in _named(action, evidence) for other in others for text in _texts(other)]
    chosen = terms(json_records.words(" ".join([action.description, *details(action, evidence)])))
    said = terms(json_records.words(message))
    for rival in dict.fromkeys(rivals):
        words = {term for term in terms(json_records.words(rival)) if term.isalpha()}
        if words - chosen and words <= said:
            yield rival


def _is_among(value: Value, others: Sequence[Value]) -> bool:
    return any(_same(value, other) for other in others)


def _same(value: Value, other: Value) -> bool:
    if value.kind == "date":
        return any(a[1:] == b[1:] and (a[0] == b[0] or not a[0] * b[0]) for a in value.days for b in other.days)
    if value.kind == other.kind == "number":
        return value.size == other.size and (not value.units or not other.units or bool(value.units & other.units))
    if value.kind in ("number", "ending") and value.written.isdigit():  # the end of an id
        return other.written == value.written or (len(value.written) > 3 and other.written.endswith(value.written))
    return bool(value.wants & other.gives) or (value.kind == "time" and value.key == other.key)


def was_shown(action: Action, request: Request, effects: Sequence[Effect], policy: Policy) -> bool:
    """Whether the reply before the message showed all that a confirmation of this action would.

    It has every value of the description. No rule has added a reason, and no write of the thread was described alike.
    """
    if not policy.gate.consent_already_given or action.waits_for != "confirm" or request.only_act:
        return False
    if any(result.verdict == "confirm" and result.rule != "approval" for result in action.rules):
        return False
    if not any(result.rule == "requested" and result.verdict == "allow" for result in action.rules):
        return False
    if any(effect.description == action.description and effect.status != "permitted" for effect in effects):
        return False
    if (
        request.today
        and request.previous
        and request.today - request.previous > timedelta(minutes=policy.limits.confirm_minutes)
    ):
        return False
    last = next((turn.text for turn in request.dialogue[-1:] if turn.role == "assistant"), "")
    receipts = (policy.wording.done, policy.wording.not_done, policy.wording.may_have_run)
    lines = "\n".join(line for line in last.splitlines() if not line.startswith(receipts))
    reply = "\n".join(sentence for sentence in sentences(lines) if not _DECLINES.search(sentence))
    shown = list(_described(action, policy.tools[action.call.name].describe))
    return bool(shown) and all(_shows(reply, value) for value in shown)


def shows_proposal(text: str, action: Action, policy: Policy) -> bool:
    """Whether a text in other words has every value of the action's description, and each reason that a rule adds."""
    offered = "\n".join(sentence for sentence in sentences(text) if not _DECLINES.search(sentence))
    described = list(_described(action, policy.tools[action.call.name].describe)) or [action.description]
    reasons = [r.message for r in action.rules if r.verdict == "confirm" and r.rule not in ("approval", "requested")]
    return all(_shows(offered, value) for value in described) and all(_shows(text, reason) for reason in reasons)


def keeps_our_words(text: str, action: Action, policy: Policy) -> bool:
    """Whether a text names the action as its description does, and asks for nothing but a go-ahead.

    It stands in for a reader that can tell "Shall I make the payment?" from "Shall I call off the payment?".
    """
    named = action.description if policy.tools[action.call.name].describe else action.call.name
    ours = {term for term in terms(json_records.words(named)) if term.isalpha()}
    allowed = ours | terms(json_records.words(f"{action.description} {policy.wording.confirm} {_GO_AHEAD}"))
    for question in (sentence for sentence in sentences(text) if sentence.endswith(("?", "\uff1f", "\u061f"))):
        if _DECLINES.search(question) or any(term.isalpha() for term in terms(json_records.words(question)) - allowed):
            return False
    return ours <= terms(json_records.words(text))


def _described(action: Action, template: str | None) -> Iterator[str]:
    if template is None:
        yield from (str(value) for value in json_records.scalars(action.call.args))
        return
    for _, field, spec, _ in string.Formatter().parse(template):
        if field is not None:
            yield templates.fill(f"{{{field}:{spec}}}", {"args": action.call.args, "record": action.record})


def _shows(reply: str, value: str) -> bool:
    """Its numbers, dates and ids in any form, and each of its other words."""
    found, rest = values(value), value
    for each in reversed(found):
        rest = rest[: each.start] + " " + rest[each.end :]
    has_words = terms(json_records.words(rest)) <= terms(json_records.words(reply))
    return has_words and all(_is_among(each, values(re.sub(r"[*`]", "", reply))) for each in found)
