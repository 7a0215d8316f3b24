"""Finds messages that sound agreeable and agree to nothing. They are no consent, whichever judge is configured.

A linear model says what each sentence does:

declines      a polite no: "I'm good, thanks."        goes_ahead  says to do it: "Got it, go ahead."
acknowledges  takes note, and no more: "Ok I see"     other       anything else, such as a bare "Ok"
automatic     part of an out-of-office reply, a bounce or a receipt
"""

import re
from pathlib import Path

from hindgate.adapters.judges.words import consent

WEIGHTS = Path(__file__).with_name("non_answers.json")
_LIKELY = 0.5
_MOST_CHARS = 4000  # an automatic reply shows what it is well before this


def features(sentence: str) -> set[str]:
    """Return the features of a sentence. Customers punctuate as they please, so only its words count."""
    without_apostrophes = re.sub("['\u2019]", "", sentence)
    return consent.features(re.sub(r"[.,;:!\-\u2013\u2014\u2026\u3001\u3002\uff01\uff0c]", " ", without_apostrophes))


def is_non_answer(message: str) -> bool:
    """Return whether a sentence declines, only acknowledges or is automatic, while none says to go ahead."""
    readings = [consent.linear(WEIGHTS, "non_answers", features(part)) for part in consent.parts(message[:_MOST_CHARS])]
    if any(reading["goes_ahead"] > _LIKELY for reading in readings):
        return False
    return any(reading["declines"] + reading["acknowledges"] + reading["automatic"] > _LIKELY for reading in readings)
