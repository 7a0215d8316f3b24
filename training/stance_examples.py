"""Examples of what one sentence of a customer's answer does: see `adapters/judges/words/consent.py`."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from hindgate.adapters.files.json_rows import json_lines
from hindgate.adapters.judges.words import consent
from hindgate.core.text import json_records
from hindgate.core.text.sentences import terms
from hindgate.evals.benchmarks.consent import sets
from training.sources import Example, held_back, tables

_JOINED = 0.45  # how many sentences are made of two, for each that was written
_SHORT = 25
_DETAIL = re.compile(r"\{[^}]*\}")
_PAIRS = (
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


def _languages() -> Iterator[dict[str, list[str]]]:
    for _, table in tables("consent"):
        yield from [table] if "agrees" in table else table.values()


def general_terms(data: Path) -> set[str]:
    """The terms that tell no proposal from another.

    They stand outside braces in a sentence that agrees or names a detail. Or they stand in an aside or in the real
    consents of two tasks, and never in braces or in a record.
    """

    def of(texts: Iterable[str]) -> set[str]:
        return {term for text in texts for term in terms(json_records.words(text))}

    rows = [(label, text) for lists in _languages() for label, texts in lists.items() for text in texts]
    answers = [each for each in sets.recorded(data) if each.label == "consent" and not sets.is_held_back(each.group)]
    tasks = Counter(term for _, term in {(each.group, term) for each in answers for term in of([each.message])})
    details = of(detail for _, text in rows for detail in _DETAIL.findall(text))
    details |= of(str(said["content"]) for each in answers for said in each.before if said["role"] == "tool")
    loose = of(text for label, text in rows if label == "aside") | {term for term, n in tasks.items() if n > 1}
    plain = of(_DETAIL.sub(" ", text) for label, text in rows if label in ("agrees", "restates", "specifies"))
    return {term for term in plain | (loose - details) if term.isalpha()}


def _example(text: str, labels: tuple[str, ...], back: bool, chance: random.Random) -> Example:
    text = " ".join(consent.parts(re.sub("[{}]", "", text)))
    sloppy = re.sub(r"[.,!\u3002]", "", text.lower())
    return Example((sloppy if sloppy and chance.random() < 0.25 else text,), labels, back)


def _written(chance: random.Random) -> Iterator[Example]:
    for lists in _languages():
        for label, texts in lists.items():
            for text in texts:
                back = held_back(text, 10) and len(text) > _SHORT  # no language may lose its plain answers
                yield from (_example(text, (label,), back, chance) for _ in range(1 + (len(text) <= _SHORT)))
        kept = {label: [text for text in texts if not held_back(text, 10)] or texts for label, texts in lists.items()}
        for _ in range(int(_JOINED * sum(map(len, lists.values())))):
            first, second, label = chance.choice(_PAIRS)
            start = chance.choice(kept[first]).rstrip(".!\u3002")
            text = f"{start}{chance.choice([', ', ' ', ' - '])}{chance.choice(kept[second]).lower()}"
            if "?" not in start:
                yield _example(text, (label,), False, chance)


def _recorded(data: Path, chance: random.Random) -> Iterator[Example]:
    """No sentence of a real consent objects, and no sentence that opens a conversation agrees to anything."""
    for answer in sets.recorded(data):
        if answer.label == "consent":
            parts = consent.parts(answer.message)
            labels = ("agrees", "restates") if len(parts) == 1 else ("agrees", "restates", "specifies", "aside")
            yield from (_example(part, labels, sets.is_held_back(answer.group), chance) for part in parts)
    for run in json_lines(data / "conversations/runs.jsonl"):
        opening = next(message["content"] for message in run["messages"] if message["role"] == "user")
        back = sets.is_held_back(sets.task_of(run))
        yield _example(chance.choice(consent.parts(opening)), ("specifies", "objects", "aside"), back, chance)


def examples(data: Path) -> list[Example]:
    chance = random.Random(0)
    return [*_written(chance), *_recorded(data, chance)]
