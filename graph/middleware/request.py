"""One request in the host, which goes through our nodes as far as each of the host's steps allows.

The host's model step (`model_step.py`) runs every node but `execute`. Each of its tool steps
(`tool_step.py`) runs `action_review` and `execute` for one call. If the host then ends with no reply of
ours, `last_step.py` gives one. Between steps the request waits in the ledger.
"""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp

from hindgate.adapters.langgraph_internals import when_run_ends
from hindgate.adapters.tools import results as tool_results
from hindgate.core.actions import Action
from hindgate.core.case import Case, Reply
from hindgate.core.errors import ProviderError
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Json
from hindgate.graph import admission, tracing
from hindgate.graph.middleware import batches, saved_request
from hindgate.graph.middleware.host_model import HostModel
from hindgate.graph.middleware.host_tools import HostCall
from hindgate.graph.middleware.steps import Position, Steps
from hindgate.nodes import audit_log
from hindgate.nodes.actions import effects
from hindgate.nodes.conversation.intake import Thread, intake
from hindgate.nodes.node import Changes
from hindgate.nodes.run import Run
from hindgate.policies import routes
from hindgate.policies.actions import fates, repeats
from hindgate.wiring.parts import Wiring

_NOT_RUN = "This call was taken out or lost before it had a result."


@dataclass
class Driver:
    """`Agent`, when it is what runs the host. It has admitted the run, and is told how that goes.

    Attributes:
        progress: Is given the name of each node as that ends.
        position: The latest that the request has reached.
    """

    run: Run
    progress: Callable[[str], object] | None = None
    position: Position | None = None


