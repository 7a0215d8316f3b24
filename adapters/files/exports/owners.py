"""Whose notes an export holds, when it has those of many users."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hindgate.adapters.files.text import Notice, Record, key, tidy, whole_number
from hindgate.core.errors import InputError
from hindgate.core.evidence import Note
from hindgate.core.runtime.caching import recent

Owned = tuple[str, Note]
"""A note, after the export's own id of the user whom it belongs to. That is empty if the export does not say."""

_MOST_NAMED = 10
_COLUMNS = [
    f"{person}{suffix}"
    for suffix in ("id", "uuid", "", "name", "email")
    for person in ("user", "enduser", "customer", "client", "requester")
]
"""The names of a column that says whose a row is, without separators. The likeliest come first."""

_NOBODY = {"", "-", "null", "none", "n/a", "nan"}


def of_rows(records: Sequence[Record]) -> list[str]:
    """Return the user of each row, from a column such as `user_id` or `metadata.user_id`. It is empty for none."""
    rows = [_named_users(fields) for _, fields in records]
    present = {column for row in rows for column in row}
    column = next((column for column in _COLUMNS if column in present), "")
    return [row.get(column, "") for row in rows]


def is_column(name: str) -> bool:
    """Whether a column of this name says whose a row is."""
    return _bare(name) in _COLUMNS


@recent
def _bare(name: str) -> str:
    return key(name).replace("_", "").removeprefix("metadata")


def _named_users(fields: dict[str, Any]) -> dict[str, str]:
    """Return the cells of a row that name a user, by their bare names. The row's own come before its metadata's."""
    metadata = fields.get("metadata")
    if isinstance(metadata, str):  # a table holds it as JSON
        with suppress(ValueError, RecursionError):
            metadata = json.loads(metadata)
    named = _named_users(metadata) if isinstance(metadata, dict) else {}
    for name, cell in fields.items():
        if not is_column(name):
            continue
        if isinstance(cell, dict):
            named |= _named_users({f"{name}_{inner}": value for inner, value in cell.items()})
        elif not isinstance(cell, list | bool) and tidy(str(cell)).lower() not in _NOBODY:
            named[_bare(name)] = whole_number(tidy(str(cell)))
    return named


def of_one(path: Path, owned: Sequence[Owned], wanted: str | None, notice: Notice) -> list[Note]:
    """Return the notes of the user `wanted`, or all of them if none is wanted and they are not of several users."""
    owners = Counter(owner for owner, _ in owned if owner)
    if wanted is None and len(owners) > 1:
        raise InputError(
            f"{path} holds the notes of {len(owners)} users: {_listed(owners)}. Choose one with --export-user "
            "(`export_user=` in Python), or give each their own with --all-users. If a table's user column is not "
            "whose the notes are, rename it, or name it with --speaker-column"
        )
    if wanted is None or set(owners) == {wanted}:
        return [note for _, note in owned]
    if wanted not in owners:
        raise InputError(f"{path} has no notes of the user {wanted!r}; it names {_listed(owners) or 'no users'}")
    notice(f"Left out: notes that are not of the user {wanted} ({len(owned) - owners[wanted]}).")
    return [note for owner, note in owned if owner == wanted]


def by_owner(path: Path, owned: Sequence[Owned], notice: Notice) -> dict[str, list[Note]]:
    """Return each user's notes."""
    groups: dict[str, list[Note]] = {}
    for owner, note in owned:
        groups.setdefault(owner, []).append(note)
    unowned = groups.pop("", [])
    if not groups:
        raise InputError(f"{path} does not say whose its notes are; give --user in place of --all-users")
    if unowned:
        notice(f"Left out: notes that name no user ({len(unowned)}).")
    return groups


def _listed(owners: Counter[str]) -> str:
    named = [f"{owner} ({count})" for owner, count in owners.most_common(_MOST_NAMED)]
    if len(owners) > _MOST_NAMED:
        named.append(f"and {len(owners) - _MOST_NAMED} more")
    return ", ".join(named)
