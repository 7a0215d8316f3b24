"""From a run to its reply: once for each request id, and after a write whatever fails."""

from collections.abc import Callable
from contextlib import aclosing, closing
from typing import Any, cast

import structlog

from hindgate.core import waiting
from hindgate.core.case import Reply
from hindgate.core.errors import HindgateError, ProviderError
from hindgate.core.values import Json
from hindgate.graph import admission, inputs
from hindgate.graph.compiled import GatedGraph, parts_of
from hindgate.graph.state import State
from hindgate.nodes.shared.run import Run
from hindgate.policies.actions import receipts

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
        if all(effect.status == "failed" for effect in run.wrote.values()):
            raise
        log.warning("receipt_sent", thread_id=run.thread_id, error=str(error))
        run.hold.told.clear()
        return receipts.of_effects(list(run.wrote.values()), parts_of(graph).policy)
    shown = {name: state.get(name) for name in ("outcome", "text", "review_id", "citations", "calls")}
    return Reply.model_validate({"request_id": state["request"].id, "thread_id": run.thread_id, **shown})


@waiting.blocking
async def state_after(graph: GatedGraph, tool: str, args: Json, context: Json, thread_id: str | None) -> State:
    """As `Agent.act`, for an operator, who may see all of the state."""
    run = admission.new_run(context, thread_id, parts_of(graph), proposes=inputs.call(tool, args))
    async with admission.admitted(run, parts_of(graph)):
        return await last_state(graph, run)


async def last_state(graph: GatedGraph, run: Run, progress: Progress | None = None) -> State:
    """For an admitted run."""
    last: dict[str, Any] = {}

    def note(mode: str, chunk: Any) -> None:
        last[mode] = chunk
        if progress and mode == "updates" and "__interrupt__" not in chunk:
            progress(next(iter(chunk)))

    options: Any = {"input": {}, "context": run, "stream_mode": ["values", "updates"] if progress else ["values"]}
    if waiting.is_blocking():
        with closing(cast(Any, graph.stream(**options))) as parts:
            for part in parts:
                note(*part)
    else:
        async with aclosing(cast(Any, graph.astream(**options))) as parts:
            async for part in parts:
                note(*part)
    return cast(State, last["values"])
