"""LangChain tools behind the gate."""

import copy
import json
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import extend
from langchain_core.tools import BaseTool, StructuredTool, Tool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import ValidationError

from hindgate.core.actions import Call
from hindgate.core.capacity import callers_loop
from hindgate.core.errors import ConfigError
from hindgate.core.protocols import Attempt
from hindgate.core.values import Json, explain

HIDDEN = ("idempotency_key", "expected_version", "acting_user")
"""A tool that declares one of these arguments is handed it. The model never sees or sets them."""

# JSON Schema takes 5.0 for an integer. It hashes unlike 5, so one call could pass as two.
_whole_numbers = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int)
_Strict = extend(Draft202012Validator, type_checker=_whole_numbers)  # type: ignore[no-untyped-call]


def is_json(args: Json) -> bool:
    """Whether the ledger and a checkpoint would give these arguments back exactly as they are."""
    try:
        written = json.dumps(args, allow_nan=False, ensure_ascii=False).encode()
        return bool(json.loads(written, parse_int=lambda digits: max(-(2**63), min(int(digits), 2**63 - 1))) == args)
    except (TypeError, ValueError):
        return False


class Toolbox:
    def __init__(self, tools: Iterable[BaseTool]) -> None:
        self._tools: dict[str, BaseTool] = {}
        self._hidden: dict[str, list[str]] = {}
        self._validators: dict[str, Validator] = {}
        self.schemas: dict[str, dict[str, Any]] = {}
        for tool in tools:
            if not isinstance(tool, BaseTool) or tool.name in self._tools:
                raise ConfigError("tools must be LangChain tools (use @tool), each with a name of its own")
            self._add(tool)

    def _add(self, tool: BaseTool) -> None:
        schema = copy.deepcopy(convert_to_openai_tool(tool))
        parameters = schema["function"].setdefault("parameters", {})
        declared = set(parameters.get("properties", {})) | set(getattr(tool.args_schema, "model_fields", {}))
        parameters["properties"] = {k: v for k, v in parameters.get("properties", {}).items() if k not in HIDDEN}
        parameters["required"] = [name for name in parameters.get("required", []) if name not in HIDDEN]
        self._tools[tool.name], self.schemas[tool.name] = tool, schema
        self._hidden[tool.name] = [name for name in HIDDEN if name in declared]
        self._validators[tool.name] = _Strict({**parameters, "additionalProperties": False})

    def problem(self, call: Call) -> str | None:
        if not is_json(call.args):
            return "The arguments must be plain JSON."
        error = best_match(self._validators[call.name].iter_errors(call.args))
        if error is None:
            return None
        if error.validator in ("required", "additionalProperties"):
            return f"{error.message[:200]}."
        # The library's message would repeat the value, which may be sensitive.
        return f"{error.json_path.removeprefix('$.')} must satisfy {error.validator}: {error.validator_value}."

    def run(self, call: Call, hidden: Json) -> Attempt | Awaitable[Attempt]:
        tool = self._tools[call.name]
        args = copy.deepcopy(call.args) | {name: hidden[name] for name in self._hidden[call.name]}
        schema = tool.args_schema
        try:
            if hasattr(schema, "model_validate"):
                schema.model_validate(args)  # type: ignore[union-attr]
        except ValidationError as invalid:
            return Attempt(done=False, result=f"The arguments are wrong: {explain(invalid)}")
        request = {"type": "tool_call", "id": hidden["idempotency_key"], "name": call.name, "args": args}
        if isinstance(tool, StructuredTool | Tool) and (tool.func is None or (tool.coroutine and callers_loop.get())):
            return _run_async(tool, request, sure=not _is_mcp(tool))
        try:
            return _attempt(tool.invoke(request))
        except ToolException as refusal:
            return Attempt(done=False, result=str(refusal))

    def reconciler(self, name: str) -> Callable[[str], Any] | None:
        tool = self._tools.get(name)
        return (tool.metadata or {}).get("reconcile") if tool else None


def _is_mcp(tool: BaseTool) -> bool:
    """The shape that LangChain's adapters give an MCP tool, whose server reports a refusal and a crash alike."""
    return isinstance(tool.args_schema, dict) and tool.response_format == "content_and_artifact"


async def _run_async(tool: BaseTool, request: dict[str, Any], sure: bool) -> Attempt:
    try:
        return _attempt(await tool.ainvoke(request), sure)
    except ToolException as refusal:
        return Attempt(done=False, result=str(refusal), sure=sure)


def _attempt(message: Any, sure: bool = True) -> Attempt:
    text = str(getattr(message, "text", message)).replace("\0", "")
    return Attempt(done=getattr(message, "status", "success") != "error", result=text, sure=sure)
