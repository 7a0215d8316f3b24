"""Reads mem0's memories, as its library, its platform and OpenMemory give them."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from pydantic import AliasChoices, AliasPath, Field

from hindgate.adapters.files.cells import Record, tidy, whole_number
from hindgate.adapters.files.dates import Dates
from hindgate.adapters.files.exports import owners
from hindgate.adapters.files.exports.message import Entry, Message, Reading
from hindgate.core.evidence import CUSTOMER
from hindgate.core.speakers import OUTSIDER, is_assistant

NAME = "mem0"

_TEXT_FIELDS = AliasChoices("memory", "new_memory", "content", AliasPath("data", "memory"), "data")
# The fields of a memory, of a line of its history, of OpenMemory's form, and of the vector store's.
_SHAPES = ({"memory"}, {"memory_id", "new_memory"}, {"content", "state", "app_id"}, {"data", "hash", "created_at"})


class _Memory(Entry):
    text: str = Field("", validation_alias=_TEXT_FIELDS)
    id: str = Field("", validation_alias=AliasChoices("memory_id", "id"))
    created_at: str = ""
    updated_at: str = ""
    expiration_date: str = ""
    user_id: str = ""
    owner: str = ""
    agent_id: str = ""
    actor_id: str = ""
    role: str = ""
    event: str = ""
    state: str = "active"
    is_deleted: bool = False


def recognises(fields: dict[str, Any]) -> bool:
    """Return whether a row is a memory in any of mem0's forms, or what its `add` returned."""
    is_note_or_message = "text" in fields or {"role", "content"} <= fields.keys()
    if is_note_or_message or isinstance(fields.get("memory"), list | dict):
        return False
    data = fields.get("data")
    is_result_of_add = isinstance(data, dict) and isinstance(data.get("memory"), str)
    return is_result_of_add or any(shape <= fields.keys() for shape in _SHAPES)


def messages(entries: list[Record], reading: Reading) -> Iterator[Message]:
    """Yield a message for each memory that is not deleted, archived or expired."""
    numbered_memories = _parse_memories(entries, reading)
    memories = [memory for _, memory in numbered_memories]
    deleted_ids = {memory.id for memory in memories if memory.id and _is_deleted_or_archived(memory)}
    # A line of a memory's history names no user.
    owners_by_id = {memory.id: memory.owner for memory in memories if memory.id and memory.owner}
    times = [time for memory in memories for time in (memory.expiration_date, memory.created_at)]
    dates = Dates(reading.date_order, times)
    for line, memory in numbered_memories:
        if _is_deleted_or_archived(memory) or memory.id in deleted_ids:
            reading.left_out["deleted and archived memories"] += 1
            continue
        text = tidy(memory.text)
        if memory.expiration_date:
            with reading.problems.on(line):
                last_day = dates.read(memory.expiration_date).date()
                if last_day < datetime.now(UTC).date():
                    reading.left_out["expired memories"] += 1
                    continue
                if text:
                    text = f"{text} (valid until {last_day})"
        yield Message(
            line=line,
            text=text,
            at=memory.updated_at or memory.created_at,
            speaker=_speaker(memory),
            by_assistant=_is_by_assistant(memory),
            identity=memory.id,
            owner=memory.user_id or memory.owner or owners_by_id.get(memory.id, ""),
            is_numbered=whole_number(memory.id).isdecimal(),
            side=CUSTOMER if memory.actor_id in ("", memory.user_id) else OUTSIDER,
        )


def _parse_memories(entries: list[Record], reading: Reading) -> list[tuple[int, _Memory]]:
    """Return each valid entry as its line and a memory, with the `owner` that its columns name."""
    owned_entries = []
    for (line, fields), owner in zip(entries, owners.find_owners(entries), strict=True):
        # A CSV has an empty cell for what is absent.
        filled_fields = {name: value for name, value in fields.items() if value != ""}
        owned_entries.append((line, {**filled_fields, "owner": owner}))
    return list(reading.parse_entries(owned_entries, _Memory, "a memory as mem0 exports it"))


def _is_by_assistant(memory: _Memory) -> bool:
    """Return whether a memory has an assistant's role or, with no role, has an agent and no user."""
    if memory.role:
        return is_assistant(memory.role)
    return bool(memory.agent_id and not memory.user_id)


def _speaker(memory: _Memory) -> str:
    """Return the id of the actor, agent or user whom a memory comes from. It may be empty."""
    if memory.actor_id:
        return memory.actor_id
    if _is_by_assistant(memory):
        return memory.agent_id or "assistant"
    return memory.user_id


def _is_deleted_or_archived(memory: _Memory) -> bool:
    return memory.is_deleted or memory.event.upper() == "DELETE" or memory.state in ("deleted", "archived")
