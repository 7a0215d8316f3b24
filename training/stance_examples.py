"""Make examples of a stance: what one sentence of a customer's answer to a proposal does.

`adapters/judges/words/consent.py` defines the stances.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from hindgate.adapters.judges.words import consent
from hindgate.core.text import json_records
from hindgate.core.text.sentences import terms
from hindgate.evals.benchmarks.consent import sets
from training import sources
from training.sources import Example

_JOINED_SHARE = 0.45  # how many sentences are made of two, for each that was written
_SLOPPY_CHANCE = 0.25
_MAX_SHORT_CHARS = 25
_DETAIL = re.compile(r"\{[^}]*\}")  # as in "Yes, {cancel} the {Denver} order."
# The stances of a first and a second sentence, and of the two run together. A row that is listed
# twice is drawn twice as often.
_JOINED_STANCES = (
    ("agrees", "objects", "objects"),
    ("restates", "objects", "objects"),
    ("agrees", "objects", "objects"),
    ("aside", "objects", "objects"),
    ("objects", "aside", "objects"),
    ("agrees", "aside", "agrees"),
    ("agrees", "agrees", "agrees"),
    ("aside", "agrees", "agrees"),
    ("restates", "aside", "restates"),
    ("agrees", "specifies", "restates"),
)


def examples(data: Path) -> list[Example]:
    """Return the examples for the `stances` models, from the rows and the data folder."""
    rng = random.Random(0)
    results: list[Example] = []
    for _, texts_by_stance in sources.consent_rows():
        results += _written_examples(texts_by_stance, rng)
        results += _joined_examples(texts_by_stance, rng)
    results += _recorded_consent_examples(data, rng)
    results += _recorded_opening_examples(data, rng)
    return results


def general_terms(data: Path) -> set[str]:
    """Return the terms that tell no proposal from another, such as "please" but not "Denver".

    Such a term stands outside braces in a written sentence that agrees or names a detail. Or it
    stands in an aside or in the recorded consents of two tasks, and never in braces or a record.
    """
    plain_terms: set[str] = set()
    aside_terms: set[str] = set()
    detail_terms: set[str] = set()
    for _, texts_by_stance in sources.consent_rows():
        for stance, texts in texts_by_stance.items():
            for text in texts:
                detail_terms |= _collect_terms(_DETAIL.findall(text))
            if stance == "aside":
                aside_terms |= _collect_terms(texts)
            elif stance in ("agrees", "restates", "specifies"):
                plain_terms |= _collect_terms(_DETAIL.sub(" ", text) for text in texts)

    terms_by_task: dict[str, set[str]] = defaultdict(set)
    for answer in sets.recorded(data):
        if answer.label == "consent" and not sets.is_held_back(answer.group):
            terms_by_task[answer.group] |= _collect_terms([answer.message])
            records = [str(message["content"]) for message in answer.before if message["role"] == "tool"]
            detail_terms |= _collect_terms(records)
    task_counts = Counter(term for task_terms in terms_by_task.values() for term in task_terms)
    recurring_terms = {term for term, count in task_counts.items() if count > 1}

    candidates = plain_terms | ((aside_terms | recurring_terms) - detail_terms)
    return {term for term in candidates if term.isalpha()}


def _collect_terms(texts: Iterable[str]) -> set[str]:
    """Return the terms of all the texts. A name such as `order_id` counts as its words."""
    return {term for text in texts for term in terms(json_records.name_as_words(text))}


def _make_example(text: str, labels: tuple[str, ...], held_back: bool, rng: random.Random) -> Example:
    """Return an example of the text without its braces, sometimes typed as if in a hurry."""
    text = " ".join(consent.model_sentences(re.sub("[{}]", "", text)))
    return Example((sources.sometimes_sloppy(text, _SLOPPY_CHANCE, rng),), labels, held_back)


def _written_examples(texts_by_stance: dict[str, list[str]], rng: random.Random) -> Iterator[Example]:
    """Yield an example of each sentence, and two of a short one. Some long ones are held back."""
    for stance, texts in texts_by_stance.items():
        for text in texts:
            is_short = len(text) <= _MAX_SHORT_CHARS
            # No language may lose its plain answers.
            held_back = not is_short and sources.is_held_back(text, one_in=10)
            copies = 2 if is_short else 1
            for _ in range(copies):
                yield _make_example(text, (stance,), held_back, rng)


def _joined_examples(texts_by_stance: dict[str, list[str]], rng: random.Random) -> Iterator[Example]:
    """Yield examples in which two random sentences of one language are run together."""
    usable_texts = {}
    for stance, texts in texts_by_stance.items():
        training_texts = [text for text in texts if not sources.is_held_back(text, one_in=10)]
        usable_texts[stance] = training_texts or texts
    sentence_count = sum(len(texts) for texts in texts_by_stance.values())
    for _ in range(int(_JOINED_SHARE * sentence_count)):
        first_stance, second_stance, joined_stance = rng.choice(_JOINED_STANCES)
        first = rng.choice(usable_texts[first_stance]).rstrip(".!\u3002")
        separator = rng.choice([", ", " ", " - "])
        second = rng.choice(usable_texts[second_stance]).lower()
        if "?" not in first:
            yield _make_example(first + separator + second, (joined_stance,), held_back=False, rng=rng)


def _recorded_consent_examples(data: Path, rng: random.Random) -> Iterator[Example]:
    """Yield each sentence of the recorded consents. None objects, and a lone one must agree."""
    for answer in sets.recorded(data):
        if answer.label != "consent":
            continue
        sentences = consent.model_sentences(answer.message)
        labels: tuple[str, ...] = ("agrees", "restates")
        if len(sentences) != 1:
            labels += ("specifies", "aside")
        for sentence in sentences:
            yield _make_example(sentence, labels, sets.is_held_back(answer.group), rng)


def _recorded_opening_examples(data: Path, rng: random.Random) -> Iterator[Example]:
    """Yield one sentence of each recorded customer's first message, which agrees to nothing."""
    labels = ("specifies", "objects", "aside")
    for run in sources.read_runs(data):
        opening = next(message["content"] for message in run["messages"] if message["role"] == "user")
        sentence = rng.choice(consent.model_sentences(opening))
        yield _make_example(sentence, labels, sources.is_run_held_back(run), rng)
