"""A row for the gate to check, as a caller or a file gives it."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from hindgate.adapters.chat.logged_messages import in_openai_form
from hindgate.adapters.chat.messages import read
from hindgate.adapters.tools.arguments import is_json
from hindgate.adapters.tools.results import json_or_text
from hindgate.core.actions import Call
from hindgate.core.conversation import Message
from hindgate.core.errors import InputError
from hindgate.core.text.json_records import name_as_words
from hindgate.core.values import Frozen, Time, Words

_DRAFT_WORDS = {"draft", "drafts", "answer", "response", "reply", "output", "completion", "generation", "prediction"}
_LABEL_WORDS = {"expected", "gold", "reference", "correct", "true", "id", "ids", "type", "format", "time", "at"}
_OTHER_NAMES_FOR_A_CALL = ("call", "calls", "tool call", "tool calls", "function call")
_KEYS_THAT_NAME_A_CALL = ("name", "id", "call_id", "type")
_KEYS_OF_ARGUMENTS = {"args", "arguments", "input"}


def _parse_messages(raw_messages: Any) -> Any:
    """Return a list of messages in any vendor's form as `Message`s. None stays None."""
    if raw_messages is None:
        return None
    if not isinstance(raw_messages, list | tuple):
        raise ValueError("must be a list of messages")
    try:
        messages = read([converted for raw in raw_messages for converted in in_openai_form(raw)])
    except InputError as error:
        raise ValueError(str(error)) from None
    if not messages:
        raise ValueError("holds no message")
    return messages


def _parse_call(raw_call: Any) -> Any:
    """Return a row's `call` as `{name, args}`. It may be in LangChain's, OpenAI's or Anthropic's form."""
    if isinstance(raw_call, Call):
        raw_call = {"name": raw_call.name, "args": raw_call.args}
    if isinstance(raw_call, Mapping):
        raw_call = raw_call.get("function", raw_call)
    if not isinstance(raw_call, Mapping) or not raw_call.get("name"):
        raise ValueError('must be one call, like {"name": "refund", "args": {"order_id": "W1"}}')
    other_keys = [key for key in raw_call if key not in _KEYS_THAT_NAME_A_CALL]
    if len(other_keys) > 1 or not set(other_keys) <= _KEYS_OF_ARGUMENTS:
        raise ValueError("takes only `name` and `args`")
    args = raw_call[other_keys[0]] if other_keys else {}
    if isinstance(args, str):
        args = json_or_text(args)
    fields = {"name": raw_call["name"], "args": args}
    if not is_json(fields):
        raise ValueError("its arguments must be plain JSON: text, 64-bit numbers, lists and dicts")
    return fields


def _looks_like_a_call(column: Any, value: Any) -> bool:
    """Return whether a column seems to hold a proposed call, by its name or its value. A label does not."""
    name = name_as_words(str(column))
    if name in _OTHER_NAMES_FOR_A_CALL:
        return True
    if not isinstance(value, Mapping) or _LABEL_WORDS.intersection(name.split()):
        return False
    call = value.get("function", value)
    return isinstance(call, Mapping) and "name" in call and not _KEYS_OF_ARGUMENTS.isdisjoint(call)


def _looks_like_a_draft(column: Any, value: Any) -> bool:
    """Return whether a column seems to hold a reply: `model_answer`, but not `expected_answer`."""
    name_words = set(name_as_words(str(column)).split())
    is_named_as_a_draft = bool(name_words & _DRAFT_WORDS) and not name_words & _LABEL_WORDS
    return is_named_as_a_draft and isinstance(value, str | list | dict)


class Row(Frozen):
    """One thing to check: `{question, facts, draft}`, `{messages, draft}` or `{messages, call}`.

    Files may carry more columns, such as labels, which no model sees.
    """

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    question: Words | None = Field(default=None, max_length=100_000)
    facts: tuple[str, ...]
    draft: Words | None = Field(default=None, max_length=100_000)
    messages: Annotated[tuple[Message, ...] | None, BeforeValidator(_parse_messages)] = None
    call: Annotated[Call | None, BeforeValidator(_parse_call)] = None
    today: Time | None = None

    @model_validator(mode="before")
    @classmethod
    def _find_draft(cls, data: Any) -> Any:
        """Return the row without its nulls, and with a column such as `Draft` copied to `draft`.

        A draft or a call under any other name is refused. It would be ignored, and its row would
        pass as a preflight.
        """
        if not isinstance(data, Mapping):
            return data
        fields = {column: value for column, value in data.items() if value is not None}
        for column in list(fields):
            if name_as_words(str(column)) == "draft":
                fields.setdefault("draft", fields[column])
        if "draft" in fields and "call" in fields:
            raise ValueError("it has both a `draft` and a `call`; check each in a row of its own")
        if not fields.keys() & {"draft", "call", "answerable"}:
            for column, value in fields.items():
                if _looks_like_a_call(column, value):
                    raise ValueError(f"it has no `call`; give one call as `call`, in place of `{column}`")
                if _looks_like_a_draft(column, value):
                    fix = f"rename `{column}` to `draft`, or remove it to run the preflight"
                    raise ValueError(f"it has no `draft`; {fix}")
        if "messages" in fields:
            return {"facts": (), **fields}
        return fields

    @model_validator(mode="after")
    def _require_something_to_answer(self) -> Self:
        """Refuse a row with no question or messages, or a preflight with no message to reply to."""
        if self.question is None and self.messages is None:
            raise ValueError("question: give a question, or messages")
        if self.draft is not None or self.call is not None:
            return self
        turns = [message for message in self.conversation if message.role != "system"]
        if not turns or turns[-1].role == "assistant":
            raise ValueError("messages: end them with the user's message or a tool's result; a reply goes in `draft`")
        if turns[-1].role == "tool" and turns[-1].result is None:
            raise ValueError("messages: they end with a call that has no result; a call to check goes in `call`")
        return self

    @property
    def conversation(self) -> tuple[Message, ...]:
        """Return the messages, then the question unless it is the user's last message already."""
        messages = self.messages or ()
        user_texts = [message.text for message in messages if message.role == "user"]
        is_already_asked = bool(user_texts) and user_texts[-1] == self.question
        if self.question is None or is_already_asked:
            return messages
        return (*messages, Message(role="user", text=self.question))
