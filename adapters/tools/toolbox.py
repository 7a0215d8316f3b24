"""LangChain tools behind the gate."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Annotated, Any, get_args, get_origin

from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId, StructuredTool, Tool, ToolException
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt import InjectedState, InjectedStore, ToolNode, ToolRuntime
from langgraph.runtime import Runtime
from pydantic_core import to_jsonable_python

from hindgate.adapters.chat import transcript
from hindgate.adapters.langgraph_internals import Answers, current_store
from hindgate.adapters.tools import results
from hindgate.adapters.tools.arguments import Arguments
from hindgate.core.actions import Call, ToolQuestion
from hindgate.core.errors import ConfigError
from hindgate.core.protocols import Attempt
from hindgate.core.runtime.capacity import callers_loop
from hindgate.core.values import Json


class Toolbox:
    """Tools that are `in_host` run in an agent of their own, which has whatever they ask to be handed."""

    def __init__(self, tools: Iterable[BaseTool], *, in_host: bool = False) -> None:
        self._in_host = in_host
        self.arguments: dict[str, Arguments] = {}
        for tool in tools:
            if not isinstance(tool, BaseTool) or tool.name in self.arguments:
                raise ConfigError("tools must be LangChain tools (use @tool), each with a name of its own")
            self.arguments[tool.name] = Arguments(tool)
        self.schemas = {name: each.schema for name, each in self.arguments.items()}

    def problem(self, call: Call, user: str) -> str | None:
        arguments = self.arguments[call.name]
        for name, mark in _injected(arguments):
            if not (self._in_host or _is_at_hand(mark)):
                return f"The tool needs {name!r}, which only its own agent can give it; use HindgateMiddleware."
        return arguments.problem(call, user)

    def completed(self, call: Call, user: str) -> Call:
        return self.arguments[call.name].completed(call, user)

    def run(self, call: Call, hidden: Json) -> Attempt | Awaitable[Attempt]:
        arguments = self.arguments[call.name]
        tool, args = arguments.tool_for(call), arguments.filled(call.as_written.args, hidden)
        request: Any = {"type": "tool_call", "id": hidden["idempotency_key"], "name": call.name, "args": args}
        runner: Runnable[Any, Any] = tool
        if any(_injected(arguments)):
            request = {"messages": [*transcript.written(hidden["conversation"]), AIMessage("", tool_calls=[request])]}
            runtime = Runtime(context=hidden["context"], store=current_store())
            runner = ToolNode([tool], handle_tool_errors=False).bind(runtime=runtime)
        answers = Answers(hidden["answers"])
        if is_awaited(tool):
            return _run_async(runner, request, tool, answers)
        try:
            return attempt(runner.invoke(request, answers.config), tool)
        except ToolException as refusal:
            return attempt(refusal, tool)
        except GraphInterrupt as stop:
            return _paused(stop, answers)

    def reconciler(self, name: str) -> Callable[[str], Any] | None:
        return self.arguments[name].reconciler if name in self.arguments else None


def _injected(arguments: Arguments) -> Iterator[tuple[str, Any]]:
    """The arguments that the tool expects from a `ToolNode`, each with its mark."""
    for name, field in getattr(arguments.tool.args_schema, "model_fields", {}).items():
        marks = [get_origin(field.annotation) or field.annotation, *field.metadata]
        marks += get_args(field.annotation)[1:] if get_origin(field.annotation) is Annotated else ()
        for mark in marks if name not in arguments.hidden else ():
            if _is_a(mark, (ToolRuntime, InjectedToolArg)) and (field.is_required() or _is_at_hand(mark)):
                yield name, mark


def _is_a(mark: Any, kinds: type | tuple[type, ...]) -> bool:
    return issubclass(mark if inspect.isclass(mark) else type(mark), kinds)


def _is_at_hand(mark: Any) -> bool:
    if _is_a(mark, InjectedState):
        return getattr(mark, "field", None) in (None, "messages")
    return _is_a(mark, (ToolRuntime, InjectedToolCallId)) or (_is_a(mark, InjectedStore) and bool(current_store()))


def is_awaited(tool: BaseTool) -> bool:
    """A class has to define both ways of running, so the one that it lacks raises NotImplementedError."""
    if isinstance(tool, StructuredTool | Tool):
        blocks, awaits = bool(tool.func), bool(tool.coroutine)
    else:
        own = (getattr(type(tool), name) for name in ("_run", "_arun"))
        blocks, awaits = (
            each is not BaseTool._arun and "NotImplementedError" not in inspect.unwrap(each).__code__.co_names
            for each in own
        )
    return awaits and (not blocks or callers_loop.get() is not None)


async def _run_async(runner: Runnable[Any, Any], request: Any, tool: BaseTool, answers: Answers) -> Attempt:
    try:
        return attempt(await runner.ainvoke(request, answers.config), tool)
    except ToolException as refusal:
        return attempt(refusal, tool)
    except GraphInterrupt as stop:
        return _paused(stop, answers)


def _paused(stop: GraphInterrupt, answers: Answers) -> Attempt:
    """Return the attempt of a tool that has asked a question.

    A graph within the tool may have acted before it asked, and could only start again from its top. So that raises.
    """
    if not answers.ran_out:
        raise stop
    question = ToolQuestion(value=to_jsonable_python(stop.args[0][0].value, fallback=str))
    return Attempt(done=False, result="It has yet to run.", paused=True, question=question)


def attempt(output: Any, tool: BaseTool) -> Attempt:
    """From what a tool returned, or its refusal. An MCP server reports a refusal and a crash alike."""
    sure = not (isinstance(tool.args_schema, dict) and tool.response_format == "content_and_artifact")
    if isinstance(output, ToolException):
        return Attempt(done=False, result=str(output), sure=sure)
    if (message := next(results.messages_in(output), None)) is None:
        return Attempt(done=True, result=output if isinstance(output, str) else "Done.")
    text = results.text_of(message)
    if message.status == "error":
        return Attempt(done=False, result=text, sure=sure)
    return Attempt(done=True, result=text)
