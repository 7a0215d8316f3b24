"""Shared knowledge: documents that every user reads, kept under scopes that no user can have."""

from typing import Self

from hindgate.core.evidence import Note
from hindgate.core.values import Scope, digest

OWNER = "hindgate:knowledge"
BANK = "bank:"
"""Starts the name of knowledge that is an existing Hindsight bank, which other programs write."""

EDITIONS = Scope(user=OWNER, project="editions")
"""Has one note for each name, which says where its current edition is."""


class Shelf(Scope):
    """The scope that holds one edition of shared knowledge, or names one existing bank."""

    @classmethod
    def of(cls, edition: str) -> Self:
        """Return the scope that holds this edition."""
        return cls(user=OWNER, project=edition)


def tag(name: str) -> str:
    """Return the tag, and the document id, of the note that points to this knowledge's editions."""
    return f"hindgate:knowledge:{digest(name)[:24]}"


def pointer_note(name: str, edition: str, spare: str) -> Note:
    """Return the note which records the current edition of the knowledge with this name.

    Args:
        spare: An edition that nobody reads: one being written, or one being removed.
    """
    data = {"edition": edition, "spare": spare}
    return Note(text=f"Editions of {name}: {edition} {spare}", document_id=tag(name), tags=(tag(name),), data=data)
