"""Tidies the cells and column names of a file, so that different spellings compare equal."""

import re
from typing import Any

from hindgate.core.text.sentences import normalized

Record = tuple[int, dict[str, Any]]
"""One row of a file: the line that it starts on, and its cells by their `snake_case` names."""

_INVISIBLE = str.maketrans({"\ufeff": None, "\u200b": None, "\xa0": " ", "\u202f": " "})
_BEFORE_LAST_CAMEL_WORD = re.compile(r"(?<=[a-z]{2})(?=I[dD]$|[A-Z][a-z]*$)")  # document|Id


def tidy(text: str) -> str:
    """Return a file's text trimmed, in NFC and with Unix line ends, so that it compares equal.

    Byte order marks and zero-width spaces are dropped, and no-break spaces become plain ones.
    """
    return normalized("NFC", with_unix_line_ends(text).translate(_INVISIBLE)).strip()


def with_unix_line_ends(text: str) -> str:
    return re.sub(r"\r\r\n|\r\n?", "\n", text)


def has_words(text: str) -> bool:
    """Return whether the text has any letter or digit."""
    return any(character.isalnum() for character in text)


def whole_number(cell: str) -> str:
    """Return `7` for `7.0`, as pandas writes the numbers of a column with gaps.

    Other cells stay.
    """
    return re.sub(r"^(\d+)\.0+$", r"\1", cell)


def snake_case(text: str) -> str:
    """Return `document_id` for `Document ID`, `document-id` or `documentId`.

    Only words are kept.
    """
    spaced = _BEFORE_LAST_CAMEL_WORD.sub(" ", tidy(text))
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))
