"""The host's hooks when the gate is enforced: what each gives to `Enforcing`, and gives back to the host."""

import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import structlog
from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime

from hindgate.adapters.chat import streams
from hindgate.adapters.chat.messages import KEY
from hindgate.adapters.langgraph_internals import is_checkpointed
from hindgate.adapters.tools import results as tool_results
from hindgate.core.actions import Action, Call, CallReport
from hindgate.core.case import Reply
from hindgate.core.errors import ConfigError, ConflictError, InputError, ProviderError
from hindgate.core.values import Json
from hindgate.graph.middleware import (
    call_order,
    direct_results,
    history,
    ids,
    missed_messages,
    questions,
    requirements,
    thread_owners,
)
from hindgate.graph.middleware.enforcing import Driver, Enforcing
from hindgate.graph.middleware.hooks import DRIVER, Hooks
from hindgate.graph.middleware.host_model import Handler, HostModel, handled
from hindgate.graph.middleware.host_tools import HostCall, HostTools
from hindgate.graph.middleware.sub_agents import calls as sub_agent_calls
from hindgate.graph.middleware.sub_agents import listener, reports
from hindgate.graph.middleware.sub_agents.listener import Check, Refusal, SubAgents
from hindgate.nodes.conversation.intake import Thread
from hindgate.nodes.run import Run
from hindgate.policies.actions import receipts, repeats

log = structlog.get_logger()
_NOT_RUN = "This call did not run: an earlier one has no result, or it is no part of this request. Make it again."


