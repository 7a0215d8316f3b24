"""Shortens a tool's result that is too long. JSON stays JSON, so values keep their records."""

import json
from typing import Any

from hindgate.policies.policy import Limits

_NOTICE = "[cut: the result is longer than this]"
_ROOM_FOR_NOTICE = len(_NOTICE) + len('"":"",...')


def cut(result: str, limits: Limits) -> str:
    """Return a tool's result as it is, or shortened with a notice if it is over the limit.

    Text loses its end. JSON loses whole members, from the end of its longest parts.
    """
    most_chars = limits.tool_result_chars
    if len(result) <= most_chars:
        return result
    try:
        value = json.loads(result)
        if isinstance(value, dict | list):
            return _compact_json(_shorten(value, most_chars))
    except (ValueError, RecursionError):
        pass
    return f"{result[:most_chars]} {_NOTICE}"


def _compact_json(value: Any) -> str:
    """Return the value as JSON with no spaces, and with "?" for what UTF-8 cannot hold."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="replace").decode()


def _shorten(value: Any, room: int) -> Any:
    """Return a JSON value cut to about `room` characters, with a notice at each cut."""
    if len(_compact_json(value)) <= room or not isinstance(value, str | list | dict):
        return value
    room -= _ROOM_FOR_NOTICE
    if isinstance(value, list):
        return [*_first_members(value, room), _NOTICE]
    if isinstance(value, dict):
        return _shorten_object(value, room)
    start = value[: max(0, room)]
    while start:  # escapes make a text longer as JSON
        excess = len(_compact_json(start)) - room
        if excess <= 0:
            break
        start = start[: -max(1, excess // 2)]
    whole_words = start.rpartition(" ")[0]  # half of a number would be another number
    return f"{whole_words} {_NOTICE}"


def _first_members(members: list[Any], room: int) -> list[Any]:
    """Return the first members that fit in `room` characters of JSON, or else the first, cut."""
    kept_members: list[Any] = []
    for member in members:
        size = len(_compact_json(member)) + len(",")
        if size > room:
            return kept_members or [_shorten(member, room)]
        kept_members.append(member)
        room -= size
    return kept_members


def _shorten_object(fields: dict[str, Any], room: int) -> dict[str, Any]:
    """Return the fields that fit in `room` characters of JSON, with a notice if any is lost.

    Plain fields get room first, so that a total after a long list is kept. If the longest field
    needs over half of the room, half is reserved for it, and it is cut to whatever is left.
    """
    sizes = {key: len(_compact_json({key: value})) for key, value in fields.items()}
    longest = max(sizes, key=sizes.__getitem__)
    reserved = room // 2 if sizes[longest] > room // 2 else 0
    kept_fields = {}
    plain_first = sorted(fields, key=lambda key: isinstance(fields[key], dict | list))
    for key in plain_first:
        if reserved and key == longest:
            continue
        if sizes[key] <= room - reserved:
            kept_fields[key] = fields[key]
            room -= sizes[key]
    room_after_key = room - len(_compact_json(longest))
    if reserved and room_after_key > 2 * _ROOM_FOR_NOTICE:
        kept_fields[longest] = _shorten(fields[longest], room_after_key - len(":,"))

    shortened = {key: kept_fields[key] for key in fields if key in kept_fields}
    if len(kept_fields) < len(fields):
        shortened["..."] = _NOTICE
    return shortened
