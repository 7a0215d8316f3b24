"""Finds a quotation in the text that it is said to come from."""

import re

_WORD = re.compile(r"[^\W_]+")
_OMISSION = re.compile(r"\.{3}|\u2026")
_ESCAPE = re.compile(r"\\[nrt]")
_MOST_WORDS = 200
# What may stand between two words: spaces, marks, and a line break as JSON writes it.
_BETWEEN_WORDS = r"(?:\\[nrt]|[\W_]){1,60}"
_WORD_START = r"(?:(?<![^\W_])|(?<=\\n))"
_WORD_END = r"(?![^\W_])"
_SIGNS = "-$\u00a3\u20ac#"
_MOST_SIGNS = 2


def find(quote: str, text: str) -> str | None:
    """Return a quotation in the text's own spelling, or None if the text lacks it.

    Words must match in order. Case, spaces and punctuation need not, and "..." stands for words
    left out.
    """
    passages = []
    position = 0
    for part in _OMISSION.split(_ESCAPE.sub(" ", quote)):
        words = _WORD.findall(part)[:_MOST_WORDS]
        if not words:
            continue
        pattern = re.compile(_WORD_START + _BETWEEN_WORDS.join(words) + _WORD_END, re.IGNORECASE)
        match = pattern.search(text, position)
        if not match:
            return None
        passages.append(_signs_before(text, match.start()) + match[0])
        position = match.end()
    return " ... ".join(passages) or None


def _signs_before(text: str, position: int) -> str:
    """Return the minus, currency or "#" right before a position, as part of the word there."""
    text_before = text[max(0, position - _MOST_SIGNS) : position]
    return text_before[len(text_before.rstrip(_SIGNS)) :]
