"""Shortens a tool's result that is over the limit. JSON stays JSON, so that each value stays with its record."""

import json
from typing import Any

from hindgate.policies.policy import Limits

_NOTICE = "[cut: the result is longer than this]"
_ROOM_FOR_NOTICE = len(_NOTICE) + len('"":"",...')


def cut(result: str, limits: Limits) -> str:
    """The result, or its start with a notice. Of JSON, whole members are left out from the end of the longest parts."""
    most = limits.tool_result_chars
    if len(result) <= most:
        return result
    try:
        value = json.loads(result)
        if isinstance(value, dict | list):
            return _written(_fitted(value, most))
    except (ValueError, RecursionError):
        pass
    return f"{result[:most]} {_NOTICE}"


def _written(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace").decode()


def _fitted(value: Any, room: int) -> Any:
    if len(_written(value)) <= room or not isinstance(value, str | list | dict):
        return value
    room -= _ROOM_FOR_NOTICE
    if isinstance(value, list):
        return [*_first_members(value, room), _NOTICE]
    if isinstance(value, dict):
        return _fitted_fields(value, room)
    start = value[: max(0, room)]
    while start and (over := len(_written(start)) - room) > 0:
        start = start[: -max(1, over // 2)]
    return f"{start.rpartition(' ')[0]} {_NOTICE}"  # half of a number would be another number


def _first_members(members: list[Any], room: int) -> list[Any]:
    kept: list[Any] = []
    for member in members:
        if (size := len(_written(member)) + 1) > room:
            return kept or [_fitted(member, room)]
        kept.append(member)
        room -= size
    return kept


def _fitted_fields(fields: dict[str, Any], room: int) -> dict[str, Any]:
    """Plain fields come first, so that a total after a long list is kept. The longest part takes what is left."""
    sizes = {key: len(_written({key: inner})) for key, inner in fields.items()}
    longest = max(sizes, key=sizes.__getitem__)
    reserved = room // 2 if sizes[longest] > room // 2 else 0
    kept = {}
    for key in sorted(fields, key=lambda key: isinstance(fields[key], dict | list)):
        if sizes[key] <= room - reserved and not (reserved and key == longest):
            kept[key] = fields[key]
            room -= sizes[key]
    if reserved and room - len(_written(longest)) > 2 * _ROOM_FOR_NOTICE:
        kept[longest] = _fitted(fields[longest], room - len(_written(longest)) - 2)
    notice = {} if len(kept) == len(fields) else {"...": _NOTICE}
    return {key: kept[key] for key in fields if key in kept} | notice
