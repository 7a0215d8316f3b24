"""Exact checks for card numbers, national ids, and keys or tokens.

Each needs more than a run of digits (an issuer's prefix and a checksum, a fixed layout, or a
vendor's prefix), so that order numbers and tracking ids raise no alarm.
"""

import functools
import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal
from urllib.parse import unquote

from hindgate.core.sensitive import cards
from hindgate.core.sensitive.labels import Around, is_thing, words

Sensitive = Literal["card", "ssn", "nino", "secret"]

_SSN = re.compile(r"(?<!\d)(?<!\d[.-])(?!000|666|9)\d{3}( ?- ?|[ ./]?)(?!00)\d\d\1(?!0000)\d{4}(?![\dA-Za-z]|[.-]\d)")
_NINO = re.compile(
    r"(?<![A-Z\d])(?!BG|GB|NK|KN|TN|NT|ZZ)[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z](?:[ -]?\d\d){3}[ -]?[A-D](?![A-Z\d])",
    re.IGNORECASE,
)
# For each kind: its shapes, the one shape that needs no name, and its names.
_NATIONAL: tuple[tuple[Sensitive, re.Pattern[str], str, re.Pattern[str]], ...] = (
    (
        "ssn",
        _SSN,
        r"\d+-\d+-\d+",
        re.compile(r"(?<![a-z])(?:ssns?|ss ?(?:#|no|number)|social(?: ?security)?)(?![a-z])"),
    ),
    ("nino", _NINO, r"[A-Z\d ]+", re.compile(r"(?<![a-z])(?:nino?|ni|national ?insurance)(?![a-z])")),
)
_SECRET = re.compile(
    r"""(?<![\w-]) (?: sk-(?=[\w-]{0,200}\d)[\w-]{20,} | [sr]k_(?:live|test)_\w{16,}
                | (?:AKIA|ASIA)[A-Z0-9]{16}\b
                | gh[pousr]_\w{30,} | github_pat_\w{30,} | glpat-[\w-]{20,} | xox[abprs]-[\w-]{15,} | AIza[\w-]{35}
                | hf_[A-Za-z0-9]{30,} | eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,} | Bearer\ (?=[\w.-]{0,200}\d)[\w.-]{20,} )
              | -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY-----[^-]*""",
    re.VERBOSE,
)
# Most texts have neither six digits close together nor anything as long as a key.
_WORTH_A_LOOK = re.compile(r"\d(?:\D{0,24}+\d){5}|[\w.-]{20}|-----BEGIN")
_SHORTEST, _SMALLEST = 9, 10**7
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[+-]\d\d:\d\d)?")
_VAGUE_KEYS = frozenset({"id", "number", "code", "value"})
_RUN = re.compile(r"\d{2,}")
_MARK = re.compile(r"<redacted (card|ssn|nino|secret)>")
_ENCODED = re.compile(
    r"""(?<!\\)\\++(?:u(?P<code>[\da-fA-F]{4})|(?P<blank>[nrt])|(?P<itself>["/]))
      | %(?:[02][\dA-F]|[357][A-F]|C2%[\dA-F]{2}|E[\dA-F](?:%[\dA-F]{2}){2})
      | &(?:nbsp|thinsp|[nm]dash|quot|\#\d{2,5}); | [\xad\u200b-\u200f\u2060-\u2069\ufeff]""",
    re.VERBOSE,
)


def _folded(character: str) -> str:
    """Any script's digit, dash or space, and any full-width form, as one ASCII character."""
    category = unicodedata.category(character)
    if category == "Nd":
        return str(int(character))
    if category == "Pd" or character == "\N{MINUS SIGN}":
        return "-"
    if category in ("Zs", "Cf"):
        return " "
    plain = unicodedata.normalize("NFKC", character)
    return plain if len(plain) == 1 and plain.isascii() and not plain.isdigit() else character


