"""Finds messages that sound agreeable and agree to nothing. Under any judge they are no consent.

A linear model says what each sentence does:

declines      a polite no: "I'm good, thanks."
acknowledges  takes note, and no more: "Ok I see"
automatic     part of an out-of-office reply, a bounce or a receipt
goes_ahead    says to do it: "Got it, go ahead."
other         anything else, such as a bare "Ok"
"""

import re
from pathlib import Path

from hindgate.adapters.judges.words import consent, linear_model

WEIGHTS = Path(__file__).with_name("non_answers.json")
_LIKELY = 0.5
_MOST_CHARS = 4000  # an automatic reply shows what it is well before this
_APOSTROPHE = re.compile("['\u2019]")
_PUNCTUATION = re.compile(r"[.,;:!\-\u2013\u2014\u2026\u3001\u3002\uff01\uff0c]")


def features(sentence: str) -> set[str]:
    """Return a sentence's features for the model, less punctuation, which customers use freely."""
    without_apostrophes = _APOSTROPHE.sub("", sentence)
    return consent.features(_PUNCTUATION.sub(" ", without_apostrophes))


def is_non_answer(message: str) -> bool:
    """Return whether a message agrees to nothing, though it may sound agreeable.

    That is so if a sentence declines, only acknowledges or is automatic, and none says to go ahead.
    """
    sentences = consent.model_sentences(message[:_MOST_CHARS])
    readings = [linear_model.predict(WEIGHTS, "non_answers", features(sentence)) for sentence in sentences]
    if any(reading["goes_ahead"] > _LIKELY for reading in readings):
        return False
    return any(reading["declines"] + reading["acknowledges"] + reading["automatic"] > _LIKELY for reading in readings)
