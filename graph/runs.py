"""Taking a run to its reply. A request id gets one reply, and after a write there is one whatever fails."""

from collections.abc import Callable
from contextlib import aclosing, closing
from typing import Any, cast

import structlog

from hindgate.adapters.chat import streams
from hindgate.core.actions import Call
from hindgate.core.case import Reply
from hindgate.core.errors import HindgateError, ProviderError
from hindgate.core.runtime import waiting
from hindgate.core.streaming import Callbacks
from hindgate.core.values import Json
from hindgate.graph import admission, inputs
from hindgate.graph.compiled import GatedGraph, parts_of
from hindgate.graph.state import State
from hindgate.nodes import audit_log
from hindgate.nodes.run import Run
from hindgate.policies.actions import receipts
from hindgate.policies.replies import pieces
from hindgate.wiring.parts import Wiring

log = structlog.get_logger()
Progress = Callable[[str], object]
"""Is given the name of each node as that ends."""


async def reply_once(graph: GatedGraph, run: Run, request_digest: str, progress: Progress | None = None) -> Reply:
    """Admit and run a request, and return its reply. If its request id has a stored reply, return that instead.

    `request_digest` tells a request that is sent again from another one under the same id.
    """
    parts = parts_of(graph)
    request_id = run.context.request_id
    async with admission.admitted(run, parts, request_digest) as stored_reply:
        if stored_reply:
            return await _with_rest_shown(stored_reply, run)
        new_reply = await run_to_reply(graph, run, progress)
        if request_id:
            try:
                await waiting.sql(parts.ledger.store_reply, run.scope, request_id, request_digest, new_reply)
            except ProviderError:  # a retry carries on from the ledger, and recovery sends a receipt
                run.hold.told.clear()
        return await _with_rest_shown(new_reply, run)


async def _with_rest_shown(reply: Reply, run: Run) -> Reply:
    """Give the caller's `on_text` all of the reply that it has not had, and return the reply."""
    rest = reply.text.removeprefix(run.sent.text)
    if rest and isinstance(run.listener, Callbacks):
        await run.listener.show_text(rest, run.sent.message_id)
    return reply


async def run_to_reply(graph: GatedGraph, run: Run, progress: Progress | None = None) -> Reply:
    """Take an admitted run to its end, and return the customer's reply.

    On a `HindgateError` once a write has run, or may have, return a receipt, which needs no database.
    """
    parts = parts_of(graph)
    try:
        state = await run_to_end(graph, run, progress)
    except HindgateError as error:
        may_have_written = any(effect.status != "failed" for effect in run.writes.values())
        if not may_have_written:
            if isinstance(error, ProviderError):
                audit_log.add_failure(error, run, parts)
            raise
        log.warning("receipt_sent", thread_id=run.thread_id, error=str(error))
        run.hold.told.clear()
        return pieces.whole_reply(run.sent, receipts.reply_for_effects(list(run.writes.values()), parts.policy))
    fields = {name: state.get(name) for name in ("outcome", "text", "review_id", "citations", "calls")}
    return Reply.model_validate({"request_id": state["request"].id, "thread_id": run.thread_id, **fields})


@waiting.blocking
async def run_for_operator(
    graph: GatedGraph, message_or_call: str | Call, context: Json, thread_id: str | None
) -> State:
    """Run a message as `Agent.ask` does, or a call as `Agent.act` does, and return the graph's last state.

    The state has any withheld draft, so this is for operators.
    """
    parts = parts_of(graph)
    if isinstance(message_or_call, Call):
        run = admission.new_run(context, thread_id, parts, proposed_call=message_or_call)
    else:
        messages = inputs.user_message(message_or_call, parts.policy)
        run = admission.new_run(context, thread_id, parts, input_messages=messages)
    async with admission.admitted(run, parts):
        return await run_to_end(graph, run)


async def run_to_end(graph: GatedGraph, run: Run, progress: Progress | None = None) -> State:
    """Take an admitted run to its end, in our graph or in the host, and return the last state.

    The run shares no checkpointer, callback or stream with a graph that it is called from.
    """
    parts = parts_of(graph)
    try:
        with streams.using_config(None):
            if parts.host and await _needs_the_host(run, parts):
                return cast(State, await parts.host.run(run, progress))
            return await _run_graph(graph, run, progress)
    finally:
        if run.head_start:  # the run was cancelled between the preflight and the worker
            run.head_start.stop()


async def _needs_the_host(run: Run, parts: Wiring) -> bool:
    """Return whether a run is for the user's own agent: it is a message, or carries on a request of that agent's.

    Our graph takes the others. A call from code needs no model, and another agent's draft needs only
    to be released.
    """
    if not run.continued_review:
        return not run.proposed_call
    review = await waiting.sql(parts.ledger.review, run.continued_review)
    request = review.case.request
    return request.in_middleware and parts.host is not None and request.agent == parts.host.agent


async def _run_graph(graph: GatedGraph, run: Run, progress: Progress | None) -> State:
    """Stream our own graph to its end, telling `progress` of each node, and return its last state."""
    last_chunks: dict[str, Any] = {}

    def take_chunk(mode: str, chunk: Any) -> None:
        last_chunks[mode] = chunk
        if progress and mode == "updates" and "__interrupt__" not in chunk:
            node_name = next(iter(chunk))
            progress(node_name)

    modes = ["values", "updates"] if progress else ["values"]
    options: Any = {"input": {}, "context": run, "stream_mode": modes}

    def read_stream() -> None:
        with closing(cast(Any, graph.stream(**options))) as stream:
            for mode, chunk in stream:
                take_chunk(mode, chunk)

    async def aread_stream() -> None:
        async with aclosing(cast(Any, graph.astream(**options))) as stream:
            async for mode, chunk in stream:
                take_chunk(mode, chunk)

    await waiting.either(read_stream, aread_stream)
    return cast(State, last_chunks["values"])
