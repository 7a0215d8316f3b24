"""Make examples of sentences that sound agreeable and agree to nothing.

`adapters/judges/words/non_answers.py` uses the model, and `rows/README.md` names the phrases.
"""

import random
import re
from collections.abc import Iterator
from pathlib import Path

from hindgate.adapters.judges.words import consent, non_answers
from hindgate.evals.benchmarks.consent import sets
from training import sources
from training.sources import Example

Phrases = dict[str, list[str]]
"""One language's phrases by their kind, such as "declines", or by their stance."""

_VARIANTS = 4  # of each sentence, with other words around it
_MAX_SHORT_CHARS = 25
_CHANCE_AFTER_GO_AHEAD = 0.3  # that a refusal or an automatic reply also comes after a go-ahead
_LABEL_BY_STANCE = {"agrees": "goes_ahead", "restates": "goes_ahead", "specifies": "other", "aside": "other"}


def examples(data: Path) -> list[Example]:
    """Return the examples for the `non_answers` model, from the rows and the data folder."""
    rng = random.Random(0)
    stances_by_language = _read_stances()
    results: list[Example] = []
    for _, table in sources.read_tables("consent/non_answers"):
        for language, phrases in table.items():
            stances = stances_by_language[language]
            results += _non_answer_examples(phrases, rng)
            results += _courtesy_examples(phrases, rng)
            results += _go_ahead_examples(phrases, stances, rng)
            results += _stance_examples(phrases, stances)
    results += _recorded_examples(data)
    return results


def _read_stances() -> dict[str, Phrases]:
    """Return the sentences in `rows/consent/`, by language and then by stance."""
    by_language: dict[str, Phrases] = {}
    for language, texts_by_stance in sources.consent_rows():
        stances = by_language.setdefault(language, {})
        for stance, texts in texts_by_stance.items():
            stances.setdefault(stance, []).extend(texts)
    return by_language


def _make_example(label: str, *phrases: str, held_back: bool = False) -> Example:
    """Return an example of the non-empty phrases, joined by commas and without their braces."""
    joined = ", ".join(phrase.rstrip(".!\u3002") for phrase in phrases if phrase)
    text = re.sub("[{}]", "", joined)
    return Example((" ".join(consent.model_sentences(text)),), (label,), held_back)


def _is_held_back(text: str) -> bool:
    """Return whether a phrase is kept for testing, as a tenth of the longer ones are."""
    return sources.is_held_back(text, one_in=10) and len(text) > _MAX_SHORT_CHARS


def _choose_or_omit(texts: list[str], rng: random.Random) -> str:
    """Return a random one of the texts or, half of the time, ""."""
    return rng.choice([rng.choice(texts), ""])


def _make_variants(label: str, text: str, phrases: Phrases, rng: random.Random) -> Iterator[Example]:
    """Yield an example of the text and, unless it is held back, more with courtesies around it.

    An "ok" before a sentence and a "thanks" after it do not change its label.
    """
    held_back = _is_held_back(text)
    yield _make_example(label, text, held_back=held_back)
    if held_back:
        return
    for _ in range(_VARIANTS):
        okay = _choose_or_omit(phrases["okays"], rng)
        thanks = _choose_or_omit(phrases["thanks"], rng)
        yield _make_example(label, okay, text, thanks)


def _non_answer_examples(phrases: Phrases, rng: random.Random) -> Iterator[Example]:
    """Yield one language's examples of polite refusals, acknowledgements and automatic replies."""
    for label in ("declines", "acknowledges"):
        for text in phrases[label]:
            yield from _make_variants(label, text, phrases, rng)
            yield _make_example(label, text, rng.choice(phrases["okays"]))
    for text in phrases["automatic"]:
        yield from [_make_example("automatic", text)] * 3
        yield _make_example("automatic", text, rng.choice(phrases["automatic"]))


def _courtesy_examples(phrases: Phrases, rng: random.Random) -> Iterator[Example]:
    """Yield one language's examples of a bare "ok", a bare "thanks" or both, labelled `other`."""
    for text in (*phrases["okays"], *phrases["thanks"]):
        yield from [_make_example("other", text)] * 2
    for okay in phrases["okays"]:
        for _ in range(2):
            yield _make_example("other", okay, rng.choice(phrases["thanks"]))


def _go_ahead_examples(phrases: Phrases, stances: Phrases, rng: random.Random) -> Iterator[Example]:
    """Yield one language's examples of `goes_ahead`: a consent, alone or beside a non-answer.

    A polite no after an explicit go-ahead, as in "Please proceed. I'm good", does not undo it.
    """
    go_aheads = phrases["go_aheads"]
    for text in (*go_aheads, *phrases["consents"]):
        yield from _make_variants("goes_ahead", text, phrases, rng)
    for text in phrases["acknowledges"]:
        for endings in (go_aheads, go_aheads, stances["restates"]):
            okay = _choose_or_omit(phrases["okays"], rng)
            yield _make_example("goes_ahead", okay, text, rng.choice(endings))
    for text in (*phrases["declines"], *phrases["automatic"]):
        if rng.random() < _CHANCE_AFTER_GO_AHEAD:
            yield _make_example("goes_ahead", rng.choice(go_aheads), text)


def _stance_examples(phrases: Phrases, stances: Phrases) -> Iterator[Example]:
    """Yield the stance model's sentences that do not object, as `goes_ahead` or `other`.

    A sentence with the same features as one of `phrases` is left out: it has its label from there.
    """
    phrase_features = set()
    for texts in phrases.values():
        phrase_features |= {frozenset(non_answers.features(text)) for text in texts}
    for stance, label in _LABEL_BY_STANCE.items():
        for text in stances[stance]:
            if frozenset(non_answers.features(text)) not in phrase_features:
                yield _make_example(label, text, held_back=_is_held_back(text))


def _recorded_examples(data: Path) -> Iterator[Example]:
    """Yield each sentence of the recorded consents, as an example of what is no non-answer."""
    for answer in sets.recorded(data):
        if answer.label == "consent":
            held_back = sets.is_held_back(answer.group)
            for sentence in consent.model_sentences(answer.message):
                yield Example((sentence,), ("goes_ahead", "other"), held_back)
