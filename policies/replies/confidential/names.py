"""Tells which keys of a record a policy's confidential field names stand for."""

import re
from collections.abc import Sequence

from hindgate.core.runtime.caching import recent

_FIELD_NAME = re.compile(r"_*[^\W_][\w .-]*")
_TEMPLATE_FIELD = re.compile(r"\{(?:args|record)\.([^{}:!]+)")
_POSITION = re.compile(r"\[[0-9]+\]")
_WHOLE_PATH = re.compile(r"(?:record|result|args)\.(.+)")


def check_name(name: str) -> str:
    """Return a field's name unchanged. Raises `ValueError` if it is no key or path of keys."""
    if not _FIELD_NAME.fullmatch(name):
        fix = 'write a key such as "cost_cents", or a path such as "legs.cost_cents", with no brackets or wildcards'
        raise ValueError(f"{name!r} is no field name; {fix}")
    return name


@recent
def letters_of(key: str) -> str:
    """Return a key without case or separators: `unit_cost` and `unitCost` both give "unitcost"."""
    return re.sub(r"[\W_]+", "", key).casefold()


def find_name(path: Sequence[str], names: Sequence[str]) -> str | None:
    """Return the one of `names` that the last keys of a path spell, or None if there is none.

    Both "cost" and "carrier.cost" are found for the path ("load", "carrier", "cost"). A key with
    dots, as SQL and flattened JSON have, counts as a path. A name that is written as in a rule,
    such as "record.load.carrier.cost", is found for that whole path.
    """
    ending = ""
    for key in reversed(".".join(path).split(".")):
        ending = letters_of(key) + ending
        for name in names:
            if letters_of(name) == ending:
                return name
    for name in names:
        whole_path = _WHOLE_PATH.fullmatch(name)
        if whole_path and letters_of(whole_path[1]) == ending:
            return name
    return None


def find_name_in_template(template: str, names: Sequence[str]) -> str | None:
    """Return the first of `names` that a template such as "{record.cost}" shows, or None."""
    for field in _TEMPLATE_FIELD.findall(template):
        path = _POSITION.sub("", field).split(".")
        for length in range(1, len(path) + 1):
            if name := find_name(path[:length], names):
                return name
    return None
