"""The values that a draft claims, apart from the numbers that only arrange or count its own text."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from hindgate.core.layout import Unit
from hindgate.policies.values.commands import CODE
from hindgate.policies.values.reading import plain, values
from hindgate.policies.values.value import Value

_EARLIER_LINES = 8
_FOLLOWING_CHARS = 200
_PART_OF_TEXT = re.compile(
    r"\b(?:option|choice|step|passage|document|source|question|point|tip|method)s? #?"
    r"(?:\d\d?(?:, |,? (?:and|or|&) |-))*$",
    re.IGNORECASE,
)
_LENGTH_OF_TEXT = re.compile(r"[ -](?:words?|sentences?)\b")
_LABEL = re.compile(r"\(?(#:? ?|[A-Za-z]+:? #?|)(\d\d?)(?:[:;).](?!\d)|$| [-(\u2014])")
_EXAMPLE = re.compile(
    r"\b(?i:e\.g\.|for example|format(?: like)?)[,:]?\s(`)?['\"\u201c#]{0,2}"
    r"(?!USD|EUR|GBP)[A-Za-z]{1,30}[\d_@][\w@.-]{0,60}(?(1)`)"
)
_NO_CLAIM = re.compile(r'\b24/7\b|"\w{1,60}":')  # the second is a key of JSON


@dataclass(frozen=True, eq=False)
class Claimed:
    """A value, and the place in the draft of the unit that has it. `text` is that unit's, without code."""

    value: Value
    index: int
    text: str


def without_examples(text: str) -> str:
    """The text without an id that only shows what one looks like."""
    return _EXAMPLE.sub(" ", text)


def _prose(text: str) -> str:
    """The text without its code, and without the marks of a list that was run into one line."""
    text = _NO_CLAIM.sub(" ", plain(CODE.sub(" ", without_examples(text))))
    if re.search(r"(?:^|: )1[.)] ", text):
        text = re.sub(r"(?<!\S)\d\d?[.)](?= |$)", " ", text)
    return text


def claimed(units: Sequence[Unit]) -> list[Claimed]:
    """Every value of the draft in order, but for "Option 2", "in 80 words", and lines headed "Box 1:", "Box 2:"."""
    found = []
    numbered: set[tuple[str, int]] = set()
    for index, unit in enumerate(units):
        text = _prose(unit.text)
        label = _LABEL.match(text)
        label_at = -1
        if label and (label[2] == "1" or (label[1], int(label[2]) - 1) in numbered):
            numbered.add((label[1], int(label[2])))
            label_at = label.start(2)
        for value in values(text):
            if value.written.isdigit() and not value.units:
                is_part = value.amount < 100 and _PART_OF_TEXT.search(text[max(0, value.start - 40) : value.start])
                if is_part or _LENGTH_OF_TEXT.match(text, value.end) or value.start == label_at:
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
    above = [" ; ".join([*earlier, *unit.under[:1]]), *unit.under[1:]]
    return (
        [claim.text[start : claim.value.end + _FOLLOWING_CHARS], claim.text, *above] if start else [claim.text, *above]
    )


def since_last_amount(claim: Claimed, units: Sequence[Unit]) -> str:
    """The lines above the value's, back to the last that has money in it. A total there is of what they name."""
    above = (other.text for other in reversed(units[max(0, claim.index - _EARLIER_LINES) : claim.index]))
    return " ; ".join(itertools.takewhile(lambda text: not any(each.money for each in values(text)), above))


def is_deducted(claim: Claimed, units: Sequence[Unit]) -> bool:
    """Whether a negative amount is a line of a list or table that adds up to one of its later lines."""
    total = Decimal(0)
    for index in range(max(0, claim.index - _EARLIER_LINES), min(len(units), claim.index + _EARLIER_LINES)):
        amounts = [each.amount for each in values(units[index].text) if each.money]
        if amounts and units[index].block == units[claim.index].block:
            if index > claim.index and total == amounts[-1] and total != claim.value.amount:
                return claim.value.amount < 0
            total += amounts[-1]
    return False