def _plain(text: str) -> tuple[str, Callable[[int], int]]:
    """The text as a reader sees it, and a way back from a place in that to the place in `text`."""
    places, shifts = [0], [0]

    def decoded(match: re.Match[str]) -> str:
        escaped = chr(int(match["code"], 16)) if match["code"] else "\n" if match["blank"] else match["itself"]
        character = escaped or html.unescape(unquote(match[0]))[:1]
        character = "" if unicodedata.category(character or " ") == "Cf" else character  # it has no width
        shifts.append(shifts[-1] + len(match[0]) - len(character))
        places.append(match.end() - shifts[-1])
        return character

    plain = _ENCODED.sub(decoded, text)
    if not plain.isascii():
        plain = plain.translate({ord(character): _folded(character) for character in set(plain)})
    return plain, lambda place: place + shifts[bisect_right(places, place) - 1]


def _national_ids(text: str, field: str) -> Iterator[tuple[Sensitive, int, int]]:
    for kind, shapes, usual, name in _NATIONAL:
        for match in shapes.finditer(text):
            start, end = match.span()
            around = Around.of(text, start, end, field)
            label = around.label()
            if around.mentions(name) or (not label and name.search(re.split(r"\d", around.before[-30:])[-1])):
                found = label != "firm" and (label != "bare" or not match[0].isdigit())
            else:
                in_a_code = re.search(r"(?:[A-Za-z][_-]?|\b[Cc]ode(?: is)?\W{1,3})\Z", text[max(0, start - 12) : start])
                found = bool(re.fullmatch(usual, match[0])) and not label and not in_a_code
            if found:
                yield kind, start, end


def _spans(text: str, field: str) -> Iterator[tuple[Sensitive, int, int]]:
    plain, place = _plain(text)
    yield from (("card", place(start), place(end)) for start, end in cards.spans(plain, field))
    yield from ((kind, place(start), place(end)) for kind, start, end in _national_ids(plain, field))
    yield from (("secret", *match.span()) for match in _SECRET.finditer(text))


def _field(outer: str, key: str) -> str:
    """A key such as `number` says little, so it takes its parent's name if that says more."""
    return f"{outer} {key}" if is_thing(words(outer)) else f"{outer}: {key}"


def redacted(value: Any, field: str = "") -> Any:
    """Any JSON value, with each sensitive part replaced by a mark that names its kind."""
    scalar = functools.lru_cache(maxsize=None, typed=True)(_scalar)  # a payload repeats its keys and texts many times

    def within(each: Any, name: str) -> Any:
        if isinstance(each, str):
            return each if len(each) < _SHORTEST else scalar(each, name)
        if isinstance(each, dict):
            return {
                scalar(key, ""): inner and within(inner, _field(name, key) if key in _VAGUE_KEYS else str(key))
                for key, inner in each.items()
            }
        if isinstance(each, (list, tuple)):
            return [within(inner, name) for inner in each]
        return scalar(each, name) if isinstance(each, (int, float)) and abs(each) >= _SMALLEST else each

    return within(value, field)


def _scalar(value: object, field: str) -> object:
    if len(text := str(value)) < _SHORTEST or not _WORTH_A_LOOK.search(text):
        return value
    if cards.DIGEST.fullmatch(text) or _TIMESTAMP.fullmatch(text):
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


def pieces(texts: Iterable[str]) -> set[str]:
    """The runs of digits that the texts' sensitive values are made of."""
    return {run for text in texts for run in set(_RUN.findall(text)) - set(_RUN.findall(redacted(text)))}


def without(runs: set[str], value: Any) -> Any:
    """A JSON value redacted, and without those runs of digits even where one stands alone."""
    if isinstance(value, dict):
        return {key: without(runs, inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [without(runs, inner) for inner in value]
    if isinstance(value, str):
        return _RUN.sub(lambda run: "<redacted>" if run[0] in runs else run[0], redacted(value))
    return value
