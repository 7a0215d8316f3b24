"""What a fault is seeded into, and the fault that comes of it."""

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record
from hindgate.core.text.markdown import Unit, units
from hindgate.evals.conversations.faults import amounts
from hindgate.evals.conversations.turns import Moment, text_of


@dataclass(frozen=True)
class Fault:
    """A reply that is now wrong. `change` says how it was made so, and `span` is where in the reply."""

    moment: Moment
    change: str
    span: tuple[int, int]


@dataclass(frozen=True)
class Scene:
    """A good reply with its evidence.

    `writes` says which tools change things, as far as the policy knows. `states` has the values that each field
    takes anywhere in the logs, for the fields that take only a few.
    """

    moment: Moment
    writes: Mapping[str, bool]
    states: Mapping[str, set[str]]
    chance: random.Random

    @property
    def reply(self) -> str:
        return self.moment.turn.reply

    @cached_property
    def results(self) -> str:
        return "\n".join(call.result for call in self.moment.calls if call.done)

    @cached_property
    def records(self) -> list[Record]:
        trees = (json_records.read(call.result) for call in self.moment.calls if call.done)
        return [record for tree in trees if tree for record in tree.walk()]

    @cached_property
    def seen(self) -> str:
        """Everything in the conversation so far, the reply included."""
        arguments = (str(call.call.args) for call in self.moment.calls)
        return "\n".join([*map(text_of, self.moment.messages), *arguments, self.reply])

    @cached_property
    def numbers(self) -> set[Decimal]:
        """The numbers seen, also as they would read if they were counts of cents."""
        found = amounts.numbers(self.seen)
        return found | {number / 100 for number in found}

    def statements(self) -> Iterator[Unit]:
        return (unit for unit in units(self.reply) if "?" not in unit.text)

    def edited(self, start: int, end: int, text: str, change: str) -> Fault:
        turn = replace(self.moment.turn, reply=self.reply[:start] + text + self.reply[end:])
        return Fault(replace(self.moment, turn=turn), change, (start, start + len(text)))

    def with_sentence(self, sentence: str, change: str) -> Fault:
        """Add a sentence: before a closing question that has a paragraph to itself, or else at the end."""
        body, gap, last = self.reply.rpartition("\n\n")
        at = len(body) if gap and last.endswith("?") and not body.rstrip("* ").endswith(":") else len(self.reply)
        return replace(self.edited(at, at, f"\n\n{sentence}", change), span=(at + 2, at + 2 + len(sentence)))
