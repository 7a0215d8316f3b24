"""The host's hooks when the gate is enforced. Each hands its step to our nodes, and the outcome back to the host."""

import functools
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import structlog
from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime

from hindgate.adapters.chat import streams
from hindgate.adapters.chat.messages import KEY
from hindgate.adapters.langgraph_internals import is_checkpointed
from hindgate.adapters.tools import results as tool_results
from hindgate.adapters.tools.arguments import Arguments
from hindgate.core.actions import Call, CallReport
from hindgate.core.case import Reply
from hindgate.core.errors import ConfigError, ConflictError, InputError, ProviderError
from hindgate.core.streaming import Sent
from hindgate.core.values import Json
from hindgate.graph.middleware import (
    batches,
    direct_results,
    history,
    ids,
    last_step,
    missed_messages,
    model_step,
    questions,
    requirements,
    thread_owners,
    tool_step,
)
from hindgate.graph.middleware.hooks import DRIVER, Hooks
from hindgate.graph.middleware.host_model import Handler, HostModel, call_handler
from hindgate.graph.middleware.host_tools import HostCall, HostTools
from hindgate.graph.middleware.request import Driver, HostRequest
from hindgate.graph.middleware.sub_agents import calls as sub_agent_calls
from hindgate.graph.middleware.sub_agents import evidence, listener, reports, tool_handler
from hindgate.graph.middleware.sub_agents.calls import Refusal
from hindgate.graph.middleware.sub_agents.listener import Check, SubAgentListener
from hindgate.nodes.conversation.intake import Thread
from hindgate.policies.actions import receipts
from hindgate.policies.replies import pieces

log = structlog.get_logger()


