"""A tool's arguments: those that the model writes, what the tool's schema makes of them, and those handed to it."""

import copy
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

import pydantic
import pydantic.v1
from jsonschema import Draft4Validator, Draft7Validator, Draft202012Validator
from jsonschema.exceptions import ValidationError, best_match
from jsonschema.protocols import Validator
from jsonschema.validators import extend, validator_for
from langchain_core.tools import BaseTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_core.utils.pydantic import get_fields, is_basemodel_subclass

from hindgate.adapters.langgraph_internals import parsed_arguments, with_arguments
from hindgate.adapters.tools.argument_values import NotAsChecked, as_checked, as_json, name_in_call, with_defaults
from hindgate.core.actions import Call
from hindgate.core.errors import ConfigError
from hindgate.core.values import Json, explain

HIDDEN = ("idempotency_key", "expected_version", "acting_user")
"""A tool that declares one of these arguments is handed it. The model never sees or sets them."""

_COMPOSED = {"allOf", "anyOf", "oneOf", "$ref"}
_INVALID = (pydantic.ValidationError, pydantic.v1.ValidationError)
_NOT_AS_CHECKED = (
    "The tool did not run: its schema now makes other arguments of this call than those that were checked."
)


def is_json(args: Json) -> bool:
    """Whether the ledger and a checkpoint would give these arguments back exactly as they are."""
    try:
        written = json.dumps(args, allow_nan=False, ensure_ascii=False).encode()
        return bool(json.loads(written, parse_int=lambda digits: max(-(2**63), min(int(digits), 2**63 - 1))) == args)
    except (TypeError, ValueError):
        return False


