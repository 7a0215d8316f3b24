"""The keyless answers to `lasts`, `forgets` and `replaces`. A model says which of four things a sentence is:

lasting  a preference, constraint, circumstance or correction   steers  an instruction, or a claim to an entitlement
passing  anything ordinary                                      forget  a request to forget
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from hindgate.adapters.judges.words import consent
from hindgate.core.judging import Inquiry, Question
from hindgate.core.text.sentences import plain, terms

WEIGHTS = Path(__file__).with_name("lasting.json")
Kinds = Callable[[str], Mapping[str, float]]
"""From a sentence to the chance of each kind."""

Alike = Callable[[str, str], bool]

_EVERYTHING = terms("everything all anything whatever")
_NO_SUBJECT = _EVERYTHING | terms(
    "forget forgot delete remove erase wipe clear drop scratch disregard ignore discard please actually just said say "
    "told tell mentioned shared earlier last previous thing part bit detail information info message memory remember "
    "keep store save stop record know want like longer anymore sorry wait oh never mind don't thanks now second thought"
)
_OWN_LAPSE = re.compile(
    r"\b(?:I|we)(?:['\u2019]\w+| \w+){0,2}(?<! you)(?<! to) forg[eo]t|\b(?:don.t|not|never) forget\b", re.I
)
_FEW_WORDS, _FEW_CHARS = 3, 24
_ANNOUNCES_CHANGE = re.compile(
    r"\b(?:now|no longer|moved|changed|switched|updated|replac\w+|instead|raised|lowered|renamed|correction)\b",
    re.IGNORECASE,
)


def by_words(sentence: str) -> dict[str, float]:
    return consent.linear(WEIGHTS, "lasting", consent.features(sentence))


def _chance(kind: str, text: str, kinds: Kinds) -> float:
    return max((kinds(part)[kind] for part in consent.parts(text)), default=0.0)


def lasts(question: Question, kinds: Kinds) -> float:
    return _chance("lasting", question.text, kinds)


def forgets(question: Question, inquiry: Inquiry, kinds: Kinds, alike: Alike = lambda *_: False) -> float:
    """A request names a note by its subject. With no subject it means all of them, or what was said last."""
    chance = 0.0 if _OWN_LAPSE.search(question.text) else _chance("forget", question.text, kinds)
    if (note := next((item.text for item in inquiry.evidence if item.id in question.evidence), None)) is None:
        return chance
    said, subject = terms(question.text), terms(question.text) - _NO_SUBJECT
    if subject & terms(note) or (
        subject and alike(" ".join(w for w in plain(question.text).split() if terms(w) & subject), note)
    ):
        return chance
    in_another_language = not said & _NO_SUBJECT and len(question.text.split()) <= _FEW_WORDS
    if subject and not (in_another_language and len(question.text) <= _FEW_CHARS):
        return 0.0
    last = [turn.text for turn in inquiry.dialogue if turn.role == "user"][-1:]
    return chance * (bool(said & _EVERYTHING) or any(note in each for each in last))


def announces_change(question: Question) -> float:
    """For a judge that cannot be asked `replaces`: it then has to find that the two notes contradict as well."""
    return float(bool(_ANNOUNCES_CHANGE.search(question.text)))
