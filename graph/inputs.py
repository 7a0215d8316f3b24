"""Checks on what a caller sends. Each gives the value in the form that nodes take, or raises `InputError`."""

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
from hindgate.core.values import Frozen, Json, Name, Scope, Words, parse
from hindgate.policies.conversation import threads
from hindgate.policies.conversation.request_fields import asked_at
from hindgate.policies.policy import Policy
from hindgate.policies.results import truncation

Whose = TypeVar("Whose", Scope, Context)
_ENDING = 'the input must end with the user\'s message: {"messages": [("user", "...")]}'


class _Message(Frozen):
    message: Words


class _Thread(Frozen):
    thread_id: Name


def text(given: str, policy: Policy) -> str:
    most = policy.limits.message_chars
    if isinstance(given, str) and len(given) > most:
        problem = f"the message has {len(given):,} characters, over the limit of {most:,}"
        raise InputError(f"{problem}; shorten it, or raise limits.message_chars in the policy")
    return parse(_Message, {"message": given}, "cannot use it").message


def context(given: object, policy: Policy) -> Context:
    if given is None:
        raise InputError('say who is asking: pass context={"user": ..., "project": ...}')
    fields = dict(given) if isinstance(given, Mapping | BaseModel) else given
    if isinstance(fields, dict):  # Studio sends empty fields, and the server adds keys of its own
        fields = {key: value for key, value in fields.items() if key != "thread_id" and value is not None}
    found = parse(Context, fields, "context")
    if found.agent not in policy.agents:
        known = ", ".join(policy.agents)
        raise InputError(f"there is no agent {found.agent!r}; use one of {known}, or add it to the policy")
    return unreserved(found)


def unreserved(whose: Whose) -> Whose:
    if whose.user == OWNER:
        raise InputError(f"the user name {OWNER} is kept for shared knowledge; use another")
    return whose


def scope(user: str | None, project: str, knowledge: str | None) -> Scope | str:
    """A user's scope, or else the name of some shared knowledge."""
    if (user is None) == (knowledge is None):
        raise InputError("say whose memory it is: give either a user, or the name of some shared knowledge")
    return unreserved(parse(Scope, {"user": user, "project": project}, "scope")) if knowledge is None else knowledge


def scope_in(given: object) -> Json:
    """The `user`, `project` and `request_id` of another graph's context, as attributes or keys."""
    names = ("user", "project", "request_id")
    found = {name: given.get(name) if isinstance(given, Mapping) else getattr(given, name, None) for name in names}
    known = {name: value for name, value in found.items() if value is not None}
    return {name: str(value) if isinstance(value, int | uuid.UUID) else value for name, value in known.items()}


def thread(thread_id: object) -> str:
    """None is a new thread."""
    return parse(
        _Thread, {"thread_id": str(uuid.uuid4() if thread_id is None else thread_id)}, "cannot use it"
    ).thread_id


def messages_of(given: object, policy: Policy) -> tuple[Message, ...]:
    """What calling code sent, with long results cut and an id on each message."""
    limits = policy.limits
    try:
        messages = read(given if isinstance(given, list) else [given])
    except InputError as error:
        raise InputError(f"{_ENDING}; {error}") from None
    spoken = [message for message in messages if message.spoken]
    if not spoken or spoken[-1].role != "user":
        raise InputError(_ENDING)
    text(spoken[-1].text, policy)
    for message in spoken[-limits.dialogue_turns - 1 :]:
        if len(message.text) > 4 * limits.message_chars or "\0" in message.text:
            raise InputError("an earlier message is too long or is not text; leave it out")
    if threads.attachment_bytes(spoken[-1]) > threads.ATTACHMENT_BYTES:
        raise InputError(f"the message's attachments are over {threads.ATTACHMENT_BYTES:,} bytes; send smaller ones")
    messages = [stored(message, policy) for message in messages]
    size = sum(m.size for m in messages if m.role == "system") + sum(m.size for m in messages[asked_at(messages) :])
    if size > limits.conversation_chars:
        problem = f"the system messages and the last turn have {size:,} characters"
        raise InputError(f"{problem}; shorten them, or raise limits.conversation_chars in the policy")
    return tuple(messages)


def stored(message: Message, policy: Policy) -> Message:
    if result := message.result:
        result = result.model_copy(update={"text": truncation.cut(result.text, policy.limits)})
    # The last id becomes the request's, so that a replayed checkpoint is the same request again.
    return message.model_copy(update={"id": message.id or uuid.uuid4().hex, "result": result})


def said(given: str | Sequence[str | Json], policy: Policy) -> tuple[Message, ...]:
    """One message of the customer's own: text, or content parts."""
    content = list(given) if isinstance(given, list | tuple) else text(cast(str, given), policy)
    return messages_of([{"role": "user", "content": content}], policy)


def call(tool: str, args: Json) -> Call:
    found = parse(Call, {"name": tool, "args": args}, "the call")
    if not is_json(dict(found)):
        raise InputError("the call's arguments must be plain JSON: text, 64-bit numbers, lists and dicts")
    return found
