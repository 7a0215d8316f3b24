"""Admitting a run: whose it is, whether there is room for it, and its hold on the thread. Every run comes this way."""

import os
import uuid
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.types import Command

from hindgate.adapters.langgraph_internals import context_of, is_nested
from hindgate.adapters.ledger import savers
from hindgate.adapters.ledger.thread_copies import Copy
from hindgate.core.case import Context, Reply
from hindgate.core.conversation import Message
from hindgate.core.errors import ConflictError, InputError, OverloadedError, ProviderError
from hindgate.core.protocols import Hold
from hindgate.core.reviews import Review
from hindgate.core.runtime.waiting import ended, locked, sql
from hindgate.core.values import Actor, Json, digest
from hindgate.graph import inputs, tracing
from hindgate.nodes import audit_log
from hindgate.nodes.run import Run
from hindgate.policies.actions import receipts
from hindgate.wiring.parts import Wiring

NAME_FIELD = "hindgate_name"
"""The field of a server's user object that has their name, if its `identity` is something else."""

_GRACE_SECONDS = 0.1


def new_run(context_fields: Json, thread_id: str | None, parts: Wiring, **run_fields: Any) -> Run:
    """Return the run for a request to `Agent`, once its context and thread id have been checked.

    With no `thread_id` it gets a new thread. If it has a request id, that thread is the same each time
    that it is sent.
    """
    context = inputs.context(context_fields, parts.policy)
    if thread_id is None and context.request_id:
        thread_id = str(uuid.UUID(digest(context.scope.key, context.request_id)[:32]))
    return Run(context, inputs.thread(thread_id), **run_fields)


def run_for_review(review: Review) -> Run:
    """Return a run that carries on a review's request, on its thread and as the user who made it."""
    return Run(Context(**dict(review.scope)), review.case.request.thread_id, continued_review=review.id)


async def run_for_input(input: Any, config: RunnableConfig, context: object, parts: Wiring) -> Run:
    """Return the run for a call of LangGraph's own entry points, such as `invoke`.

    Args:
        input: A mapping with messages, a `Command` that resumes, or None to carry on from a checkpoint.

    Raises:
        InputError: The input or the context cannot be used, or a caller who has signed in is no operator.
    """
    signed_in_operator(config)  # only for the error that it may raise
    if isinstance(input, Command) and (input.goto or input.update is not None or input.resume is None):
        raise InputError("a Command may only resume; it cannot update state or choose a node")
    if not isinstance(input, Mapping | Command | None):
        raise InputError('the input must be a mapping: {"messages": [("user", "...")]}')
    messages = inputs.read_messages(input.get("messages"), parts.policy) if isinstance(input, Mapping) else ()
    thread_id = inputs.thread(config["configurable"].get("thread_id"))
    is_subgraph = is_nested(config)
    if not context:
        context = await _implied_context(config, thread_id, parts, has_messages=bool(messages))
    return Run(inputs.context(context or None, parts.policy), thread_id, messages, is_subgraph=is_subgraph)


async def _implied_context(config: RunnableConfig, thread_id: str, parts: Wiring, *, has_messages: bool) -> object:
    """Return the user and project for a run that was given no context, or None if nothing shows them.

    They are those of the parent graph, or else of the thread's owner, or else of whoever has signed
    in. A new message gets the owner's only from a caller who has signed in.
    """
    if is_nested(config):
        parents_context = context_of(config)
        if isinstance(parents_context, Run):
            parents_context = parents_context.context
        if parents_scope := inputs.scope_in(parents_context):
            return parents_scope

    user = _signed_in_user(config)  # a chat client on the server sends no context
    if user or not has_messages:
        owner = await sql(parts.ledger.threads.scope, thread_id)
        if owner:
            return dict(owner)
    if user:
        return {"user": name_of(user), "project": getattr(user, "project", None)}
    return None


def _signed_in_user(config: RunnableConfig | None) -> Any:
    """Return the user object that a server has put in a run's config, or None.

    No other key there can be trusted: Aegra lets a client set the rest, such as `langgraph_auth_permissions`.
    """
    return ensure_config(config)["configurable"].get("langgraph_auth_user")


def name_of(user: Any) -> str:
    """Return the name in a server's user object."""
    return str(getattr(user, NAME_FIELD, None) or user.identity)


def _has_permission(user: Any, permission: str) -> bool:
    return permission in (getattr(user, "permissions", None) or ())


def signed_in_operator(config: RunnableConfig | None) -> Actor | None:
    """Return the operator whom the LangGraph server verified. None in process, and on a server with no sign-in.

    Raises:
        InputError: The caller has signed in, and is no operator.
    """
    user = _signed_in_user(config)
    if user is None or _has_permission(user, "local"):
        return None
    if not _has_permission(user, "operator"):
        raise InputError("this graph's state holds drafts, so it needs the operator role; users run `chat`")
    return Actor(name=name_of(user), role="operator")


def is_from_studio(config: RunnableConfig) -> bool:
    """Return whether a run came through a developer's own server, which has no sign-in.

    That is a local caller whom our auth let in, or any caller of `langgraph dev` when it was given no auth.
    """
    user = _signed_in_user(config)
    if user is not None:
        return _has_permission(user, "local")
    configurable = ensure_config(config)["configurable"]
    return "assistant_id" in configurable and os.environ.get("LANGSMITH_LANGGRAPH_API_VARIANT") == "local_dev"


def graph_input(messages: Sequence[Message], parents_messages: Any = ()) -> dict[str, list[BaseMessage]]:
    """Return the graph's input: the spoken text of the messages, which is all that a customer may see.

    The rest reaches `intake` on the `Run`. A parent graph's own messages are kept as they are, since
    it takes ours back in their place.
    """
    originals = {}
    if isinstance(parents_messages, list):
        originals = {message.id: message for message in parents_messages if isinstance(message, BaseMessage)}
    spoken = []
    for message in messages:
        if message.spoken:
            message_class = HumanMessage if message.role == "user" else AIMessage
            spoken.append(originals.get(message.id) or message_class(message.text, id=message.id))
    return {"messages": spoken}


