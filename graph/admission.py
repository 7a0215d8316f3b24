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

_GRACE_SECONDS = 0.1


def new_run(given_context: Json, thread_id: str | None, parts: Wiring, **fields: Any) -> Run:
    """For `Agent`. A request that has an id and no thread gets the same thread each time that it is sent."""
    context = inputs.context(given_context, parts.policy)
    if thread_id is None and context.request_id:
        thread_id = str(uuid.UUID(digest(context.scope.key, context.request_id)[:32]))
    return Run(context, inputs.thread(thread_id), **fields)


def of_review(review: Review) -> Run:
    return Run(Context(**dict(review.scope)), review.case.request.thread_id, continued_review=review.id)


async def of_input(input: Any, config: RunnableConfig, context: object, parts: Wiring) -> Run:
    """For LangGraph's own entry points: a message, a resume, or None to carry on from a checkpoint."""
    signed_in(config)
    if isinstance(input, Command) and (input.goto or input.update is not None or input.resume is None):
        raise InputError("a Command may only resume; it cannot update state or choose a node")
    if not isinstance(input, Mapping | Command | None):
        raise InputError('the input must be a mapping: {"messages": [("user", "...")]}')
    given = inputs.messages_of(input.get("messages"), parts.policy) if isinstance(input, Mapping) else ()
    thread_id, nested = inputs.thread(config["configurable"].get("thread_id")), is_nested(config)
    if nested and not context:
        context = inputs.scope_in(parents.context if isinstance(parents := context_of(config), Run) else parents)
    user = config["configurable"].get("langgraph_auth_user")  # a chat client on the server sends no context
    if not context and (user or not given) and (scope := await sql(parts.ledger.threads.scope, thread_id)):
        context = dict(scope)
    elif not context and user:
        context = {"user": user.identity, "project": getattr(user, "project", None)}
    return Run(inputs.context(context or None, parts.policy), thread_id, given, is_subgraph=nested)


def signed_in(config: RunnableConfig | None) -> Actor | None:
    """The operator whom the LangGraph server verified. None in process, and on a server with no auth."""
    given = ensure_config(config)["configurable"]
    user, permissions = given.get("langgraph_auth_user"), given.get("langgraph_auth_permissions") or ()
    if user is None or "local" in permissions:
        return None
    if "operator" not in permissions:
        raise InputError("this graph's state holds drafts, so it needs the operator role; users run `chat`")
    return Actor(name=given["langgraph_auth_user_id"], role="operator")


def is_from_studio(config: RunnableConfig) -> bool:
    """Whether a run came through a developer's own server, which has no sign-in.

    That is a local caller whom our auth let in, or any caller of `langgraph dev` when it was given no auth.
    """
    given = ensure_config(config)["configurable"]
    if given.get("langgraph_auth_user") is not None:
        return "local" in (given.get("langgraph_auth_permissions") or ())
    return "assistant_id" in given and os.environ.get("LANGSMITH_LANGGRAPH_API_VARIANT") == "local_dev"


def shown(given: Sequence[Message], parents: Any = ()) -> dict[str, list[BaseMessage]]:
    """The graph's input: only what a customer may see. The rest reaches `intake` on the `Run`.

    A parent graph's own messages are kept as they are, since it takes ours back in their place.
    """
    own = {each.id: each for each in (parents if isinstance(parents, list) else ()) if isinstance(each, BaseMessage)}
    kinds = {"user": HumanMessage, "assistant": AIMessage}
    return {"messages": [own.get(m.id) or kinds[m.role](m.text, id=m.id) for m in given if m.spoken]}


@asynccontextmanager
async def admitted(run: Run, parts: Wiring, asked: str = "") -> AsyncIterator[Reply | None]:
    """Give the run its thread to itself. With `asked`, a digest of the request, yields the reply that its id has."""
    async with AsyncExitStack() as held:
        held.enter_context(tracing.request(run))
        held.push_async_callback(_send_queued, run, parts)
        if run.input_messages or run.proposed_call:  # a review can always be settled
            if not parts.room.acquire(blocking=False):
                problem = f"{parts.settings.requests_at_once:,} are running or waiting already"
                raise OverloadedError("requests", f"{problem}; try again soon, or raise HINDGATE_REQUESTS_AT_ONCE")
            held.callback(parts.room.release)
        await _hold(run, parts, held)
        id = run.context.request_id
        stored = await sql(parts.ledger.stored_reply, run.scope, id, asked) if id and asked else None
        if stored:
            run.hold.told += receipts.keys(stored)
        elif run.by_operator and (waiting := await confirmations(run, parts)):
            raise ConflictError(f"review {waiting[0].id} waits for the customer; an operator can only reject it")
        try:
            yield stored
        except BaseException:  # the caller has no reply, so it has heard of no write
            run.hold.told.clear()
            raise
        finally:
            with suppress(ProviderError):
                await audit_log.flush(run, parts)


async def start_providers(run: Run, parts: Wiring) -> None:
    """Start the memory and the judge if the run uses them.

    Call this before the run's clock starts, since a first run installs the embedded services.
    """
    if run.context.memory:
        await run.provider(parts.memory)
    if run.context.judge:
        await run.provider(parts.judge)


async def _send_queued(run: Run, parts: Wiring) -> None:
    """No reply waits for a slow retain. A quick one of an outcome is in memory when the caller looks."""
    if queued := run.queued:
        run.queued, delivered = None, parts.outbox.wake()
        await ended(delivered, _GRACE_SECONDS if queued == "outcome" else 0)


async def _hold(run: Run, parts: Wiring, held: AsyncExitStack) -> None:
    """A request that found its thread busy is still older than the reply that it waited for, when sent again."""
    ledger, id, tries = parts.ledger, run.context.request_id, 0

    def take() -> AbstractContextManager[Hold]:
        nonlocal tries
        tries += 1
        return ledger.threads.hold(run.thread_id, run.scope, name=run.request_name)

    try:
        run.hold = await held.enter_async_context(locked(take, run.seconds_to_wait(parts.policy)))
    except ConflictError:
        if id:
            await sql(ledger.note_early, run.scope, id)
        raise
    if id and tries > 1:
        await sql(ledger.note_early, run.scope, id)
    run.crossed_last_reply = tries > 1 or bool(id and await sql(ledger.was_early, run.scope, id))


async def list_copy(saver: savers.Saver, parent: str, agent: str, run: Run, parts: Wiring) -> None:
    """Have the ledger list the saver that the run's thread is in, so that `forget` finds it.

    `parent` is the thread of the graph that the run is within, if there is one.
    """
    ledger = parts.ledger

    def add() -> None:
        address = savers.register(saver, agent, ledger.db)
        if all(copy.saver != address for copy in ledger.copies.of_thread(run.thread_id)):
            ledger.copies.add(Copy(run.thread_id, address, parent), run.scope)

    if parent or not savers.is_the_ledgers(saver, ledger.db):
        await sql(add)


async def confirmations(run: Run, parts: Wiring) -> list[Review]:
    """The thread's proposals that the customer can still answer."""
    reviews = await sql(parts.ledger.thread_reviews, run.thread_id, only_open=True)
    return [review for review in reviews if review.kind == "confirm" and parts.clock() < review.expires_at]
