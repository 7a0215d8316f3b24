"""Checks and runs the user's LangChain tools for the action gate."""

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
from hindgate.adapters.langgraph_internals import InterruptAnswers, current_store
from hindgate.adapters.tools import results
from hindgate.adapters.tools.arguments import Arguments
from hindgate.core.actions import Call, ToolQuestion
from hindgate.core.errors import ConfigError
from hindgate.core.protocols import Attempt
from hindgate.core.runtime.capacity import callers_loop
from hindgate.core.values import Json


class Toolbox:
    """The user's LangChain tools, as the `Tools` protocol describes them.

    Args:
        in_host: Whether the tools run in an agent that has the middleware. That agent can inject
            any argument that they ask for.
    """

    def __init__(self, tools: Iterable[BaseTool], *, in_host: bool = False) -> None:
        self._in_host = in_host
        self.arguments: dict[str, Arguments] = {}
        for tool in tools:
            if not isinstance(tool, BaseTool) or tool.name in self.arguments:
                raise ConfigError("tools must be LangChain tools (use @tool), each with a name of its own")
            self.arguments[tool.name] = Arguments(tool)
        self.schemas = {name: arguments.schema for name, arguments in self.arguments.items()}

    def parameters(self, name: str) -> Json:
        """Return the JSON Schema of a tool's arguments, with their titles, to word a call from."""
        return self.arguments[name].titled_parameters

    def problem(self, call: Call, user: str) -> str | None:
        """Return why the tool cannot take this call, or None if it can.

        Either the arguments do not fit its schema, or it needs one injected that we do not have.
        """
        arguments = self.arguments[call.name]
        for name, annotation in _injected_arguments(arguments):
            if not (self._in_host or _can_inject(annotation)):
                return f"The tool needs {name!r}, which only its own agent can give it; use HindgateMiddleware."
        return arguments.problem(call, user)

    def completed(self, call: Call, user: str) -> Call:
        """Return the call with the arguments that the tool gets, after validators and defaults."""
        return self.arguments[call.name].completed(call, user)

    def run(self, call: Call, hidden: Json) -> Attempt | Awaitable[Attempt]:
        """Run a checked call and return how it ended, as an awaitable if the tool is to be awaited.

        A `ToolException` is a refusal, and the tool's own `interrupt` gives a paused attempt. Any
        other error is raised, since the call's fate is unknown.

        Args:
            hidden: What we supply and the model does not: the `HIDDEN` arguments, the
                `conversation`, the run's `context`, and the `answers` to the tool's own interrupts.
        """
        arguments = self.arguments[call.name]
        tool = arguments.tool_for(call)
        args = arguments.with_hidden(call.as_written.args, hidden)
        request: Any = {"type": "tool_call", "id": hidden["idempotency_key"], "name": call.name, "args": args}
        runner: Runnable[Any, Any] = tool
        if takes_injected_arguments(arguments):  # only a `ToolNode` injects them
            history = transcript.to_langchain(hidden["conversation"])
            request = {"messages": [*history, AIMessage("", tool_calls=[request])]}
            runtime = Runtime(context=hidden["context"], store=current_store())
            runner = ToolNode([tool], handle_tool_errors=False).bind(runtime=runtime)
        answers = InterruptAnswers(hidden["answers"])
        if is_awaited(tool):
            return _run_async(runner, request, tool, answers)
        try:
            return attempt_from_output(runner.invoke(request, answers.config), tool)
        except ToolException as refusal:
            return attempt_from_output(refusal, tool)
        except GraphInterrupt as interrupt:
            return _paused_attempt(interrupt, answers)

    def reconciler(self, name: str) -> Callable[[str], Any] | None:
        """Return the tool's `reconcile` hook, which finds a run's result by its idempotency key.

        None means that the tool has no such hook, or that there is no such tool.
        """
        return self.arguments[name].reconciler if name in self.arguments else None


def takes_injected_arguments(arguments: Arguments) -> bool:
    """Return whether a tool expects a `ToolNode` to inject an argument, such as its runtime."""
    return any(_injected_arguments(arguments))


def argument_nobody_injects(arguments: Arguments, *, in_host: bool) -> str | None:
    """Return the name of an argument that a tool needs and a bare `ToolNode` cannot inject, or None.

    Only a host has more in its state than the messages.
    """
    for name, annotation in _injected_arguments(arguments):
        is_hosts_state = in_host and _is_of_class(annotation, InjectedState)
        if not (is_hosts_state or _is_of_class(annotation, InjectedStore) or _can_inject(annotation)):
            return name
    return None