@asynccontextmanager
async def admitted(run: Run, parts: Wiring, request_digest: str = "") -> AsyncIterator[Reply | None]:
    """Give the run its thread to itself for the length of the block, and write its audit records afterwards.

    Given a `request_digest`, yield the stored reply if the run's request id has one. Otherwise yield None.

    Raises:
        OverloadedError: Too many requests are running.
        NotFoundError: The thread is another scope's.
        ConflictError: The thread stayed busy, or an operator writes while the customer has yet to confirm.
    """
    async with AsyncExitStack() as stack:
        stack.enter_context(tracing.request_span(run))
        stack.push_async_callback(_wake_outbox, run, parts)
        if run.input_messages or run.proposed_call:  # a review can always be settled
            _take_request_slot(parts, stack)
        await _hold_thread(run, parts, stack)

        request_id = run.context.request_id
        stored_reply = None
        if request_id and request_digest:
            stored_reply = await sql(parts.ledger.stored_reply, run.scope, request_id, request_digest)
        if stored_reply:
            run.hold.told += receipts.executed_keys(stored_reply)
        elif run.by_operator:
            reviews = await open_confirmations(run, parts)
            if reviews:
                raise ConflictError(f"review {reviews[0].id} waits for the customer; an operator can only reject it")

        try:
            yield stored_reply
        except BaseException:  # the caller has no reply, so it has heard of no write
            run.hold.told.clear()
            raise
        finally:
            with suppress(ProviderError):
                await audit_log.flush(run, parts)


def _take_request_slot(parts: Wiring, stack: AsyncExitStack) -> None:
    """Count one more request until `stack` closes, or raise `OverloadedError` if there are too many."""
    if not parts.request_slots.acquire(blocking=False):
        problem = f"{parts.settings.requests_at_once:,} are running or waiting already"
        raise OverloadedError("requests", f"{problem}; try again soon, or raise HINDGATE_REQUESTS_AT_ONCE")
    stack.callback(parts.request_slots.release)


async def start_providers(run: Run, parts: Wiring) -> None:
    """Start the memory and the judge if the run uses them.

    Call this before the run's clock starts, since a first run installs the embedded services.
    """
    if run.context.memory:
        await run.provider(parts.memory)
    if run.context.judge:
        await run.provider(parts.judge)


async def _wake_outbox(run: Run, parts: Wiring) -> None:
    """Start the delivery to memory of any note that the run has queued.

    No reply waits for a slow delivery. An action's outcome gets a moment, so that a quick one is in
    memory when the caller looks.
    """
    if not run.queued:
        return
    seconds = _GRACE_SECONDS if run.queued == "outcome" else 0
    run.queued = None
    await ended(parts.outbox.wake(), seconds)


async def _hold_thread(run: Run, parts: Wiring, stack: AsyncExitStack) -> None:
    """Wait for the run's thread, hold it until `stack` closes, and set `run.crossed_last_reply`.

    A request that found its thread busy is older than the reply that it waited for. The ledger notes
    that under its id, since it is still so when the request is sent again.
    """
    ledger = parts.ledger
    request_id = run.context.request_id
    tries = 0

    def try_to_hold() -> AbstractContextManager[Hold]:
        nonlocal tries
        tries += 1
        return ledger.threads.hold(run.thread_id, run.scope, name=run.request_name)

    try:
        run.hold = await stack.enter_async_context(locked(try_to_hold, run.seconds_to_wait(parts.policy)))
    except ConflictError:
        if request_id:
            await sql(ledger.note_crossed_reply, run.scope, request_id)
        raise

    has_waited = tries > 1
    if not request_id:
        run.crossed_last_reply = has_waited
    elif has_waited:
        await sql(ledger.note_crossed_reply, run.scope, request_id)
        run.crossed_last_reply = True
    else:
        run.crossed_last_reply = await sql(ledger.has_crossed_reply, run.scope, request_id)


async def list_copy(
    saver: savers.Saver,
    run: Run,
    parts: Wiring,
    *,
    agent: str,
    parent_thread_id: str,
    config: RunnableConfig | None = None,
) -> None:
    """Have the ledger list the saver that holds the run's thread, so that `forget` finds it.

    The ledger's own saver is listed only for a run within another graph.

    Args:
        agent: The name of the host whose saver it is, or "" for our own graph.
        parent_thread_id: The thread of the graph that the run is within, or "" if there is none.
        config: The run's config. Within a node it can be left out.
    """
    ledger = parts.ledger
    # Aegra's saver is a plain PostgreSQL one, so only its user object shows that the thread is a server's.
    is_on_aegra = type(_signed_in_user(config)).__module__.startswith("aegra_api.")

    def add_if_unlisted() -> None:
        address = savers.SERVER if is_on_aegra else savers.register(saver, agent, ledger.db)
        if all(copy.saver != address for copy in ledger.copies.of_thread(run.thread_id)):
            ledger.copies.add(Copy(run.thread_id, address, parent_thread_id), run.scope)

    if parent_thread_id or not savers.is_ledger_saver(saver, ledger.db):
        await sql(add_if_unlisted)


async def open_confirmations(run: Run, parts: Wiring) -> list[Review]:
    """Return the reviews on the run's thread that wait for the customer's yes, and have not expired."""
    reviews = await sql(parts.ledger.thread_reviews, run.thread_id, only_open=True)
    return [review for review in reviews if review.kind == "confirm" and parts.clock() < review.expires_at]
