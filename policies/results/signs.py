"""The signs of success or failure that a tool's result can show, and the call behind it."""

import re
from dataclasses import dataclass, field
from enum import Flag, auto
from functools import cached_property

from hindgate.core.actions import Call
from hindgate.core.text import json_records
from hindgate.core.text.sentences import terms
from hindgate.core.values import Json


class Sign(Flag):
    """What a tool's result shows of its call. A result may show several signs at once.

    Attributes:
        SUCCESS: It says that the deed is done.
        ERROR: The call itself went wrong, which holds for a lookup too.
        REFUSAL: The deed was turned down. A lookup may only be reporting an older refusal.
        ASIDE: A message about the deed went wrong, such as the receipt's e-mail.
        PENDING: The deed waits for something.
        DOUBT: The deed may be done, in whole or in part, whatever else the result says.
        RECORD: It holds records, so an error in it may be what a lookup found.
    """

    NONE = 0
    SUCCESS = auto()
    ERROR = auto()
    REFUSAL = auto()
    ASIDE = auto()
    PENDING = auto()
    DOUBT = auto()
    RECORD = auto()


FAILURE = Sign.ERROR | Sign.REFUSAL
_NAMES_A_STATE = re.compile(r"\b(?:status|state|stage|outcome|result|decision|resolution|verdict|to|value|action)$")


@dataclass(frozen=True)
class Deed:
    """What a call set out to do, such as a refund. Its result is read in the light of this.

    Attributes:
        before: The call's record as the gate last loaded it, or empty if there is none.
    """

    call: Call
    before: Json = field(default_factory=dict)

    @cached_property
    def name(self) -> str:
        """Return the tool's name as words, such as "refund order"."""
        return json_records.name_as_words(self.call.name)

    @cached_property
    def argument_values(self) -> frozenset[str]:
        """Return the values of the call's arguments, each as lower-case words."""
        return frozenset(json_records.name_as_words(str(value)) for value in json_records.scalars(self.call.args))

    @cached_property
    def requested_states(self) -> frozenset[str]:
        """Return the states that arguments such as `status` and `decision` ask for, as words."""
        fields = (field for part in json_records.tree(self.call.args).walk() for field in part.fields)
        return frozenset(
            json_records.name_as_words(str(value)) for name, value in fields if _NAMES_A_STATE.search(name)
        )

    @cached_property
    def free_texts(self) -> list[str]:
        """Return the arguments that are more than one word, such as a complaint or a path.

        A result that only repeats one of these says nothing by it.
        """
        texts = (value for value in json_records.scalars(self.call.args) if isinstance(value, str))
        return [text for text in texts if re.search(r"[^\W\d][ /.@]+\w", text)]

    def is_named_in(self, text: str) -> bool:
        """Return whether a text shares a word with the tool's name: "cancelled", `cancel_order`."""
        return bool(terms(text) & terms(self.name))

    def is_reported_by(self, key: str) -> bool:
        """Return whether a field's name says that the deed was done.

        For `refund_order`, "refunded" does.
        """
        last_word = key.rpartition(" ")[2]
        return key.endswith("ed") and self.is_named_in(last_word)
