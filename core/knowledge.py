"""Shared knowledge: documents that every scope reads. A `Memory` keeps them under scopes that no customer can have."""

from typing import Self

from hindgate.core.evidence import Note
from hindgate.core.values import Scope, digest

OWNER = "hindgate:knowledge"
BANK = "bank:"
"""Starts the name of knowledge that is an existing Hindsight bank, which other programs write."""

EDITIONS = Scope(user=OWNER, project="editions")
"""Has one note for each name, which says where its current edition is."""


class Shelf(Scope):
    """One edition, or one existing bank."""

    @classmethod
    def of(cls, edition: str) -> Self:
        return cls(user=OWNER, project=edition)


def tag(name: str) -> str:
    return f"hindgate:knowledge:{digest(name)[:24]}"


def pointer(name: str, edition: str, spare: str) -> Note:
    """`spare` is an edition that nobody reads: one being written, or one being removed."""
    data = {"edition": edition, "spare": spare}
    return Note(text=f"Editions of {name}: {edition} {spare}", document_id=tag(name), tags=(tag(name),), data=data)
