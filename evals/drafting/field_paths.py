"""Writes the path of a field in CEL, and reads one that a model wrote."""

import json
import re

_NAME = re.compile(r"(?!(?:in|true|false|null)\b)[A-Za-z_][A-Za-z0-9_]*")
# .name, .user-id, ["user id"] or ['user id']
_STEP = re.compile(r"""\.(?P<dotted>[\w-]+)|\["(?P<double>[^"\\]+)"\]|\['(?P<single>[^'\\]+)'\]""")
_PATH = re.compile(rf"(?P<variable>args|record)(?:{_STEP.pattern})+")


def in_cel(parent: str, *keys: str) -> str:
    """Return the CEL for a field under `parent`, as in record.data.owner or args["user-id"]."""
    steps = [f".{key}" if _NAME.fullmatch(key) else f"[{json.dumps(key, ensure_ascii=False)}]" for key in keys]
    return parent + "".join(steps)


def parts_of(path: str) -> tuple[str, ...]:
    """Return a path's variable and keys, such as ("args", "user-id").

    Returns () unless it names one field of `args` or `record`.
    """
    match = _PATH.fullmatch(path.strip())
    if match is None:
        return ()
    keys = (step["dotted"] or step["double"] or step["single"] for step in _STEP.finditer(path))
    return (match["variable"], *keys)


def is_in_record(path: str) -> bool:
    """Return whether a path names a field of the record, and not an argument."""
    return path.startswith("record")