class EnforceMode(Hooks):
    """Replies and calls pass only when the gate allows them."""

    def _host_request(self, state: Json, context: object, **own_parts: Any) -> HostRequest:
        """Return the state's request, for one step. It shares the run of an `Agent` that is driving the host."""
        run = self.run_of(state, context)
        driver = get_config()["configurable"].get(DRIVER)
        if isinstance(driver, Driver) and driver.run.thread_id == run.thread_id and driver.run.scope == run.scope:
            driver.run.request_name = run.request_name
            driver.run.context = driver.run.context.model_copy(update=self.fixed_context)
            run = driver.run
        else:
            driver = None
        run.stream_to(streams.GraphStreams(get_config()))
        waited = self.request_note(state).get("waited", False)
        parts = self.parts_for(run, **own_parts)
        return HostRequest(run, parts, self.steps, driver, checks_calls=self.checks_calls, waited=waited)

    async def before_agent(self, state: Json, runtime: Runtime[Any]) -> dict[str, Any]:
        """Return the state update that starts a request, once no other request has the thread.

        The update also adds what the ledger knows and the messages lack. A stranger's message is taken
        out of the thread here, and the model step then refuses the run.

        Raises:
            ConfigError: The host has no checkpointer.
            InputError: A message that has had its reply was sent again under its id, with other words.
        """
        messages = state["messages"]
        ids_are_stored = all(message.id for message in messages)
        update = await super().before_agent(state, runtime)
        note = update[KEY]
        request = self._host_request({**state, **update}, runtime.context)
        run = request.run

        is_gated = self.reviews_replies or self.checks_calls
        if is_gated and not is_checkpointed(get_config()) and not run.continued_review:
            raise ConfigError(requirements.NO_CHECKPOINTER)
        if not await thread_owners.claim(state, note, run, self.agent, self.parts):
            return {**update, "messages": history.without_new_messages(messages, ids_are_stored=ids_are_stored)}
        if messages and history.is_reply(messages[-1], run.thread_id) and not run.continued_review:
            last_note = state.get(KEY)
            if last_note and last_note["words"] != history.text_digest(last_note["asked"], messages):
                raise InputError("there is no message to answer; send a new one from the user, under a new id")
            return {"jump_to": "end"}  # the message was sent again under its id, and has its reply

        note["waited"] = await request.wait_for_thread()
        if rewrite := await missed_messages.restoring_update(messages, note["asked"], run, self.parts):
            update["messages"] = rewrite
            messages = rewrite[1:]  # the first item removes all the old messages
        note["question"] = questions.last_question(messages, note["asked"], run.thread_id)
        return update

    async def around_model(self, model_request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        """Take the host's model step, and return only calls and a reply that the gate has let through."""
        config = get_config()
        state = model_request.state
        arguments = self.arguments_of(model_request.tools)
        self.models.remember(model_request.model, self.request_note(state)["name"])
        self.check_tools(list(arguments))
        model_request = await self._as_the_model_sees_it(model_request, arguments, handler)

        context = model_request.runtime.context
        unstreamed = streams.unstreamed(config)
        model = HostModel(
            model_request,
            ids.with_distinct_call_ids(handler),
            unstreamed if self.reviews_replies else config,
            self.draft_of,
            self.reviews_replies,
            self.files_of(state, self.run_of(state, context)),
        )
        is_prose = self.reviews_replies and not model_request.response_format
        reader = self.reader_for(arguments, state, context)
        request = self._host_request(
            state, context, tools=HostTools(arguments), reader=reader, worker=lambda: model, replies_in_prose=is_prose
        )
        thread_owners.check_owner(self.request_note(state), request.run)
        try:
            with streams.using_config(unstreamed):
                async with request.resumed():
                    await thread_owners.list_copy(request.run, self.agent, self.parts)  # `forget` may have run since
                    read_thread = await self._thread_reader(model_request, request)
                    response = await model_step.take(request, model, read_thread)
        except (ProviderError, ConflictError) as error:
            receipt = self._receipt_from_messages(state["messages"], request)
            if receipt is None:
                raise
            log.warning("receipt_sent", thread_id=request.run.thread_id, error=str(error))
            receipt = pieces.whole_reply(request.run.sent, receipt)
            request.end_without_ledger(receipt)
            response = ModelResponse([history.reply_message(receipt)])
        if response.result:
            await self._announce(response.result[-1], model, request.run.sent, config)
        return response

    async def _as_the_model_sees_it(
        self, model_request: ModelRequest[Any], arguments: Mapping[str, Arguments], handler: Handler
    ) -> ModelRequest[Any]:
        """Return the request with sub-agents' reports in place of their stand-ins.

        If calls are checked, its tools also lose the arguments that the gate supplies, and
        `ConfigError` is raised if a sub-agent has a write that would escape the gate.
        """
        scope = self.run_of(model_request.state, model_request.runtime.context).scope
        with suppress(ProviderError):  # the step itself meets a ledger that is away too, and knows what is due then
            messages = await reports.with_reports(model_request.messages, self.parts.ledger, scope)
            model_request = model_request.override(messages=messages)
        if not self.checks_calls:
            return model_request
        self.agent_tools.check(arguments, handler)
        shown_schemas = {id(args.tool): args.schema for args in arguments.values() if args.hidden}
        return model_request.override(tools=[shown_schemas.get(id(tool), tool) for tool in model_request.tools])

    async def _announce(self, message: BaseMessage, model: HostModel, sent: Sent, config: RunnableConfig) -> None:
        """Stream a model step's last message, if it is a reply, as far as it has not been streamed yet.

        A model's message with no name gets the agent's. A reply that code wrote also goes to any
        gate further out, as evidence.
        """
        if isinstance(message, AIMessage) and not message.name:  # a supervisor finds an agent's reply by its name
            message.name = config.get("metadata", {}).get("lc_agent_name")
        if "outcome" not in history.note_of(message):
            return
        is_the_models_own = model.response is not None and message.id == model.message.id
        if not is_the_models_own:
            listener.tell_outer_gate(message.text)
        was_streamed = is_the_models_own and not self.reviews_replies
        if isinstance(message, AIMessage) and not was_streamed:
            await streams.GraphStreams(config).finish(message, sent)

    async def _thread_reader(self, model_request: ModelRequest[Any], request: HostRequest) -> Callable[[], Thread]:
        """Return a function that reads the host's messages as a thread, with the review that they may answer."""
        shown_review_id: str | None = ""
        if request.position is None and not request.run.continued_review:
            question = self.request_note(model_request.state).get("question", questions.NO_QUESTION)
            shown_review_id = await questions.shown_review_id(question, request.run, request.parts)
        messages = [model_request.system_message, *model_request.messages]
        return lambda: replace(self.thread_of(model_request.state, messages), shown_review_id=shown_review_id)

    def _receipt_from_messages(self, messages: Sequence[BaseMessage], request: HostRequest) -> Reply | None:
        """Return a receipt for the writes that this turn's tool results report, or None if there are none.

        After a write there is always a reply, and this one needs no ledger.
        """
        writes: list[CallReport] = []
        for message in reversed(messages):
            if history.is_spoken(message):
                break
            note = history.note_of(message)
            if note.get("status") in ("executed", "unknown") and note["description"]:
                writes.insert(0, CallReport.model_validate({key: note[key] for key in note if key != "args"}))
        if not writes:
            return None
        run = request.run
        if request.position:
            request_id = request.position.case.request.id
            language = request.position.case.request.language
        else:
            request_id = run.context.request_id or run.request_name
            language = run.context.language
        wording = self.parts.policy.wording.in_language(language)
        return receipts.reply_for_calls(writes, request_id, run.thread_id, wording)

    async def around_tool(self, tool_request: ToolCallRequest, handler: Handler) -> Any:
        """Take the host's step for one call, and return the tool's output, or our account of why it did not run."""
        is_the_reply = self.reviews_replies and direct_results.last_calls_return_directly(
            tool_request.state["messages"], self.arguments_in(tool_request)
        )
        if self.checks_calls:
            output = await self._run_through_gate(tool_request, handler)
        else:
            output = await self._run_without_verdict(tool_request, handler)
        evidence.hide_instructions(output)
        if is_the_reply:
            direct_results.mask_sensitive(output, self.parts.policy)
        return output

    async def _run_without_verdict(self, tool_request: ToolCallRequest, handler: Handler) -> Any:
        """Run a call with no verdict, and return its output. Review still learns what any sub-agent read."""
        if not self.reviews_replies or listener.has_outer_gate():  # a gate further out goes on checking
            return await call_handler(handler, tool_request)
        sub_agents = self._sub_agent_listener(tool_request, check=None)
        return await call_handler(tool_handler.with_listener(handler, sub_agents), tool_request)

    def _sub_agent_listener(self, tool_request: ToolCallRequest, check: Check | None) -> SubAgentListener:
        """Return what hears any agent that runs inside this call, and puts that agent's calls to `check`."""
        run = self.run_of(tool_request.state, tool_request.runtime.context)
        keep_report = functools.partial(reports.keep, self.parts.ledger, run.scope) if self.reviews_replies else None
        files = self.files_of(tool_request.state, run)
        return SubAgentListener(tool_request, self.parts.policy, files, check, keep_report)

    async def _run_through_gate(self, tool_request: ToolCallRequest, handler: Handler) -> Any:
        """Put a call through the gate, after the calls written before it, and return what the host is to store."""
        policy = self.parts.policy
        messages = tool_request.state["messages"]
        call_id = tool_request.tool_call["id"] or ""
        call = tool_handler.call_in(tool_request)
        arguments = self.offered(call.name) | self.arguments_in(tool_request)

        async def check_sub_agents_call(inner_call: Call) -> Refusal | None:
            assert request.position
            parts = replace(request.parts, policy=policy)
            case = request.position.case
            return await sub_agent_calls.check(inner_call, arguments, case, self.steps, request.run, parts)

        sub_agents = self._sub_agent_listener(tool_request, check_sub_agents_call)
        host_call = HostCall(arguments, tool_request, tool_handler.with_listener(handler, sub_agents), policy)
        # A tool that runs an agent gets more time than others.
        timed_policy = self.agent_tools.policy_for(arguments[call.name].tool if call.name in arguments else None)
        context = tool_request.runtime.context
        reader = self.reader_for(self.arguments_in(tool_request), tool_request.state, context)
        request = self._host_request(tool_request.state, context, tools=host_call, reader=reader, policy=timed_policy)

        action = await tool_step.take(request, host_call, call_id, call, messages)
        output = tool_step.output_for(call_id, call, action, host_call, policy)
        for result in tool_results.messages_in(output):
            if result.tool_call_id == call_id:
                result.id = batches.result_id(call_id, history.last_ai_message(messages)) or result.id
        return output

    async def after_agent(self, state: Json, runtime: Runtime[Any]) -> dict[str, Any] | None:
        """Return the update that gives the customer a reply, if the host has ended without one of ours."""
        request = self._host_request(state, runtime.context, replies_in_prose=False)
        if history.is_reply(history.last_ai_message(state["messages"]), request.run.thread_id):
            return None
        async with request.resumed():
            ends_directly = direct_results.last_calls_return_directly(state["messages"], self.known_arguments)
            *earlier, stored_last = state["messages"]
            last = stored_last
            if ends_directly:  # the state has only a stand-in for a sub-agent's report
                [last] = await reports.with_reports([stored_last], self.parts.ledger, request.run.scope)
            is_a_report = last is not stored_last
            if is_a_report:
                direct_results.mask_sensitive(last, self.parts.policy)
            added = await last_step.take(
                request, [*earlier, last], ends_directly=ends_directly, reviews_replies=self.reviews_replies
            )
        reply = request.position.reply if request.position else None
        if is_a_report and reply and reply.outcome == "answered":  # the report has passed its review
            added = [last, *added]
        if request.run.sent.text and added and isinstance(added[-1], AIMessage):
            await streams.GraphStreams(get_config()).finish(added[-1], request.run.sent)
        return {"messages": added} if added else None
