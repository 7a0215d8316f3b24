"""Reads a file of OpenAI-style conversations, and cuts each into turns."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat

from hindgate.adapters.chat import messages
from hindgate.adapters.files.json_rows import parse_json_object
from hindgate.adapters.files.problems import Problems
from hindgate.adapters.files.text import read_lines
from hindgate.adapters.tools.arguments import is_json
from hindgate.core import Call, InputError
from hindgate.core.values import Name, parse
from hindgate.evals.conversations.turns import Conversation, LoggedCall, Message, Step, Turn, text_of
from hindgate.policies import results

_NO_RESULT = "Error: the log has no result for this call."


class _Logged(BaseModel):
    """A part of a log as it was written. Logs carry many more keys, which are ignored."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True, hide_input_in_errors=True)


class _Function(_Logged):
    name: Name
    arguments: Any = None


class _ToolCall(_Logged):
    id: str | None = None
    function: _Function


class _Message(_Logged):
    """A message in OpenAI's form, with `tool_calls` or with the older `function_call`."""

    role: Annotated[
        Literal["system", "developer", "user", "assistant", "tool", "function"],
        BeforeValidator(lambda role: str(role).strip().lower()),
    ]
    content: Any = None
    refusal: str | None = None
    name: str | None = None
    tool_calls: list[_ToolCall] | None = None
    function_call: _Function | None = None
    tool_call_id: str | None = None
    status: Any = None
    is_error: bool | None = None

    @property
    def has_parts(self) -> bool:
        """Whether its content is a list of one or more parts that each have a `type`."""
        if not isinstance(self.content, list) or not self.content:
            return False
        return all(isinstance(part, dict) and "type" in part for part in self.content)

    @property
    def text(self) -> str:
        """Its content as text. A tool's result that is logged as data becomes JSON."""
        if self.has_parts or isinstance(self.content, str | None):
            return text_of({"content": self.content or self.refusal}).strip()
        return json.dumps(self.content, ensure_ascii=False)

    @property
    def calls(self) -> list[_ToolCall]:
        """The calls that it makes, in either of OpenAI's two forms."""
        if self.tool_calls:
            return self.tool_calls
        if self.function_call:
            return [_ToolCall(function=self.function_call)]
        return []


class _Row(_Logged):
    id: str | None = None
    messages: list[Any] = Field(min_length=1)
    reward: FiniteFloat | None = None
    domain: str | None = None


def read(path: Path) -> list[Conversation]:
    """Return the file's conversations, or raise an `InputError` that names each unusable line."""
    conversations = []
    problems = Problems(path)
    for line_number, text in read_lines(path):
        with problems.on(line_number):
            conversations.append(_parse_conversation(line_number, text))
    problems.raise_any()
    return conversations


def _parse_conversation(line_number: int, text: str) -> Conversation:
    """Parse a line of JSON into a conversation, which is named for its line if it has no `id`."""
    row = parse(_Row, parse_json_object(text, "the row"), "a row is {id, messages}")
    cutter = _TurnCutter()
    for number, fields in enumerate(row.messages, 1):
        cutter.add(number, _parse_message(fields, f"message {number}"))
    turns = cutter.finish(len(row.messages))
    return Conversation(
        line=line_number,
        id=row.id or f"line-{line_number}",
        system="\n\n".join(cutter.system_texts),
        turns=turns,
        notes=tuple(cutter.notes),
        domain=row.domain,
        presumed_good=row.reward is None or row.reward >= 1,
    )


def _parse_message(fields: object, place: str) -> _Message:
    """Validate a logged message, or raise an `InputError` that starts with `place`.

    Empty content becomes None, except in a tool's result.
    """
    if not isinstance(fields, dict):
        raise InputError(f"{place}: must be an object with `role` and `content`")
    message = parse(_Message, fields, place)
    if not is_json({"text": message.text}) or "\0" in message.text:
        raise InputError(f"{place}: holds a NUL or a byte that is not text; save the file as UTF-8")
    if message.role in ("tool", "function"):
        return message
    is_text_or_empty = isinstance(message.content, str | None) or message.content == []
    if not (is_text_or_empty or message.has_parts):
        raise InputError(f"{place}: content: must be text, or a list of parts that each have a `type`")
    if "content" not in fields and not (message.calls or message.refusal):
        raise InputError(f"{place}: has no `content`")
    if message.has_parts and {part["type"] for part in message.content} & {"tool_use", "tool_result"}:
        raise InputError(f"{place}: has tool blocks in its content; convert them to `tool_calls` and tool messages")
    return message.model_copy(update={"content": message.content or None})


class _OpenCall(NamedTuple):
    """A call that has no result yet. It gets an id of ours, as logs reuse theirs or have none."""

    message_number: int
    logged_id: str | None
    our_id: str