class HostRequest:
    """A request during one step of the host.

    Attributes:
        checks_calls: False if the middleware lets calls pass unchecked.
        position: Where the request stands. None until it has begun.
        is_handed_off: A tool has passed the conversation to a parent graph, so no further step comes.
    """

    def __init__(
        self, run: Run, parts: Wiring, steps: Steps, driver: Driver | None, *, checks_calls: bool, waited: bool
    ) -> None:
        """`waited` says that the request's message came while another was being answered."""
        self.run = run
        self.parts = parts
        self.checks_calls = checks_calls
        self.position: Position | None = None
        self.is_handed_off = False
        self._steps = steps
        self._driver = driver
        self._waited = waited

    async def wait_for_thread(self) -> bool:
        """Wait until no other request has the thread, and return whether one had.

        Return False at once if `Agent` runs the host, since it has done the waiting.
        """
        if self._driver or not await sql(self.parts.ledger.threads.is_held, self.run.thread_id):
            return False
        async with admission.admitted(self.run, self.parts):
            return True

    @asynccontextmanager
    async def resumed(self) -> AsyncIterator[None]:
        """Set up one step of the host: hold the thread, load any stored position, and start the clock.

        If the block ends with no error, an unfinished request is stored for the next step, and one
        that has its reply is removed. When `Agent` runs the host, it holds the thread already.
        """
        run = self.run
        async with nullcontext() if self._driver else self._holding_thread():
            run.crossed_last_reply |= self._waited
            if saved := await saved_request.load(run, self.parts):
                self.position = saved.restore(run)
            loaded = self.position
            await admission.start_providers(run, self.parts)
            run.start_clock(self.parts.policy)

            yield

            await audit_log.flush(run, self.parts)
            if self.position and not self.position.reply:
                if self.position is not loaded:
                    await saved_request.save(self.position, run, self.parts)
                run.hold.goes_on = not (self._driver or self.is_handed_off)
            elif loaded:
                await saved_request.drop(run, self.parts)

    @asynccontextmanager
    async def _holding_thread(self) -> AsyncIterator[None]:
        """Hold the thread for one step. If it stays in the request's name, it is freed when the host's run ends."""
        run = self.run
        config = get_config()
        try:
            async with admission.admitted(run, self.parts):
                yield
        finally:
            if run.hold.goes_on:
                when_run_ends(config, lambda: sql(self.parts.ledger.threads.let_go, run.thread_id, run.request_name))

    async def begin(self, read_thread: Callable[[], Thread]) -> Position:
        """Run `intake` on the thread that `read_thread` gives, and return the request's first position."""
        with tracing.node_span("intake", self.run):
            _, changes = await intake(read_thread(), self.run, self.parts)
        return self.apply("intake", changes["case"], changes)

    async def advance(self, position: Position, host_part: HostModel | HostCall | None = None) -> Position:
        """Run the position's next node, and return the new position.

        What the host's own model or tool raised, as `host_part` has it, reaches the host unchanged,
        unless a receipt is due.
        """
        try:
            after = await self._steps.take(position, self.run, self.parts)
        except ProviderError:
            if host_part and host_part.raised:
                raise host_part.raised from host_part.raised.__cause__
            raise
        if isinstance(host_part, HostModel) and isinstance(host_part.raised, GraphBubbleUp):
            raise host_part.raised
        return self._move_to(after, position.next_node)

    def apply(self, node: str, case: Case, changes: Changes) -> Position:
        """Move on as if this node had made these changes to the case, and return the new position."""
        return self._move_to(self._steps.after(node, case, changes), node)

    def _move_to(self, position: Position, finished_node: str) -> Position:
        """Make this the request's position and return it. If `Agent` runs the host, tell it of the finished node."""
        self.position = position
        if driver := self._driver:
            driver.position = position
            if driver.progress:
                driver.progress(finished_node)
        return position

    def end_without_ledger(self, reply: Reply) -> None:
        """End with a reply that no node sent. Its writes are not marked as told, so recovery reports them too."""
        if self._driver and self._driver.position:
            self._driver.position = replace(self._driver.position, reply=reply)
        self.run.hold.told.clear()

    async def take_in_results(self, position: Position, messages: Sequence[BaseMessage], *, final: bool) -> Position:
        """Give a result to each waiting call that the host has dealt with itself, and return the new position.

        Such a call has a result among the host's `messages`, or was taken out of them. With
        `final`, no call is still to come, so every waiting call gets a result. If calls are checked
        and the host never stored their message, they stay waiting.
        """
        if position.next_node not in routes.CALL_NODES:
            return position
        case = position.case
        batch = batches.in_case(case)[-1]
        hosts_copy, results = batch.find_in(messages)
        if hosts_copy is None and self.checks_calls:  # the host failed before it stored them, and gets them again
            return position

        stored_ids = {call["id"] for call in hosts_copy.tool_calls} if hosts_copy else set()
        for index, (call_id, _, action) in enumerate(batch.calls(), batch.start):
            is_over = final or call_id in results or call_id not in stored_ids
            if action.status == "proposed" and is_over:
                case = with_action_fields(case, index, **await self._fate_of(action, results.get(call_id), case))
        if case is position.case:
            return position
        self.position = Position(case, routes.after_result(case))
        return self.position

    async def _fate_of(self, action: Action, result: ToolMessage | None, case: Case) -> Json:
        """Return a call's status and result as fields of an action.

        They come from the ledger if the gate ran the call, and otherwise from the host's `result`.
        """
        started = await effects.started_by_request(case, self.run, self.parts) if self.checks_calls else []
        for effect in started:
            if effect.call == action.call:
                self.run.writes[effect.key] = effect
                return dict(action.carry_over_to(repeats.action_of(effect)))
        text = tool_results.text_of(result) if result else _NOT_RUN
        has_returned = result is not None and result.status != "error"
        return fates.result_fields(action.call, text, has_returned, self.parts.policy)


def with_action_fields(case: Case, index: int, **fields: Any) -> Case:
    """Return the case with these fields set on its action at `index`."""
    actions = list(case.actions)
    actions[index] = actions[index].model_copy(update=fields)
    return case.model_copy(update={"actions": tuple(actions)})
