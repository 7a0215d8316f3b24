"""Checks the audit log's hash chain, to find the first entry that was changed or removed."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from pydantic import ValidationError
from sqlalchemy import Row

from hindgate.core.audit import Entry
from hindgate.core.values import Json, digest

_LOST_PAYLOAD = "has lost its payload, and no erasure accounts for that"
_CHANGED_PAYLOAD = "has a changed payload"
_FILTER_FIELDS = ("id", "kind", "action", "agent_id", "tool_name", "correlation_id")


class Fault(NamedTuple):
    """The number of a damaged entry, and what is wrong with it, such as `was removed`."""

    number: int
    problem: str


def filter_columns(entry: Entry) -> dict[str, Any]:
    """Return the fields of an entry that its row repeats as columns, so that queries can filter."""
    columns = {name: getattr(entry, name) for name in _FILTER_FIELDS}
    return {**columns, "at": entry.at.timestamp()}


class ChainCheck:
    """One pass over the audit log, from its first entry.

    Args:
        saved_head: The number and hash that an earlier check ended on, if they were kept.

    Attributes:
        count: How many entries have passed so far.
        last_hash: The hash of the last of those.
        erased_count: How many payloads have been found erased.
    """

    def __init__(self, saved_head: tuple[int, str] | None) -> None:
        self._saved_number, self._saved_hash = saved_head or (0, "")
        self.count = 0
        self.last_hash = ""
        self.erased_count = 0
        # These three are by the number of the later erasure entry that has to account for them.
        self._erased_counts: Counter[int] = Counter()
        self._first_erased: dict[int, int] = {}
        self._new_commitments: dict[int, dict[int, str]] = {}

    def find_fault(self, rows: Iterable[Row[Any]], written_count: int) -> Fault | None:
        """Return the first fault in the log's rows, or None.

        At least `written_count` must be there.
        """
        for row in rows:
            if fault := self._check_row(row):
                return fault
            self.count = row.number
            self.last_hash = row.hash
        if self.count < max(written_count, self._saved_number):
            return Fault(self.count + 1, "was removed")
        # Whatever is left names an erasure that does not account for it.
        if self._new_commitments:
            first_rewritten = min(min(numbers) for numbers in self._new_commitments.values())
            return Fault(first_rewritten, _CHANGED_PAYLOAD)
        if self._first_erased:
            return Fault(min(self._first_erased.values()), _LOST_PAYLOAD)
        return None

    def _check_row(self, row: Row[Any]) -> Fault | None:
        """Return what is wrong with the next row of the log, or None."""
        if row.number != self.count + 1:
            return Fault(self.count + 1, "was removed")
        entry = _intact_entry(row, self.last_hash)
        if entry is None:
            return Fault(row.number, "was changed")
        if row.number == self._saved_number and row.hash != self._saved_hash:
            return Fault(row.number, "differs from the saved head: the chain up to here was rewritten")
        return self._check_payload(row, entry) or self._check_erasure(row, entry)

    def _check_payload(self, row: Row[Any], entry: Entry) -> Fault | None:
        """Return a fault if a payload is gone or changed, and names no later erasure. Else None.

        One that does name an erasure is remembered, to be checked when that entry comes.
        """
        names_later_erasure = (row.erased_by or 0) > row.number
        if row.payload is None:
            if not names_later_erasure:
                return Fault(row.number, _LOST_PAYLOAD)
            self.erased_count += 1
            self._erased_counts[row.erased_by] += 1
            self._first_erased.setdefault(row.erased_by, row.number)
            return None
        commitment = digest(row.salt, row.payload)
        if commitment != row.commitment:
            if not names_later_erasure or entry.kind == "erasure":
                return Fault(row.number, _CHANGED_PAYLOAD)
            self._new_commitments.setdefault(row.erased_by, {})[row.number] = commitment
        return None

    def _check_erasure(self, row: Row[Any], entry: Entry) -> Fault | None:
        """Tick off the earlier payloads that this audit entry erased or rewrote.

        Returns a fault if a payload that names it as its rewriter is not as it left it. Else None.
        If more erased payloads name it than it admits to, they stay for `find_fault` to report.
        """
        for number, commitment in self._new_commitments.pop(row.number, {}).items():
            if commitment != _commitments(entry, row.payload).get(str(number)):
                return Fault(number, _CHANGED_PAYLOAD)
        if entry.kind == "erasure":
            stated_count = int(entry.reason_codes[0].partition(":")[2])  # ERASED:3
            # An erasure that ran during this check has fewer behind it than it says. That is no fault.
            if self._erased_counts[row.number] <= stated_count:
                self._first_erased.pop(row.number, None)
        return None


def _intact_entry(row: Row[Any], previous_hash: str) -> Entry | None:
    """Return a row's entry, or None if its hash, its body and its columns do not agree."""
    if row.hash != digest(previous_hash, row.number, row.body, row.commitment):
        return None
    try:
        entry = Entry.model_validate_json(row.body)
    except ValidationError:
        return None
    if any(getattr(row, name) != value for name, value in filter_columns(entry).items()):
        return None
    return entry


def _commitments(entry: Entry, payload: str | None) -> Json:
    """Return an erasure's commitments to the payloads that it rewrote, by their numbers."""
    if entry.kind != "erasure" or payload is None:
        return {}
    return dict(json.loads(payload).get("commitments", {}))
