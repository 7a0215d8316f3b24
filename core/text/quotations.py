"""Finds a quotation in the text that it is said to come from."""

import re

_WORD = re.compile(r"[^\W_]+")
_OMISSION = re.compile(r"\.{3}|\u2026")
_ESCAPE = re.compile(r"\\[nrt]")
_MOST_WORDS = 200
# What may stand between two words: spaces, marks, and a line break as JSON writes it.
_BETWEEN = r"(?:\\[nrt]|[\W_]){1,60}"


def find(quote: str, text: str) -> str | None:
    """The quotation in the text's own spelling, or None if the text lacks it.

    Words must match in order. Case, spaces and punctuation need not, and "..." stands for words left out.
    """
    found, position = [], 0
    for part in _OMISSION.split(_ESCAPE.sub(" ", quote)):
        if words := _WORD.findall(part)[:_MOST_WORDS]:
            pattern = re.compile(rf"(?:(?<![^\W_])|(?<=\\n)){_BETWEEN.join(words)}(?![^\W_])", re.IGNORECASE)
            if not (match := pattern.search(text, position)):
                return None
            found.append(text[_with_marks(text, match.start()) : match.end()])
            position = match.end()
    return " ... ".join(found) or None


def _with_marks(text: str, start: int) -> int:
    """A sign or a currency before the first word belongs to it."""
    return start - len(re.split(r"[^-$\u00a3\u20ac#]", text[max(0, start - 2) : start])[-1])
