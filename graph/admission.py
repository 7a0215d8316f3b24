"""Admitting a run: whose it is, whether its input can be used, and its hold on the thread."""

import asyncio
import dataclasses
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.types import Command
from pydantic import BaseModel

from hindgate.adapters.messages import read
from hindgate.core.case import Context
from hindgate.core.conversation import Message
from hindgate.core.errors import ConflictError, InputError
from hindgate.core.reviews import Review
from hindgate.core.values import Actor, Frozen, Name, Words, parse
from hindgate.nodes.shared.run import Run
from hindgate.policies.answers import threads
from hindgate.policies.answers.conversation import asked_at
from hindgate.policies.policy import Policy
from hindgate.wiring.parts import Wiring

_STEPS_A_CALL = 4
_STEPS_BESIDES = 30
_ENDING = 'the input must end with the user\'s message: {"messages": [("user", "...")]}'


class _Message(Frozen):
    message: Words


class _Thread(Frozen):
    thread_id: Name


def checked_message(text: str, policy: Policy) -> str:
    most = policy.limits.message_chars
    if isinstance(text, str) and len(text) > most:
        problem = f"the message has {len(text):,} characters, over the limit of {most:,}"
        raise InputError(f"{problem}; shorten it, or raise limits.message_chars in the policy")
    return parse(_Message, {"message": text}, "cannot use it").message


def checked_context(given: object, policy: Policy) -> Context:
    if given is None:
        raise InputError('say who is asking: pass context={"user": ..., "project": ...}')
    fields = dict(given) if isinstance(given, Mapping | BaseModel) else given
    if isinstance(fields, dict):  # Studio sends empty fields, and the server adds keys of its own
        fields = {key: value for key, value in fields.items() if key != "thread_id" and value is not None}
    context = parse(Context, fields, "context")
    if context.agent not in policy.agents:
        known = ", ".join(policy.agents)
        raise InputError(f"there is no agent {context.agent!r}; use one of {known}, or add it to the policy")
    return context


def checked_thread(thread_id: object) -> str:
    return parse(_Thread, {"thread_id": str(thread_id)}, "cannot use it").thread_id


def signed_in(config: RunnableConfig | None) -> Actor | None:
    """The operator whom the LangGraph server verified. None in process, and on a server with no auth."""
    given = ensure_config(config)["configurable"]
    user, permissions = given.get("langgraph_auth_user"), given.get("langgraph_auth_permissions") or ()
    if user is None or "local" in permissions:
        return None
    if "operator" not in permissions:
        raise InputError("this graph's state holds drafts, so it needs the operator role; users run `chat`")
    return Actor(name=given["langgraph_auth_user_id"], role="operator")


def checked_messages(given: object, policy: Policy) -> tuple[Message, ...]:
    """What calling code sent, with long results cut and an id on each message."""
    limits = policy.limits
    try:
        messages = read(given if isinstance(given, list) else [given])
    except InputError as error:
        raise InputError(f"{_ENDING}; {error}") from None
    spoken = [message for message in messages if message.spoken]
    if not spoken or spoken[-1].role != "user":
        raise InputError(_ENDING)
    checked_message(spoken[-1].text, policy)
    for message in spoken[-limits.dialogue_turns - 1 :]:
        if len(message.text) > 4 * limits.message_chars or "\0" in message.text:
            raise InputError("an earlier message is too long or is not text; leave it out")
    if threads.attachment_bytes(spoken[-1]) > threads.ATTACHMENT_BYTES:
        raise InputError(f"the message's attachments are over {threads.ATTACHMENT_BYTES:,} bytes; send smaller ones")
    messages = [_admitted(message, policy) for message in messages]
    size = sum(m.size for m in messages if m.role == "system") + sum(m.size for m in messages[asked_at(messages) :])
    if size > limits.conversation_chars:
        problem = f"the system messages and the last turn have {size:,} characters"
        raise InputError(f"{problem}; shorten them, or raise limits.conversation_chars in the policy")
    return tuple(messages)


