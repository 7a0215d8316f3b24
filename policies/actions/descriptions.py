"""The description of a call, which is what a person approves. The worker has no say in it."""

import json
from collections.abc import Iterator
from typing import Any

from hindgate.core.actions import Action, Call
from hindgate.core.values import Json
from hindgate.policies.rules import templates
from hindgate.policies.rules.readable import Unevaluable
from hindgate.policies.wording import arguments, text, times
from hindgate.policies.wording.sentences import ENGLISH, Wording


def describe(
    call: Call, record: Json, template: str | None, parameters: Json | None = None, wording: Wording = ENGLISH
) -> str:
    """Return the tool's template filled in, or else its name and every argument in words.

    Raises `Unevaluable` if a field of the template has no value, or none that fits its format.

    Args:
        parameters: The JSON Schema of the tool's arguments, if that is known.
        wording: Gives the language of its dates, numbers, and words such as "yes".
    """
    if template is not None:
        return templates.fill(template, {"args": call.args, "record": record}, wording=wording)
    try:
        lines = arguments.as_lines(call.args, parameters or {}, wording)
    except RecursionError:
        raise Unevaluable("the arguments are nested too deep") from None
    return "\n".join([_heading(call), *lines])


def _heading(call: Call) -> str:
    """Return the first line of a description with no template: "Cancel order:", or "Log out."."""
    return text.as_label(call.name) + (":" if call.args else ".")


def says_the_same(stored: str, current: str, action: Action) -> bool:
    """Return whether a stored description or rule message says what the `current` one does.

    An earlier release showed a call with no template as JSON, and a template's timestamps, maps,
    booleans and nulls as a program writes them. What a person agreed to in that form stays agreed.
    """
    if stored == current:
        return True
    call = action.call
    if stored == f"{call.name} {json.dumps(call.args, ensure_ascii=False, sort_keys=True)}":
        return current.partition("\n")[0] == _heading(call)
    for name, value in _fields_in({"args": call.args, "record": action.record}):
        if templates.is_put_into_words(value):
            stored = stored.replace(templates.as_given(value), templates.as_readable(value, name))
    return times.with_timestamps_in_words(stored) == times.with_timestamps_in_words(current)


def _fields_in(values: Json) -> Iterator[tuple[str, Any]]:
    """Yield the name and value of each field that a template could name, the outer ones first."""
    for name, value in values.items():
        yield name, value
        if isinstance(value, dict):
            yield from _fields_in(value)
