"""Monitor mode: the same nodes decide, off the request's path, and only the audit log hears of it."""

import contextvars
import functools
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import structlog
from langchain.agents.middleware import ModelRequest, ModelResponse
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime

from hindgate.adapters.tools.arguments import HIDDEN
from hindgate.core.actions import Action, Call
from hindgate.core.case import Case
from hindgate.core.errors import HindgateError
from hindgate.core.runtime.waiting import run_blocking, sql
from hindgate.core.values import Json
from hindgate.graph.middleware import thread_owners
from hindgate.graph.middleware.hooks import Hooks
from hindgate.graph.middleware.host_model import Handler, HostModel, handled
from hindgate.graph.middleware.host_tools import HostTools
from hindgate.graph.middleware.steps import Position
from hindgate.graph.middleware.sub_agents import calls, listener
from hindgate.graph.middleware.sub_agents.listener import SubAgents
from hindgate.graph.middleware.sub_agents.model_files import ModelFiles
from hindgate.nodes import audit_log
from hindgate.nodes.actions import call_checks
from hindgate.nodes.conversation.intake import Thread, new_case
from hindgate.nodes.run import Parts, Run
from hindgate.policies.conversation import threads
from hindgate.policies.evidence import scratch_files

log = structlog.get_logger()
_MOST_SUB_AGENT_RUNS = 1000


@contextmanager
def _harmless() -> Iterator[None]:
    """No failure of ours may reach the customer."""
    try:
        yield
    except Exception as error:
        log.warning("not_monitored", error=str(error) if isinstance(error, HindgateError) else type(error).__name__)


class Monitoring(Hooks):
    enforces = False

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._pool = ThreadPoolExecutor(self.parts.settings.threads, "hindgate-monitor")
        self._pending: set[Future[None]] = set()
        self._named: set[str] = set()
        self._sub_agent_prompts: deque[tuple[str, list[str]]] = deque(maxlen=_MOST_SUB_AGENT_RUNS)  # by request

    def check_tools(self, names: Sequence[str]) -> None:
        """Says once what enforcing would refuse."""
        new = [name for name in names if name not in self._named]
        self._named.update(new)
        with _harmless():
            super().check_tools(new)

    async def begin(self, state: Json, runtime: Runtime[Any]) -> dict[str, Any]:
        """Also lists where the thread is stored, so that `forget` finds it."""
        update, config = await super().begin(state, runtime), get_config()
        with _harmless():
            run = self.run_of({**state, **update}, runtime.context)
            self._in_background(lambda: thread_owners.list_watched_copy(config, run, self.fixed["agent"], self.parts))
        return update

    def flush(self) -> None:
        wait(self._pending.copy())

    async def around_model(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        model = HostModel(request, handler, get_config(), self.draft_of, reviewed=False)
        response = await model.call(request)
        with _harmless():
            run = replace(self.run_of(request.state, request.runtime.context), watches=True)
            self.models.saw(request.model, run.name)
            self.check_tools(list(self.arguments_of(request.tools)))
            if self.review and not (written := model.written()).calls and model.has_prose:
                case = self._case(self.thread_of(request.state, request.messages), run, model.instructions)
                files = self.files_of(request.state, run)
                self._later(lambda parts: self._review(case, written.text, files, run, parts), run, self.parts_of(run))
        return response

    async def _review(self, case: Case, draft: str, files: ModelFiles, run: Run, parts: Parts) -> None:
        instructions = [files.left_out_of_prompt(each) for each in case.request.instructions]
        instructions += [each for name, texts in self._sub_agent_prompts.copy() if name == run.name for each in texts]
        request = case.request.model_copy(update={"instructions": tuple(dict.fromkeys(instructions))})
        case = case.model_copy(update={"request": request})
        at = await self.steps.take(Position(case, "preflight"), run, parts)
        if at.next == "worker":
            at = Position(at.case.model_copy(update={"draft": draft, "drafts": (draft,)}), "review")
            await self.steps.take(await self.steps.take(at, run, parts), run, parts)

    async def around_tool(self, request: ToolCallRequest, handler: Handler) -> Any:
        within = None
        with _harmless():
            within = await self._watch(request)
        if within is None:
            return await handled(handler, request)
        with within.listening():
            output = await handled(handler, request)
        with _harmless():
            await sql(self._note_evidence, within, request, output)
        return output

    def _note_evidence(self, within: SubAgents, request: ToolCallRequest, output: Any) -> None:
        """Have the review read what it would if enforced. A sub-agent's prompt stays here, out of the state."""
        try:
            within.add_evidence(listener.call_in(request), output)
        finally:
            listener.hide_instructions(output)
        if within.has_run:
            run = self.run_of(request.state, request.runtime.context)
            self._sub_agent_prompts.append((run.name, within.instructions))

    async def _watch(self, request: ToolCallRequest) -> SubAgents | None:
        """Examine the call. Return what examines each call of a sub-agent, unless a gate further out does."""
        run = self.run_of(request.state, request.runtime.context)
        arguments = self.arguments_of([*request.runtime.tools, request.tool])
        thread = self.thread_of(request.state, request.state["messages"])

        async def examine(given: Call) -> None:
            if self.actions and given.name in self.parts.policy.tools:
                call = Call(
                    name=given.name, args={name: each for name, each in given.args.items() if name not in HIDDEN}
                )
                own_run = Run(
                    run.context, run.thread_id, name=run.name, span=run.span, relayed=run.relayed, watches=True
                )
                with _harmless():
                    await self._examine(call, calls.tools_for(call, arguments), thread, own_run)

        await examine(made := listener.call_in(request))
        if listener.is_within_one():
            return None
        files = self.files_of(request.state, run)
        if scratch_files.texts_written_by(made):
            await sql(files.note, made)
        within = SubAgents(request, self.parts.policy, files, examine)
        within.raise_error = False
        return within

    async def _examine(self, call: Call, tools: HostTools, thread: Thread, run: Run) -> None:
        """Only the records are read now, before the call changes them."""
        parts = self.parts_of(run, tools=tools)
        call = call_checks.completed(call, run, parts)
        record = None if call_checks.refusal(call, run, parts) else await call_checks.load(call, run, parts)
        case = self._case(thread, run)
        at = Position(case.model_copy(update={"actions": (Action(call=call),)}), "action_review")
        self._later(functools.partial(self.steps.take, at, run), run, replace(parts, records=lambda *_: record))

    def _case(self, thread: Thread, run: Run, instructions: tuple[str, ...] = ()) -> Case:
        kept = threads.within(thread.conversation, self.parts.policy.limits)
        case = new_case(replace(thread, conversation=kept), run, self.parts)
        request = case.request.model_copy(update={"instructions": instructions or case.request.instructions})
        return case.model_copy(update={"request": request})

    def _later(self, check: Callable[[Parts], Coroutine[Any, Any, object]], run: Run, parts: Parts) -> None:
        async def work() -> None:
            await run.provider(parts.judge)
            run.deadline = time.monotonic() + self.parts.policy.limits.request_seconds
            await check(parts)
            await audit_log.flush(run, self.parts)

        self._in_background(work)

    def _in_background(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        def run_it() -> None:
            with _harmless():
                run_blocking(work())

        if len(self._pending) >= self.parts.settings.requests_at_once:
            log.warning("not_monitored", error="too many checks are waiting; raise HINDGATE_THREADS")
        else:
            self._pending.add(future := self._pool.submit(contextvars.Context().run, run_it))
            future.add_done_callback(self._pending.discard)
