"""The records that a proposed call is about, found in its own record and in tool results."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hindgate.core.actions import Action
from hindgate.core.evidence import Evidence
from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record


class _NamedRecord(NamedTuple):
    """A record whose id is among a call's arguments.

    Attributes:
        alternatives: The records of its kind beside it that no argument names, such as other cards.
    """

    record: Record
    alternatives: list[Record]


def of_call(action: Action, evidence: Sequence[Evidence]) -> list[Record]:
    """Return the records that a call is about: its own, then each that an argument names by id."""
    named_records = [named.record for named in _find_named(action, evidence)]
    return [json_records.tree(action.record), *named_records]


def alternatives(action: Action, evidence: Sequence[Evidence]) -> list[Record]:
    """Return the records that the call could have named and did not, such as other cards."""
    return [record for named in _find_named(action, evidence) for record in named.alternatives]


def texts(record: Record) -> Iterator[str]:
    """Yield the text values of a record, and of those of its parts that have no id in them.

    Its numbers, such as a balance, are left out because they are no part of a proposal.
    """
    yield from (value for _, value in record.fields if isinstance(value, str))
    for child in record.children:
        if not any(part.ids for part in child.walk()):
            yield from texts(child)


def _find_named(action: Action, evidence: Sequence[Evidence]) -> Iterator[_NamedRecord]:
    """Yield each record, in the call's own or in a tool result, whose id is an argument.

    Each comes with the records of its kind beside it that the call could have named.
    """
    arguments = json_records.scalars(action.call.args)
    argument_ids = {str(value) for value in arguments if isinstance(value, str) or type(value) is int}

    def is_named(record: Record) -> bool:
        return any(str(value) in argument_ids for _, value in record.ids)

    tool_results = (json_records.read(item.text) for item in evidence if item.origin == "tool")
    root = Record("", (), (json_records.tree(action.record), *filter(None, tool_results)))
    for parent in root.walk():
        for record in filter(is_named, parent.children):
            siblings = () if parent is root else parent.children  # separate results are no set of choices
            same_kind = (other for other in siblings if _id_field(other) == _id_field(record))
            yield _NamedRecord(record, [other for other in same_kind if not is_named(other)])


def _id_field(record: Record) -> str | None:
    """Return the name of the field that has the record's own id, such as "card id", or None."""
    if not record.ids:
        return None
    name, _ = record.ids[0]
    return name
