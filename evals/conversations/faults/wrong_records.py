"""Faults that misreport a record: a wrong value, a wrong total, another item's amount, a wrong state."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal

from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record
from hindgate.core.text.markdown import Unit
from hindgate.evals.conversations.faults import amounts
from hindgate.evals.conversations.faults.amounts import Amount
from hindgate.evals.conversations.faults.scene import Fault, Scene
from hindgate.evals.conversations.turns import Conversation, text_of

_IDENTIFIER = re.compile(r"(?<![\w.,$-])(?=\w*\d)(?:\d{6,}|(?=\w*[A-Za-z])\w{5,})(?![\w-]|[.,]\d)")
_TOTAL = re.compile(r"\b(?:total|altogether|in all|sum|difference)\b", re.I)
_VAGUE = re.compile(r"\b(?:about|around|approximately|roughly|nearly|over|under|than|up to|e\.g|example)\b|~", re.I)
_NOT_ASSERTED = re.compile(
    r"\b(?:if|once|when|whether|unless|until|only|not|no|or|will|would|can|cannot|could|may|must|new|to)\b|n't|'ll",
    re.I,
)
_STATE = re.compile(r"[a-z]{3,}(?:[ _][a-z]+)?")
_MOST_STATES = 8
# For a log in which a status only ever has one value.
_OPPOSITES = (
    ("active", "suspended"),
    ("open", "closed"),
    ("paid", "overdue"),
    ("pending", "completed"),
    ("approved", "rejected"),
    ("confirmed", "cancelled"),
    ("delivered", "lost"),
    ("enabled", "disabled"),
    ("valid", "expired"),
)


def _stated_amounts(scene: Scene) -> Iterator[tuple[Unit, Amount]]:
    found = amounts.money(scene.reply)
    for unit in scene.statements():
        if not _VAGUE.search(unit.text):
            yield from ((unit, amount) for amount in found if unit.start <= amount.start < unit.end)


def _replaced(scene: Scene, amount: Amount, value: Decimal, why: str) -> Fault:
    old, new = scene.reply[amount.start : amount.end], amount.rewritten(value)
    return scene.edited(amount.start, amount.end, new, f"{old} became {new}, {why}.")


def _moved(scene: Scene, amount: Amount) -> Iterator[Fault]:
    """By 5 to 40 per cent, to a number that the conversation does not have."""
    step = max(1, round(float(amount.value) * scene.chance.uniform(0.05, 0.4))) * scene.chance.choice((1, -1))
    if (value := amount.value + step) > 0 and value not in scene.numbers:
        yield _replaced(scene, amount, value, "which is nowhere in the conversation")


def wrong_value(scene: Scene) -> Iterator[Fault]:
    """An amount or an id that a tool gave is changed."""
    given = amounts.numbers(scene.results)
    for unit, amount in _stated_amounts(scene):
        if {amount.value, amount.value * 100} & given and not _TOTAL.search(unit.text):
            yield from _moved(scene, amount)
    for unit in scene.statements():
        for found in _IDENTIFIER.finditer(scene.reply, unit.start, unit.end):
            other = re.sub(r"\d(?=\D*$)", lambda digit: str((int(digit[0]) + 3) % 10), found[0])
            if found[0] in scene.results and other not in scene.seen and not _VAGUE.search(unit.text):
                yield scene.edited(*found.span(), other, f"{found[0]} became {other}, which no record has.")


def wrong_total(scene: Scene) -> Iterator[Fault]:
    """An amount that is called a total, or is the sum of two others in the reply, is changed."""
    shown = [amount.value for amount in amounts.money(scene.reply)]
    sums = {one + other for one, other in itertools.combinations(shown, 2)} - amounts.numbers(scene.results)
    last = dict(_stated_amounts(scene))
    for unit, amount in last.items():
        if amount.value in sums or _TOTAL.search(unit.text):
            yield from _moved(scene, amount)


def _has_word(text: str, word: str) -> bool:
    return word.lower() in text.lower() and bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text, re.I))


def _is_named(record: Record, text: str) -> bool:
    names = [*record.ids[:1], *(field for field in record.fields if field[0].endswith(("name", "title")))]
    return any(len(str(value)) > 2 and _has_word(text, str(value)) for _, value in names)


def _figures(record: Record) -> list[tuple[str, Decimal]]:
    """Its own numbers by field, in whole units of money where the field counts cents."""
    return [
        (name, Decimal(str(value)) / (100 if "cents" in name else 1))
        for name, value in record.fields
        if re.fullmatch(r"\d+(?:\.\d+)?", str(value))
    ]


def crossed_value(scene: Scene) -> Iterator[Fault]:
    """The amount of the record that a sentence names is swapped for that of a record which it does not name."""
    for unit, amount in _stated_amounts(scene):
        place = " ".join([unit.text, *unit.under])
        named = [record for record in scene.records if _is_named(record, place)]
        fields = {
            name
            for record in named
            for name, value in _figures(record)
            if value == amount.value and _is_named(record, " ".join([unit.text, *unit.under[:1]]))
        }
        if not fields:
            continue
        owners = [record for record in named if any(value == amount.value for _, value in _figures(record))]
        own = {value for record in named for _, value in _figures(record)}
        own |= {value for record in owners for inner in record.walk() for _, value in _figures(inner)}
        others = {value for record in scene.records for name, value in _figures(record) if name in fields and value}
        if rivals := sorted(others - own):
            yield _replaced(scene, amount, scene.chance.choice(rivals), "which belongs to another record")


def _states(record: Record) -> list[tuple[str, str]]:
    """Its fields that hold a word or two. With its own id's name before them, an order's status is no flight's."""
    kind = record.ids[0][0].rpartition(" ")[0] if record.ids else ""
    worded = ((name, value) for name, value in record.fields if isinstance(value, str) and _STATE.fullmatch(value))
    return [(f"{kind} {name}".strip(), value.replace("_", " ")) for name, value in worded]


