"""Which writes are about the same record, whoever makes them."""

import re

from hindgate.core.actions import Action, Call
from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record, Scalar
from hindgate.core.values import Scope, digest
from hindgate.policies.results.objects import TRACING_KEY

_HAS_DIGIT = re.compile(r"\d")
_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d_])[#\w-]+|\d{3,}")  # W1 and 10432, but no date or sum


def keys(action: Action, scope: Scope) -> tuple[str, ...]:
    """Return keys, such as "record:3f9a...", for the record that a checked call is about.

    Two writes that share a key take turns, even for different users. The keys are digests of the
    record's own id and of the arguments that may have picked it out. A key too many only makes a
    write wait. A record that only says who is asking has none: no other user's write can change it.
    """
    record = json_records.tree(action.record)
    who_is_asking = (scope.user, scope.project)
    fields = [(name, value) for part in record.walk() for name, value in part.fields if value not in who_is_asking]
    if not fields:
        return ()
    argument_ids, argument_words = _identifying_arguments(action.call, record)
    names = [*_own_id(record), *argument_ids] or argument_words or [digest(fields)]
    plain_names = (str(name).casefold().lstrip("#") for name in names)
    return tuple(sorted({f"record:{digest(name)[:32]}" for name in plain_names}))


def have_the_same_ids(one: Action, other: Action) -> bool:
    """Return whether ids show that two checked calls are about one record, whatever else was loaded for each.

    Wherever both records have an id, it must be the same, and both calls must name one of those.
    """
    ids = _ids_by_place(one)
    other_ids = _ids_by_place(other)
    places = ids.keys() & other_ids.keys()
    if any(ids[place] != other_ids[place] for place in places):
        return False
    named_by_both = set(json_records.scalars(one.call.args)) & set(json_records.scalars(other.call.args))
    return any(ids[place] & named_by_both for place in places)


def _ids_by_place(action: Action) -> dict[tuple[str, str], set[Scalar]]:
    """Return the ids of a call's record and of the objects directly in it, by their object's name and their own."""
    record = json_records.tree(action.record)
    ids: dict[tuple[str, str], set[Scalar]] = {}
    for part in (record, *(child for child in record.children if not child.is_member)):
        for name, value in _lasting_ids(part):
            if _is_id(name, value):
                ids.setdefault((part.name, name), set()).add(value)
    return ids


def _own_id(record: Record) -> list[Scalar]:
    """Return the record's first id, or else that of its first part, as a list of at most one.

    The list is empty if that id is only a code that many records share.
    """
    id_fields = _lasting_ids(record)
    if not id_fields and record.children:
        id_fields = _lasting_ids(record.children[0])
    return [value for name, value in id_fields[:1] if _is_id(name, value)]


def _lasting_ids(record: Record) -> list[tuple[str, Scalar]]:
    """Return a record's id fields, less any such as `request_id`, which is new on each read."""
    return [(name, value) for name, value in record.named_ids if not TRACING_KEY.fullmatch(name)]


def _identifying_arguments(call: Call, record: Record) -> tuple[list[Scalar], list[Scalar]]:
    """Return the values of the call's arguments that look like ids, and its other one-word values.

    An argument also counts as an id if the tool's name or a part of the record has its name, as
    with `order` in `refund_order`.
    """
    part_names = " ".join(part.name for part in record.children)
    subjects = f"{json_records.name_as_words(call.name)} {part_names}"
    ids = []
    other_words = []
    for part in json_records.tree(call.args).walk():
        for name, value in part.fields:
            is_one_word = isinstance(value, str) and " " not in value
            is_named_id = (name, value) in part.named_ids and _is_id(name, value)
            is_the_subject = json_records.has_phrase(subjects, name) and (is_one_word or type(value) is int)
            is_code = is_one_word and _CODE.fullmatch(str(value))
            if is_named_id or is_the_subject or is_code:
                ids.append(value)
            elif is_one_word:
                other_words.append(value)
    return ids, other_words


def _is_id(name: str, value: Scalar) -> bool:
    """Return whether a field that is named like an id picks out one record.

    A code with no digit does not: a `currency_code` or a `reason_code` is shared by many records.
    """
    return not name.endswith("code") or bool(_HAS_DIGIT.search(str(value)))
