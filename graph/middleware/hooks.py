"""What both modes need at each of the host's hooks: whose request it is, its conversation, and its tools."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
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
from hindgate.core.values import Json
from hindgate.graph import inputs, tracing
from hindgate.graph.build import draw
from hindgate.graph.middleware import history, ids, requirements
from hindgate.graph.middleware.agent_models import AgentModels
from hindgate.graph.middleware.host_model import Handler
from hindgate.graph.middleware.steps import Steps
from hindgate.graph.middleware.sub_agents.agent_tools import AgentTools
from hindgate.graph.middleware.sub_agents.model_files import ModelFiles
from hindgate.nodes.conversation.intake import Thread
from hindgate.nodes.run import Run
from hindgate.wiring.parts import Wiring

DRIVER = "hindgate_driver"


def _parents() -> list[str]:
    """The nodes of other graphs within which the host runs."""
    steps = get_config()["configurable"].get("checkpoint_ns", "").split("|")[:-1]
    return [step.partition(":")[0] for step in steps if ":" in step]


def _thread_id(otherwise: str) -> str:
    """An agent that runs inside another graph has a thread of its own, named after the nodes that lead to it."""
    return "/".join([str(get_config()["configurable"].get("thread_id") or otherwise), *_parents()])


def _checks_calls(middleware: object) -> bool:
    hooks = getattr(middleware, "hooks", None)
    return isinstance(hooks, Hooks) and hooks.enforces and hooks.actions


class Hooks(ABC):
    """`fixed` is the part of each request's `Context` that the host's does not give."""

    enforces = True

    def __init__(self, parts: Wiring, fixed: Json, review: bool, actions: bool, draft_of: Callable[[Any], str]) -> None:
        self.parts, self.fixed, self.review, self.actions, self.draft_of = parts, fixed, review, actions, draft_of
        self.steps = draw(Steps(review=review), parts.policy)
        self.models = AgentModels()
        self.agent_tools = AgentTools(parts.policy, _checks_calls)
        self._arguments: dict[str, Arguments] = {}

    async def begin(self, state: Json, runtime: Runtime[Any]) -> dict[str, Any]:
        """Name the request, and note which message it answers before other middleware adds any."""
        self.name_messages(state)
        asked = history.asked_in(state["messages"], _thread_id(""))
        words = history.words_of(asked, state["messages"])
        return {KEY: {"name": uuid.uuid4().hex, "asked": asked, "words": words, "trace": tracing.new_trace()}}

    @staticmethod
    def name_messages(state: Json) -> None:
        """Give an id to each of the state's messages that has none."""
        ids.name_messages(state["messages"], _thread_id("") if is_checkpointed(get_config()) else None)

    @abstractmethod
    async def around_model(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]: ...

    @abstractmethod
    async def around_tool(self, request: ToolCallRequest, handler: Handler) -> Any: ...

    async def end(self, state: Json, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return None

    def check_tools(self, names: Sequence[str]) -> None:
        if self.actions:
            requirements.check_tools(names, self.parts.policy)

    def flush(self) -> None:
        return None

    def parts_of(self, run: Run, **own_parts: Any) -> Wiring:
        """The parts for one step of a request, with the judge that goes with its model."""
        model = self.models.of(run.name)
        return replace(self.parts, judge=lambda: self.parts.judges.of_model(model), **own_parts)

    def run_of(self, state: Json, context: object) -> Run:
        request, whose = self.request_in(state), requirements.context_in(context, **self.fixed)
        thread_id, span = inputs.thread(_thread_id(request["name"])), tracing.span_in(request["trace"])
        return Run(whose, thread_id, name=request["name"], span=span, relayed="tools" in _parents())

    def files_of(self, state: Json, run: Run) -> ModelFiles:
        return ModelFiles(self.parts.ledger, run.scope, state)

    def request_in(self, state: Json) -> Json:
        """A thread that was paused before the middleware came has none, and its last message stands for it."""
        self.name_messages(state)  # a run that resumes has loaded them anew, and does not pass through `begin`
        last = state["messages"][-1].id if state["messages"] else ""
        stand_in = {"name": uuid.uuid5(uuid.NAMESPACE_OID, last).hex, "trace": {}}
        request: Json = state.get(KEY) or {**stand_in, "asked": history.asked_in(state["messages"], _thread_id(""))}
        return request

    def thread_of(self, state: Json, messages: Sequence[BaseMessage | None]) -> Thread:
        request = self.request_in(state)
        asked = next((each for each in state["messages"] if each.id == request["asked"]), None)
        given = [each for each in messages if each]
        return history.thread_of(
            given, asked or history.stand_in(request["name"]), _thread_id(request["name"]), self.parts.policy
        )

    def offered(self, name: str) -> dict[str, Arguments]:
        """A tool that the model was offered, and that middleware after ours is to supply."""
        return {name: self._arguments[name]} if name in self._arguments else {}

    def arguments_of(self, tools: Iterable[object]) -> dict[str, Arguments]:
        """A provider's own tools, which are dicts, run on its servers and out of our reach."""
        found = {}
        for tool in tools:
            if isinstance(tool, BaseTool):
                known = self._arguments.get(tool.name)
                found[tool.name] = known if known and known.tool is tool else Arguments(tool)
        self._arguments |= found
        return found
