"""Validates the arguments that a model writes for a tool, and adds those that hindgate supplies."""

import copy
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, cast

import pydantic
import pydantic.v1
from jsonschema import Draft4Validator, Draft7Validator, Draft202012Validator
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import extend, validator_for
from langchain_core.tools import BaseTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_core.utils.pydantic import get_fields, is_basemodel_subclass

from hindgate.adapters.langgraph_internals import parsed_arguments, with_arguments
from hindgate.adapters.tools.argument_values import NotAsChecked, as_checked, as_json, name_in_call, with_defaults
from hindgate.core.actions import Call
from hindgate.core.errors import ConfigError
from hindgate.core.runtime import caching
from hindgate.core.values import Json, explain

HIDDEN = ("idempotency_key", "expected_version", "acting_user")
"""A tool that declares one of these arguments is handed it. The model never sees or sets them."""

_MOST_ERROR_CHARS = 200
_COMPOSED = {"allOf", "anyOf", "oneOf", "$ref"}
_VALIDATION_ERRORS = (pydantic.ValidationError, pydantic.v1.ValidationError)
_NOT_AS_CHECKED = (
    "The tool did not run: its schema now makes other arguments of this call than those that were checked."
)


def is_json(args: Json) -> bool:
    """Return whether the ledger and a checkpoint would give these arguments back unchanged."""
    try:
        encoded = json.dumps(args, allow_nan=False, ensure_ascii=False).encode()
        return bool(json.loads(encoded, parse_int=_parse_int64) == args)
    except (TypeError, ValueError):
        return False


def _parse_int64(digits: str) -> int:
    """Parse an integer, and clamp it to the 64 bits that can be stored.

    A larger one then differs from the original, which is how `is_json` notices it.
    """
    return max(-(2**63), min(int(digits), 2**63 - 1))


