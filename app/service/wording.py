"""What is wrong with a request's fields, in sentences that a person can act on. They never quote a value."""

from collections.abc import Mapping
from typing import Any

_PROBLEMS = {
    "missing": "is required",
    "extra_forbidden": "is not a known field",
    "string_type": "must be text",
    "string_too_long": "must be at most {max_length:,} characters long",
    "too_long": "must have at most {max_length:,} items",
    "literal_error": "must be {expected}",
    "greater_than_equal": "must be at least {ge:,}",
    "less_than_equal": "must be at most {le:,}",
    "less_than": "must be less than {lt:,}",
    "int": "must be a whole number",
    "float": "must be a number",
    "bool": "must be true or false",
    "datetime": "must be a date or a time, such as 2026-03-14 or 2026-03-14T09:30:00Z",
    "list": "must be a list",
    "tuple": "must be a list",
    "dict": "must be a JSON object",
    "model": "must be a JSON object",
}


def sentence(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors, whose `loc` starts with the part of the request."""
    kind, path = error["type"], error["loc"][1:]
    if kind == "json_invalid":
        return "The request is not valid JSON."
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
    subject = f"“{name}”" if name else "The request's body"
    if problem := _PROBLEMS.get(kind) or _PROBLEMS.get(kind.partition("_")[0]):
        return f"{subject} {problem.format(**error.get('ctx', {}))}."
    said = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if said.startswith(("must ", "should ", "has ", "holds ", "is ")):
        return f"{subject} {said}."
    return f"{subject} cannot be used: {said}." if name else f"{said[0].upper()}{said[1:]}."
