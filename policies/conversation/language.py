"""Chooses the language in which code writes to a customer, from their own messages."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from babel import localedata
from babel.core import get_global

from hindgate.core.languages import without_region
from hindgate.policies.wording.locales import locale_of
from hindgate.policies.wording.sentences import Wording

try:
    import pycld2
except ImportError:  # it is not installed where it has no wheel
    pycld2 = None

CAN_DETECT = pycld2 is not None

_MOST_MESSAGES = 20
_MOST_CHARS = 600  # of each message
_FEWEST_WORDS = 3
_FEWEST_UNSPACED_CHARS = 5
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")  # Thai, and CJK
# A sentence's end, or what comes before a pasted text: a colon, a quotation mark or a new line.
_PASSAGE_END = re.compile(r'[.!?:](?:\s|$)|[\n"`\u201c\u201d\u201e\u00ab\u00bb\u3002]')
# W1234, ann@example.com, gift_card or a link
_CODE = re.compile(r"\S*[\d@_/]\S*")
_UNKNOWN = "un"
_LOWEST_SCORE_OF_A_GUESS = 400  # with nothing to go on, the detector guesses English at about 300
_SURE_WEIGHT = 2
_GUESS_WEIGHT = 1


class _Vote(NamedTuple):
    """The language that one message shows, and how much that counts."""

    language: str
    weight: int


def choose(stated: str | None, messages: Sequence[str], wording: Wording) -> str | None:
    """Return the tag of the language for a request, or None for the policy's own.

    Args:
        stated: The language that calling code has given, which is not checked against the messages.
        messages: What the customer has written on the thread, oldest first.
    """
    language = stated
    if language is None and wording.detect_language:
        language = _as_policy_names_it(detect(messages, wording), wording)
    if language is None or language == wording.language or not wording.has_sentences_for(language):
        return None
    return language


def detect(messages: Sequence[str], wording: Wording) -> str | None:
    """Return the language of most of the latest messages, or None if none is long enough to tell.

    A message's length does not count, and the earlier language wins a tie. So one pasted error or
    address changes nothing. The count starts afresh when a customer changes language: by two clear
    messages in a row, or by one that names the language that it is in.
    """
    expected = frozenset(map(_current_code, wording.languages))
    votes = Counter[str]()
    previous = None
    for message in messages[-_MOST_MESSAGES:]:
        vote = _read(message[:_MOST_CHARS], expected)
        if vote is None:
            continue
        is_second_in_a_row = vote == previous and vote.weight == _SURE_WEIGHT
        if is_second_in_a_row or _names(vote.language, message[:_MOST_CHARS]):
            votes = Counter({vote.language: votes[vote.language]})
        votes[vote.language] += vote.weight
        previous = vote
    return max(votes, key=votes.__getitem__, default=None)


def _names(language: str, message: str) -> bool:
    """Return whether a message has a language's own name for itself, such as "español"."""
    if not localedata.exists(language):
        return False
    return str(locale_of(language).language_name).casefold() in re.findall(r"\w+", message.casefold())


def of(*texts: str) -> str | None:
    """Return the code of the language of the first of these texts that clearly shows one, or None."""
    votes = (_read(text[:_MOST_CHARS], expected=frozenset()) for text in texts)
    return next((vote.language for vote in votes if vote), None)


def is_not_english(*texts: str) -> bool:
    """Return whether the first of these texts that shows its language is in another than English."""
    return of(*texts) not in (None, "en")


def _read(message: str, expected: frozenset[str]) -> _Vote | None:
    """Return the language of a message's first passage that shows one, or None if none does.

    The first decides, since a customer's own words come before what they paste. A passage that does
    not tell is read together with the next. A mere guess counts only if it is `expected`.
    """
    if not CAN_DETECT:
        return None
    words: list[str] = []
    for passage in _PASSAGE_END.split(message):
        words += _CODE.sub(" ", passage).split()
        if not _is_enough_to_tell(words):
            continue
        text = "".join(filter(str.isprintable, " ".join(words)))  # the detector refuses the others
        if language := _ask_detector(text, may_guess=False):
            return _Vote(language, _SURE_WEIGHT)
        guess = _ask_detector(text, may_guess=True)
        if guess in expected:
            return _Vote(guess, _GUESS_WEIGHT)
    return None


def _ask_detector(text: str, may_guess: bool) -> str:
    """Return the code of a text's language, or "" if the detector cannot tell."""
    is_reliable, _, candidates = pycld2.detect(text, isPlainText=True, bestEffort=may_guess)
    _, code, _, score = candidates[0]
    if may_guess and score < _LOWEST_SCORE_OF_A_GUESS:
        return ""
    return _current_code(code) if is_reliable and code != _UNKNOWN else ""


def _is_enough_to_tell(words: Sequence[str]) -> bool:
    """Return whether these words are more than a greeting, or the name of a person or a place."""
    if len(_UNSPACED.findall("".join(words))) >= _FEWEST_UNSPACED_CHARS:
        return True
    spelt = [word for word in words if any(map(str.isalpha, word))]
    capitalised = [word for word in spelt[1:] if word.istitle()]
    is_a_name = 2 * len(capitalised) >= len(spelt) - 1 and all(map(_could_be_in_a_name, spelt))
    return len(spelt) >= _FEWEST_WORDS and not is_a_name


def _could_be_in_a_name(word: str) -> bool:
    """Return whether a word has a capital, or is as short as the "de" of "Juan de la Cruz"."""
    return word[0].isupper() or len(word) <= len("del")


def _as_policy_names_it(detected: str | None, wording: Wording) -> str | None:
    """Return the policy's tag for a detected language, such as "es-MX" for "es", or None.

    A message does not show a region, so that of the policy's own language or first table is taken.
    """
    return next((tag for tag in wording.languages if _current_code(tag) == detected), None)


def _current_code(tag: str) -> str:
    """Return a tag's language by its current code. The detector has old ones: "iw" gives "he"."""
    code = without_region(tag)
    if code == "nb":  # the detector calls Bokmål Norwegian
        return "no"
    return str(get_global("language_aliases").get(code, code))
