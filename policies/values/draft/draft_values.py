"""Finds the values that a draft states, apart from numbers that only arrange or count its text."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hindgate.core.text.markdown import Unit
from hindgate.policies.values.draft.code import CODE, is_only_a_value
from hindgate.policies.values.parsers.text_values import values, with_plain_punctuation
from hindgate.policies.values.value import Value

_LARGEST_PART_NUMBER = 20
_PART_NAME_CHARS = 40
# What stands before the number of a part of the text: "Option " or "steps 1, 2 and ".
_PART_OF_TEXT = re.compile(
    r"\b(?:option|choice|step|passage|document|source|question|point|tip|method)s? #?"
    r"(?:\d\d?(?:, |,? (?:and|or|&) |-))*$",
    re.IGNORECASE,
)
_LENGTH_OF_TEXT = re.compile(r"[ -](?:words?|sentences?)\b")
# The start of a numbered line, "Box 2:" or "(#2)", as its prefix and its number.
_LINE_LABEL = re.compile(r"\(?(#:? ?|[A-Za-z]+:? #?|)(\d\d?)(?:[:;).](?!\d)|$| [-(\u2014])")
_NOT_A_VALUE = re.compile(r'\b24/7\b|"\w{1,60}":')  # the second is a key of JSON
_INLINE_LIST_START = re.compile(r"(?:^|: )1[.)] ")
_INLINE_LIST_MARK = re.compile(r"(?<!\S)\d\d?[.)](?= |$)")


@dataclass(frozen=True, eq=False)
class DraftValue:
    """One value that a draft states. Two of these are never equal.

    Attributes:
        unit_position: Which sentence, list line or table row of the draft has it, from 0.
        text: That unit's text without its code. The value's `start` and `end` point into this.
    """

    value: Value
    unit_position: int
    text: str


def _keep_values_of_code(code: re.Match[str]) -> str:
    """Return what replaces a piece of code in prose: a space, or the values that must be checked.

    A link, an address or an amount is no less one for being set as inline code.
    """
    inline_code = code[2] or ""
    if is_only_a_value(inline_code):
        kept = [inline_code]
    else:
        kept = [value.written for value in values(inline_code) if value.is_contact]
    return " ".join(["", *kept, ""])


def _strip_to_prose(text: str) -> str:
    """Return a draft's text without the parts whose digits state no value.

    Those are code (but for a value set as inline code), "24/7", keys of JSON, and the numbering of
    a list that is run into one line.
    """
    text = with_plain_punctuation(CODE.sub(_keep_values_of_code, text))
    text = _NOT_A_VALUE.sub(" ", text)
    if _INLINE_LIST_START.search(text):
        text = _INLINE_LIST_MARK.sub(" ", text)
    return text


def _is_about_the_text(number: Value, text: str) -> bool:
    """Return whether a bare number is about the text itself: "Option 2" or "In 80 words:"."""
    text_before = text[max(0, number.start - _PART_NAME_CHARS) : number.start]
    if number.amount <= _LARGEST_PART_NUMBER and _PART_OF_TEXT.search(text_before):
        return True
    return text.endswith(":") and bool(_LENGTH_OF_TEXT.match(text, number.end))


def find_draft_values(units: Sequence[Unit]) -> list[DraftValue]:
    """Return every value of a draft, in order.

    Left out are the numbers of "Option 2", "In 80 words:", and lines headed "Box 1:", "Box 2:".
    """
    draft_values = []
    line_labels: set[tuple[str, int]] = set()
    for position, unit in enumerate(units):
        text = _strip_to_prose(unit.text)
        line_number_start = None
        if label := _LINE_LABEL.match(text):
            prefix, number = label.groups()
            continues_numbering = (prefix, int(number) - 1) in line_labels
            if number == "1" or continues_numbering:
                line_labels.add((prefix, int(number)))
                line_number_start = label.start(2)
        for value in values(text):
            is_bare_number = value.written.isdigit() and not value.units
            if is_bare_number and (value.start == line_number_start or _is_about_the_text(value, text)):
                continue
            draft_values.append(DraftValue(value, position, text))
    return draft_values


def find_list_lengths(units: Sequence[Unit]) -> set[int]:
    """Return the lengths of a draft's own lists, which it may state ("here are 3 options").

    All the units after the first count as one list too.
    """
    lines_by_lead_in = Counter(unit.under for unit in units if unit.under)
    return {*lines_by_lead_in.values(), len(units) - 1}
