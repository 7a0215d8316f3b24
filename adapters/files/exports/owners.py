"""Tells whose notes an export holds, when it has those of many users."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hindgate.adapters.files.cells import Record, snake_case, tidy, whole_number
from hindgate.adapters.files.notices import Notice, list_commonest
from hindgate.core.errors import InputError
from hindgate.core.evidence import Note
from hindgate.core.runtime.caching import recent

OWNER = "hindgate:owner"
"""The field of a row that names the user whom it belongs to. No column of a file gets this name."""

_OWNER_COLUMNS = [
    f"{person}{suffix}"
    for suffix in ("id", "uuid", "", "name", "email")
    for person in ("user", "enduser", "customer", "client", "requester")
]
"""The names of a column that says whose a row is, without separators. The likeliest come first."""

_NOBODY = {"", "-", "null", "none", "n/a", "nan"}


class OwnedNote(NamedTuple):
    """A note, and the export's own id of the user whom it belongs to.

    That is empty if it names none.
    """

    owner: str
    note: Note


def find_owners(records: Sequence[Record]) -> list[str]:
    """Return the user of each row, or an empty string for a row with none.

    All come from one column, such as `user_id` or `metadata.user_id`: the likeliest that any row
    fills.
    """
    cells_by_row = [_owner_cells(fields) for _, fields in records]
    filled_columns = {column for cells in cells_by_row for column in cells}
    likeliest = next((column for column in _OWNER_COLUMNS if column in filled_columns), "")
    return [cells.get(likeliest, "") for cells in cells_by_row]


def is_owner_column(name: str) -> bool:
    """Return whether a column of this name says whose a row is, as `user_id` does."""
    return _bare_name(name) in _OWNER_COLUMNS


@recent
def _bare_name(column: str) -> str:
    """Return `userid` for `User ID` or `metadata.user_id`."""
    return snake_case(column).replace("_", "").removeprefix("metadata")


def _owner_cells(fields: dict[str, Any]) -> dict[str, str]:
    """Return the cells that name a row's user, as in `{"userid": "7"}`.

    They win over its metadata's.
    """
    metadata = fields.get("metadata")
    if isinstance(metadata, str):  # a table holds it as JSON
        with suppress(ValueError, RecursionError):
            metadata = json.loads(metadata)
    cells = _owner_cells(metadata) if isinstance(metadata, dict) else {}
    for name, cell in fields.items():
        if not is_owner_column(name):
            continue
        if isinstance(cell, dict):
            cells |= _owner_cells({f"{name}_{inner}": value for inner, value in cell.items()})
        elif not isinstance(cell, list | bool):
            text = tidy(str(cell))
            if text.lower() not in _NOBODY:
                cells[_bare_name(name)] = whole_number(text)
    return cells


def notes_of_user(path: Path, owned_notes: Sequence[OwnedNote], user: str | None, notice: Notice) -> list[Note]:
    """Return one user's notes from a file. With no `user`, return them all.

    Raises `InputError` if the file has no such user, or has several and none is chosen.
    """
    counts = Counter(owner for owner, _ in owned_notes if owner)
    if user is None and len(counts) > 1:
        raise InputError(
            f"{path} holds the notes of {len(counts)} users: {list_commonest(counts)}. Choose one with --export-user "
            "(`export_user=` in Python), or give each their own with --all-users. If a table's user column is not "
            "whose the notes are, rename it, or name it with --speaker-column"
        )
    if user is None or set(counts) == {user}:
        return [note for _, note in owned_notes]
    if user not in counts:
        present = list_commonest(counts) or "no users"
        raise InputError(f"{path} has no notes of the user {user!r}; it names {present}")
    notice(f"Left out: notes that are not of the user {user} ({len(owned_notes) - counts[user]}).")
    return [note for owner, note in owned_notes if owner == user]


def notes_by_owner(path: Path, owned_notes: Sequence[OwnedNote], notice: Notice) -> dict[str, list[Note]]:
    """Return a file's notes by user, without those that name none.

    Raises `InputError` if none does.
    """
    grouped: dict[str, list[Note]] = {}
    for owner, note in owned_notes:
        grouped.setdefault(owner, []).append(note)
    unowned_notes = grouped.pop("", [])
    if not grouped:
        raise InputError(f"{path} does not say whose its notes are; give --user in place of --all-users")
    if unowned_notes:
        notice(f"Left out: notes that name no user ({len(unowned_notes)}).")
    return grouped
