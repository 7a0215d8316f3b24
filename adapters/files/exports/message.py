"""What every export has in common: who said what, and when."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from hindgate.adapters.files.cells import Record
from hindgate.adapters.files.dates import DateOrder
from hindgate.adapters.files.notices import LeftOut, Notice
from hindgate.adapters.files.problems import Problems
from hindgate.core.speakers import UNKNOWN
from hindgate.core.values import Model, parse


@dataclass(frozen=True)
class Message:
    """One message of an export.

    Attributes:
        line: The line of the file on which its entry starts.
        at: Its time as the export spells it. It is empty if there is none.
        identity: The product's own id for a message that can be edited. The last one with it is
            kept.
        owner: The product's id of the user whose memory or ticket this is, in an export of many
            users.
        is_numbered: The identity is only a row's number, which another file may use too.
        side: Whose side the speaker is on, if the export says. An assistant is always the
            company's.
    """

    line: int
    text: str
    at: str
    speaker: str
    by_assistant: bool = False
    identity: str = ""
    owner: str = ""
    is_numbered: bool = False
    side: str = UNKNOWN


@dataclass(frozen=True)
class Reading:
    """The file being read, how to read it, and where its reader reports.

    `date_order`, `private_notes` and `customer` are the arguments of `read_notes`.
    """

    path: Path
    problems: Problems
    left_out: LeftOut
    notice: Notice
    date_order: DateOrder | None
    private_notes: bool
    customer: str | None

    def parse_entries(self, entries: list[Record], model: type[Model], what: str) -> Iterator[tuple[int, Model]]:
        """Yield each entry as its line and a `model`.

        One that does not fit is a problem: `not {what}`.
        """
        for line, fields in entries:
            with self.problems.on(line):
                yield line, parse(model, fields, f"not {what}")


class Entry(BaseModel):
    """Part of an export.

    Products add fields all the time, null means absent, and the id 7.0 is 7.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy_values(cls, fields: Any) -> Any:
        """Return an object's fields without the nulls, and with floats such as 7.0 made integers."""
        if not isinstance(fields, dict):
            return fields
        tidied = {}
        for name, value in fields.items():
            if isinstance(value, float) and value.is_integer():
                tidied[name] = int(value)
            elif value is not None:
                tidied[name] = value
        return tidied


def branch_to(leaf: str, parents: Mapping[str, str]) -> list[str]:
    """Return the ids of the messages from the root of a conversation down to `leaf`.

    `parents` gives each message's parent. An edit or a retry starts another branch.
    """
    ancestors: dict[str, None] = {}  # an ordered set, which also stops a cycle
    id = leaf
    while id in parents and id not in ancestors:
        ancestors[id] = None
        id = parents[id]
    return list(reversed(ancestors))
