"""What both modes need at each of the host's hooks: whose request it is, its conversation, and its tools."""

import functools
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import BaseMessage
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime

from hindgate.adapters.chat.messages import KEY
from hindgate.adapters.langgraph_internals import is_checkpointed
from hindgate.adapters.tools.arguments import Arguments
from hindgate.adapters.tools.reader import Reader
from hindgate.core.values import Json
from hindgate.graph import inputs, tracing
from hindgate.graph.build import draw
from hindgate.graph.middleware import history, host_thread, ids, requirements
from hindgate.graph.middleware.agent_models import AgentModels
from hindgate.graph.middleware.host_model import Handler
from hindgate.graph.middleware.steps import Steps
from hindgate.graph.middleware.sub_agents import listener
from hindgate.graph.middleware.sub_agents.agent_tools import AgentTools
from hindgate.graph.middleware.sub_agents.model_files import ModelFiles
from hindgate.nodes.conversation.intake import Thread
from hindgate.nodes.run import Run
from hindgate.wiring.chosen_arguments import check_chosen_arguments
from hindgate.wiring.parts import Wiring
from hindgate.wiring.record_reads import check_record_reads

DRIVER = "hindgate_driver"
"""The key in the host's config under which `Agent` passes its `Driver`."""


def _parent_nodes() -> list[str]:
    """Return the names of the nodes of other graphs within which the host is running, outermost first."""
    steps = get_config()["configurable"].get("checkpoint_ns", "").split("|")[:-1]
    return [step.partition(":")[0] for step in steps if ":" in step]


def _thread_id(default: str) -> str:
    """Return the id of the running host's thread, or `default` if its config has none.

    An agent that runs inside another graph has a thread of its own, such as `t1/billing`.
    """
    configured = get_config()["configurable"].get("thread_id")
    return "/".join([str(configured or default), *_parent_nodes()])


def _is_a_gate_on_calls(middleware: object) -> bool:
    """Return whether some agent's middleware is ours, and enforces the checks on calls."""
    hooks = getattr(middleware, "hooks", None)
    return isinstance(hooks, Hooks) and hooks.enforces and hooks.checks_calls


def _name_messages(state: Json) -> None:
    """Give an id, in place, to each of the state's messages that has none. The gate tells them apart by it."""
    ids.name_messages(state["messages"], _thread_id("") if is_checkpointed(get_config()) else None)


