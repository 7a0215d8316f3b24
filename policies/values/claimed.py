"""The values that a draft claims, apart from the numbers that only arrange or count its own text."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hindgate.core.layout import Unit
from hindgate.policies.values.commands import CODE
from hindgate.policies.values.reading import plain, values
from hindgate.policies.values.value import Value

_EARLIER_LINES = 8
_PART_OF_TEXT = re.compile(
    r"\b(?:option|choice|step|passage|document|source|question|point|tip|method)s? #?(?:\d\d?(?:, |,? (?:and|or|&) |-))*$",
    re.IGNORECASE,
)
_LENGTH_OF_TEXT = re.compile(r"[ -](?:words?|sentences?)\b")
_EXAMPLE = re.compile(r"\b(?:e\.g\.|for example|format)\W{1,4}$", re.IGNORECASE)
_WORD_BEFORE = re.compile(r"(#|[A-Za-z]+:? #?)$")


@dataclass(frozen=True, eq=False)
class Claimed:
    """A value, and the place in the draft of the unit that has it. `text` is that unit's, without code."""

    value: Value
    index: int
    text: str


def prose(text: str) -> str:
    """The text without its code, and without the marks of a list that was run into one line."""
    text = plain(CODE.sub(" ", text))
    if re.search(r"(?:^|: )1[.)] ", text):
        text = re.sub(r"(?<!\S)\d\d?[.)](?= |$)", " ", text)
    return text


def claimed(units: Sequence[Unit]) -> list[Claimed]:
    """Every value of the draft in order, but for "Option 2", "Box 1, Box 2" and "in 80 words"."""
    found = []
    numbered: set[tuple[str, int]] = set()
    for index, unit in enumerate(units):
        text = prose(unit.text)
        for value in values(text):
            if value.kind == "id" and _EXAMPLE.search(text[max(0, value.start - 20) : value.start]):
                continue
            if value.written.isdigit() and not value.units:
                before, number = text[max(0, value.start - 40) : value.start], int(value.amount)
                if _LENGTH_OF_TEXT.match(text, value.end) or (number < 100 and _PART_OF_TEXT.search(before)):
                    continue
                word = match[1].lower() if (match := _WORD_BEFORE.search(before)) else ""
                is_label = before.strip(" (") in ("", match[1].strip() if match else "") and text[
                    value.end : value.end + 1
                ] in ("", ":", ";", ")", ".")
                if is_label and (number == 1 or (word, number - 1) in numbered):
                    numbered.add((word, number))
                    continue
            found.append(Claimed(value, index, text))
    return found


def own_counts(units: Sequence[Unit]) -> set[int]:
    """The lengths of the draft's own lists, which it may count."""
    return {count for under, count in Counter(unit.under for unit in units).items() if under} | {len(units) - 1}


def contexts(claim: Claimed, units: Sequence[Unit]) -> list[str]:
    """The words that may name the value's record, nearest first."""
    unit = units[claim.index]
    start = max((each.end for each in values(claim.text) if each.money and each.end <= claim.value.start), default=0)
    earlier = []
    for other in reversed(units[max(0, claim.index - _EARLIER_LINES) : claim.index]):
        if other.block != unit.block or other.under != unit.under or any(each.money for each in values(other.text)):
            break
        earlier.append(other.text)
    return (
        [unit.text, " ; ".join([*earlier, *unit.under[:1]]), *unit.under[1:]]
        if not start
        else [claim.text[start:], unit.text]
    )