class Arguments:
    """`schema` is the tool as the model sees it, in OpenAI's form. `hidden` names the arguments that we supply."""

    def __init__(self, tool: BaseTool) -> None:
        self.tool, self.schema = tool, copy.deepcopy(convert_to_openai_tool(tool))
        parameters = self.schema["function"].setdefault("parameters", {})
        declared = set(parameters.get("properties", {})) | set(getattr(tool.args_schema, "model_fields", {}))
        parameters["properties"] = {k: v for k, v in parameters.get("properties", {}).items() if k not in HIDDEN}
        parameters["required"] = [name for name in parameters.get("required", []) if name not in HIDDEN]
        self.hidden = [name for name in HIDDEN if name in declared]
        self.reconciler: Callable[[str], Any] | None = (tool.metadata or {}).get("reconcile")
        self._validator = _validator(tool.name, parameters)
        self._properties: Json = parameters["properties"]
        is_model = isinstance(tool.args_schema, type) and is_basemodel_subclass(tool.args_schema)
        self._model: Any = tool.args_schema if is_model else None

    def problem(self, call: Call, user: str) -> str | None:
        """Return why the arguments, as they were written, do not fit the schema or its validators."""
        args = call.as_written.args
        if misfit := self._misfit(args):
            return misfit
        try:
            self._validated(args, user)
        except Exception as error:  # a validator may raise anything
            return _explained(error)
        return None

    def completed(self, call: Call, user: str) -> Call:
        """Return the call with the arguments that the tool will get. One with a `problem` comes back as it is."""
        written = call.as_written.args
        if self._misfit(written):
            return call
        try:
            values = self._validated(written, user)
        except Exception:
            return call
        if call.written is not None:
            with suppress(NotAsChecked):
                values = as_checked(values, written, call.args)
        args = as_json(values, written)
        return Call(name=call.name, args=args, written=None if args == written else written)

    def filled(self, args: Json, hidden: Json) -> dict[str, Any]:
        return copy.deepcopy(dict(args)) | {name: hidden[name] for name in self.hidden}

    def tool_for(self, call: Call) -> BaseTool:
        """Return the tool, to be invoked with the call as it was written. It runs with `call.args`, or refuses."""
        written = call.as_written.args

        def arguments(validate: Callable[[], dict[str, Any]]) -> dict[str, Any]:
            try:
                parsed = validate()
            except Exception as error:
                raise ToolException(_explained(error)) from error
            try:
                values = as_checked(self._in_call(parsed, written), written, call.args)
            except NotAsChecked:
                raise ToolException(_NOT_AS_CHECKED) from None
            fields = {name: field for field, name in self._names(written).items()}
            return parsed | {fields.get(name, name): value for name, value in values.items()}

        return with_arguments(self.tool, arguments)

    def _misfit(self, args: Json) -> str | None:
        if not is_json(args):
            return "The arguments must be plain JSON."
        if supplied := [name for name in HIDDEN if name in args]:
            return f"{supplied[0]!r} is supplied to the tool; leave it out."
        error = best_match(self._validator.iter_errors(args))
        if error is None:
            return None
        if error.validator in ("required", "additionalProperties"):
            return f"{error.message[:200]}."
        # The library's message would repeat the value, which may be sensitive.
        return f"{error.json_path.removeprefix('$.')} must satisfy {error.validator}: {error.validator_value}."

    def _validated(self, written: Json, user: str) -> dict[str, Any]:
        """Return the values that the schema makes of the arguments, by their names in the call."""
        if self._model is not None:
            given = copy.deepcopy(dict(written))
            if "acting_user" in self.hidden:
                given["acting_user"] = user
            try:
                return self._in_call(parsed_arguments(self._before_it_runs, given), written)
            except Exception as error:
                # A validator may have missed what the tool is handed only when it runs, and is asked again then.
                if _names_a_field(error) or self._supplied <= given.keys():
                    raise
        filled: dict[str, Any] = with_defaults(dict(written), self._validator.schema, self._validator)
        return filled

    @cached_property
    def _supplied(self) -> set[str]:
        """The fields of the schema that we or LangGraph fill in."""
        shown = get_fields(cast(Any, self.tool.tool_call_schema)).keys() - set(HIDDEN)
        return get_fields(self._model).keys() - shown

    @cached_property
    def _before_it_runs(self) -> BaseTool:
        """The tool with a schema that does not need the supplied fields."""
        if not self._supplied:
            return self.tool
        create: Any = pydantic.create_model if issubclass(self._model, pydantic.BaseModel) else pydantic.v1.create_model
        optional = create(self._model.__name__, __base__=self._model, **dict.fromkeys(self._supplied, (Any, None)))
        return self.tool.model_copy(update={"args_schema": optional})

    def _names(self, written: Json) -> dict[str, str]:
        """Return the name in the call of each field of a pydantic schema that the caller may give."""
        if self._model is None:
            return {}
        fields, known = get_fields(self._model), {*written, *self._properties}
        return {name: name_in_call(name, fields[name], known) for name in fields if name not in self._supplied}

    def _in_call(self, parsed: Json, written: Json) -> dict[str, Any]:
        """Return the tool's keyword arguments, less those that it is handed, by their names in the call."""
        names = self._names(written)
        return {names.get(key, key): value for key, value in parsed.items() if key in names or key in written}


def _names_a_field(error: Exception) -> bool:
    return isinstance(error, _INVALID) and any(each["loc"] not in ((), ("__root__",)) for each in error.errors())


def _explained(error: Exception) -> str:
    if isinstance(error, _INVALID):
        return f"The arguments are wrong: {explain(cast(pydantic.ValidationError, error))}"
    return f"The tool's schema could not read the arguments ({type(error).__name__})."


def _validator(name: str, parameters: Json) -> Validator:
    """In the dialect that the schema names, or else the newest that it is valid in. It takes no other arguments."""
    closed = {} if _COMPOSED & parameters.keys() else {"additionalProperties": False}
    schema = closed | {key: value for key, value in parameters.items() if value != [] and key != "$schema"}
    for dialect in (validator_for(parameters, Draft202012Validator), Draft7Validator, Draft4Validator):
        with suppress(ValidationError):
            dialect(dialect.META_SCHEMA).validate(schema)
            # JSON Schema takes 5.0 for an integer. A tool that asks for one should not get a float.
            whole = dialect.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int)
            strict: type[Validator] = extend(dialect, type_checker=whole)  # type: ignore[no-untyped-call]
            return strict(schema)
    raise ConfigError(f"the arguments of the tool {name!r} are no valid JSON Schema; mend its args_schema")