class Arguments:
    """One tool's arguments: what the model is shown of them, and how a call's are validated.

    Attributes:
        schema: The tool as the model sees it, in OpenAI's form.
        hidden: The names of the `HIDDEN` arguments that the tool declares.
        reconciler: The tool's hook from an idempotency key to that run's result, if it has one.
    """

    def __init__(self, tool: BaseTool) -> None:
        self.tool = tool
        self.schema = copy.deepcopy(convert_to_openai_tool(tool))
        parameters = self.schema["function"].setdefault("parameters", {})
        properties = parameters.get("properties", {})
        declared = {*properties, *getattr(tool.args_schema, "model_fields", {})}
        parameters["properties"] = {name: schema for name, schema in properties.items() if name not in HIDDEN}
        parameters["required"] = [name for name in parameters.get("required", []) if name not in HIDDEN]
        self.hidden = [name for name in HIDDEN if name in declared]
        self.reconciler: Callable[[str], Any] | None = (tool.metadata or {}).get("reconcile")
        self._json_validator = _strict_validator(tool.name, parameters)
        self._properties: Json = parameters["properties"]
        is_model = isinstance(tool.args_schema, type) and is_basemodel_subclass(tool.args_schema)
        self._pydantic_model: Any = tool.args_schema if is_model else None

    def problem(self, call: Call, user: str) -> str | None:
        """Return why a call's arguments, as written, fail the schema or its validators, or None."""
        args = call.as_written.args
        if problem := self._schema_problem(args):
            return problem
        try:
            self._validate(args, user)
        except Exception as error:  # a validator may raise anything
            return _describe_error(error)
        return None

    def completed(self, call: Call, user: str) -> Call:
        """Return the call with the arguments that the tool will get, after validators and defaults.

        A call that has a `problem` comes back as it is.
        """
        written = call.as_written.args
        if self._schema_problem(written):
            return call
        try:
            values = self._validate(written, user)
        except Exception:
            return call
        if call.written is not None:  # it was completed before, and keeps the defaults that it got
            with suppress(NotAsChecked):
                values = as_checked(values, written, call.args)
        args = as_json(values, written)
        return Call(name=call.name, args=args, written=None if args == written else written)

    @cached_property
    def titled_parameters(self) -> Json:
        """The JSON Schema of the arguments with its titles, which the model is not shown."""
        if isinstance(self.tool.args_schema, dict):
            return self.tool.args_schema
        if self._pydantic_model is None:
            return {"properties": self._properties}
        call_schema: Any = self.tool.tool_call_schema
        is_version_2 = issubclass(call_schema, pydantic.BaseModel)
        parameters: Json = copy.deepcopy(call_schema.model_json_schema() if is_version_2 else call_schema.schema())
        # LangChain drops the titles of the outermost fields.
        for name, field in get_fields(self._pydantic_model).items():
            field_info: Any = getattr(field, "field_info", field)  # pydantic 1 keeps it apart
            if field_info.title and name in parameters.get("properties", {}):
                parameters["properties"][name]["title"] = field_info.title
        return parameters

    def with_hidden(self, args: Json, hidden: Json) -> dict[str, Any]:
        """Return a copy of `args`, with those values of `hidden` added that the tool declares."""
        return copy.deepcopy(dict(args)) | {name: hidden[name] for name in self.hidden}

    def tool_for(self, call: Call) -> BaseTool:
        """Return a copy of the tool that runs with the checked `call.args`, or refuses to run.

        Invoke it with the arguments as they were written, so that they are validated only once.
        """
        written = call.as_written.args

        def checked_arguments(validate: Callable[[], dict[str, Any]]) -> dict[str, Any]:
            """Return the tool's keyword arguments as checked, or raise `ToolException`."""
            try:
                keywords = validate()
            except Exception as error:
                raise ToolException(_describe_error(error)) from error
            try:
                values = as_checked(self._callers_arguments(keywords, written), written, call.args)
            except NotAsChecked:
                raise ToolException(_NOT_AS_CHECKED) from None
            field_names = {name: field for field, name in self._names_in_call(written).items()}
            return keywords | {field_names.get(name, name): value for name, value in values.items()}

        return with_arguments(self.tool, checked_arguments)

    def _schema_problem(self, args: Json) -> str | None:
        """Return why the arguments do not fit the JSON Schema that the model is shown, or None."""
        if not is_json(args):
            return "The arguments must be plain JSON."
        for name in HIDDEN:
            if name in args:
                return f"{name!r} is supplied to the tool; leave it out."
        error = best_match(self._json_validator.iter_errors(args))
        if error is None:
            return None
        if error.validator in ("required", "additionalProperties"):
            return f"{error.message[:_MOST_ERROR_CHARS]}."
        # The library's message would repeat the value, which may be sensitive.
        return f"{error.json_path.removeprefix('$.')} must satisfy {error.validator}: {error.validator_value}."

    def _validate(self, written: Json, user: str) -> dict[str, Any]:
        """Return the values that the schema makes of the arguments, by their names in the call.

        Raises whatever the tool's validators raise. Without a pydantic model, or if its validators
        cannot run yet, only the JSON Schema's defaults are filled in.
        """
        if self._pydantic_model is not None:
            args = copy.deepcopy(dict(written))
            if "acting_user" in self.hidden:
                args["acting_user"] = user
            try:
                return self._callers_arguments(parsed_arguments(self._tool_for_checking, args), written)
            except Exception as error:
                # A validator may have missed what the tool is handed only when it runs. It is asked
                # again then.
                if _blames_a_field(error) or self._supplied_fields <= args.keys():
                    raise
        filled: dict[str, Any] = with_defaults(dict(written), self._json_validator.schema, self._json_validator)
        return filled

    @cached_property
    def _supplied_fields(self) -> set[str]:
        """The names of the schema's fields that we or LangGraph fill in, and not the model."""
        shown_fields = get_fields(cast(Any, self.tool.tool_call_schema)).keys() - set(HIDDEN)
        return get_fields(self._pydantic_model).keys() - shown_fields

    @cached_property
    def _tool_for_checking(self) -> BaseTool:
        """The tool with its supplied fields made optional, to validate a call before it runs."""
        if not self._supplied_fields:
            return self.tool
        is_version_2 = issubclass(self._pydantic_model, pydantic.BaseModel)
        create_model: Any = pydantic.create_model if is_version_2 else pydantic.v1.create_model
        optional_fields = dict.fromkeys(self._supplied_fields, (Any, None))
        schema = create_model(self._pydantic_model.__name__, __base__=self._pydantic_model, **optional_fields)
        return self.tool.model_copy(update={"args_schema": schema})

    def _names_in_call(self, written: Json) -> dict[str, str]:
        """Map each field that the caller may give to its name or alias in the call.

        The map is empty for a tool with no pydantic model.
        """
        if self._pydantic_model is None:
            return {}
        call_names = {*written, *self._properties}
        return {
            name: name_in_call(name, field, call_names)
            for name, field in get_fields(self._pydantic_model).items()
            if name not in self._supplied_fields
        }

    def _callers_arguments(self, keywords: Json, written: Json) -> dict[str, Any]:
        """Return the tool's keyword arguments, less the supplied ones, by name in the call."""
        names = self._names_in_call(written)
        return {names.get(key, key): value for key, value in keywords.items() if key in names or key in written}