def _injected_arguments(arguments: Arguments) -> Iterator[tuple[str, Any]]:
    """Yield the name and annotation of each argument that a tool expects a `ToolNode` to inject.

    An optional one that we cannot inject is left out, and so are our own hidden arguments.
    """
    for name, field in getattr(arguments.tool.args_schema, "model_fields", {}).items():
        if name in arguments.hidden:
            continue
        origin = get_origin(field.annotation)
        annotations = [origin or field.annotation, *field.metadata]
        if origin is Annotated:
            annotations += get_args(field.annotation)[1:]
        for annotation in annotations:
            is_injected = _is_of_class(annotation, (ToolRuntime, InjectedToolArg))
            if is_injected and (field.is_required() or _can_inject(annotation)):
                yield name, annotation


def _is_of_class(annotation: Any, classes: type | tuple[type, ...]) -> bool:
    """Return whether an annotation is a subclass, or an instance, of one of the classes."""
    return issubclass(annotation if inspect.isclass(annotation) else type(annotation), classes)


def _can_inject(annotation: Any) -> bool:
    """Return whether our own graph has what an annotation such as `InjectedState` asks for."""
    if _is_of_class(annotation, InjectedState):
        return getattr(annotation, "field", None) in (None, "messages")
    if _is_of_class(annotation, (ToolRuntime, InjectedToolCallId)):
        return True
    return _is_of_class(annotation, InjectedStore) and bool(current_store())


def is_awaited(tool: BaseTool) -> bool:
    """Return whether to await a tool: it is only async, or can be and the caller is async."""
    if isinstance(tool, StructuredTool | Tool):
        can_block = bool(tool.func)
        can_await = bool(tool.coroutine)
    else:
        can_block = _is_implemented(type(tool)._run)
        can_await = _is_implemented(type(tool)._arun)
    return can_await and (not can_block or callers_loop.get() is not None)


def _is_implemented(method: Callable[..., Any]) -> bool:
    """Return whether the `_run` or `_arun` of a tool's class does the tool's work itself.

    A class has to define both ways of running, so the one that it lacks raises NotImplementedError.
    """
    if method is BaseTool._arun:
        return False
    return "NotImplementedError" not in inspect.unwrap(method).__code__.co_names


async def _run_async(runner: Runnable[Any, Any], request: Any, tool: BaseTool, answers: InterruptAnswers) -> Attempt:
    """Await `runner`, which is the tool or a node around it, and return how the call ended."""
    try:
        return attempt_from_output(await runner.ainvoke(request, answers.config), tool)
    except ToolException as refusal:
        return attempt_from_output(refusal, tool)
    except GraphInterrupt as interrupt:
        return _paused_attempt(interrupt, answers)


def _paused_attempt(interrupt: GraphInterrupt, answers: InterruptAnswers) -> Attempt:
    """Return the attempt of a tool that called `interrupt`, with the question that it asked.

    An interrupt from a graph within the tool is raised again. That graph may have acted before it
    asked, and could only start again from its top.
    """
    if not answers.ran_out:
        raise interrupt
    first_interrupt = interrupt.args[0][0]
    question = ToolQuestion(value=to_jsonable_python(first_interrupt.value, fallback=str))
    return Attempt(done=False, result="It has yet to run.", paused=True, question=question)


def attempt_from_output(output: Any, tool: BaseTool) -> Attempt:
    """Return how a call ended, from what the tool returned or the `ToolException` that it raised.

    An MCP server reports a refusal and a crash alike, so its error is not `sure` to have changed
    nothing.
    """
    is_mcp_tool = isinstance(tool.args_schema, dict) and tool.response_format == "content_and_artifact"
    if isinstance(output, ToolException):
        return Attempt(done=False, result=str(output), sure=not is_mcp_tool)
    message = next(results.messages_in(output), None)
    if message is None:
        return Attempt(done=True, result=output if isinstance(output, str) else "Done.")
    text = results.text_of(message)
    if message.status == "error":
        return Attempt(done=False, result=text, sure=not is_mcp_tool)
    return Attempt(done=True, result=text)
