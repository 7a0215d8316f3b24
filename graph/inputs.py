"""Checking what a caller sends, and turning it into the values that nodes take."""

import uuid
from collections.abc import Mapping, Sequence
from typing import TypeVar, cast

from pydantic import BaseModel

from hindgate.adapters.chat.messages import read
from hindgate.adapters.tools.arguments import is_json
from hindgate.core.actions import Call
from hindgate.core.case import Context
from hindgate.core.conversation import Message
from hindgate.core.errors import InputError
from hindgate.core.knowledge import OWNER
from hindgate.core.languages import is_tag
from hindgate.core.values import Frozen, Json, Name, Scope, Words, parse
from hindgate.policies.conversation import threads
from hindgate.policies.conversation.request_fields import last_user_position
from hindgate.policies.policy import Policy
from hindgate.policies.results import truncation

ScopeOrContext = TypeVar("ScopeOrContext", Scope, Context)
_MUST_END_WITH_USER = 'the input must end with the user\'s message: {"messages": [("user", "...")]}'


class _Message(Frozen):
    message: Words


class _Thread(Frozen):
    thread_id: Name


def text(message: str, policy: Policy) -> str:
    """Return a message's text, checked.

    Raises `InputError` if it is too long, blank or not text.
    """
    limit = policy.limits.message_chars
    if isinstance(message, str) and len(message) > limit:
        problem = f"the message has {len(message):,} characters, over the limit of {limit:,}"
        raise InputError(f"{problem}; shorten it, or raise limits.message_chars in the policy")
    return parse(_Message, {"message": message}, "cannot use it").message


def context(value: object, policy: Policy) -> Context:
    """Return a caller's mapping or model as a `Context`.

    Raises:
        InputError: It is missing or invalid, has a reserved user, or names no agent of the policy.
    """
    if value is None:
        raise InputError('say who is asking: pass context={"user": ..., "project": ...}')
    if isinstance(value, Mapping | BaseModel):
        # Studio sends empty fields, and the server adds the thread's id.
        value = {name: item for name, item in dict(value).items() if name != "thread_id" and item is not None}
    parsed = parse(Context, value, "context")
    if parsed.agent not in policy.agents:
        agents = ", ".join(policy.agents)
        raise InputError(f"there is no agent {parsed.agent!r}; use one of {agents}, or add it to the policy")
    return check_not_reserved(parsed)


def check_not_reserved(whose: ScopeOrContext) -> ScopeOrContext:
    """Return a scope or context, or raise `InputError` if its user name is the reserved one."""
    if whose.user == OWNER:
        raise InputError(f"the user name {OWNER} is kept for shared knowledge; use another")
    return whose


def scope_or_knowledge(user: str | None, project: str, knowledge: str | None) -> Scope | str:
    """Return the user's scope, or the knowledge's name.

    Raises `InputError` unless just one is given.
    """
    if (user is None) == (knowledge is None):
        raise InputError("say whose memory it is: give either a user, or the name of some shared knowledge")
    if knowledge is not None:
        return knowledge
    return check_not_reserved(parse(Scope, {"user": user, "project": project}, "scope"))


def scope_in(source: object) -> Json:
    """Return those of `user`, `project`, `request_id` and `language` that a graph's context has.

    They may be its keys or its attributes. An integer or a UUID is turned into text. A
    `language` that is no tag, such as "Spanish", is the host's own affair and is left out.
    """
    fields = {}
    for name in ("user", "project", "request_id"):
        value = source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)
        if isinstance(value, int | uuid.UUID):
            value = str(value)
        if value is not None:
            fields[name] = value
    language = source.get("language") if isinstance(source, Mapping) else getattr(source, "language", None)
    if fields and isinstance(language, str) and is_tag(language):
        fields["language"] = language
    return fields


def thread(thread_id: object) -> str:
    """Return a thread's id as text, or a new id for None.

    Raises `InputError` if it is not usable.
    """
    if thread_id is None:
        thread_id = uuid.uuid4()
    return parse(_Thread, {"thread_id": str(thread_id)}, "cannot use it").thread_id


def read_messages(value: object, policy: Policy) -> tuple[Message, ...]:
    """Return a caller's message, or list of them, with long tool results cut and an id on each.

    Raises:
        InputError: They cannot be read, do not end with the user's message, or are over a limit.
    """
    try:
        messages = read(value if isinstance(value, list) else [value])
    except InputError as error:
        raise InputError(f"{_MUST_END_WITH_USER}; {error}") from None
    _check_dialogue([message for message in messages if message.spoken], policy)

    messages = [prepare_message(message, policy) for message in messages]
    system_messages = [message for message in messages if message.role == "system"]
    last_turn = messages[last_user_position(messages) :]
    size = sum(message.size for message in [*system_messages, *last_turn])
    if size > policy.limits.conversation_chars:
        problem = f"the system messages and the last turn have {size:,} characters"
        raise InputError(f"{problem}; shorten them, or raise limits.conversation_chars in the policy")
    return tuple(messages)


def _check_dialogue(dialogue: Sequence[Message], policy: Policy) -> None:
    """Raise `InputError` unless the user speaks last, and the latest messages fit the limits."""
    limits = policy.limits
    if not dialogue or dialogue[-1].role != "user":
        raise InputError(_MUST_END_WITH_USER)
    text(dialogue[-1].text, policy)
    for message in dialogue[-limits.dialogue_turns - 1 :]:
        if len(message.text) > 4 * limits.message_chars or "\0" in message.text:
            raise InputError("an earlier message is too long or is not text; leave it out")
    if threads.attachment_bytes(dialogue[-1]) > threads.ATTACHMENT_BYTES:
        raise InputError(f"the message's attachments are over {threads.ATTACHMENT_BYTES:,} bytes; send smaller ones")


def prepare_message(message: Message, policy: Policy) -> Message:
    """Return a message as a thread keeps it: with an id, and with a long tool result cut."""
    result = message.result
    if result:
        result = result.model_copy(update={"text": truncation.cut(result.text, policy.limits)})
    # The last id becomes the request's, so that a replayed checkpoint is the same request again.
    return message.model_copy(update={"id": message.id or uuid.uuid4().hex, "result": result})


def user_message(content: str | Sequence[str | Json], policy: Policy) -> tuple[Message, ...]:
    """Return text, or a list of content parts, as a checked conversation of one user message."""
    checked = list(content) if isinstance(content, list | tuple) else text(cast(str, content), policy)
    return read_messages([{"role": "user", "content": checked}], policy)


def call(tool: str, args: Json) -> Call:
    """Return a call of the tool.

    Raises `InputError` for a bad name, or arguments that are not JSON.
    """
    parsed = parse(Call, {"name": tool, "args": args}, "the call")
    if not is_json(dict(parsed)):
        raise InputError("the call's arguments must be plain JSON: text, 64-bit numbers, lists and dicts")
    return parsed
