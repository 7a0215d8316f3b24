"""The signs that a result can show, and what is known of the call that it is read beside."""

import re
from dataclasses import dataclass, field
from enum import Flag, auto
from functools import cached_property

from hindgate.core.actions import Call
from hindgate.core.text import json_records
from hindgate.core.text.sentences import terms
from hindgate.core.values import Json


class Sign(Flag):
    """A result may show several at once."""

    NONE = 0
    SUCCESS = auto()  # it says that the deed is done
    ERROR = auto()  # the call itself went wrong, which holds for a lookup too
    REFUSAL = auto()  # the deed was turned down; a lookup may only be reporting an older one
    ASIDE = auto()  # a message about the deed went wrong, such as the receipt's e-mail
    PENDING = auto()  # the deed waits for something
    DOUBT = auto()  # the deed may be done, in whole or in part, whatever else the result says
    RECORD = auto()  # it holds records, so an error in it may be what a lookup found


FAILURE = Sign.ERROR | Sign.REFUSAL
_NAMES_A_STATE = re.compile(r"\b(?:status|state|stage|outcome|result|decision|resolution|verdict|to|value|action)$")


@dataclass(frozen=True)
class Deed:
    """What a call set out to do. `before` is its record as the gate last loaded it, if there is one."""

    call: Call
    before: Json = field(default_factory=dict)

    @cached_property
    def name(self) -> str:
        """The tool's name as words."""
        return json_records.words(self.call.name)

    @cached_property
    def given(self) -> frozenset[str]:
        """The values of its arguments, as words."""
        return frozenset(json_records.words(str(value)) for value in json_records.scalars(self.call.args))

    @cached_property
    def states(self) -> frozenset[str]:
        """The states that it was told to set, as words: those of arguments such as `status` and `decision`."""
        fields = (field for part in json_records.tree(self.call.args).walk() for field in part.fields)
        return frozenset(json_records.words(str(value)) for name, value in fields if _NAMES_A_STATE.search(name))

    @cached_property
    def free_texts(self) -> list[str]:
        """The arguments that are more than a word. A result that repeats a complaint or a path says nothing by it."""
        texts = (value for value in json_records.scalars(self.call.args) if isinstance(value, str))
        return [text for text in texts if re.search(r"[^\W\d][ /.@]+\w", text)]

    def is_named_in(self, text: str) -> bool:
        """Whether a text shares a word with the tool's name, as "cancelled" does with `cancel_order`."""
        return bool(terms(text) & terms(self.name))
