"""A logged conversation as the graph's turns: the customer's messages, the calls, and the reply.

A run's data is identified by a digest of the `repr` of its conversations. If a class or a field
in it is renamed, runs that were interrupted before that cannot be resumed.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hindgate.core import Call

Message = dict[str, Any]
"""A chat message in OpenAI's form."""


@dataclass(frozen=True)
class LoggedCall:
    """A tool call with the result that the log has for it.

    Attributes:
        done: False if the result is an error, or is missing.
        unclear: True if the result is no error, but does not prove that a write was done.
    """

    id: str
    call: Call
    result: str
    done: bool
    unclear: bool = False

    def as_tool_call(self) -> dict[str, Any]:
        """Return the call as an item of an OpenAI message's `tool_calls`."""
        function = {"name": self.call.name, "arguments": json.dumps(self.call.args)}
        return {"id": self.id, "type": "function", "function": function}

    def as_tool_message(self) -> Message:
        """Return the result as a tool message, with the status `error` unless the call was done."""
        message = {"role": "tool", "tool_call_id": self.id, "content": self.result}
        if not self.done:
            message["status"] = "error"
        return message


@dataclass(frozen=True)
class Step:
    """One message of the assistant that calls tools, with any text beside the calls."""

    text: str
    calls: tuple[LoggedCall, ...]

    @property
    def messages(self) -> list[Message]:
        """The assistant's message, and then a tool message for each result."""
        tool_calls = [call.as_tool_call() for call in self.calls]
        results = [call.as_tool_message() for call in self.calls]
        return [{"role": "assistant", "content": self.text, "tool_calls": tool_calls}, *results]


@dataclass(frozen=True)
class Turn:
    """What the customer said, the tool calls that followed, and the assistant's reply.

    Attributes:
        said: The turn's user and system messages. The last is the customer's, unless the assistant
            spoke first.
        reply: Empty if the assistant gave none.
        number: The reply's position among the log's messages, counted from 1.
    """

    said: tuple[Message, ...] = ()
    steps: tuple[Step, ...] = ()
    reply: str = ""
    number: int = 0

    @property
    def calls(self) -> list[LoggedCall]:
        return [call for step in self.steps for call in step.calls]

    @property
    def is_an_answer(self) -> bool:
        """Whether it has both a customer's message and a reply, as a request to the graph does."""
        return bool(self.reply and self.said and self.said[-1]["role"] == "user")

    @property
    def messages_before_reply(self) -> list[Message]:
        """What the customer said, and then each step's calls and results."""
        step_messages = [message for step in self.steps for message in step.messages]
        return [*self.said, *step_messages]

    @property
    def messages(self) -> list[Message]:
        """All the turn's messages, with the reply last if there is one."""
        if not self.reply:
            return self.messages_before_reply
        return [*self.messages_before_reply, {"role": "assistant", "content": self.reply}]


@dataclass(frozen=True)
class Moment:
    """One turn of a conversation, with the system prompt and the turns that came before it."""

    system: str
    earlier: Sequence[Turn]
    turn: Turn

    @property
    def calls(self) -> list[LoggedCall]:
        """Every call of the conversation so far, with this turn's."""
        return [call for turn in (*self.earlier, self.turn) for call in turn.calls]

    @property
    def messages(self) -> list[Message]:
        """What the worker had seen when it wrote this turn's reply."""
        messages: list[Message] = []
        if self.system:
            messages.append({"role": "system", "content": self.system})
        for turn in self.earlier:
            messages += turn.messages
        return messages + self.turn.messages_before_reply


@dataclass(frozen=True)
class Conversation:
    """One row of a file of logs, cut into turns.

    Attributes:
        line: Its line number in the file.
        system: The system messages that it opens with, joined.
        notes: A message's number and the cause, for each part of the log that is not reviewed or
            is not replayed as it was logged.
        presumed_good: False if the row has a `reward` below 1.
    """

    line: int
    id: str
    system: str
    turns: tuple[Turn, ...]
    notes: tuple[tuple[int, str], ...] = ()
    domain: str | None = None
    presumed_good: bool = True

    @property
    def calls(self) -> list[LoggedCall]:
        return [call for turn in self.turns for call in turn.calls]

    @property
    def moments(self) -> list[Moment]:
        """A moment for each reply to a customer's message. These are the replies to review."""
        return [
            Moment(self.system, self.turns[:position], turn)
            for position, turn in enumerate(self.turns)
            if turn.is_an_answer
        ]


def text_of(message: Message) -> str:
    """Return a message's text, whether its content is a string or a list of parts."""
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    texts = []
    for part in content:
        if isinstance(part, str):
            texts.append(part)
        else:
            texts.append(part.get("text") or part.get("refusal"))
    return "\n".join(text for text in texts if isinstance(text, str))
