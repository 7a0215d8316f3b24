"""Finds a value in the evidence when it is written another way: rounded, converted or regrouped."""

import re
from decimal import Decimal

from text_to_num import alpha2digit  # type: ignore[import-untyped]

from hindgate.core.evidence import Evidence
from hindgate.core.runtime.caching import recent
from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.index import EvidenceIndex
from hindgate.policies.values.measures import convert, unit_seconds
from hindgate.policies.values.parsers import contacts
from hindgate.policies.values.parsers.languages import LANGUAGES
from hindgate.policies.values.rounding import is_fair_rounding, tolerance
from hindgate.policies.values.value import Value

# What stands before a number that is a name: "in Room " or "#".
_NAME_BEFORE_NUMBER = re.compile(r"(?:[\w,] [A-Z][a-z]+ |#)$")
# What follows a number that counts things: " guests", " people" or "-seat".
_COUNTED_NOUN = re.compile(r"-| (?:[A-Z]|[a-z]+s\b|people\b)")
_DIGIT_GROUPS = re.compile(r"(?<![\w.,$])[+(]?\d[\d ()/.-]{6,24}\d(?!\w)")
_FEWEST_PHONE_DIGITS = 8


def choose_reading(value: Value, index: EvidenceIndex, *, in_thousands: bool) -> tuple[Value, ...]:
    """Return a draft's value in the reading that is to be checked, if it has two.

    "18 h" is a time if the evidence has only that. "1 h 40" is a duration unless the evidence has
    that time. With `in_thousands`, "R$ 1.200" is 1200 unless the evidence has only 1.2.
    """
    if not value.other_reading:
        return (value,)
    has_first = bool(index.entries_matching(value))
    has_other = bool(index.entries_matching(value.other_reading[0]))
    if value.is_money:
        is_other = in_thousands and (has_other or not has_first)
    elif value.kind == "time":
        is_other = not has_first
    else:
        is_other = has_other and not has_first
    return value.other_reading if is_other else (value,)


def find_items_with(value: Value, index: EvidenceIndex) -> list[Evidence]:
    """Return the items of the evidence that establish a date, time, id or other non-number."""
    if value.kind == "ending":
        ending = re.compile(rf"{value.written}(?!\d)")
        return [item for item, source in index.sources if ending.search(source.text)]
    items = index.items_giving(value.wanted_forms)
    if items or value.kind != "id":
        return items
    if not value.is_contact:
        return _find_items_with_joined_id(value, index)
    if value.written.startswith("/"):  # a link with no site
        return [item for item, source in index.sources if value.written in source.text]
    return [index.item_of[entry] for entry in index.by_kind["id"] if _fills_template(value, entry.value, index)]


def _fills_template(link: Value, template: Value, index: EvidenceIndex) -> bool:
    """Return whether a link is a template such as `/track/{id}`, filled with known ids."""
    if not template.is_contact:
        return False
    ids = contacts.match_template(link.written, template.written)
    return bool(ids) and all(index.items_giving(frozenset([id])) for id in ids)


def _find_items_with_joined_id(id: Value, index: EvidenceIndex) -> list[Evidence]:
    """Return the items that have the parts of an id which the draft joined with "-" or "_".

    Examples are "Model-3" for "Model 3", "gift_card" for "gift card", and two ids in one.
    """
    parts = re.split(r"[-_]", id.written.lower())
    if len(parts) < 2 or not all(parts):
        return []
    parts_are_known_ids = all(re.search(r"[a-z]\d", part) and index.items_giving(frozenset([part])) for part in parts)
    if parts_are_known_ids:
        return index.items_giving(frozenset(parts))
    joined_any_way = re.compile(rf"{'[ _-]'.join(map(re.escape, parts))}\b", re.IGNORECASE)
    return [item for item, source in index.sources if joined_any_way.search(source.text)]


