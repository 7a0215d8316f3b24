"""A structured answer: how it reads as a draft, and how one that was never reviewed is kept out of the thread."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from langchain.agents.structured_output import (
    AutoStrategy,
    MultipleStructuredOutputsError,
    ProviderStrategy,
    StructuredOutputError,
    StructuredOutputValidationError,
    ToolStrategy,
)
from langchain_core.messages import AIMessage
from pydantic_core import to_jsonable_python

from hindgate.core import sensitive
from hindgate.core.text import json_records
from hindgate.graph.middleware.structured import own_numbers
from hindgate.policies.values import minor_units

_TOP_OF_A_SCALE = 100
_CALL_FIELDS = ("tool_calls", "function_call")


def schemas_of(response_format: object) -> dict[str, Any]:
    """The JSON schemas that an answer may have, by the name of the call that gives each."""
    if isinstance(response_format, AutoStrategy):
        response_format = ToolStrategy(response_format.schema)
    if isinstance(response_format, ToolStrategy):
        return {spec.name: spec.json_schema for spec in response_format.schema_specs}
    if isinstance(response_format, ProviderStrategy):
        return {response_format.schema_spec.name: response_format.schema_spec.json_schema}
    return {}


def as_written(reply: AIMessage, answer: object) -> object:
    """The answer as the model's message has it: with any field that the schema lacks, and with no default."""
    if len(reply.tool_calls) == 1:
        return reply.tool_calls[0]["args"]
    try:
        return json.loads(reply.text)
    except ValueError:
        return as_json(answer)


def as_json(answer: object) -> object:
    return to_jsonable_python(answer, serialize_unknown=True)


def prose_in(answer: object) -> str:
    """The fields of an answer that hold more than one word, a paragraph each."""
    return "\n\n".join(value for _, value in _fields(as_json(answer)) if isinstance(value, str) and _is_prose(value))


def other_fields_in(answer: object, schemas: object, results: Sequence[str]) -> str:
    """Its other fields, as `name: value`, a paragraph each.

    A list's numbering and the model's own ratings are left out, since no evidence has them. A number is no rating
    if it is named like money, or like something in the tools' `results`.
    """
    scales, recorded = set(_scales(schemas)), json_records.words(" ".join(results))
    lines = []
    for name, value in _fields(_without_numbering(answer)):
        label = json_records.words(name)
        is_a_fact = minor_units.is_of_money(label) or json_records.has(recorded, label)
        is_a_rating = not is_a_fact and own_numbers.is_a_rating(name, value, has_a_scale=name in scales)
        if value in (None, "") or _is_prose(value) or is_a_rating:
            continue
        lines.append(_worded(label, value))
    return "\n\n".join(lines)


def _without_numbering(value: object) -> object:
    if isinstance(value, dict):
        return {name: _without_numbering(inner) for name, inner in value.items()}
    if not isinstance(value, list):
        return value
    for name in own_numbers.numbering_of(value):
        if not minor_units.is_of_money(json_records.words(name)):
            value = [{**item, name: None} for item in value]
    return [_without_numbering(item) for item in value]


def _worded(label: str, value: object) -> str:
    if value is False:
        return f"It is not {label}."  # small judges take "refunded: false" for the report of a refund
    said = value if isinstance(value, str) else json.dumps(value)
    if said.replace("_", "").isalpha():  # a choice such as needs_review, which is no id to look up
        said = said.replace("_", " ")
    return f"{label}: {said}" if label else said


def sensitive_fields_in(answer: object) -> str:
    """The fields that hold a card number or the like, a paragraph each."""
    lines = (f"{name}: {value}" for name, value in _fields(answer))
    return "\n\n".join(line for line in lines if sensitive.kinds(line))


def _fields(value: object, name: str = "") -> Iterator[tuple[str, object]]:
    """Each single value, however deep, with the name of the field that holds it."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(inner, name)
    else:
        yield name, value


def _is_prose(value: object) -> bool:
    """Some scripts put no space between words."""
    return isinstance(value, str) and (len(value.split()) > 1 or not value.isascii())


def _scales(schema: object) -> Iterator[str]:
    """The names of the fields that have a list of choices, or a maximum of at most 100."""
    if isinstance(schema, list):
        for inner in schema:
            yield from _scales(inner)
    elif isinstance(schema, dict):
        for name, inner in schema.items():
            if isinstance(inner, dict) and any(map(_is_scale, inner.get("anyOf", [inner]))):
                yield name
            yield from _scales(inner)


def _is_scale(schema: dict[str, Any]) -> bool:
    top = schema.get("maximum")
    return "enum" in schema or (isinstance(top, int | float) and top <= _TOP_OF_A_SCALE)


def without_calls(reply: AIMessage, names: set[str]) -> AIMessage:
    """The reply without its calls of these names, in each of the places where a client keeps them."""
    content = reply.content
    if not isinstance(content, str):
        content = [block for block in content if not (isinstance(block, dict) and block.get("name") in names)]
    return reply.model_copy(
        update={
            "content": content,
            "tool_calls": [call for call in reply.tool_calls if call["name"] not in names],
            "invalid_tool_calls": [call for call in reply.invalid_tool_calls if call["name"] not in names],
            "additional_kwargs": {k: v for k, v in reply.additional_kwargs.items() if k not in _CALL_FIELDS},
        }
    )


def without_the_answer(error: StructuredOutputError) -> StructuredOutputError:
    """The same kind of error, quoting nothing that the model wrote. LangGraph streams an error, and stores it."""
    if isinstance(error, MultipleStructuredOutputsError):
        return MultipleStructuredOutputsError(error.tool_names, AIMessage(""))
    why = ValueError("it does not fit the schema; it was not reviewed, so read it in the model's trace")
    return StructuredOutputValidationError(getattr(error, "tool_name", "the answer"), why, AIMessage(""))
