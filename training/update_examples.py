"""Make examples of what a later note does to an earlier one: `replaces`, `conflicts` or `adds`."""

import random
from collections.abc import Iterator
from typing import Any

from training import sources
from training.sources import Example

_LABELS = ("replaces", "adds", "conflicts")
_UNRELATED_SHARE = 0.25  # how many situations also get a change from another file


def examples() -> list[Example]:
    """Return the (earlier note, later note) examples for the `updates` model."""
    return [*_written_examples(), *_unrelated_examples(random.Random(0))]


def _read_situations() -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield (file name, situation) from `rows/updates/`: an earlier note with its later ones."""
    for file_name, table in sources.read_tables("updates"):
        for situation in table["situations"]:
            yield file_name, situation


def _is_held_back(situation: dict[str, Any]) -> bool:
    """Return whether a situation is in the tenth that is kept for testing."""
    return sources.is_held_back(situation["earlier"], one_in=10)


def _written_examples() -> Iterator[Example]:
    """Yield each earlier note with each of its later notes, labelled as the rows have it."""
    for _, situation in _read_situations():
        for label in _LABELS:
            for later in situation[label]:
                yield Example((situation["earlier"], later), (label,), _is_held_back(situation))


def _unrelated_examples(rng: random.Random) -> Iterator[Example]:
    """Yield some earlier notes, each with a change from another file, labelled `adds`.

    A change to something else replaces nothing, so the model cannot go by the later note alone.
    """
    situations = [(name, situation) for name, situation in _read_situations() if not _is_held_back(situation)]
    for file_name, situation in rng.sample(situations, int(_UNRELATED_SHARE * len(situations))):
        changes = []
        for other_file_name, other_situation in situations:
            if other_file_name != file_name:
                changes += other_situation["replaces"]
        yield Example((situation["earlier"], rng.choice(changes)), ("adds",), held_back=False)