def _blames_a_field(error: Exception) -> bool:
    """Return whether an error is pydantic's about some one field, and not about the whole model.

    Such an error is the call's fault. One about the whole model may only mean that a validator
    lacked a value which is supplied when the tool runs.
    """
    if not isinstance(error, _VALIDATION_ERRORS):
        return False
    return any(detail["loc"] not in ((), ("__root__",)) for detail in error.errors())


def _describe_error(error: Exception) -> str:
    """Return the sentence that tells the model why a tool's validators refused its arguments."""
    if isinstance(error, _VALIDATION_ERRORS):
        return f"The arguments are wrong: {explain(cast(pydantic.ValidationError, error))}"
    return f"The tool's schema could not read the arguments ({type(error).__name__})."


def _strict_validator(tool_name: str, parameters: Json) -> Validator:
    """Return the validator that checks a call's arguments against a tool's JSON Schema.

    Unlisted arguments are refused, unless the schema allows them or is composed, as with `anyOf`.
    It uses the dialect that the schema names, or else the newest that it is valid in. Raises
    `ConfigError` if there is none.
    """
    schema = {key: value for key, value in parameters.items() if value != [] and key != "$schema"}
    if _COMPOSED.isdisjoint(parameters):  # a composed schema lists its arguments in its branches
        schema = {"additionalProperties": False, **schema}
    for dialect in (validator_for(parameters, Draft202012Validator), Draft7Validator, Draft4Validator):
        if _is_valid_schema(schema, dialect):
            return _with_strict_integers(dialect)(schema)
    raise ConfigError(f"the arguments of the tool {tool_name!r} are no valid JSON Schema; mend its args_schema")


def _is_valid_schema(schema: Json, dialect: type[Validator]) -> bool:
    """Return whether a JSON Schema is valid in a dialect. The check is slow, so its answer is kept."""
    key = ("is valid schema", repr(dialect), repr(schema))
    is_valid: bool | None = caching.kept(key)
    if is_valid is None:
        is_valid = dialect(dialect.META_SCHEMA).is_valid(schema)
        caching.keep(key, is_valid)
    return is_valid


@cache
def _with_strict_integers(dialect: type[Validator]) -> type[Validator]:
    """Return a dialect's validator class, changed so that 5.0 is no integer.

    A tool that asks for an integer should not get a float.
    """
    checker = dialect.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int)
    strict: type[Validator] = extend(dialect, type_checker=checker)  # type: ignore[no-untyped-call]
    return strict
