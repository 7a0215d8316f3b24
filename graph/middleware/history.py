"""Finding things in the host's messages, and the notes that the gate leaves on them.

Each message that we write or let through has a note under `response_metadata["hindgate"]`. The note
of a reply is the `Reply`, that of a tool result is its `CallReport`, and that of a message with
calls is its id in the case.
"""

import itertools
import uuid
from collections.abc import Sequence
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage, ToolMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from hindgate.adapters.chat.messages import KEY
from hindgate.core.case import Case, Reply
from hindgate.core.values import Json, digest

M = TypeVar("M", bound=BaseMessage)
Messages = Sequence[BaseMessage]


def note_of(message: BaseMessage) -> Json:
    """Return the gate's note on a message, or an empty dict. A user's message never has one."""
    if message.type == "human":
        return {}
    note: Json = message.response_metadata.get(KEY, {})
    return note


def with_note(message: M, note: Json, **changes: Any) -> M:
    """Return a copy of the message with this note of the gate's, and with `changes` to its fields."""
    metadata = {**message.response_metadata, KEY: note}
    return message.model_copy(update={"response_metadata": metadata, **changes})


def reply_note(reply: Reply, case: Case | None) -> Json:
    """Return the note for the message that carries a reply.

    Beside the reply's own fields, it has the id of the review that the reply `follows`, and the time
    that the request was `asked_at`. Both come from the case, and are None without one.
    """
    follows = None
    asked_at = None
    if case:
        follows = case.review_id
        if case.request.today:
            asked_at = case.request.today.isoformat()
    return {**reply.model_dump(mode="json"), "follows": follows, "asked_at": asked_at}


def reply_message(reply: Reply, case: Case | None = None) -> AIMessage:
    """Return a reply as a new message for the host to store, with its note."""
    return with_note(AIMessage(reply.text, id=uuid.uuid4().hex), reply_note(reply, case))


def is_spoken(message: BaseMessage) -> bool:
    """Return whether a message is the user's, or is the model's and has no tool calls."""
    return message.type == "human" or (isinstance(message, AIMessage) and not message.tool_calls)


def is_reply(message: BaseMessage, thread_id: str) -> bool:
    """Return whether a message is a reply that the gate sent on this thread.

    Other agents in the same graph share the messages, but have threads of their own.
    """
    note = note_of(message)
    return "outcome" in note and note["thread_id"] == thread_id


def last_ai_message(messages: Messages) -> AIMessage:
    """Return the last `AIMessage` among the messages, or an empty one if there is none."""
    for message in reversed(messages):
        if isinstance(message, AIMessage):
            return message
    return AIMessage("")


def unanswered_message_id(messages: Messages, thread_id: str) -> str:
    """Return the id of the user's last message, or "" if there is none or this thread has replied to it."""
    for message in reversed(messages):
        if message.type == "human":
            return message.id or ""
        if is_reply(message, thread_id):
            break
    return ""


def text_digest(message_id: str, messages: Messages) -> str:
    """Return a digest of the text of the message with this id.

    It tells a message that was sent again from one that was changed.
    """
    return digest([message.text for message in messages if message.id == message_id])[:16]


def results_after(index: int, messages: Messages) -> dict[str, ToolMessage]:
    """Return the results of the calls in the message at `index`, by call id."""
    following = itertools.takewhile(lambda message: not isinstance(message, AIMessage), messages[index + 1 :])
    return {message.tool_call_id: message for message in following if isinstance(message, ToolMessage)}


def without_new_messages(messages: Messages, *, ids_are_stored: bool) -> list[BaseMessage]:
    """Return the update of the messages that removes what a user wrote since the model last did.

    Unless the state has stored the messages' ids, the update has to replace the whole list.
    """
    since_the_model = itertools.takewhile(lambda message: message.type != "ai", reversed(messages))
    removed_ids = {message.id or "" for message in since_the_model if message.type == "human"}
    if ids_are_stored:
        return [RemoveMessage(id=message_id) for message_id in removed_ids]
    kept = [message for message in messages if message.id not in removed_ids]
    return [RemoveMessage(id=REMOVE_ALL_MESSAGES), *kept]
