"""A good reply with its evidence, and the fault that is made by changing it."""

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

_PARAGRAPH_BREAK = "\n\n"


@dataclass(frozen=True)
class Fault:
    """A turn that was changed so that its reply is wrong.

    Attributes:
        change: What was changed, in a sentence for a person.
        span: The start and the end of the wrong part of the reply.
    """

    moment: Moment
    change: str
    span: tuple[int, int]


@dataclass(frozen=True)
class Scene:
    """A good reply with its evidence, into which a fault can be seeded.

    Attributes:
        writes: Whether each tool that the policy knows is a write.
        states: The values that a field takes anywhere in the logs, for fields that take only a few.
        chance: The source of every random choice, shared by a conversation's scenes.
    """

    moment: Moment
    writes: Mapping[str, bool]
    states: Mapping[str, set[str]]
    chance: random.Random

    @property
    def reply(self) -> str:
        return self.moment.turn.reply

    @cached_property
    def results_text(self) -> str:
        """The results of all successful calls so far, joined."""
        return "\n".join(call.result for call in self.moment.calls if call.done)

    @cached_property
    def records(self) -> list[Record]:
        """Every JSON record, at any depth, in the results of the successful calls so far."""
        trees = (json_records.read(call.result) for call in self.moment.calls if call.done)
        return [record for tree in trees if tree for record in tree.walk()]

    @cached_property
    def all_text(self) -> str:
        """Everything in the conversation so far, with the calls' arguments and the reply."""
        arguments = [str(logged.call.args) for logged in self.moment.calls]
        return "\n".join([*map(text_of, self.moment.messages), *arguments, self.reply])

    @cached_property
    def all_numbers(self) -> set[Decimal]:
        """The numbers in the conversation so far, also as they would read if they counted cents."""
        numbers = amounts.all_numbers(self.all_text)
        return numbers | {number / 100 for number in numbers}

    def statements(self) -> Iterator[Unit]:
        """Yield the reply's sentences, list lines and table rows that ask no question."""
        return (unit for unit in units(self.reply) if "?" not in unit.text)

    def replace_span(self, start: int, end: int, text: str, change: str) -> Fault:
        """Return a fault whose reply has `text` from `start` to `end`. `change` describes that."""
        turn = replace(self.moment.turn, reply=self.reply[:start] + text + self.reply[end:])
        return Fault(replace(self.moment, turn=turn), change, span=(start, start + len(text)))

    def add_sentence(self, sentence: str, change: str) -> Fault:
        """Return a fault whose reply has the sentence as a new paragraph. `change` describes that.

        It goes before a closing question that has a paragraph to itself, or else at the end.
        """
        body, last_break, last_paragraph = self.reply.rpartition(_PARAGRAPH_BREAK)
        ends_with_question = bool(last_break) and last_paragraph.endswith("?")
        body_leads_into_it = body.rstrip("* ").endswith(":")
        position = len(self.reply)
        if ends_with_question and not body_leads_into_it:
            position = len(body)
        fault = self.replace_span(position, position, _PARAGRAPH_BREAK + sentence, change)
        start = position + len(_PARAGRAPH_BREAK)
        return replace(fault, span=(start, start + len(sentence)))
