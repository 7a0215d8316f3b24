"""Looks for an id in the sources, in any case and with any spaces or punctuation in it."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from hindgate.policies.actions.sources.passages import Passage, texts_in

_GAP = r"(?:[^\w\n]|_){0,3}"
_INTERNATIONAL_PHONE = re.compile(r"\+[\d ().-]{9,}")
_LOCAL_PHONE_DIGITS = 8
_FOREIGN_DIGIT = re.compile(r"[^\D0-9]")


class IdFinder:
    """Says which ids the passages give."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._texts = [(passage, _as_plain_text(passage.content)) for passage in passages]

    def has_source(self, id: object) -> bool:
        """Return whether a passage has the id, other than by repeating the worker's own call."""
        pattern = _pattern_for(str(id))
        for passage, text in self._texts:
            if not pattern.search(text):
                continue
            if passage.found_a_record or not pattern.search(_as_plain_text(passage.call_args)):
                return True
        return False


def bare(id: object) -> str:
    """Return only an id's letters and digits, in lower case: "#W-123" gives "w123"."""
    return re.sub(r"[\W_]", "", _as_plain_text(id))


def _as_plain_text(content: Any) -> str:
    """Return the keys and values of JSON as lines, in lower case and with the digits 0 to 9."""
    text = unicodedata.normalize("NFKC", "\n".join(texts_in(content))).casefold()
    return _FOREIGN_DIGIT.sub(lambda digit: str(int(digit[0])), text)


def _pattern_for(id: str) -> re.Pattern[str]:
    """Return the pattern by which "#W123456" is found in "w 123 456", but not in "W1234567".

    A phone number with a country's code is also found as it is dialled within the country.
    """
    characters = bare(id)
    if _INTERNATIONAL_PHONE.fullmatch(id):
        return re.compile(_GAP.join(characters[-_LOCAL_PHONE_DIGITS:]) + r"(?!\d)")
    # Only Latin letters carry a word on, since some scripts have no spaces around an id.
    start = r"(?<!\d)" if characters[:1].isdigit() else "(?<![a-z0-9])"
    return re.compile(f"{start}(?:{re.escape(_as_plain_text(id))}|{_GAP.join(characters)})(?![a-z0-9])")
