"""What every export has in common: who said what, and when."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from hindgate.adapters.files.text import LeftOut, Notice, Problems


@dataclass(frozen=True)
class Message:
    """`identity` is the product's own id for a message that can be edited. The last one with it is kept."""

    line: int
    text: str
    at: str
    speaker: str
    by_assistant: bool = False
    identity: str = ""


@dataclass(frozen=True)
class Reading:
    """The file being read, and where its reader reports."""

    path: Path
    problems: Problems
    left_out: LeftOut
    notice: Notice
    private_notes: bool = False


class Entry(BaseModel):
    """Part of an export. Products add fields all the time, null means absent, and the id 7.0 is 7."""

    model_config = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _tidied(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        whole = {name: int(each) for name, each in value.items() if isinstance(each, float) and each.is_integer()}
        return {name: each for name, each in value.items() if each is not None} | whole


def branch(parents: Mapping[str, str], leaf: str) -> list[str]:
    """The ids from the root of a conversation down to `leaf`. An edit or a retry starts another branch."""
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))
