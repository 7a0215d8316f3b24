"""The values that a tool's schema makes of a call's arguments, and the JSON in which rules and people read them."""

import copy
import dataclasses
import math
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from enum import Enum
from typing import Any

import pydantic
import pydantic.v1
from jsonschema.protocols import Validator
from langchain_core.utils.pydantic import get_fields
from pydantic_core import PydanticSerializationError, to_jsonable_python

_MODELS = (pydantic.BaseModel, pydantic.v1.BaseModel)
_BLANK: tuple[object, ...] = (None, "", [], {})


class NotAsChecked(Exception):
    """The schema now makes something else of an argument than it did when the call was checked."""


def as_json(value: Any, written: Any) -> Any:
    """Return a validated value as JSON. `written` is what the caller gave for it, or None.

    A value that means what was written keeps that spelling. A member that was left out and is null or empty stays
    out, since such a default stands for "not given".
    """
    if (members := _members(value, written)) is not None:
        given = written if isinstance(written, dict) else {}
        converted = {name: as_json(member, given.get(name)) for name, member in members.items()}
        if not isinstance(written, dict):
            return converted
        return {name: each for name, each in converted.items() if name in given or each not in _BLANK}
    if isinstance(value, list | tuple):
        return [as_json(item, _item(written, place)) for place, item in enumerate(value)]
    if isinstance(value, set | frozenset):
        return sorted((as_json(item, None) for item in value), key=repr)
    if isinstance(value, Enum):
        return as_json(value.value, written)
    if hasattr(value, "get_secret_value"):
        return as_json(value.get_secret_value(), written)
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return _number(value, written)
    if value is None or isinstance(value, str | bool):
        return value
    return _other(value, written)


def as_checked(value: Any, written: Any, checked: Any) -> Any:
    """Return a validated value, with each part that the caller left out as it was when the call was checked.

    A default such as a new id or the time differs at each validation. Raises `NotAsChecked` if any other part does.
    """
    now = as_json(value, written)
    if now == checked or (written is None and checked is None and now in _BLANK):
        return value
    if written is None and checked is not None:
        return _of_same_type(value, checked)
    if isinstance(value, list) and isinstance(checked, list) and len(value) == len(checked):
        return [as_checked(item, _item(written, place), checked[place]) for place, item in enumerate(value)]
    members = _members(value, written)
    if members is None or not isinstance(written, dict) or not isinstance(checked, dict):
        raise NotAsChecked
    restored = {
        name: as_checked(members.get(name), written.get(name), checked.get(name)) for name in {**members, **checked}
    }
    if isinstance(value, Mapping):
        return restored
    for name, attribute in _attributes(value, written).items():
        object.__setattr__(value, attribute, restored[name])  # a frozen model too
    return value


def name_in_call(name: str, field: Any, known: Collection[str]) -> str:
    """Return the name or alias under which a call has a model's field. `known` are the names that the call uses."""
    if name in known:
        return name
    aliases = (getattr(field, "validation_alias", None), getattr(field, "alias", None))
    return next((alias for alias in aliases if isinstance(alias, str)), name)


def with_defaults(value: Any, schema: Any, validator: Validator) -> Any:
    """Return a JSON value with the defaults of its JSON Schema, at any depth. Null and invalid defaults stay out."""
    if not isinstance(schema, dict):
        return value
    for branch in _branches(value, schema, validator):
        value = with_defaults(value, branch, validator)
    if isinstance(value, list):
        return [with_defaults(item, schema.get("items"), validator) for item in value]
    if not isinstance(value, dict):
        return value
    filled = dict(value)
    for name, member in schema.get("properties", {}).items():
        default = member.get("default") if isinstance(member, dict) else None
        if name in value:
            filled[name] = with_defaults(value[name], member, validator)
        elif default is not None and validator.evolve(schema=schema).is_valid({**filled, name: default}):
            filled[name] = with_defaults(copy.deepcopy(default), member, validator)
    return filled


def _branches(value: Any, schema: dict[str, Any], validator: Validator) -> Iterator[Any]:
    """Yield the parts of a composed schema that apply to the value."""
    yield from schema.get("allOf", ())
    for keyword in ("anyOf", "oneOf"):
        fitting = [branch for branch in schema.get(keyword, ()) if validator.evolve(schema=branch).is_valid(value)]
        yield from fitting[:1]


def _members(value: Any, written: Any) -> dict[str, Any] | None:
    """Return the members of a mapping, model or dataclass by their names in the call. None for any other value."""
    if isinstance(value, Mapping):
        return {str(as_json(key, None)): member for key, member in value.items()}
    if isinstance(value, pydantic.RootModel):
        return None
    if isinstance(value, _MODELS) or (dataclasses.is_dataclass(value) and not isinstance(value, type)):
        return {name: getattr(value, attribute) for name, attribute in _attributes(value, written).items()}
    return None


def _attributes(value: Any, written: Any) -> dict[str, str]:
    """Return the attributes of a model or dataclass, by their names in the call."""
    if not isinstance(value, _MODELS):
        return {field.name: field.name for field in dataclasses.fields(value)}
    fields, known = get_fields(type(value)), written if isinstance(written, dict) else ()
    return {name_in_call(name, fields.get(name), known): name for name, _ in value}


def _item(written: Any, place: int) -> Any:
    return written[place] if isinstance(written, list) and place < len(written) else None


def _number(value: int | float | Decimal, written: Any) -> Any:
    """Return a JSON number, or text for one that JSON cannot hold exactly."""
    exact = Decimal(str(value))
    if type(written) in (int, float) and exact == Decimal(str(written)):
        return written
    if not math.isfinite(exact):
        return str(value)
    if isinstance(value, Decimal):
        return float(value) if Decimal(str(float(value))) == value else str(value)
    return value


def _other(value: Any, written: Any) -> Any:
    """Return the JSON of a date, an id or the like. An object that has none is known by what was written."""
    if isinstance(value, pydantic.RootModel):
        return as_json(value.root, written)
    if isinstance(value, Iterator):  # reading it would leave nothing for the tool
        return written
    try:
        converted = to_jsonable_python(value)
    except (PydanticSerializationError, ValueError):
        return written
    try:
        return written if pydantic.TypeAdapter(type(value)).validate_python(written) == value else converted
    except (pydantic.ValidationError, pydantic.PydanticUserError):
        return converted


def _of_same_type(value: Any, checked: Any) -> Any:
    """Return the checked JSON as a value of the same type as `value`."""
    if value is None:
        return copy.deepcopy(checked)
    try:
        restored = pydantic.TypeAdapter(type(value)).validate_python(checked)
    except (pydantic.ValidationError, pydantic.PydanticUserError):
        raise NotAsChecked from None
    if as_json(restored, None) != checked:
        raise NotAsChecked
    return restored
