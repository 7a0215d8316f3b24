"""Tells what a JSON object in a tool's result is: a bare report, an older record, or a new one."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hindgate.core.text import json_records
from hindgate.policies.results import vocabulary as words
from hindgate.policies.results.signs import Deed

# "errors", "user errors", "error code", "failure reason"
ERROR_KEY = re.compile(
    r"(?:is |has |(?:\w+ )*user |validation |(?:non )?field )?"
    r"(?:err|errors?|errores|exception|fault|failure|failed|decline|erro|erreur|fehler)"
    r" ?(?:code|message|messages|msg|no|reason|description|details?|type|text|string|(?:\w+ )?count)?"
)
_OF_THE_CALL = r"(?:request|trace|correlation|error|debug|log) "
_ID = r"(?:\w+ )*(?:id|uuid|guid|sid|number|ref)"
# "id" and "order number", but not "request id", which an error has too
_ID_KEY = re.compile(rf"(?!{_OF_THE_CALL}){_ID}")
# "request id", which names one call of a tool and no record
TRACING_KEY = re.compile(_OF_THE_CALL + _ID)


@dataclass(frozen=True)
class ResultObject:
    """One JSON object in a tool's result.

    Attributes:
        fields: Its fields, with each key as lower-case words: `orderId` is "order id".
        depth: How many wrappers and lists it is inside.
    """

    fields: dict[str, Any]
    deed: Deed
    depth: int

    @cached_property
    def ids(self) -> dict[str, str]:
        """Return the fields that hold an id, each with its value as words."""
        id_fields = {key: value for key, value in self.fields.items() if _ID_KEY.fullmatch(key) and value}
        return {key: json_records.name_as_words(str(value)) for key, value in id_fields.items()}

    @cached_property
    def is_known_record(self) -> bool:
        """Return whether the object's first id is an argument of the call.

        If so, its status may be older than the call.
        """
        first_id = next(iter(self.ids.values()), None)
        return first_id in self.deed.argument_values

    @cached_property
    def is_whole_record(self) -> bool:
        """Return whether this is a record that the call named, with lists or objects inside it.

        Its status then describes the record, and may say nothing of how the call went.
        """
        values = (value for key, value in self.fields.items() if not ERROR_KEY.fullmatch(key))
        return self.is_known_record and any(value and isinstance(value, dict | list) for value in values)

    @property
    def is_edited_record(self) -> bool:
        """Return whether this is the record that the call edits, with whatever was in it before."""
        return self.is_known_record and bool(words.EDITS.search(self.deed.name))

    @property
    def is_own_transaction(self) -> bool:
        """Return whether this is the refund, payment or the like that the call itself makes."""
        kinds = [str(self.fields.get("object", "")), *self.ids]
        return any(self.deed.is_named_in(kind) and words.MONEY.search(kind) for kind in kinds)

    @property
    def is_validation_error(self) -> bool:
        """Return whether this is a web framework's refusal of the call's arguments.

        That is `{"loc": ..., "msg": ...}`, or sentences under the name of each argument, as in
        `{"amount": ["Must be positive."]}`.
        """
        if {"loc", "msg"} <= self.fields.keys():
            return True
        argument_names = set(map(json_records.name_as_words, self.deed.call.args))
        if not self.fields.keys() <= argument_names:
            return False
        if not all(isinstance(value, list) for value in self.fields.values()):
            return False
        messages = [message for value in self.fields.values() for message in value]
        if not messages or not all(isinstance(message, str) and " " in message for message in messages):
            return False
        return not any(message in self.deed.free_texts for message in messages)

    @property
    def shows_something_made(self) -> bool:
        """Return whether this object shows that the call made something, despite any errors.

        That is a list or a new id that is named for the deed (`refunded`, `refund_id`), or an
        object under GraphQL's `data`.
        """
        for key, value in self.fields.items():
            if self.deed.is_reported_by(key) and isinstance(value, list) and value:
                return True
        for key, value in self.ids.items():
            if self.deed.is_named_in(key) and value not in self.deed.argument_values:
                return True
        data = self.fields.get("data")
        return isinstance(data, dict) and any(isinstance(value, dict) and value for value in data.values())
