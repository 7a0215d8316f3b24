"""Monitor mode: a request takes the same steps as when it is enforced, and stops before any that has an effect.

The host's model and tools run untouched. The steps are taken afterwards, off the request's path, on
what the model wrote and on the records as they were. Only the audit log hears of them.
"""

import contextvars
from collections import deque
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import structlog
from langchain.agents.middleware import ModelRequest, ModelResponse
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime

from hindgate.core.actions import Action, Call
from hindgate.core.case import Case
from hindgate.core.conversation import Message
from hindgate.core.errors import HindgateError
from hindgate.core.protocols import Brief, Work
from hindgate.core.runtime.waiting import run_blocking, sql
from hindgate.core.values import Json
from hindgate.graph.middleware import thread_owners
from hindgate.graph.middleware.hooks import Hooks
from hindgate.graph.middleware.host_model import Handler, HostModel, call_handler
from hindgate.graph.middleware.steps import Position
from hindgate.graph.middleware.sub_agents import calls as sub_agent_calls
from hindgate.graph.middleware.sub_agents import evidence, listener, tool_handler
from hindgate.graph.middleware.sub_agents.listener import SubAgentListener
from hindgate.graph.middleware.sub_agents.model_files import ModelFiles
from hindgate.nodes import audit_log
from hindgate.nodes.actions import call_checks, records
from hindgate.nodes.conversation.intake import Thread, new_case
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies import routes
from hindgate.policies.conversation import threads
from hindgate.policies.conversation.request_fields import with_instructions
from hindgate.policies.evidence import scratch_files

log = structlog.get_logger()
_MOST_SUB_AGENT_RUNS = 1000
_MOST_HOST_PROMPTS = 1000


@contextmanager
def _errors_only_logged() -> Iterator[None]:
    """Log any error in the block and go on, since no failure of ours may reach the customer."""
    try:
        yield
    except Exception as error:
        log.warning("not_monitored", error=str(error) if isinstance(error, HindgateError) else type(error).__name__)


@dataclass(frozen=True)
class _FinishedWorker:
    """A worker that gives the draft which the host's model has already written."""

    draft: str

    def work(self, brief: Brief) -> Work:
        return Work(message=Message(role="assistant", text=self.draft))


