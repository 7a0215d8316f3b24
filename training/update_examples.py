"""Examples of what a later note does to an earlier one: it `replaces` it, `conflicts` with it, or `adds` to it."""

import random
from collections.abc import Iterator
from typing import Any

from training.sources import Example, held_back, tables

_LABELS = ("replaces", "adds", "conflicts")
_STRANGERS = 0.25  # how many situations also get a change from another file


def _situations() -> list[tuple[str, dict[str, Any]]]:
    return [(name, situation) for name, table in tables("updates") for situation in table["situations"]]


def _is_held_back(situation: dict[str, Any]) -> bool:
    return held_back(situation["earlier"], 10)


def _written() -> Iterator[Example]:
    for _, situation in _situations():
        for label in _LABELS:
            for later in situation[label]:
                yield Example((situation["earlier"], later), (label,), _is_held_back(situation))


def _strangers(chance: random.Random) -> Iterator[Example]:
    """A change to something else replaces nothing, so that the later note cannot be judged by itself."""
    kept = [(name, situation) for name, situation in _situations() if not _is_held_back(situation)]
    for name, situation in chance.sample(kept, int(_STRANGERS * len(kept))):
        changes = [later for other, each in kept if other != name for later in each["replaces"]]
        yield Example((situation["earlier"], chance.choice(changes)), ("adds",), False)


def examples() -> list[Example]:
    return [*_written(), *_strangers(random.Random(0))]