def find_known_phones(text: str, index: EvidenceIndex) -> list[range]:
    """Return where a text has a phone number of the evidence, however its digits are grouped."""
    spans = []
    for match in _DIGIT_GROUPS.finditer(text):
        digit_count = sum(map(str.isdigit, match[0]))
        if digit_count >= _FEWEST_PHONE_DIGITS and index.items_giving(contacts.phone_forms(match[0]).wanted):
            spans.append(range(*match.span()))
    return spans


def is_restated(number: Value, index: EvidenceIndex) -> bool:
    """Return whether the evidence has a draft's number in another form.

    That is: in foreign words, as part of a date or an id, as a fraction, grouped by a point, as a
    bare amount that the user gave, before rounding, or in another unit.
    """
    digits = f"{number.size:f}"
    if not number.is_money and any(digits in _find_foreign_numbers(source.text) for _, source in index.sources):
        return True
    if not number.units and index.items_giving(frozenset([f"part {digits}"])):
        return True
    if number.is_percentage and any(_equals_fraction(number, entry.value) for entry in index.by_kind["number"]):
        return True
    if _groups_thousands_by_point(number, index):
        return True
    if number.is_money and any(_is_users_bare_amount(entry, index) for entry in index.by_size.get(number.size, ())):
        return True
    return _is_rounded_or_converted(number, index)


@recent
def _find_foreign_numbers(text: str) -> frozenset[str]:
    """Return, as digits, the numbers that a text spells out in another language than English.

    Text in plain ASCII is taken for English, and gives none.
    """
    if text.isascii():
        return frozenset()
    without_digits = re.sub(r"\d", "", text)
    readings = (alpha2digit(without_digits, language, threshold=0) for language in LANGUAGES)
    return frozenset(re.findall(r"\d+", " ".join(readings)))


def _equals_fraction(percentage: Value, fraction: Value) -> bool:
    """Return whether a bare number is the percentage, to the digits shown: 0.045 is 4.5%."""
    if fraction.units:
        return False
    gap = abs(100 * fraction.size - percentage.size)
    return gap == 0 or (fraction.size < 1 and gap <= percentage.step / 2)


def _groups_thousands_by_point(number: Value, index: EvidenceIndex) -> bool:
    """Return whether a figure such as "$1.250" stands for a 1250 that the evidence has."""
    has_three_decimals = number.step == Decimal("0.001") and number.size >= 1
    is_measure = bool(number.units) and not number.is_money
    if not has_three_decimals or is_measure:
        return False
    return any(entry.fits_units_of(number) for entry in index.by_size.get(number.size * 1000, ()))


def _is_users_bare_amount(entry: Entry, index: EvidenceIndex) -> bool:
    """Return whether an entry is a number with no unit by which the user may have meant money.

    "Is 250 OK?" may be money, and "250 guests" is not.
    """
    item = index.item_of[entry]
    number = entry.value
    if item.origin != "user" or entry.record or number.units or number.spelt_out:
        return False
    return not _NAME_BEFORE_NUMBER.search(entry.label) and not _COUNTED_NOUN.match(item.text, number.end)


def _is_rounded_or_converted(number: Value, index: EvidenceIndex) -> bool:
    """Return whether a number is a current one of the evidence, rounded or in another unit."""
    is_rounded = bool(tolerance(number))
    is_measure = bool(number.units) and not number.is_money
    if not is_rounded and not is_measure:
        return False
    # Between miles and kilometres a writer rounds. Between days and weeks that needs an "about".
    conversion_slack = number.size / 50
    if not unit_seconds(number.units):
        conversion_slack = max(conversion_slack, min(number.step / 2, number.size / 10))

    for entry in index.by_kind["number"]:
        if entry not in index.current:
            continue
        if is_rounded and entry.fits_units_of(number) and is_fair_rounding(number, entry.value.amount):
            return True
        if not entry.value.units:
            continue
        for amount in convert(entry.value.amount, entry.value.units, number.units):
            if abs(amount - number.amount) <= conversion_slack or is_fair_rounding(number, amount):
                return True
    return False