class MonitorMode(Hooks):
    """Everything passes, and the audit log records what would have been stopped."""

    enforces = False

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._pool = ThreadPoolExecutor(self.parts.settings.threads, "hindgate-monitor")
        self._pending: set[Future[None]] = set()
        self._checked_tools: set[str] = set()
        # A request's name, with the system prompts of a sub-agent that ran for it.
        self._sub_agent_prompts: deque[tuple[str, list[str]]] = deque(maxlen=_MOST_SUB_AGENT_RUNS)
        # A request's name, with the system prompts that the host's model was sent in one step.
        self._host_prompts: deque[tuple[str, tuple[str, ...]]] = deque(maxlen=_MOST_HOST_PROMPTS)

    def run_of(self, state: Json, context: object) -> Run:
        return replace(super().run_of(state, context), monitor_only=True)

    def check_tools(self, names: Sequence[str]) -> None:
        """Log, once for each tool, what would be an error if the gate were enforced."""
        new_names = [name for name in names if name not in self._checked_tools]
        self._checked_tools.update(new_names)
        with _errors_only_logged():
            super().check_tools(new_names)

    def flush(self) -> None:
        wait(self._pending.copy())

    async def before_agent(self, state: Json, runtime: Runtime[Any]) -> dict[str, Any]:
        """Return the update that names the request. Also list where the thread is stored, for `forget`."""
        update = await super().before_agent(state, runtime)
        config = get_config()
        with _errors_only_logged():
            run = self.run_of({**state, **update}, runtime.context)
            self._in_background(lambda: thread_owners.list_monitored_copy(config, run, self.agent, self.parts))
        return update

    async def around_model(self, model_request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        """Return the model's response untouched. If it is a reply to review, do that in the background."""
        model = HostModel(model_request, handler, get_config(), self.draft_of, reviewed=False)
        response = await model.call(model_request)
        with _errors_only_logged():
            state = model_request.state
            run = self.run_of(state, model_request.runtime.context)
            self.models.remember(model_request.model, run.request_name)
            self._host_prompts.append((run.request_name, model.instructions))
            self.check_tools(list(self.arguments_of(model_request.tools)))
            written = model.read_response() if self.reviews_replies else None
            if written and not written.calls and model.has_prose:
                case = self._new_case(self.thread_of(state, model_request.messages), run)
                case = with_instructions(case, model.instructions)
                parts = self.parts_for(
                    run,
                    worker=lambda: _FinishedWorker(written.text),
                    recall=None,
                    replies_in_prose=not model_request.response_format,
                )
                files = self.files_of(state, run)
                self._in_background(lambda: self._watch_reply(case, files, run, parts))
        return response

    async def _watch_reply(self, case: Case, files: ModelFiles, run: Run, parts: Parts) -> None:
        """Take a new request's steps, with the instructions that review would read if it were enforced."""
        instructions = [files.prompt_without_model_lines(text) for text in case.request.instructions]
        for request_name, prompts in self._sub_agent_prompts.copy():
            if request_name == run.request_name:
                instructions += prompts
        case = with_instructions(case, tuple(dict.fromkeys(instructions)))
        await self._take_steps(Position(case, routes.after_intake(case)), run, parts)

    async def _take_steps(self, position: Position, run: Run, parts: Parts) -> None:
        """Run nodes from this position until the next would have an effect, and write their audit records."""
        await run.provider(parts.judge)
        run.start_clock(parts.policy)
        while not routes.has_effect(position.case, position.next_node):
            position = await self.steps.take(position, run, parts)
        await audit_log.flush(run, parts)

    async def around_tool(self, tool_request: ToolCallRequest, handler: Handler) -> Any:
        """Run the tool and return its output. Its call, and any sub-agent's, are checked in the background.

        The output's content is untouched. Its metadata may gain the evidence that review is to
        read.
        """
        sub_agents = None
        with _errors_only_logged():
            sub_agents = await self._watch_tool_step(tool_request)
        if sub_agents is None:
            return await call_handler(handler, tool_request)
        with listener.listening(sub_agents):
            output = await call_handler(handler, tool_request)
        with _errors_only_logged():
            await sql(self._note_evidence, sub_agents, tool_request, output)
        return output

    def _note_evidence(self, sub_agents: SubAgentListener, tool_request: ToolCallRequest, output: Any) -> None:
        """Mark in a tool's output what is evidence, as if enforced. Keep a sub-agent's prompt here, out of state."""
        try:
            sub_agents.evidence.add_to_output(tool_handler.call_in(tool_request), output)
        finally:
            evidence.hide_instructions(output)
        if sub_agents.evidence.has_sub_agent:
            run = self.run_of(tool_request.state, tool_request.runtime.context)
            self._sub_agent_prompts.append((run.request_name, sub_agents.evidence.instructions()))

    async def _watch_tool_step(self, tool_request: ToolCallRequest) -> SubAgentListener | None:
        """Start the check of a call. Return a listener that does the same for each call of a sub-agent within it.

        Return None if a gate further out listens already.
        """
        state = tool_request.state
        run = self.run_of(state, tool_request.runtime.context)
        arguments = self.arguments_in(tool_request)
        thread = self.thread_of(state, state["messages"])
        reader = self.reader_for(arguments, state, tool_request.runtime.context)

        async def watch(call: Call) -> None:
            if self.checks_calls and call.name in self.parts.policy.tools:
                call = evidence.without_hidden_args(call)
                own_run = replace(run, pending_records=[])  # the checks of several calls run at once
                with _errors_only_logged():
                    parts = self.parts_for(own_run, tools=sub_agent_calls.tools_for(call, arguments), reader=reader)
                    await self._start_call_check(call, thread, self.files_of(state, run), own_run, parts)

        call = tool_handler.call_in(tool_request)
        await watch(call)
        if listener.has_outer_gate():
            return None
        files = self.files_of(state, run)
        if scratch_files.texts_written_by(call):
            await sql(files.note_written_lines, call)
        sub_agents = SubAgentListener(tool_request, self.parts.policy, files, watch)
        sub_agents.raise_error = False
        return sub_agents

    async def _start_call_check(self, call: Call, thread: Thread, files: ModelFiles, run: Run, parts: Parts) -> None:
        """Load a call's record now, before the call changes it, and take the call's steps in the background."""
        call = call_checks.with_final_arguments(call, run, parts)
        if not call_checks.denial_without_records(call, run, parts):
            parts = replace(parts, records_before_call=await records.load(call, run, parts))
        case = self._new_case(thread, run).model_copy(update={"actions": (Action(call=call),)})
        prompts = dict(self._host_prompts.copy()).get(run.request_name, ())
        case = with_instructions(case, prompts)
        self._in_background(lambda: self._watch_call(case, files, run, parts))

    async def _watch_call(self, case: Case, files: ModelFiles, run: Run, parts: Parts) -> None:
        """Take a call's steps, with the host's instructions less any lines that a model wrote."""
        instructions = tuple(files.prompt_without_model_lines(text) for text in case.request.instructions)
        await self._take_steps(Position(with_instructions(case, instructions), routes.NEW_CALL), run, parts)

    def _new_case(self, thread: Thread, run: Run) -> Case:
        """Return the case that `intake` would make of the thread, without its effects on reviews and memory."""
        kept = threads.trim_to_limits(thread.conversation, self.parts.policy.limits)
        return new_case(replace(thread, conversation=kept), run, self.parts)

    def _in_background(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Start async work in the monitor's pool of threads. If too much is waiting, log that and drop it."""

        def run_work() -> None:
            with _errors_only_logged():
                run_blocking(work())

        if len(self._pending) >= self.parts.settings.requests_at_once:
            log.warning("not_monitored", error="too many checks are waiting; raise HINDGATE_THREADS")
            return
        # In an empty context, so that the host's callbacks and streams do not hear the judge.
        future = self._pool.submit(contextvars.Context().run, run_work)
        self._pending.add(future)
        future.add_done_callback(self._pending.discard)
