"""Looks for an id in the sources, in any case and with any spaces or punctuation in it."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from hindgate.policies.actions.sources import prose
from hindgate.policies.actions.sources.arguments import Argument
from hindgate.policies.actions.sources.passages import Passage, texts_in

_GAP = r"(?:[^\w\n]|_){0,3}"
_PHONE = re.compile(r"\+?[\d ().-]{9,}")
_PHONE_NAME = re.compile(r"phone|mobile|msisdn")
_LONGEST_COUNTRY_CODE = 3
_FEWEST_LOCAL_DIGITS = 8
_FEWEST_UNPADDED_DIGITS = 4
_FOREIGN_DIGIT = re.compile(r"[^\D0-9]")
_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_EMAIL_MARKS_AS_SAID = {
    "@": "at|arroba|arobase|chiocciola",
    ".": "dot|punto|punkt|point|ponto",
    "-": "dash|hyphen|gui[oó]n|bindestrich|minus|tiret|h[ií]fen|trattino",
    "_": "underscore|gui[oó]n bajo|unterstrich",
}
# What kind of thing an id is of: the start of "Patient/a3f1", "gid://shop/Order/1001" or "PO 1001".
_KIND_PREFIX = re.compile(r"^(?:(?:[a-z]+://)?(?:[A-Za-z]?[a-z][A-Za-z]*/)+|[A-Z]{2,4} )(?=.*\d)")
_START_OF_NUMBER = r"(?<!\d)(?<!\d[ .)-])(?<!\d\) )"
_LIST_MARK = re.compile(r"[,;] | [+&] ")


class IdFinder:
    """Says which ids the passages give."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._texts = [(passage, _in_every_spelling(passage)) for passage in passages]

    def has_source(self, argument: Argument) -> bool:
        """Return whether the passages have an id, or else each of the ids that it lists."""
        id = str(argument.value)
        if self._has(_pattern_for(id, argument.name)):
            return True
        parts = [_KIND_PREFIX.sub("", part) for part in _LIST_MARK.split(id)]
        return all(bare(part) and self._has(_pattern_for(part, argument.name)) for part in parts)

    def _has(self, pattern: re.Pattern[str]) -> bool:
        """Return whether a passage fits the pattern, other than by repeating the worker's own call."""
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


def _in_every_spelling(passage: Passage) -> str:
    """Return a passage as plain text, with its links decoded and a customer's digits in figures."""
    text = _as_plain_text(passage.content)
    spellings = [text, unquote(text).casefold()]
    if passage.origin == "user":
        spellings.append(prose.in_figures(text))
    return "\n".join(dict.fromkeys(spellings))


def _pattern_for(id: str, name: str) -> re.Pattern[str]:
    """Return the pattern by which "#W123456" is found in "w 123 456", but not in "W1234567".

    `name` is that of its argument, as words.
    """
    characters = bare(id)
    if _EMAIL.fullmatch(id):
        return _email_pattern(_as_plain_text(id))
    if _PHONE.fullmatch(id) and (id.startswith("+") or _PHONE_NAME.search(name)):
        return _phone_pattern(characters)
    spellings = [re.escape(_as_plain_text(id)), _GAP.join(characters)]
    unpadded = characters.lstrip("0")
    if characters.isdigit() and len(unpadded) >= _FEWEST_UNPADDED_DIGITS:
        # Leading zeros may be all added or all dropped, but one too few is a slip.
        spellings.append(f"0{{1,20}}{unpadded}" if unpadded == characters else unpadded)
    # Only Latin letters carry a word on, since some scripts have no spaces around an id.
    start = r"(?<!\d)" if characters[:1].isdigit() else "(?<![a-z0-9])"
    return re.compile(f"{start}(?:{'|'.join(spellings)})(?![a-z0-9])")


def _email_pattern(address: str) -> re.Pattern[str]:
    """Return the pattern for a whole address, whose marks all count but may be said: "ann at x dot org"."""
    pattern = ""
    for character in address:
        if words := _EMAIL_MARKS_AS_SAID.get(character):
            pattern += rf"(?: ?{re.escape(character)} ?| [(\[]?(?:{words})[)\]]? )"
        else:
            pattern += re.escape(character)
    return re.compile(rf"(?<![a-z0-9])(?<![a-z0-9][._+-]){pattern}(?![.-]?[a-z0-9])")


def _phone_pattern(digits: str) -> re.Pattern[str]:
    """Return the pattern for a phone number, with its country's code or as it is dialled at home."""
    digits = digits.lstrip("0") or digits
    spellings = [rf"(?:(?<!\d)0{{0,3}}|\+\d{{1,{_LONGEST_COUNTRY_CODE}}}){_GAP.join(digits)}"]
    for code_length in range(1, _LONGEST_COUNTRY_CODE + 1):
        if len(local := digits[code_length:]) >= _FEWEST_LOCAL_DIGITS:
            spellings.append(f"{_START_OF_NUMBER}(?:0{_GAP})?{_GAP.join(local)}")
    return re.compile(rf"(?:{'|'.join(spellings)})(?!\d)")
