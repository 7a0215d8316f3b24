"""A row for the gate to check, as a caller or a file gives it."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from hindgate.adapters.chat.logged_messages import in_openai_form
from hindgate.adapters.chat.messages import read
from hindgate.core.conversation import Message
from hindgate.core.errors import InputError
from hindgate.core.text.json_records import words
from hindgate.core.values import Frozen, Time, Words

_NAMES_A_DRAFT = {"draft", "drafts", "answer", "response", "reply", "output", "completion", "generation", "prediction"}
_NAMES_A_LABEL = {"expected", "gold", "reference", "correct", "true", "id", "ids", "type", "format", "time", "at"}


def _conversation(given: Any) -> Any:
    if given is None:
        return None
    if not isinstance(given, list | tuple):
        raise ValueError("must be a list of messages")
    try:
        if messages := read([each for message in given for each in in_openai_form(message)]):
            return messages
    except InputError as error:
        raise ValueError(str(error)) from None
    raise ValueError("holds no message")


class Row(Frozen):
    """One thing to check: `{question, facts, draft}` or `{messages, draft}`.

    Files may carry more columns, such as labels, which no model sees.
    """

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    question: Words | None = Field(default=None, max_length=100_000)
    facts: tuple[str, ...]
    draft: Words | None = Field(default=None, max_length=100_000)
    messages: Annotated[tuple[Message, ...] | None, BeforeValidator(_conversation)] = None
    today: Time | None = None

    @model_validator(mode="before")
    @classmethod
    def _finds_its_draft(cls, data: Any) -> Any:
        """A draft under another name would be ignored, and its row would pass as a preflight."""
        if not isinstance(data, Mapping):
            return data
        given = {key: value for key, value in data.items() if value is not None}
        for key in [key for key in given if words(str(key)) == "draft"]:
            given.setdefault("draft", given[key])
        if "draft" not in given and "answerable" not in given:
            for key, value in given.items():
                name = set(words(str(key)).split())
                if name & _NAMES_A_DRAFT and not name & _NAMES_A_LABEL and isinstance(value, str | list | dict):
                    raise ValueError(f"it has no `draft`; rename `{key}` to `draft`, or remove it to run the preflight")
        return {"facts": (), **given} if "messages" in given else given

    @model_validator(mode="after")
    def _has_something_to_answer(self) -> Self:
        if self.question is None and self.messages is None:
            raise ValueError("question: give a question, or messages")
        last = next((message for message in reversed(self.conversation) if message.role != "system"), None)
        if self.draft is None and (last is None or last.role == "assistant"):
            raise ValueError("messages: end them with the user's message or a tool's result; a reply goes in `draft`")
        return self

    @property
    def conversation(self) -> tuple[Message, ...]:
        """The messages, then the question unless they already ask it."""
        messages = self.messages or ()
        asked = [message.text for message in messages if message.role == "user"][-1:]
        if self.question is None or [self.question] == asked:
            return messages
        return (*messages, Message(role="user", text=self.question))