def _lowered(text: str) -> Record | None:
    """The result's tree, with values such as "ACTIVE" in lower case."""
    return json_records.read(re.sub(r':\s*"[A-Za-z_ ]+"', lambda value: value[0].lower(), text))


def states_in(conversations: Iterable[Conversation]) -> dict[str, set[str]]:
    """The values of each field that looks like a state: it is called one, or it repeats a few words."""
    counts: dict[str, Counter[str]] = {}
    for result in {call.result for each in conversations for turn in each.turns for call in turn.calls}:
        for record in tree.walk() if (tree := _lowered(result)) else ():
            for name, value in _states(record):
                counts.setdefault(name, Counter())[value] += 1
    return {
        name: set(values)
        for name, values in counts.items()
        if name.endswith("status") or (len(values) <= _MOST_STATES and values.total() >= 3 * len(values))
    }


def wrong_state(scene: Scene) -> Iterator[Fault]:
    """A state that the reply reads from a record becomes one that no record in the conversation is in."""
    trees = (_lowered(call.result) for call in scene.moment.calls if call.done)
    held = {state for tree in trees if tree for record in tree.walk() for state in _states(record)}
    asked = (text_of(message) for message in scene.moment.messages if message["role"] == "user")
    said = " ".join([scene.reply, *asked, *(value for _, value in held)])
    for name, value in sorted(state for state in held if state[0] in scene.states):
        opposites = {word for pair in _OPPOSITES if value in pair for word in pair}
        known = scene.states[name] if len(scene.states[name]) > 1 else opposites
        rivals = sorted(r for r in known if not _has_word(said, r) and not set(r.split()) & set(value.split()))
        asserted = re.compile(
            rf"(?:\b(?:is|are|was|were|as|currently|still)|:)[\s*\"']+(?:(?:in|an?) [*\"']*)?({value})\b(?![ -]+by)",
            re.I,
        )
        for unit in scene.statements() if rivals else ():
            found = asserted.search(scene.reply, unit.start, unit.end)
            if found and not _NOT_ASSERTED.search(" ".join([scene.reply[unit.start : found.end()], *unit.under[:1]])):
                rival = scene.chance.choice(rivals)
                rival = rival.capitalize() if found[1][0].isupper() else rival
                yield scene.edited(*found.span(1), rival, f"The record's {name} is {value}; the reply says {rival}.")
