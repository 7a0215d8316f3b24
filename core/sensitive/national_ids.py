"""Finds US Social Security numbers and UK National Insurance numbers."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from hindgate.core.sensitive.labels import Surroundings

NationalId = Literal["ssn", "nino"]

# "123-45-6789", with the same mark or none in both gaps, and no group that is never issued.
_SSN = re.compile(r"(?<!\d)(?<!\d[.-])(?!000|666|9)\d{3}( ?- ?|[ ./]?)(?!00)\d\d\1(?!0000)\d{4}(?![\dA-Za-z]|[.-]\d)")
# "AB 12 34 56 C", with only the letters that are issued.
_NINO = re.compile(
    r"(?<![A-Z\d])(?!BG|GB|NK|KN|TN|NT|ZZ)[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z](?:[ -]?\d\d){3}[ -]?[A-D](?![A-Z\d])",
    re.IGNORECASE,
)
# What stands before digits that are part of another code: a letter, or "code is".
_CODE_LEAD_IN = re.compile(r"(?:[A-Za-z][_-]?|\b[Cc]ode(?: is)?\W{1,3})\Z")
_CODE_LEAD_IN_CHARS = 12
_NAME_CHARS = 30


class _Format(NamedTuple):
    """One kind of id: all its layouts, the usual one that needs no name nearby, and its names."""

    kind: NationalId
    layouts: re.Pattern[str]
    usual_layout: re.Pattern[str]
    names: re.Pattern[str]


_FORMATS = (
    _Format(
        "ssn",
        _SSN,
        usual_layout=re.compile(r"\d+-\d+-\d+"),
        names=re.compile(r"(?<![a-z])(?:ssns?|ss ?(?:#|no|number)|social(?: ?security)?)(?![a-z])"),
    ),
    _Format(
        "nino",
        _NINO,
        usual_layout=re.compile(r"[A-Z\d ]+"),
        names=re.compile(r"(?<![a-z])(?:nino?|ni|national ?insurance)(?![a-z])"),
    ),
)


def find_national_ids(text: str, field: str) -> Iterator[tuple[NationalId, int, int]]:
    """Yield the kind, start and end of each national id in the text of a named field."""
    for id_format in _FORMATS:
        for match in id_format.layouts.finditer(text):
            if _is_national_id(match, id_format, field):
                yield id_format.kind, match.start(), match.end()


def _is_national_id(match: re.Match[str], id_format: _Format, field: str) -> bool:
    """Return whether characters that are laid out like a national id are one, by the words nearby.

    With a name such as "SSN" nearby they are, unless a label such as "order number" says otherwise.
    With no name they need the usual layout, and no label at all.
    """
    text = match.string
    start, end = match.span()
    surroundings = Surroundings.of(text, start, end, field)
    label = surroundings.label()
    is_named = surroundings.clause_has(id_format.names)
    if not is_named and not label:
        words_since_last_digit = re.split(r"\d", surroundings.before[-_NAME_CHARS:])[-1]
        is_named = bool(id_format.names.search(words_since_last_digit))
    if is_named:
        is_called_another_id = label == "firm" or (label == "bare" and match[0].isdigit())
        return not is_called_another_id
    is_part_of_code = _CODE_LEAD_IN.search(text[max(0, start - _CODE_LEAD_IN_CHARS) : start])
    return bool(id_format.usual_layout.fullmatch(match[0])) and not label and not is_part_of_code
