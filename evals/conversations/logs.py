"""Reading a file of OpenAI-style conversations, and cutting each into turns."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat

from hindgate.adapters.chat import messages
from hindgate.adapters.files.json_rows import json_object
from hindgate.adapters.files.text import Problems, lines
from hindgate.adapters.tools.arguments import is_json
from hindgate.core import Call, InputError
from hindgate.core.values import Name, parse
from hindgate.evals.conversations.turns import Conversation, LoggedCall, Message, Step, Turn, text_of
from hindgate.policies import results

_NO_RESULT = "Error: the log has no result for this call."


class _Logged(BaseModel):
    """Logs carry many more keys than these."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True, hide_input_in_errors=True)


class _Function(_Logged):
    name: Name
    arguments: Any = None


class _ToolCall(_Logged):
    id: str | None = None
    function: _Function


class _Message(_Logged):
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
        parts = self.content
        return isinstance(parts, list) and bool(parts) and all(isinstance(p, dict) and "type" in p for p in parts)

    @property
    def text(self) -> str:
        """Some logs keep a tool's result as JSON, and not as text."""
        if self.has_parts or isinstance(self.content, str | None):
            return text_of({"content": self.content or self.refusal}).strip()
        return json.dumps(self.content, ensure_ascii=False)


class _Row(_Logged):
    id: str | None = None
    messages: list[Any] = Field(min_length=1)
    reward: FiniteFloat | None = None
    domain: str | None = None


def read(path: Path) -> list[Conversation]:
    """Every conversation, or an error that names each line that cannot be used."""
    found, problems = [], Problems(path)
    for line, text in lines(path):
        with problems.on(line):
            row = parse(_Row, json_object(text, "the row"), "a row is {id, messages}")
            cutter = _Cutter()
            for number, given in enumerate(row.messages, 1):
                cutter.add(number, _message(given, f"message {number}"))
            turns = cutter.finish(len(row.messages))
            system, good = "\n\n".join(cutter.system), row.reward is None or row.reward >= 1
            name = row.id or f"line-{line}"
            found.append(Conversation(line, name, system, turns, tuple(cutter.notes), row.domain, good))
    problems.raise_any()
    return found


def _message(given: object, what: str) -> _Message:
    if not isinstance(given, dict):
        raise InputError(f"{what}: must be an object with `role` and `content`")
    message = parse(_Message, given, what)
    if not is_json({"text": message.text}) or "\0" in message.text:
        raise InputError(f"{what}: holds a NUL or a byte that is not text; save the file as UTF-8")
    if message.role in ("tool", "function"):
        return message
    if not (message.has_parts or isinstance(message.content, str | None) or message.content == []):
        raise InputError(f"{what}: content: must be text, or a list of parts that each have a `type`")
    if "content" not in given and not (message.tool_calls or message.function_call or message.refusal):
        raise InputError(f"{what}: has no `content`")
    if message.has_parts and {part["type"] for part in message.content} & {"tool_use", "tool_result"}:
        raise InputError(f"{what}: has tool blocks in its content; convert them to `tool_calls` and tool messages")
    return message.model_copy(update={"content": message.content or None})


