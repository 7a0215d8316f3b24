"""From a run to its reply: once for each request id, and after a write whatever fails."""

from collections.abc import Callable
from contextlib import aclosing, closing
from typing import Any, cast

import structlog

from hindgate.adapters.chat import streams
from hindgate.core.actions import Call
from hindgate.core.case import Reply
from hindgate.core.errors import HindgateError, ProviderError
from hindgate.core.runtime import waiting
from hindgate.core.values import Json
from hindgate.graph import admission, inputs
from hindgate.graph.compiled import GatedGraph, parts_of
from hindgate.graph.state import State
from hindgate.nodes import audit_log
from hindgate.nodes.run import Run
from hindgate.policies.actions import receipts
from hindgate.wiring.parts import Wiring

log = structlog.get_logger()
Progress = Callable[[str], object]


async def reply_once(graph: GatedGraph, run: Run, asked: str, progress: Progress | None = None) -> Reply:
    """Admit and run a request, unless its id has a reply already. `asked` is a digest of the request."""
    parts, id = parts_of(graph), run.context.request_id
    async with admission.admitted(run, parts, asked) as stored:
        if stored:
            return stored
        told = await reply(graph, run, progress)
        try:
            if id:
                await waiting.sql(parts.ledger.store_reply, run.scope, id, asked, told)
        except ProviderError:  # a retry carries on from the ledger, and recovery sends a receipt
            run.hold.told.clear()
        return told


async def reply(graph: GatedGraph, run: Run, progress: Progress | None = None) -> Reply:
    """For an admitted run. After a write there is always a reply, if need be with no database behind it."""
    try:
        state = await last_state(graph, run, progress)
    except HindgateError as error:
        if all(effect.status == "failed" for effect in run.writes.values()):
            if isinstance(error, ProviderError):
                audit_log.add_failure(error, run, parts_of(graph))
            raise
        log.warning("receipt_sent", thread_id=run.thread_id, error=str(error))
        run.hold.told.clear()
        return receipts.of_effects(list(run.writes.values()), parts_of(graph).policy)
    shown = {name: state.get(name) for name in ("outcome", "text", "review_id", "citations", "calls")}
    return Reply.model_validate({"request_id": state["request"].id, "thread_id": run.thread_id, **shown})


@waiting.blocking
async def state_after(graph: GatedGraph, asked: str | Call, context: Json, thread_id: str | None) -> State:
    """As `Agent.ask` or `Agent.act`, for an operator, who may see all of the state."""
    parts = parts_of(graph)
    fields: Json = (
        {"proposed_call": asked} if isinstance(asked, Call) else {"input_messages": inputs.said(asked, parts.policy)}
    )
    run = admission.new_run(context, thread_id, parts, **fields)
    async with admission.admitted(run, parts):
        return await last_state(graph, run)


async def last_state(graph: GatedGraph, run: Run, progress: Progress | None = None) -> State:
    """For an admitted run. It shares no checkpointer, callback or stream with a graph that it is called from."""
    parts = parts_of(graph)
    with streams.under(None):
        if parts.host and await _is_the_hosts(run, parts):
            return cast(State, await parts.host.run(run, progress))
        return await _last_state(graph, run, progress)


async def _is_the_hosts(run: Run, parts: Wiring) -> bool:
    """A call from code needs no model, and another agent's draft needs only to be released."""
    if not run.continued_review:
        return not run.proposed_call
    request = (await waiting.sql(parts.ledger.review, run.continued_review)).case.request
    return request.in_middleware and parts.host is not None and request.agent == parts.host.agent


async def _last_state(graph: GatedGraph, run: Run, progress: Progress | None) -> State:
    last: dict[str, Any] = {}

    def note(mode: str, chunk: Any) -> None:
        last[mode] = chunk
        if progress and mode == "updates" and "__interrupt__" not in chunk:
            progress(next(iter(chunk)))

    options: Any = {"input": {}, "context": run, "stream_mode": ["values", "updates"] if progress else ["values"]}

    def read_stream() -> None:
        with closing(cast(Any, graph.stream(**options))) as stream:
            for mode, chunk in stream:
                note(mode, chunk)

    async def aread_stream() -> None:
        async with aclosing(cast(Any, graph.astream(**options))) as stream:
            async for mode, chunk in stream:
                note(mode, chunk)

    await waiting.either(read_stream, aread_stream)
    return cast(State, last["values"])