class Hooks(ABC):
    """The middleware's hooks, written once as async functions. `EnforceMode` and `MonitorMode` fill them in.

    Attributes:
        fixed_context: The fields of each request's `Context` that the host's context does not give.
        draft_of: Gives the text to review of a structured answer.
        known_arguments: The arguments of each tool that the host has shown so far, by its name.
    """

    enforces = True

    def __init__(
        self,
        parts: Wiring,
        fixed_context: Json,
        reviews_replies: bool,
        checks_calls: bool,
        draft_of: Callable[[Any], str],
    ) -> None:
        self.parts = parts
        self.fixed_context = fixed_context
        self.agent: str = fixed_context["agent"]
        self.reviews_replies = reviews_replies
        self.checks_calls = checks_calls
        self.draft_of = draft_of
        self.steps = draw(Steps(review=reviews_replies), parts.policy)
        self.models = AgentModels()
        self.agent_tools = AgentTools(parts.policy, _is_a_gate_on_calls)
        self.known_arguments: dict[str, Arguments] = {}

    async def before_agent(self, state: Json, runtime: Runtime[Any]) -> dict[str, Any]:
        """Return the state update with a new request's note, before other middleware adds any message.

        The note has the request's `name`, the id of the message that was `asked`, a digest of its
        `words`, and the `trace` that the request's spans belong to.
        """
        _name_messages(state)
        asked_id = history.unanswered_message_id(state["messages"], _thread_id(""))
        words = history.text_digest(asked_id, state["messages"])
        return {KEY: {"name": uuid.uuid4().hex, "asked": asked_id, "words": words, "trace": tracing.new_trace()}}

    @abstractmethod
    async def around_model(self, model_request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]: ...

    @abstractmethod
    async def around_tool(self, tool_request: ToolCallRequest, handler: Handler) -> Any: ...

    async def after_agent(self, state: Json, runtime: Runtime[Any]) -> dict[str, Any] | None:
        """Return the state update that ends a request, or None if there is nothing to add."""
        return None

    def check_tools(self, names: Sequence[str]) -> None:
        """Raise `ConfigError` if calls are checked, and one of these tools has no table or a bad one."""
        if self.checks_calls:
            requirements.check_tools(names, self.parts.policy)
            check_record_reads(names, self.known_arguments, self.parts.policy, in_host=True)
            check_chosen_arguments(self.known_arguments, self.parts.policy)

    def reader_for(self, tools: Mapping[str, Arguments], state: Json, context: object) -> Reader:
        """Return what makes the gate's own reads in one step of the host, with that step's own tools.

        `known_arguments` would not do: its tool of the same name may be bound to another customer.
        """
        unheard = functools.partial(listener.listening, None)
        return Reader(tools, lambda _: context, lambda _: state, unheard=unheard)

    def flush(self) -> None:
        """Wait for any checks that are running in the background."""
        return

    def parts_for(self, run: Run, **own_parts: Any) -> Wiring:
        """Return the parts for one step of a request: the judge that goes with its model, and `own_parts`."""
        model = self.models.model_for(run.request_name)
        return replace(self.parts, judge=lambda: self.parts.judges.of_model(model), **own_parts)

    def run_of(self, state: Json, context: object) -> Run:
        """Return a new run for one step of the state's request, for the user in the host's `context`."""
        note = self.request_note(state)
        our_context = requirements.read_context(context, **self.fixed_context)
        return Run(
            our_context,
            inputs.thread(_thread_id(note["name"])),
            request_name=note["name"],
            span=tracing.span_in(note["trace"]),
            relayed="tools" in _parent_nodes(),  # the host is itself a tool of another agent
        )

    def files_of(self, state: Json, run: Run) -> ModelFiles:
        """Return the record of the lines that models wrote to files, which are no evidence."""
        return ModelFiles(self.parts.ledger, run.scope, state)

    def request_note(self, state: Json) -> Json:
        """Return the note that `before_agent` put in the state.

        A thread that was paused before the middleware was added has none, so one is made from its last message.
        """
        _name_messages(state)  # a run that resumes has loaded them anew, and does not pass `before_agent`
        note: Json | None = state.get(KEY)
        if note:
            return note
        messages = state["messages"]
        name = uuid.uuid5(uuid.NAMESPACE_OID, messages[-1].id if messages else "").hex
        return {"name": name, "trace": {}, "asked": history.unanswered_message_id(messages, _thread_id(""))}

    def thread_of(self, state: Json, messages: Sequence[BaseMessage | None]) -> Thread:
        """Return the host's messages as our thread, whose last spoken message is the one being answered."""
        note = self.request_note(state)
        asked = next((message for message in state["messages"] if message.id == note["asked"]), None)
        return host_thread.read_thread(
            [message for message in messages if message],
            asked or host_thread.silent_message(note["name"]),
            _thread_id(note["name"]),
            self.parts.policy,
        )

    def offered(self, name: str) -> dict[str, Arguments]:
        """Return this tool's arguments under its name if the model was offered it, and otherwise an empty dict.

        The host's tool step lacks a tool that middleware after ours is to supply.
        """
        return {name: self.known_arguments[name]} if name in self.known_arguments else {}

    def arguments_in(self, tool_request: ToolCallRequest) -> dict[str, Arguments]:
        """Return the arguments of each tool that the host's tool step has, by its name."""
        return self.arguments_of([*tool_request.runtime.tools, tool_request.tool])

    def arguments_of(self, tools: Iterable[object]) -> dict[str, Arguments]:
        """Return the arguments of each LangChain tool among these, by its name, and remember them.

        A provider's own tools, which are dicts, are left out: they run on its servers, out of our reach.
        """
        by_name = {}
        for tool in tools:
            if isinstance(tool, BaseTool):
                known = self.known_arguments.get(tool.name)
                by_name[tool.name] = known if known and known.tool is tool else Arguments(tool)
        self.known_arguments |= by_name
        return by_name
