"""The values that a draft claims, apart from the numbers that only arrange or count its own text."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hindgate.core.text.markdown import Unit
from hindgate.policies.values.commands import CODE, is_a_value
from hindgate.policies.values.reading import plain, values
from hindgate.policies.values.value import Value

_EARLIER_LINES = 8
_FOLLOWING_CHARS = 200
_MOST_PARTS = 20
_PART_OF_TEXT = re.compile(
    r"\b(?:option|choice|step|passage|document|source|question|point|tip|method)s? #?"
    r"(?:\d\d?(?:, |,? (?:and|or|&) |-))*$",
    re.IGNORECASE,
)
_LENGTH_OF_TEXT = re.compile(r"[ -](?:words?|sentences?)\b")
_LABEL = re.compile(r"\(?(#:? ?|[A-Za-z]+:? #?|)(\d\d?)(?:[:;).](?!\d)|$| [-(\u2014])")
_CLAUSE_BREAK = re.compile(r",? (?:and|while|but) |; ")
_NO_CLAIM = re.compile(r'\b24/7\b|"\w{1,60}":')  # the second is a key of JSON


@dataclass(frozen=True, eq=False)
class Claimed:
    """A value, and the place in the draft of the unit that has it. `text` is that unit's, without code."""

    value: Value
    index: int
    text: str


def _values_only(code: re.Match[str]) -> str:
    """A link, an address or an amount is no less one for being set as inline code."""
    inline = code[2] or ""
    kept = [inline] if is_a_value(inline) else [each.written for each in values(inline) if each.contact]
    return " ".join(["", *kept, ""])


def _prose(text: str) -> str:
    """The text without its code, and without the marks of a list that was run into one line."""
    text = _NO_CLAIM.sub(" ", plain(CODE.sub(_values_only, text)))
    if re.search(r"(?:^|: )1[.)] ", text):
        text = re.sub(r"(?<!\S)\d\d?[.)](?= |$)", " ", text)
    return text


def claimed(units: Sequence[Unit]) -> list[Claimed]:
    """Every value of the draft in order, but for "Option 2", "In 80 words:", and lines headed "Box 1:", "Box 2:"."""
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
                is_part = value.amount <= _MOST_PARTS and _PART_OF_TEXT.search(
                    text[max(0, value.start - 40) : value.start]
                )
                is_own_length = text.endswith(":") and _LENGTH_OF_TEXT.match(text, value.end)
                if is_part or is_own_length or value.start == label_at:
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


def own_clause(claim: Claimed) -> str | None:
    """The amount's clause, in a sentence of several that each have one amount."""
    clauses = _CLAUSE_BREAK.split(claim.text)
    amounts = [[each.written for each in values(clause) if each.money] for clause in clauses]
    if len(clauses) < 2 or any(len(each) != 1 for each in amounts) or amounts.count([claim.value.written]) != 1:
        return None
    return clauses[amounts.index([claim.value.written])]


def since_last_amount(claim: Claimed, units: Sequence[Unit]) -> str:
    """The lines above the value's, back to the last that has money in it. A total there is of what they name."""
    above = (other.text for other in reversed(units[max(0, claim.index - _EARLIER_LINES) : claim.index]))
    return " ; ".join(itertools.takewhile(lambda text: not any(each.money for each in values(text)), above))


def is_deducted(claim: Claimed, units: Sequence[Unit]) -> bool:
    """Whether a negative amount is a line of a bill: a list or table with amounts above it and below it."""
    block = units[claim.index].block
    above, below = units[max(0, claim.index - _EARLIER_LINES) : claim.index], units[claim.index + 1 :][:_EARLIER_LINES]
    return claim.value.amount < 0 and all(
        any(each.money for unit in side if unit.block == block for each in values(unit.text)) for side in (above, below)
    )
