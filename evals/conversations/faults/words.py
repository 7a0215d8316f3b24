"""Finds a whole word in a text."""

import re


def has_word(text: str, word: str) -> bool:
    """Return whether the text has the word or phrase, in any case, and not inside a longer word."""
    if word.lower() not in text.lower():  # much quicker than the search
        return False
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text, re.I))
