"""Replaces the sensitive parts of a text or a JSON value with marks such as `<redacted card>`."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from hindgate.core.sensitive.cards import DIGEST, find_cards
from hindgate.core.sensitive.decoding import decode
from hindgate.core.sensitive.labels import as_words, is_numbered_thing
from hindgate.core.sensitive.national_ids import find_national_ids

Sensitive = Literal["card", "ssn", "nino", "secret"]

# Keys by their vendors' prefixes, JSON Web Tokens, bearer tokens and private keys.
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
# Nothing shorter or smaller can be sensitive.
_FEWEST_CHARS = 9
_SMALLEST_NUMBER = 10**7
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[+-]\d\d:\d\d)?")
_VAGUE_KEYS = frozenset({"id", "number", "code", "value"})
_DIGIT_RUN = re.compile(r"\d{2,}")
_MARK = re.compile(r"<redacted (card|ssn|nino|secret)>")


class _Span(NamedTuple):
    """Where a text has a sensitive value, and of what kind."""

    kind: Sensitive
    start: int
    end: int


def _find_spans(text: str, field: str) -> Iterator[_Span]:
    """Yield where a text has cards, then national ids, then secrets. The spans may overlap."""
    decoded, original_position = decode(text)
    for start, end in find_cards(decoded, field):
        yield _Span("card", original_position(start), original_position(end))
    for kind, start, end in find_national_ids(decoded, field):
        yield _Span(kind, original_position(start), original_position(end))
    for match in _SECRET.finditer(text):
        yield _Span("secret", *match.span())


def _redact_scalar(value: object, field: str) -> object:
    """Return a text or number with marks for its sensitive parts, or unchanged if it has none.

    `field` is the JSON key that it stands under, which may tell what a number is.
    """
    text = str(value)
    if len(text) < _FEWEST_CHARS or not _WORTH_A_LOOK.search(text):
        return value
    if DIGEST.fullmatch(text) or _TIMESTAMP.fullmatch(text):
        return value
    spans = sorted(_find_spans(text, field), key=lambda span: span.start)
    if not spans:
        return value
    parts = []
    position = 0
    for span in spans:
        if span.start >= position:  # one that overlaps the last only extends it
            parts += [text[position : span.start], f"<redacted {span.kind}>"]
        position = max(position, span.end)
    return "".join([*parts, text[position:]])


def _name_of_field(parent_field: str, key: object) -> str:
    """Return the name by which the value under a JSON key is judged.

    A key such as `number` says little, so it is joined to its parent's name: "order number".
    """
    if key not in _VAGUE_KEYS:
        return str(key)
    if is_numbered_thing(as_words(parent_field)):
        return f"{parent_field} {key}"
    return f"{parent_field}: {key}"


def redacted(value: Any, field: str = "") -> Any:
    """Return a JSON value with each sensitive part replaced by a mark such as `<redacted card>`.

    Keys are redacted too. `field` is the name that the value stands under, if any.
    """
    # A payload repeats its keys and texts many times.
    redact_scalar = functools.lru_cache(maxsize=None, typed=True)(_redact_scalar)

    def redact(part: Any, name: str) -> Any:
        """Return a part of the JSON value redacted, given the name that it stands under."""
        if isinstance(part, str):
            return part if len(part) < _FEWEST_CHARS else redact_scalar(part, name)
        if isinstance(part, dict):
            return {
                redact_scalar(key, ""): redact(content, _name_of_field(name, key)) if content else content
                for key, content in part.items()
            }
        if isinstance(part, (list, tuple)):
            return [redact(member, name) for member in part]
        if isinstance(part, (int, float)) and abs(part) >= _SMALLEST_NUMBER:
            return redact_scalar(part, name)
        return part

    return redact(value, field)


def kinds(value: Any) -> list[str]:
    """Return the kinds of sensitive data in a JSON value, such as "card", sorted.

    A mark counts as what it replaced, so that a stored request is decided like the original.
    """
    return sorted(set(_MARK.findall(repr(redacted(value)))))


def redacted_digit_runs(texts: Iterable[str]) -> set[str]:
    """Return the runs of digits that redaction removes from the texts, such as a card's groups."""
    removed_runs: set[str] = set()
    for text in texts:
        removed_runs |= set(_DIGIT_RUN.findall(text)) - set(_DIGIT_RUN.findall(redacted(text)))
    return removed_runs


def redacted_with_runs(runs: set[str], value: Any) -> Any:
    """Return a JSON value with its texts redacted, and each of the `runs` of digits in them too.

    `runs` come from `redacted_digit_runs`, so that a part of a card is hidden where it is quoted
    alone. Keys and numbers are left as they are.
    """
    if isinstance(value, dict):
        return {key: redacted_with_runs(runs, content) for key, content in value.items()}
    if isinstance(value, list | tuple):
        return [redacted_with_runs(runs, member) for member in value]
    if isinstance(value, str):
        return _DIGIT_RUN.sub(lambda run: "<redacted>" if run[0] in runs else run[0], redacted(value))
    return value