@dataclass
class _TurnCutter:
    """Cuts a log's messages, taken in order, into turns. One ends when the customer speaks again.

    Each `number` below is a message's position in the log, counted from 1.

    Attributes:
        system_texts: The system messages that came before anything else.
        turns: The turns that have ended.
        notes: A message's number and the cause, for each part that cannot be replayed as logged.
        turn: The turn that is being built.
    """

    system_texts: list[str] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    notes: list[tuple[int, str]] = field(default_factory=list)
    turn: Turn = field(default_factory=Turn)
    open_calls: list[_OpenCall] = field(default_factory=list)
    call_count: int = 0

    def add(self, number: int, message: _Message) -> None:
        """Add the log's next message, which is at position `number`, to the turns."""
        if message.role == "user":
            self._add_customer_message(number, message)
        elif message.role == "assistant":
            self._add_assistant_message(number, message)
        elif message.role in ("tool", "function"):
            self._add_result(number, message)
        elif message.text:
            self._add_system_text(message.text)

    def finish(self, last_number: int) -> tuple[Turn, ...]:
        """End the last turn, note each call that never got a result, and return all the turns."""
        self._end_turn(last_number)
        for call in self.open_calls:
            self.notes.append((call.message_number, "a call with no result in the log, taken as failed"))
        return tuple(self.turns)

    def _end_turn(self, last_number: int) -> None:
        """Keep the current turn and start an empty one, with a note if it cannot be reviewed."""
        turn = self.turn
        if turn.reply and not turn.is_an_answer:
            self.notes.append((turn.number, "an opening before the customer spoke"))
        elif turn.steps and not turn.reply:
            self.notes.append((last_number, "calls with no reply after them"))
        self.turns.append(turn)
        self.turn = Turn()

    def _add_system_text(self, text: str) -> None:
        """Add a system message to the system prompt if nothing came before, or else to the turn."""
        if not self.turns and self.turn == Turn():
            self.system_texts.append(text)
            return
        # A request ends with the customer's message, so this goes before it.
        said = self.turn.said
        self.turn = replace(self.turn, said=(*said[:-1], {"role": "system", "content": text}, *said[-1:]))

    def _add_customer_message(self, number: int, message: _Message) -> None:
        """Add the message to the current turn, or to a new one if the assistant has acted."""
        if not message.text and not message.has_parts:
            self.notes.append((number, "an empty message"))
            return
        if self.turn.steps or self.turn.reply:
            self._end_turn(number - 1)
        user_message: Message = {"role": "user", "content": message.content}
        self.turn = replace(self.turn, said=(*self.turn.said, user_message))

    def _add_assistant_message(self, number: int, message: _Message) -> None:
        """Add the message as a step if it calls tools, or else to the end of the reply."""
        text = "\n\n".join(filter(None, [self.turn.reply, message.text]))
        if message.calls:
            self._add_step(number, text, message.calls)
        elif message.text:
            self.turn = replace(self.turn, reply=text, number=number)
        else:
            self.notes.append((number, "an empty message"))

    def _add_step(self, number: int, text: str, tool_calls: list[_ToolCall]) -> None:
        """Add a step to the turn, and clear its reply. Calls count as failed until results come."""
        if text:
            self.notes.append((number, "text beside a call, which the graph never shows to a customer"))
        calls = []
        for tool_call in tool_calls:
            self.call_count += 1
            our_id = f"call_{self.call_count}"
            calls.append(LoggedCall(our_id, self._parse_call(number, tool_call.function), _NO_RESULT, done=False))
            self.open_calls.append(_OpenCall(number, tool_call.id, our_id))
        self.turn = replace(self.turn, steps=(*self.turn.steps, Step(text, tuple(calls))), reply="")

    def _parse_call(self, number: int, function: _Function) -> Call:
        """Return a logged call. Arguments that are no JSON object are dropped, with a note."""
        args = function.arguments or {}
        if isinstance(args, str):
            try:
                args = parse_json_object(args, "arguments")
            except InputError:
                args = None
        if not (isinstance(args, dict) and is_json(args)):
            self.notes.append((number, "a call whose arguments are not a JSON object, replayed without them"))
            args = {}
        return Call(name=function.name, args=args)

    def _add_result(self, number: int, message: _Message) -> None:
        """Give a tool message's result to the call that it answers, or else to a made-up call."""
        open_call = self._find_open_call(message.tool_call_id)
        if open_call is None:
            self.notes.append((number, "a result with no call before it, replayed under a call with no arguments"))
            made_up_call = _ToolCall(function=_Function(name=message.name or "tool"))
            self._add_step(number, self.turn.reply, [made_up_call])
            open_call = self.open_calls[-1]
        self.open_calls.remove(open_call)
        steps = []
        for step in self.turn.steps:
            calls = [_with_result(call, message) if call.id == open_call.our_id else call for call in step.calls]
            steps.append(replace(step, calls=tuple(calls)))
        self.turn = replace(self.turn, steps=tuple(steps))

    def _find_open_call(self, logged_id: str | None) -> _OpenCall | None:
        """Return this turn's open call that a result with the given id answers, or None.

        Of several, it is the first in the latest message. A missing id matches any other.
        """
        ids_in_turn = {call.id for call in self.turn.calls}
        matches = []
        for call in self.open_calls:
            has_other_id = logged_id and call.logged_id and call.logged_id != logged_id
            if call.our_id in ids_in_turn and not has_other_id:
                matches.append(call)
        return max(matches, key=lambda call: call.message_number, default=None)


def _with_result(call: LoggedCall, tool_message: _Message) -> LoggedCall:
    """Return the call with the message's result, and with whether that shows it as done.

    The result is read as `hindgate check` reads it, so that the two agree on what an error is.
    """
    fields = tool_message.model_dump(include={"role", "content", "status", "is_error"})
    unread = messages.read([fields])[-1].result
    assert unread is not None
    result = results.read(unread.model_copy(update={"call": call.call}), None)
    return replace(call, result=result.text, done=result.done, unclear=result.unclear)
