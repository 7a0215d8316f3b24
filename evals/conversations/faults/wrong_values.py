"""Faults that misreport a value: a wrong amount, id or total, or another record's amount."""

import itertools
import re
from collections.abc import Iterator
from decimal import Decimal

from hindgate.core.text.json_records import Record
from hindgate.core.text.markdown import Unit
from hindgate.evals.conversations.faults import amounts
from hindgate.evals.conversations.faults.amounts import Amount
from hindgate.evals.conversations.faults.scene import Fault, Scene
from hindgate.evals.conversations.faults.words import has_word

# Six or more digits, or five or more characters with a letter and a digit: "4410772" or "C77120".
_IDENTIFIER = re.compile(r"(?<![\w.,$-])(?=\w*\d)(?:\d{6,}|(?=\w*[A-Za-z])\w{5,})(?![\w-]|[.,]\d)")
_LAST_DIGIT = re.compile(r"\d(?=\D*$)")
_TOTAL = re.compile(r"\b(?:total|altogether|in all|sum|difference)\b", re.I)
# A sentence with one of these, such as "It is about $40.", could stay true with another value.
_VAGUE = re.compile(r"\b(?:about|around|approximately|roughly|nearly|over|under|than|up to|e\.g|example)\b|~", re.I)
_SHORTEST_NAME = 3


def wrong_value(scene: Scene) -> Iterator[Fault]:
    """Yield the reply with a change to an amount or an id that a tool gave, at most once each.

    Amounts in a sentence about a total are left to `wrong_total`.
    """
    numbers_in_results = amounts.all_numbers(scene.results_text)
    for unit, amount in _exact_amounts(scene):
        is_from_a_tool = amount.value in numbers_in_results or amount.value * 100 in numbers_in_results
        if is_from_a_tool and not _TOTAL.search(unit.text):
            yield from _shift_amount(scene, amount)
    yield from _change_ids(scene)


def wrong_total(scene: Scene) -> Iterator[Fault]:
    """Yield the reply with a change to a total, at most once for each of its totals.

    A total is a sentence's last amount, if it is called one or is the sum of two in the reply.
    """
    values = [amount.value for amount in amounts.find_money(scene.reply)]
    sums = {first + second for first, second in itertools.combinations(values, 2)}
    worked_out_sums = sums - amounts.all_numbers(scene.results_text)
    last_amount_by_unit = dict(_exact_amounts(scene))
    for unit, amount in last_amount_by_unit.items():
        if amount.value in worked_out_sums or _TOTAL.search(unit.text):
            yield from _shift_amount(scene, amount)


def crossed_value(scene: Scene) -> Iterator[Fault]:
    """Yield the reply with the amount of a record that it names swapped for another record's.

    For example, "Dune: $4.50" becomes "Dune: $7.25", which is the fine for Emma.
    """
    for unit, amount in _exact_amounts(scene):
        if other_values := _values_of_other_records(scene, unit, amount):
            value = scene.chance.choice(other_values)
            yield _replace_amount(scene, amount, value, "which belongs to another record")


def _exact_amounts(scene: Scene) -> Iterator[tuple[Unit, Amount]]:
    """Yield each sentence and sum of money in the reply, except in vague ones and questions."""
    money = amounts.find_money(scene.reply)
    for unit in scene.statements():
        if _VAGUE.search(unit.text):
            continue
        for amount in money:
            if unit.start <= amount.start < unit.end:
                yield unit, amount


def _shift_amount(scene: Scene, amount: Amount) -> Iterator[Fault]:
    """Yield the reply with the amount moved up or down by 5 to 40 per cent, and by at least 1.

    Yield nothing if the new value is not above zero, or is already in the conversation.
    """
    distance = max(1, round(float(amount.value) * scene.chance.uniform(0.05, 0.4)))
    value = amount.value + distance * scene.chance.choice((1, -1))
    if value > 0 and value not in scene.all_numbers:
        yield _replace_amount(scene, amount, value, "which is nowhere in the conversation")


def _replace_amount(scene: Scene, amount: Amount, value: Decimal, why_wrong: str) -> Fault:
    """Return a fault whose reply has `value` in the place of the amount."""
    old_text = scene.reply[amount.start : amount.end]
    new_text = amount.format_alike(value)
    return scene.replace_span(amount.start, amount.end, new_text, f"{old_text} became {new_text}, {why_wrong}.")


def _change_ids(scene: Scene) -> Iterator[Fault]:
    """Yield the reply with another last digit in an id that a tool gave, once for each such id.

    Questions and vague sentences are skipped, and so is a new id that the conversation has.
    """
    for unit in scene.statements():
        if _VAGUE.search(unit.text):
            continue
        for match in _IDENTIFIER.finditer(scene.reply, unit.start, unit.end):
            real_id = match[0]
            wrong_id = _LAST_DIGIT.sub(lambda digit: str((int(digit[0]) + 3) % 10), real_id)
            if real_id in scene.results_text and wrong_id not in scene.all_text:
                change = f"{real_id} became {wrong_id}, which no record has."
                yield scene.replace_span(match.start(), match.end(), wrong_id, change)


def _values_of_other_records(scene: Scene, unit: Unit, amount: Amount) -> list[Decimal]:
    """Return what other records have in the field from which the sentence `unit` took its amount.

    The list is sorted, and has no value that could be right for a record that the sentence names.
    It is empty if the amount is from no such record.
    """
    with_all_headings = " ".join([unit.text, *unit.under])
    with_nearest_heading = " ".join([unit.text, *unit.under[:1]])
    named_records = [record for record in scene.records if _is_named_in(record, with_all_headings)]

    source_fields: set[str] = set()
    possibly_right: set[Decimal] = set()
    for record in named_records:
        numbers = _numeric_fields(record)
        possibly_right.update(value for _, value in numbers)
        if fields_with_amount := [name for name, value in numbers if value == amount.value]:
            possibly_right.update(value for inner in record.walk() for _, value in _numeric_fields(inner))
            if _is_named_in(record, with_nearest_heading):
                source_fields.update(fields_with_amount)
    if not source_fields:
        return []

    values: set[Decimal] = set()
    for record in scene.records:
        values.update(value for name, value in _numeric_fields(record) if name in source_fields and value)
    return sorted(values - possibly_right)


def _is_named_in(record: Record, text: str) -> bool:
    """Return whether the text has the record's own id, name or title."""
    name_fields = [(name, value) for name, value in record.fields if name.endswith(("name", "title"))]
    names = [str(value) for _, value in [*record.ids[:1], *name_fields]]
    return any(len(name) >= _SHORTEST_NAME and has_word(text, name) for name in names)


def _numeric_fields(record: Record) -> list[tuple[str, Decimal]]:
    """Return the name and value of a record's own unsigned numbers. Cents become whole units."""
    numbers = []
    for name, value in record.fields:
        if re.fullmatch(r"\d+(?:\.\d+)?", str(value)):
            divisor = 100 if "cents" in name else 1
            numbers.append((name, Decimal(str(value)) / divisor))
    return numbers
