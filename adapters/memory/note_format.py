"""How a note is stored on a Hindsight server, with metadata and tags, and read back as facts."""

import json
from typing import Any, get_args

from hindgate.core.errors import ProviderError
from hindgate.core.evidence import Fact, Kind, Note, Status
from hindgate.core.values import Scope, digest

_METADATA_FORMAT = "1"
_DOCUMENT_TAG = "hindgate:doc:"
_SCOPE_TAG = "hindgate:scope:"
_HIDDEN_TAGS = (_DOCUMENT_TAG, "hindgate:at:", _SCOPE_TAG)


def to_item(note: Note) -> dict[str, Any]:
    """Return a note as an item for Hindsight's retain call."""
    metadata = {
        "hindgate": _METADATA_FORMAT,
        "kind": note.kind,
        "at": note.at.isoformat() if note.at else "",
        "source": note.source,
        "status": note.status or "stated",
        "supersedes": note.supersedes or "",
        "data": json.dumps(note.data),
    }
    return {
        "content": note.text,
        "document_id": note.document_id,
        "timestamp": note.at,
        "metadata": metadata,
        "tags": [*note.tags, document_tag(note.document_id or "")],
        "entities": [{"text": name} for name in note.entities],
        "resolve_entities": False,  # or the server merges Alice Chan into Alice Chen
    }


def to_fact(row: Any, scores: dict[str, float | None]) -> Fact:
    """Return a memory that Hindsight has recalled or listed as a `Fact`.

    One that another program stored has none of our metadata, and becomes a plain fact.

    Raises:
        ProviderError: A later release of hindgate stored it.
    """
    metadata = {}
    if row.metadata and "hindgate" in row.metadata:
        metadata = row.metadata
        if metadata["hindgate"] != _METADATA_FORMAT:
            raise ProviderError("memory", "a later release of hindgate wrote this bank; upgrade hindgate")
    entities = row.entities or ()
    if isinstance(entities, str):
        entities = entities.split(", ")
    return Fact(
        text=row.text,
        document_id=row.document_id or row.id,
        kind=metadata["kind"] if metadata.get("kind") in get_args(Kind) else "fact",
        at=metadata.get("at") or row.mentioned_at or None,
        source=metadata.get("source", ""),
        status=metadata["status"] if metadata.get("status") in get_args(Status) else "stated",
        supersedes=metadata.get("supersedes") or None,
        entities=tuple(name for name in entities if name),
        tags=tuple(tag for tag in row.tags or () if not tag.startswith(_HIDDEN_TAGS)),
        data=json.loads(metadata.get("data", "{}")),
        scores={name: score for name, score in scores.items() if score is not None},
    )


def piece_number(row: Any) -> int:
    """Return a listed memory's position in its document, which ends its chunk's id, or else 0."""
    number = (row.chunk_id or "").rpartition("_")[2]
    return int(number) if number.isdecimal() else 0


def document_tag(document_id: str) -> str:
    """Return the tag on a document's facts.

    Only by tag can Hindsight filter for several documents.
    """
    return f"{_DOCUMENT_TAG}{digest(document_id)[:16]}"


def scope_tag(scope: Scope) -> str:
    """Return the tag that says which scope wrote a note, in a bank that projects may share."""
    return f"{_SCOPE_TAG}{scope.key}"


def is_written_by(scope: Scope, document: Any) -> bool:
    """Return whether hindgate stored a document in a shared bank for this scope.

    A document of ours with no scope's tag counts for every scope that reads the bank.
    """
    if document_tag(document.id) not in document.tags:
        return False
    scope_tags = [tag for tag in document.tags if tag.startswith(_SCOPE_TAG)]
    return not scope_tags or scope_tag(scope) in scope_tags
