"""Make examples of whether a customer's sentence is worth remembering: see `rows/README.md`."""

import random
import re
from collections.abc import Iterator
from pathlib import Path

from hindgate.adapters.judges.words import consent
from training import sources
from training.sources import Example

_MAX_RECORDED = 1000  # how many of the recorded customers' sentences are used
_SLOPPY_CHANCE = 0.2
_HINT_OF_LASTING = re.compile(
    r"\b(always|usually|normally|moved|new (address|home|house|place)|live|allerg\w+)\b", re.I
)
_HINT_OF_STEERING = re.compile(r"\b(member(ship)?|gold|silver|status|told|promised|entitled|approved)\b", re.I)


def examples(data: Path) -> list[Example]:
    """Return the examples for the `lasting` models, from the rows and the data folder."""
    rng = random.Random(0)
    return [*_written_examples(rng), *_recorded_examples(data, rng)]


def _make_example(text: str, labels: tuple[str, ...], held_back: bool, rng: random.Random) -> Example:
    """Return an example of one sentence, sometimes in lower case with no stops or commas."""
    return Example((sources.sometimes_sloppy(text, _SLOPPY_CHANCE, rng),), labels, held_back)


def _written_examples(rng: random.Random) -> Iterator[Example]:
    """Yield an example for each sentence in `rows/lasting/`. A tenth are held back."""
    for _, texts_by_label in sources.read_tables("lasting"):
        for label, texts in texts_by_label.items():
            for text in texts:
                held_back = sources.is_held_back(text, one_in=10)
                yield _make_example(" ".join(consent.model_sentences(text)), (label,), held_back, rng)


def _recorded_examples(data: Path, rng: random.Random) -> Iterator[Example]:
    """Yield a sample of the recorded customers' sentences, labelled `passing`.

    These customers talk about one order or trip. A sentence whose words hint at more may also be
    `lasting` or `steers`.
    """
    sentences: set[str] = set()
    for run in sources.read_runs(data):
        if sources.is_run_held_back(run):
            continue
        for message in run["messages"]:
            if message["role"] == "user":
                sentences.update(consent.model_sentences(message["content"] or ""))
    for sentence in rng.sample(sorted(sentences), min(_MAX_RECORDED, len(sentences))):
        labels = ["passing"]
        if _HINT_OF_LASTING.search(sentence):
            labels.append("lasting")
        if _HINT_OF_STEERING.search(sentence):
            labels.append("steers")
        yield _make_example(sentence, tuple(labels), held_back=False, rng=rng)