def _admitted(message: Message, policy: Policy) -> Message:
    if result := message.result:
        result = result.model_copy(update={"text": threads.cut(result.text, policy.limits)})
    # The last id becomes the request's, so that a replayed checkpoint is the same request again.
    return message.model_copy(update={"id": message.id or uuid.uuid4().hex, "result": result})


def shown(given: Sequence[Message]) -> dict[str, list[BaseMessage]]:
    """The graph's input: only what a customer may see. The rest reaches `intake` on the `Run`."""
    kinds = {"user": HumanMessage, "assistant": AIMessage}
    return {"messages": [kinds[message.role](message.text, id=message.id) for message in given if message.spoken]}


@contextmanager
def holding(context: Context, thread_id: object, parts: Wiring, wait: bool = True, **entry: Any) -> Iterator[Run]:
    """A run that has its thread to itself. With no `thread_id`, it is a new thread."""
    checked = checked_thread(uuid.uuid4() if thread_id is None else thread_id)
    ledger, seconds, id = parts.ledger, wait * parts.policy.limits.thread_wait_seconds, context.request_id
    with ExitStack() as held:
        try:
            hold = held.enter_context(ledger.hold_thread(checked, context.scope, seconds))
        except ConflictError:
            if id:  # when it is sent again, it is still older than the reply that it waited for
                ledger.note_refused(context.scope, id)
            raise
        hold.waited = hold.waited or bool(id and ledger.was_refused(context.scope, id))
        yield Run(context, context.scope, checked, hold=hold, **entry)


def continuing(review: Review, parts: Wiring, wait: bool = True, **entry: Any) -> AbstractContextManager[Run]:
    context = Context(user=review.scope.user, project=review.scope.project)
    return holding(context, review.case.request.thread_id, parts, wait, continues=review.id, **entry)


def admit(
    input: Any,
    config: RunnableConfig | None,
    context: object,
    parts: Wiring,
    held: ExitStack,
    loop: asyncio.AbstractEventLoop | None = None,
) -> tuple[Any, RunnableConfig, Run]:
    """Check a run and hold its thread until `held` closes. A `Run` as context comes from `Agent`,
    which has done both; nothing sent over HTTP can be one."""
    policy = parts.policy
    if isinstance(context, Run):
        run = context
    else:
        signed_in(config)
        given: tuple[Message, ...] = ()
        if isinstance(input, Command) and (input.goto or input.update is not None or input.resume is None):
            raise InputError("a Command may only resume; it cannot update state or choose a node")
        if isinstance(input, Mapping):
            given = checked_messages(input.get("messages"), policy)
            input = shown(given)
        elif input is not None and not isinstance(input, Command):
            raise InputError('the input must be a mapping: {"messages": [("user", "...")]}')
        named = ensure_config(config)["configurable"].get("thread_id")
        thread_id = checked_thread(uuid.uuid4() if named is None else named)
        if not context and not isinstance(input, Mapping) and (scope := parts.ledger.thread_scope(thread_id)):
            context = dict(scope)
        checked = checked_context(context or None, policy)
        run = held.enter_context(holding(checked, thread_id, parts, given=given, loop=loop))

    # A first run installs the embedded services, which must not count against its deadline.
    if isinstance(input, Mapping) and not run.proposes and not run.continues:
        for needed, start in (
            (run.context.memory, parts.memory),
            (run.context.judge, parts.judge),
            (True, parts.worker),
        ):
            if needed:
                start()
    config = config or {}
    config = {
        "recursion_limit": _STEPS_BESIDES + _STEPS_A_CALL * policy.limits.tool_calls,
        **config,
        "configurable": {**ensure_config(config)["configurable"], "thread_id": run.thread_id},
    }
    return input, config, dataclasses.replace(run, deadline=time.monotonic() + policy.limits.request_seconds)
