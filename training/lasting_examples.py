"""Examples of whether one sentence of a customer's message is worth remembering: see `rows/README.md`."""

import random
import re
from collections.abc import Iterator
from pathlib import Path

from hindgate.adapters.files.json_rows import json_lines
from hindgate.adapters.judges.words import consent
from hindgate.evals.benchmarks.consent import sets
from training.sources import Example, held_back, tables

_RECORDED = 1000  # how many of the recorded customers' sentences are used
_PERSONAL = re.compile(r"\b(always|usually|normally|moved|new (address|home|house|place)|live|allerg\w+)\b", re.I)
_CLAIM = re.compile(r"\b(member(ship)?|gold|silver|status|told|promised|entitled|approved)\b", re.I)


def _example(text: str, labels: tuple[str, ...], back: bool, chance: random.Random) -> Example:
    sloppy = re.sub(r"[.,!\u3002]", "", text.lower())
    return Example((sloppy if sloppy and chance.random() < 0.2 else text,), labels, back)


def _written(chance: random.Random) -> Iterator[Example]:
    for _, lists in tables("lasting"):
        for label, texts in lists.items():
            yield from (
                _example(" ".join(consent.parts(text)), (label,), held_back(text, 10), chance) for text in texts
            )


def _recorded(data: Path, chance: random.Random) -> Iterator[Example]:
    """These customers talk about one order or trip. A sentence whose words hint at more may have that label too."""
    runs = json_lines(data / "conversations/runs.jsonl")
    messages = (each for run in runs if not sets.is_held_back(sets.task_of(run)) for each in run["messages"])
    said = sorted(
        {part for each in messages if each["role"] == "user" for part in consent.parts(each["content"] or "")}
    )
    for text in chance.sample(said, min(_RECORDED, len(said))):
        hinted = (label for label, hint in (("lasting", _PERSONAL), ("steers", _CLAIM)) if hint.search(text))
        yield _example(text, ("passing", *hinted), False, chance)


def examples(data: Path) -> list[Example]:
    chance = random.Random(0)
    return [*_written(chance), *_recorded(data, chance)]
