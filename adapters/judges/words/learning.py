"""Says what a customer's words ask memory to keep, forget or replace, with no hosted model.

A model says which of four kinds a sentence is:

lasting  a preference, constraint, circumstance or correction
steers   an instruction, or a claim to an entitlement
forget   a request to forget
passing  anything ordinary
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from hindgate.adapters.judges.words import consent, linear_model
from hindgate.core.judging import Inquiry, Question
from hindgate.core.text.sentences import plain, terms

WEIGHTS = Path(__file__).with_name("lasting.json")
Kinds = Callable[[str], Mapping[str, float]]
"""From a sentence to the chance of each kind."""

Alike = Callable[[str, str], bool]
"""From a subject and a note to whether the note is about that subject."""

_EVERYTHING = terms("everything all anything whatever")
# The terms of a request to forget that do not say what is to be forgotten.
_REQUEST_TERMS = _EVERYTHING | terms(
    "forget forgot delete remove erase wipe clear drop scratch disregard ignore discard please actually just said say "
    "told tell mentioned shared earlier last previous thing part bit detail information info message memory remember "
    "keep store save stop record know want like longer anymore sorry wait oh never mind don't thanks now second thought"
)
# "I always forget" and "don't forget", which ask for nothing to be forgotten.
_OWN_LAPSE = re.compile(
    r"\b(?:I|we)(?:['\u2019]\w+| \w+){0,2}(?<! you)(?<! to) forg[eo]t|\b(?:don.t|not|never) forget\b", re.I
)
_FEW_WORDS = 3
_FEW_CHARS = 24
_ANNOUNCES_CHANGE = re.compile(
    r"\b(?:now|no longer|moved|changed|switched|updated|replac\w+|instead|raised|lowered|renamed|correction)\b",
    re.IGNORECASE,
)


def kinds_by_words(sentence: str) -> dict[str, float]:
    """Return the word model's chance of each kind, such as `lasting`, for a customer's sentence."""
    return linear_model.predict(WEIGHTS, "lasting", consent.features(sentence))


def _highest_chance(kind: str, text: str, kinds: Kinds) -> float:
    """Return the highest chance that any one sentence of the text is of this kind."""
    return max((kinds(sentence)[kind] for sentence in consent.model_sentences(text)), default=0.0)


def chance_lasting(question: Question, kinds: Kinds) -> float:
    """Return the chance that the question's text tells something lasting about the customer."""
    return _highest_chance("lasting", question.text, kinds)


def chance_of_forgetting(question: Question, inquiry: Inquiry, kinds: Kinds, are_alike: Alike | None = None) -> float:
    """Return the chance that the question's text asks to forget the note that the question names.

    If it names no note, return the chance that the text asks to forget anything.
    """
    request = question.text
    chance = 0.0 if _OWN_LAPSE.search(request) else _highest_chance("forget", request, kinds)
    note = next((item.text for item in inquiry.evidence if item.id in question.evidence), None)
    if note is None or _refers_to_note(request, note, inquiry, are_alike):
        return chance
    return 0.0


def _refers_to_note(request: str, note: str, inquiry: Inquiry, are_alike: Alike | None) -> bool:
    """Return whether a request to forget means this note.

    A request names a note by its subject. With no subject it means what the customer said last,
    or every note if it has a word such as "everything".
    """
    request_terms = terms(request)
    subject_terms = request_terms - _REQUEST_TERMS
    if subject_terms & terms(note):
        return True
    if subject_terms:
        subject = " ".join(word for word in plain(request).split() if terms(word) & subject_terms)
        if are_alike and are_alike(subject, note):
            return True
        # A few words, of which we know none, are taken for "forget that" in another language.
        is_short = len(request.split()) <= _FEW_WORDS and len(request) <= _FEW_CHARS
        if request_terms & _REQUEST_TERMS or not is_short:
            return False
    if request_terms & _EVERYTHING:
        return True
    messages = [turn.text for turn in inquiry.dialogue if turn.role == "user"]
    return bool(messages) and note in messages[-1]


def announces_change(question: Question) -> float:
    """Return 1.0 if the question's text has a word like "now", "moved" or "instead", or else 0.0.

    It serves a judge that cannot be asked `replaces`. That must also find the notes contradictory.
    """
    return float(bool(_ANNOUNCES_CHANGE.search(question.text)))