@dataclass
class _Cutter:
    """Takes a log's messages in order. A turn ends when the customer speaks again."""

    system: list[str] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    notes: list[tuple[int, str]] = field(default_factory=list)
    turn: Turn = field(default_factory=Turn)
    # The calls that have no result yet: the message that made each, the log's id for it, and ours.
    waiting: list[tuple[int, str | None, str]] = field(default_factory=list)
    calls: int = 0

    def add(self, number: int, message: _Message) -> None:
        if message.role == "user":
            self._customer(number, message)
        elif message.role == "assistant":
            self._assistant(number, message)
        elif message.role in ("tool", "function"):
            self._result(number, message)
        elif not self.turns and self.turn == Turn():
            self.system += filter(None, [message.text])
        elif message.text:  # a request ends with the customer's message, so this goes before it
            said, late = self.turn.said, {"role": "system", "content": message.text}
            self.turn = replace(self.turn, said=(*said[:-1], late, *said[-1:]))

    def finish(self, number: int) -> tuple[Turn, ...]:
        self._end_turn(number)
        self.notes += [(made, "a call with no result in the log, taken as failed") for made, _, _ in self.waiting]
        return tuple(self.turns)

    def _end_turn(self, number: int) -> None:
        turn, self.turn = self.turn, Turn()
        if turn.reply and not turn.is_an_answer:
            self.notes.append((turn.number, "an opening before the customer spoke"))
        elif turn.steps and not turn.reply:
            self.notes.append((number, "calls with no reply after them"))
        self.turns.append(turn)

    def _customer(self, number: int, message: _Message) -> None:
        if not message.text and not message.has_parts:
            self.notes.append((number, "an empty message"))
            return
        if self.turn.steps or self.turn.reply:
            self._end_turn(number - 1)
        said: Message = {"role": "user", "content": message.content}
        self.turn = replace(self.turn, said=(*self.turn.said, said))

    def _assistant(self, number: int, message: _Message) -> None:
        text = "\n\n".join(filter(None, [self.turn.reply, message.text]))
        made = message.tool_calls or ([_ToolCall(function=message.function_call)] if message.function_call else [])
        if made:
            self._step(number, text, made)
        elif message.text:
            self.turn = replace(self.turn, reply=text, number=number)
        else:
            self.notes.append((number, "an empty message"))

    def _step(self, number: int, text: str, made: list[_ToolCall]) -> None:
        if text:
            self.notes.append((number, "text beside a call, which the graph never shows to a customer"))
        calls = []
        for each in made:
            self.calls += 1
            id = f"call_{self.calls}"  # logs reuse their ids, or have none
            calls.append(LoggedCall(id, self._call(number, each.function), _NO_RESULT, False))
            self.waiting.append((number, each.id, id))
        self.turn = replace(self.turn, steps=(*self.turn.steps, Step(text, tuple(calls))), reply="")

    def _call(self, number: int, function: _Function) -> Call:
        args = function.arguments or {}
        try:
            args = json_object(args, "arguments") if isinstance(args, str) else args
        except InputError:
            args = None
        if not (isinstance(args, dict) and is_json(args)):
            self.notes.append((number, "a call whose arguments are not a JSON object, replayed without them"))
            args = {}
        return Call(name=function.name, args=args)

    def _result(self, number: int, message: _Message) -> None:
        answered = self._answered_by(message.tool_call_id)
        if answered is None:
            self.notes.append((number, "a result with no call before it, replayed under a call with no arguments"))
            self._step(number, self.turn.reply, [_ToolCall(function=_Function(name=message.name or "tool"))])
            answered = self.waiting[-1]
        self.waiting.remove(answered)
        # Read as `check` reads it, so that the two agree on what an error is.
        result = messages.read([message.model_dump(include={"role", "content", "status", "is_error"})])[-1].result
        assert result is not None

        def with_result(logged: LoggedCall) -> LoggedCall:
            read = results.read(result.model_copy(update={"call": logged.call}), None)
            return replace(logged, result=read.text, done=read.done, unclear=read.unclear)

        def filled(step: Step) -> Step:
            return replace(step, calls=tuple(with_result(c) if c.id == answered[2] else c for c in step.calls))

        self.turn = replace(self.turn, steps=tuple(map(filled, self.turn.steps)))

    def _answered_by(self, logged_id: str | None) -> tuple[int, str | None, str] | None:
        """The first open call with this id in the latest message that has one. A missing id matches any."""
        ours = {call.id for call in self.turn.calls}
        fits = [w for w in self.waiting if w[2] in ours and (not logged_id or not w[1] or w[1] == logged_id)]
        return max(fits, key=lambda each: each[0], default=None)
