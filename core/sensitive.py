"""Exact checks for card numbers, national ids, and keys or tokens.

Each needs more than a run of digits (an issuer's prefix and a checksum, a fixed layout, or a
vendor's prefix), so that order numbers and tracking ids raise no alarm.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, Literal

Sensitive = Literal["card", "ssn", "nino", "secret"]

_ISSUERS = re.compile(r"4\d{15}|(?:5[1-5]\d\d|2[2-7]\d\d|6011|65\d\d|64[4-9]\d|35[2-8]\d)\d{12}|3[47]\d{13}")
_NAMED_AS_AN_ID = re.compile(
    r"(?:order|tracking|invoice|parcel|shipment|reference|serial|item|product|imei)"
    r"(?:[\s_-]?(?:number|no|ids?|code))?\W{0,4}(?:(?:is|was)\W{1,2})?$",
    re.IGNORECASE,
)


def _luhn(digits: str) -> bool:
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (sum(doubled) + sum(map(int, digits[::-2]))) % 10 == 0


def _is_card(match: re.Match[str], before: str) -> bool:
    digits = re.sub(r"\D", "", match[0])
    return bool(_ISSUERS.fullmatch(digits)) and _luhn(digits) and _not_an_id(match, before)


def _not_an_id(match: re.Match[str], before: str) -> bool:
    return not _NAMED_AS_AN_ID.search(before)


def _is_named_ssn(match: re.Match[str], before: str) -> bool:
    return bool(re.search(r"(?:\bssn|social.security)\D{0,20}$", before, re.IGNORECASE))


def _always(match: re.Match[str], before: str) -> bool:
    return True


_SSN = r"(?<![\w#-])(?!000|666|9)\d{{3}}{0}(?!00)\d\d{0}(?!0000)\d{{4}}(?!\w|-\w)"
_CHECKS: tuple[tuple[Sensitive, re.Pattern[str], Callable[[re.Match[str], str], bool]], ...] = (
    (
        "card",
        # Not within a longer run of groups, which is how tracking numbers are printed.
        re.compile(
            r"""(?<![\w#-]) (?: \d{15,16} (?!\w|-\d{4})
                | (?<!\d{4}[ \xa0]) \d{4} ([ \xa0-]) (?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{5}) (?!\w|[ \xa0-]\d{4}) )""",
            re.VERBOSE,
        ),
        _is_card,
    ),
    ("ssn", re.compile(_SSN.format("-")), _not_an_id),
    ("ssn", re.compile(_SSN.format(" ?")), _is_named_ssn),
    (
        "nino",
        re.compile(r"\b(?!BG|GB|NK|KN|TN|NT|ZZ)[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z] ?\d\d ?\d\d ?\d\d ?[A-D]\b"),
        _not_an_id,
    ),
    (
        "secret",
        re.compile(
            r"""(?<![\w-]) (?: sk-(?=[\w-]{0,200}\d)[\w-]{20,} | [sr]k_(?:live|test)_\w{16,}
                | (?:AKIA|ASIA)[A-Z0-9]{16}\b
                | gh[pousr]_\w{30,} | github_pat_\w{30,} | glpat-[\w-]{20,} | xox[abprs]-[\w-]{15,} | AIza[\w-]{35}
                | hf_[A-Za-z0-9]{30,} | eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,} | Bearer\ (?=[\w.-]{0,200}\d)[\w.-]{20,} )
              | -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY-----[^-]*""",
            re.VERBOSE,
        ),
        _always,
    ),
)
# Most texts have neither six digits close together nor anything as long as a key.
_WORTH_A_LOOK = re.compile(r"\d(?:\W?\d){5}|[\w.-]{20}|-----BEGIN")
_MARK = re.compile(r"<redacted (card|ssn|nino|secret)>")


def _spans(text: str, field: str = "") -> Iterator[tuple[Sensitive, int, int]]:
    for kind, pattern, confirmed in _CHECKS:
        for match in pattern.finditer(text):
            if confirmed(match, f"{field} {text[max(0, match.start() - 40) : match.start()]}"):
                yield kind, *match.span()


def redacted(value: Any, field: str = "") -> Any:
    """Any JSON value, with each sensitive part replaced by a mark that names its kind."""
    if isinstance(value, dict):
        return {redacted(key): redacted(inner, str(key)) for key, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return [redacted(inner, field) for inner in value]
    if not isinstance(value, (str, int)) or len(text := str(value)) < 9 or not _WORTH_A_LOOK.search(text):
        return value
    spans = sorted(_spans(text, field), key=lambda span: span[1])
    pieces, position = [], 0
    for kind, start, end in spans:
        pieces += [text[position:start], f"<redacted {kind}>"] if start >= position else []
        position = max(position, end)
    return "".join([*pieces, text[position:]]) if spans else value


def kinds(value: Any) -> list[str]:
    """The kinds in a JSON value. A mark counts as what it replaced, so a stored request decides alike."""
    return sorted(set(_MARK.findall(repr(redacted(value)))))
