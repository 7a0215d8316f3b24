"""What is wrong with a request's fields, in sentences that a person can act on.

They never quote a value.
"""

from collections.abc import Mapping, Sequence
from typing import Any

# By pydantic's type of error, or by its first word, so that "int" covers "int_parsing" too.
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
_PREDICATE_STARTS = ("must ", "should ", "has ", "holds ", "is ")


def describe_field_error(error: Mapping[str, Any]) -> str:
    """Return one of pydantic's validation errors as a sentence, such as "“limit” is required."."""
    error_type = error["type"]
    if error_type == "json_invalid":
        return "The request is not valid JSON."
    # A location starts with the part of the request, such as "body" or "query".
    field = _field_name(error["loc"][1:])
    subject = f"“{field}”" if field else "The request's body"

    first_word = error_type.partition("_")[0]
    if template := _PROBLEMS.get(error_type) or _PROBLEMS.get(first_word):
        problem = template.format(**error.get("ctx", {}))
        return f"{subject} {problem}."

    message = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if message.startswith(_PREDICATE_STARTS):
        return f"{subject} {message}."
    if field:
        return f"{subject} cannot be used: {message}."
    return f"{message[0].upper()}{message[1:]}."


def _field_name(path: Sequence[str | int]) -> str:
    """Return the path to a field as text: ("notes", 0, "text") gives "notes[0].text"."""
    steps = [f"[{step}]" if isinstance(step, int) else f".{step}" for step in path]
    return "".join(steps).lstrip(".")