class Gating(Hooks):
    def _enforcing(self, state: Json, context: object, **own_parts: Any) -> Enforcing:
        run, driver = self.run_of(state, context), get_config()["configurable"].get(DRIVER)
        if isinstance(driver, Driver) and (driver.run.thread_id, driver.run.scope) == (run.thread_id, run.scope):
            driver.run.name = run.name
            driver.run.context = driver.run.context.model_copy(update=self.fixed)
            run = driver.run
        else:
            driver = None
        waited = self.request_in(state).get("waited", False)
        return Enforcing(run, self.parts_of(run, **own_parts), self.steps, driver, gated=self.actions, waited=waited)

    async def begin(self, state: Json, runtime: Runtime[Any]) -> dict[str, Any]:
        """Also adds what the messages have missed, once any request that has the thread has ended.

        A stranger's message is taken out of the thread here, and the model step then refuses the run.
        """
        ids_are_stored = all(message.id for message in state["messages"])
        update, messages = await super().begin(state, runtime), state["messages"]
        step = self._enforcing({**state, **update}, runtime.context)
        run = step.run
        if (self.review or self.actions) and not (is_checkpointed(get_config()) or run.continues):
            raise ConfigError(requirements.NO_CHECKPOINTER)
        if not await thread_owners.claim(state, update[KEY], run, self.fixed["agent"], self.parts):
            return {**update, "messages": history.without_new_messages(messages, ids_are_stored=ids_are_stored)}
        if messages and history.is_reply(messages[-1], run.thread_id) and not run.continues:
            if (last := state.get(KEY)) and last["words"] != history.words_of(last["asked"], messages):
                raise InputError("there is no message to answer; send a new one from the user, under a new id")
            return {"jump_to": "end"}  # the message was sent again under its id, and has its reply
        update[KEY]["waited"] = await step.has_waited()
        if whole := await missed_messages.update(messages, update[KEY]["asked"], run, self.parts):
            update["messages"], messages = whole, whole[1:]
        update[KEY]["question"] = questions.last_question(messages, update[KEY]["asked"], run.thread_id)
        return update

    async def around_model(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        config, arguments = get_config(), self.arguments_of(request.tools)
        self.models.saw(request.model, self.request_in(request.state)["name"])
        self.check_tools(list(arguments))
        scope = self.run_of(request.state, request.runtime.context).scope
        with suppress(ProviderError):  # the step below meets a ledger that is away too, and knows what is due then
            request = request.override(messages=await reports.restored(request.messages, self.parts.ledger, scope))
        if self.actions:
            self.agent_tools.check(arguments, handler)
            hiding = {id(each.tool): each.schema for each in arguments.values() if each.hidden}
            request = request.override(tools=[hiding.get(id(tool), tool) for tool in request.tools])
        quiet = streams.unstreamed(config)
        handler = ids.with_distinct_call_ids(handler)
        model = HostModel(request, handler, quiet if self.review else config, self.draft_of, self.review)
        step = self._enforcing(request.state, request.runtime.context, tools=HostTools(arguments), worker=lambda: model)
        thread_owners.check_owner(self.request_in(request.state), step.run)
        try:
            with streams.under(quiet):
                async with step.admitted():
                    await thread_owners.list_copy(
                        step.run, self.fixed["agent"], self.parts
                    )  # `forget` may have run since
                    response = await step.model_step(model, await self._thread(request, step))
        except (ProviderError, ConflictError) as error:
            if not (told := self._receipt(request.state["messages"], step)):
                raise
            log.warning("receipt_sent", thread_id=step.run.thread_id, error=str(error))
            response = ModelResponse([history.said(told)])
        last = response.result[-1] if response.result else None
        if isinstance(last, AIMessage) and not last.name:  # a supervisor finds an agent's reply by its name
            last.name = config.get("metadata", {}).get("lc_agent_name")
        if last and "outcome" in history.note_of(last) and not (model.response and last.id == model.reply.id):
            listener.note_notice(last.text)
        is_streamed = not self.review and model.response is not None and last and last.id == model.reply.id
        if isinstance(last, AIMessage) and "outcome" in history.note_of(last) and not is_streamed:
            await streams.stream(last, config)
        return response

    async def _thread(self, request: ModelRequest[Any], step: Enforcing) -> Callable[[], Thread]:
        """Return what reads the thread for a request that has yet to begin, with the review that it may answer."""
        question = self.request_in(request.state).get("question", questions.NO_QUESTION)
        is_new_message = step.at is None and not step.run.continues
        shown = await questions.review_shown(question, step.run, step.parts) if is_new_message else ""
        messages = [request.system_message, *request.messages]
        return lambda: replace(self.thread_of(request.state, messages), waited_on=shown)

    def _receipt(self, messages: Sequence[BaseMessage], step: Enforcing) -> Reply | None:
        """After a write there is always a reply, if need be from the host's messages, with no ledger behind it."""
        calls, run = [], step.run
        for message in reversed(messages):
            if history.is_spoken(message):
                break
            note = history.note_of(message)
            if note.get("status") in ("executed", "unknown") and note["description"]:
                calls.append(CallReport.model_validate({k: v for k, v in note.items() if k != "args"}))
        if not calls:
            return None
        request_id = step.at.case.request.id if step.at else run.context.request_id or run.name
        return step.ended_with(receipts.of_calls(calls[::-1], request_id, run.thread_id, self.parts.policy))

    async def around_tool(self, request: ToolCallRequest, handler: Handler) -> Any:
        is_the_reply = self.review and direct_results.end_the_run(
            request.state["messages"], self.arguments_of([*request.runtime.tools, request.tool])
        )
        output = await (self._gated_call if self.actions else self._ungated_call)(request, handler)
        listener.hide_instructions(output)
        if is_the_reply:
            direct_results.mask(output, self.parts.policy)
        return output

    async def _ungated_call(self, request: ToolCallRequest, handler: Handler) -> Any:
        if not self.review or listener.is_within_one():  # a gate further out goes on checking
            return await handled(handler, request)
        within = self._listener(request, self.run_of(request.state, request.runtime.context), check=None)
        return await handled(within.around(handler), request)

    def _listener(self, request: ToolCallRequest, run: Run, check: Check | None) -> SubAgents:
        keep_report = functools.partial(reports.keep, self.parts.ledger, run.scope) if self.review else None
        return SubAgents(request, self.parts.policy, self.files_of(request.state, run), check, keep_report)

    async def _gated_call(self, request: ToolCallRequest, handler: Handler) -> Any:
        id, messages, policy = request.tool_call["id"] or "", request.state["messages"], self.parts.policy
        given = listener.call_in(request)
        arguments = self.offered(given.name) | self.arguments_of([*request.runtime.tools, request.tool])

        async def check(call: Call) -> Refusal | None:
            assert step.at
            parts = replace(step.parts, policy=policy)
            return await sub_agent_calls.check(call, arguments, step.at.case, self.steps, step.run, parts)

        within = self._listener(request, self.run_of(request.state, request.runtime.context), check)
        host = HostCall(arguments, request, within.around(handler), policy)
        timed = self.agent_tools.policy_for(arguments[given.name].tool if given.name in arguments else None)
        step, action = self._enforcing(request.state, request.runtime.context, tools=host, policy=timed), None
        try:
            async with call_order.in_order((step.run.name, messages[-1].id), id, lambda: step.before(id, messages)):
                with streams.under(streams.unstreamed(get_config())):
                    async with step.admitted():
                        action = await step.tool_step(host, id, given, messages)
        except (ProviderError, ConflictError) as error:
            if isinstance(error, ProviderError) and error.provider != "ledger":
                raise
            log.warning("call_not_recorded", tool=given.name, error=str(error))  # the model step will meet it too
        if isinstance(host.raised, GraphBubbleUp):
            raise host.raised
        effect = step.run.wrote.get(host.hidden.get("idempotency_key", ""))
        if effect and (action is None or action.status == "proposed"):
            action = repeats.action_of(effect)
        if action is None and step.at is None:  # a checkpoint is replayed
            with suppress(ProviderError):
                made = await missed_messages.unshown(messages, step.run, self.parts)
                action = next((repeats.action_of(each) for each in reversed(made) if each.call == given), None)
        output = self._output(id, given, action, host)
        for result in tool_results.messages_in(output):
            if result.tool_call_id == id:
                result.id = history.result_id(id, history.last_of_the_model(messages)) or result.id
        return output

    def _output(self, id: str, given: Call, action: Action | None, host: HostCall) -> Any:
        """The tool's own output when it has run, and otherwise our account of the call."""
        if action is None:
            return ToolMessage(_NOT_RUN, tool_call_id=id, name=given.name, status="error")
        ours = history.result_of(id, given, action, self.parts.policy)
        results = [each for each in tool_results.messages_in(host.output) if each.tool_call_id == id]
        if not results or action.status not in ("executed", "failed"):
            return host.output if action.status == "executed" and host.output and not results else ours
        if action.status == "executed" and results[0].status == "error":  # its hook has found that it ran after all
            return ours
        results[0].response_metadata = {**results[0].response_metadata, **ours.response_metadata}
        if action.call != given:
            results[0].content = ours.content
        return host.output

    async def end(self, state: Json, runtime: Runtime[Any]) -> dict[str, Any] | None:
        step = self._enforcing(state, runtime.context)
        if history.is_reply(history.last_of_the_model(state["messages"]), step.run.thread_id):
            return None
        async with step.admitted():
            is_direct = direct_results.end_the_run(state["messages"], self._arguments)
            *earlier, stored = state["messages"]
            [last] = await reports.restored([stored], self.parts.ledger, step.run.scope) if is_direct else [stored]
            if last is not stored:
                direct_results.mask(last, self.parts.policy)
            owed = await step.last_step([*earlier, last], direct=is_direct, reviewed=self.review)
        if last is not stored and step.at and step.at.reply and step.at.reply.outcome == "answered":
            owed = [last, *owed]  # a sub-agent's report is the reply, and has passed its review
        return {"messages": owed} if owed else None
