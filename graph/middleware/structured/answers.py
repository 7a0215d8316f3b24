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
from hindgate.policies.replies.confidential.secrets import Secrets
from hindgate.policies.values import minor_units

_RAW_CALL_FIELDS = ("tool_calls", "function_call")


def schemas_of(response_format: object) -> dict[str, Any]:
    """Return the JSON schemas that an agent's `response_format` allows, by the name of the call for each."""
    if isinstance(response_format, AutoStrategy):
        response_format = ToolStrategy(response_format.schema)
    if isinstance(response_format, ToolStrategy):
        return {spec.name: spec.json_schema for spec in response_format.schema_specs}
    if isinstance(response_format, ProviderStrategy):
        return {response_format.schema_spec.name: response_format.schema_spec.json_schema}
    return {}


def as_written(reply: AIMessage, answer: object) -> object:
    """Return a structured answer as the model's `reply` has it, or else the parsed `answer` as JSON data.

    Unlike the parsed answer, the reply has any field that the schema lacks, and no defaults.
    """
    if len(reply.tool_calls) == 1:
        return reply.tool_calls[0]["args"]
    try:
        return json.loads(reply.text)
    except ValueError:
        return as_json(answer)


def as_json(answer: object) -> object:
    """Return an answer of any type, such as a pydantic model, as plain dicts, lists and values."""
    return to_jsonable_python(answer, serialize_unknown=True)


def prose_in(answer: object) -> str:
    """Return the texts in a structured answer that have more than one word, a paragraph each."""
    texts = [value for _, value in _fields(as_json(answer)) if isinstance(value, str)]
    return "\n\n".join(text for text in texts if _is_prose(text))


def other_fields_in(answer: object, schemas: object, tool_results: Sequence[str]) -> str:
    """Return the fields of a structured answer that are not prose, as `name: value` paragraphs.

    A list's numbering and the model's own ratings are left out, since no evidence has them. A number
    is no rating if it is named like money, or like something in the `tool_results`.
    """
    names_with_a_scale = set(_fields_with_a_scale(schemas))
    words_in_results = json_records.name_as_words(" ".join(tool_results))
    paragraphs = []
    for name, value in _fields(_without_numbering(answer)):
        label = json_records.name_as_words(name)
        is_a_fact = minor_units.is_money_field(label) or json_records.has_phrase(words_in_results, label)
        has_a_scale = name in names_with_a_scale
        is_a_rating = not is_a_fact and own_numbers.is_a_rating(name, value, has_a_scale=has_a_scale)
        if value in (None, "") or _is_prose(value) or is_a_rating:
            continue
        paragraphs.append(_field_as_text(label, value))
    return "\n\n".join(paragraphs)


def _without_numbering(value: object) -> object:
    """Return JSON data with None in each field that only numbers a list's items, unless it is named like money."""
    if isinstance(value, dict):
        return {name: _without_numbering(inner) for name, inner in value.items()}
    if not isinstance(value, list):
        return value
    for name in own_numbers.numbering_of(value):
        if not minor_units.is_money_field(json_records.name_as_words(name)):
            value = [{**item, name: None} for item in value]
    return [_without_numbering(item) for item in value]


def _field_as_text(label: str, value: object) -> str:
    """Return a field as a claim for review, such as "status: needs review" or "It is not refunded."."""
    if value is False:
        return f"It is not {label}."  # small judges take "refunded: false" for the report of a refund
    text = value if isinstance(value, str) else json.dumps(value)
    if text.replace("_", "").isalpha():  # a choice such as needs_review, which is no id to look up
        text = text.replace("_", " ")
    return f"{label}: {text}" if label else text


def sensitive_fields_in(answer: object) -> str:
    """Return an answer's fields that hold a card number or the like, as `name: value` paragraphs."""
    lines = (f"{name}: {value}" for name, value in _fields(answer))
    return "\n\n".join(line for line in lines if sensitive.kinds(line))


def with_confidential_fields(paragraphs: str, answer: object, prose: str, secrets: Secrets) -> str:
    """Return the paragraphs, and a `name: value` one for each field of an answer that tells a secret.

    Review would otherwise miss a field that passes for a rating, or that a user's `draft_of` omits.
    """
    all_paragraphs = [paragraphs] if paragraphs else []
    for name, value in _fields(answer):
        paragraph = _field_as_text(json_records.name_as_words(name), value)
        is_reviewed = paragraph in paragraphs or (_is_prose(value) and str(value) in prose)
        if not is_reviewed and secrets.find_disclosures(paragraph):
            all_paragraphs.append(paragraph)
    return "\n\n".join(all_paragraphs)


def _fields(value: object, name: str = "") -> Iterator[tuple[str, object]]:
    """Yield each single value in JSON data, however deep, after the name of the field that holds it."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(inner, name)
    else:
        yield name, value


def _is_prose(value: object) -> bool:
    """Return whether a value is a text of several words. Any that is not ASCII counts, as it may have no spaces."""
    return isinstance(value, str) and (len(value.split()) > 1 or not value.isascii())


def _fields_with_a_scale(schema: object) -> Iterator[str]:
    """Yield the names of the fields, at any depth of a JSON schema, whose values lie on a scale.

    A number in such a field may be the model's own rating, which needs no evidence.
    """
    if isinstance(schema, list):
        for inner in schema:
            yield from _fields_with_a_scale(inner)
    elif isinstance(schema, dict):
        for name, inner in schema.items():
            if isinstance(inner, dict) and any(map(_is_scale, inner.get("anyOf", [inner]))):
                yield name
            yield from _fields_with_a_scale(inner)


def _is_scale(schema: dict[str, Any]) -> bool:
    """Return whether a field's JSON schema has a list of choices, or a maximum of at most 100."""
    maximum = schema.get("maximum")
    return "enum" in schema or (isinstance(maximum, int | float) and maximum <= own_numbers.TOP_OF_A_SCALE)


def without_calls(reply: AIMessage, names: set[str]) -> AIMessage:
    """Return the reply without its calls of these names. The provider's raw copy of all calls goes too."""
    content = reply.content
    if not isinstance(content, str):
        content = [block for block in content if not (isinstance(block, dict) and block.get("name") in names)]
    other_kwargs = {key: value for key, value in reply.additional_kwargs.items() if key not in _RAW_CALL_FIELDS}
    return reply.model_copy(
        update={
            "content": content,
            "tool_calls": [call for call in reply.tool_calls if call["name"] not in names],
            "invalid_tool_calls": [call for call in reply.invalid_tool_calls if call["name"] not in names],
            "additional_kwargs": other_kwargs,
        }
    )


def error_without_the_answer(error: StructuredOutputError) -> StructuredOutputError:
    """Return the same kind of error, quoting nothing that the model wrote. LangGraph streams and stores errors."""
    if isinstance(error, MultipleStructuredOutputsError):
        return MultipleStructuredOutputsError(error.tool_names, AIMessage(""))
    cause = ValueError("it does not fit the schema; it was not reviewed, so read it in the model's trace")
    return StructuredOutputValidationError(getattr(error, "tool_name", "the answer"), cause, AIMessage(""))
