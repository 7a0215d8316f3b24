"""Converts a call's validated arguments to the JSON that rules and people read, and back again.

Throughout, `value` is what the tool's schema made of an argument, `written` is the JSON that the
caller gave for it, and `checked` is the JSON that the gate checked.
"""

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

    A value that means what was written keeps that spelling. A member that was left out and is null
    or empty stays out, since such a default stands for "not given".
    """
    members = _members(value, written)
    if members is not None:
        if not isinstance(written, dict):
            return {name: as_json(member, None) for name, member in members.items()}
        converted = {name: as_json(member, written.get(name)) for name, member in members.items()}
        return {name: member for name, member in converted.items() if name in written or member not in _BLANK}
    if isinstance(value, list | tuple):
        return [as_json(item, _written_item(written, index)) for index, item in enumerate(value)]
    if isinstance(value, set | frozenset):
        return sorted((as_json(item, None) for item in value), key=repr)
    if isinstance(value, Enum):
        return as_json(value.value, written)
    if hasattr(value, "get_secret_value"):
        return as_json(value.get_secret_value(), written)
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int | float | Decimal):
        return _number_as_json(value, written)
    return _object_as_json(value, written)


def as_checked(value: Any, written: Any, checked: Any) -> Any:
    """Return a validated value, with each part that the caller left out as it was when checked.

    A default such as a new id or the time differs at each validation. Raises `NotAsChecked` if any
    other part does. A model or dataclass is changed in place.

    Args:
        written: The JSON that the caller gave for the value, or None.
        checked: The value's JSON when the gate checked the call.
    """
    current = as_json(value, written)
    if current == checked:
        return value
    if written is None:
        if checked is not None:
            return _as_type_of(value, checked)
        if current in _BLANK:
            return value
    if isinstance(value, list) and isinstance(checked, list) and len(value) == len(checked):
        return [as_checked(item, _written_item(written, index), checked[index]) for index, item in enumerate(value)]

    members = _members(value, written)
    if members is None or not isinstance(written, dict) or not isinstance(checked, dict):
        raise NotAsChecked
    names = {**members, **checked}.keys()
    restored = {name: as_checked(members.get(name), written.get(name), checked.get(name)) for name in names}
    if isinstance(value, Mapping):
        return restored
    for name, attribute in _attribute_names(value, written).items():
        object.__setattr__(value, attribute, restored[name])  # a frozen model too
    return value


def name_in_call(name: str, field: Any, call_names: Collection[str]) -> str:
    """Return the key under which a call has the model's field `name`.

    That is `name` itself if it is among `call_names` or the field has no alias, and else the alias.
    """
    if name in call_names:
        return name
    aliases = (getattr(field, "validation_alias", None), getattr(field, "alias", None))
    return next((alias for alias in aliases if isinstance(alias, str)), name)


def with_defaults(value: Any, schema: Any, validator: Validator) -> Any:
    """Return a JSON value with the defaults of its JSON Schema filled in, at any depth.

    Null and invalid defaults stay out.
    """
    if not isinstance(schema, dict):
        return value
    for branch in _applicable_branches(value, schema, validator):
        value = with_defaults(value, branch, validator)
    if isinstance(value, list):
        return [with_defaults(item, schema.get("items"), validator) for item in value]
    if not isinstance(value, dict):
        return value
    filled = dict(value)
    for name, member_schema in schema.get("properties", {}).items():
        default = member_schema.get("default") if isinstance(member_schema, dict) else None
        if name in value:
            filled[name] = with_defaults(value[name], member_schema, validator)
        elif default is not None and validator.evolve(schema=schema).is_valid({**filled, name: default}):
            filled[name] = with_defaults(copy.deepcopy(default), member_schema, validator)
    return filled


def _applicable_branches(value: Any, schema: dict[str, Any], validator: Validator) -> Iterator[Any]:
    """Yield the branches of a composed schema that apply to the value.

    Those are all of `allOf`, and of `anyOf` and `oneOf` the first that the value fits.
    """
    yield from schema.get("allOf", ())
    for keyword in ("anyOf", "oneOf"):
        fitting = [branch for branch in schema.get(keyword, ()) if validator.evolve(schema=branch).is_valid(value)]
        yield from fitting[:1]


def _members(value: Any, written: Any) -> dict[str, Any] | None:
    """Return the members of a mapping, model or dataclass, by their names in the call.

    Return None for any other value.
    """
    if isinstance(value, Mapping):
        return {str(as_json(key, None)): member for key, member in value.items()}
    if isinstance(value, pydantic.RootModel):
        return None
    is_dataclass_instance = dataclasses.is_dataclass(value) and not isinstance(value, type)
    if isinstance(value, _MODELS) or is_dataclass_instance:
        return {name: getattr(value, attribute) for name, attribute in _attribute_names(value, written).items()}
    return None


def _attribute_names(value: Any, written: Any) -> dict[str, str]:
    """Map each field of a model or dataclass from its name in the call to its attribute's name."""
    if not isinstance(value, _MODELS):
        return {field.name: field.name for field in dataclasses.fields(value)}
    fields = get_fields(type(value))
    call_names = written if isinstance(written, dict) else ()
    return {name_in_call(name, fields.get(name), call_names): name for name, _ in value}


def _written_item(written: Any, index: int) -> Any:
    """Return the item at this index of the list that the caller wrote, or None if there is none."""
    return written[index] if isinstance(written, list) and index < len(written) else None


def _number_as_json(value: int | float | Decimal, written: Any) -> Any:
    """Return a number as JSON: as written if that is equal, and as text if JSON cannot hold it."""
    exact = Decimal(str(value))
    if type(written) in (int, float) and exact == Decimal(str(written)):
        return written
    if not math.isfinite(exact):
        return str(value)
    if isinstance(value, Decimal):
        fits_a_float = Decimal(str(float(value))) == value
        return float(value) if fits_a_float else str(value)
    return value


def _object_as_json(value: Any, written: Any) -> Any:
    """Return the JSON of a date, an id or the like.

    That is what the caller wrote, if it means the same or if the object has no JSON.
    """
    if isinstance(value, pydantic.RootModel):
        return as_json(value.root, written)
    if isinstance(value, Iterator):  # reading it would leave nothing for the tool
        return written
    try:
        converted = to_jsonable_python(value)
    except (PydanticSerializationError, ValueError):
        return written
    try:
        written_value = pydantic.TypeAdapter(type(value)).validate_python(written)
    except (pydantic.ValidationError, pydantic.PydanticUserError):
        return converted
    return written if written_value == value else converted


def _as_type_of(value: Any, checked: Any) -> Any:
    """Return the checked JSON as a value of the same type as `value`.

    Raises `NotAsChecked` if that type cannot hold it exactly. This gives a default, such as a new
    id, the value that it had when the gate checked the call.
    """
    if value is None:
        return copy.deepcopy(checked)
    try:
        restored = pydantic.TypeAdapter(type(value)).validate_python(checked)
    except (pydantic.ValidationError, pydantic.PydanticUserError):
        raise NotAsChecked from None
    if as_json(restored, None) != checked:
        raise NotAsChecked
    return restored
