"""A tool's arguments: those that the model gives, and those that are handed to it."""

import copy
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pydantic
from jsonschema import Draft4Validator, Draft7Validator, Draft202012Validator
from jsonschema.exceptions import ValidationError, best_match
from jsonschema.protocols import Validator
from jsonschema.validators import extend, validator_for
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from hindgate.core.errors import ConfigError
from hindgate.core.values import Json, explain

HIDDEN = ("idempotency_key", "expected_version", "acting_user")
"""A tool that declares one of these arguments is handed it. The model never sees or sets them."""

_COMPOSED = {"allOf", "anyOf", "oneOf", "$ref"}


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

    def problem(self, args: Json) -> str | None:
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

    def invalid(self, args: Json) -> str | None:
        """What the tool's own pydantic validators say of the model's arguments."""
        if not (isinstance(model := self.tool.args_schema, type) and issubclass(model, pydantic.BaseModel)):
            return None
        try:
            model.model_validate(args)
        except pydantic.ValidationError as invalid:
            supplied = model.model_fields.keys() - self.schema["function"]["parameters"]["properties"]
            if any(not supplied & set(error["loc"][:1]) for error in invalid.errors()):
                return f"The arguments are wrong: {explain(invalid)}"
        return None

    def filled(self, args: Json, hidden: Json) -> dict[str, Any]:
        return copy.deepcopy(dict(args)) | {name: hidden[name] for name in self.hidden}


def _validator(name: str, parameters: Json) -> Validator:
    """In the dialect that the schema names, or else the newest that it is valid in. It takes no other arguments."""
    closed = {} if _COMPOSED & parameters.keys() else {"additionalProperties": False}
    schema = closed | {key: value for key, value in parameters.items() if value != [] and key != "$schema"}
    for dialect in (validator_for(parameters, Draft202012Validator), Draft7Validator, Draft4Validator):
        with suppress(ValidationError):
            dialect(dialect.META_SCHEMA).validate(schema)
            # JSON Schema takes 5.0 for an integer. It hashes unlike 5, so one call could pass as two.
            whole = dialect.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int)
            strict: type[Validator] = extend(dialect, type_checker=whole)  # type: ignore[no-untyped-call]
            return strict(schema)
    raise ConfigError(f"the arguments of the tool {name!r} are no valid JSON Schema; mend its args_schema")
