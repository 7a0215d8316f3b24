"""Stores and restores a message's `native` fields, which its provider wants back, as plain JSON."""

import base64
import math
from collections.abc import Mapping
from typing import Any

from hindgate.adapters.tools.results import storable_text

BYTES_KEY = "hindgate:bytes"
"""The key of the object that holds bytes, in base64."""


def to_stored(value: Any) -> Any:
    """Return a value as JSON that every database gives back unchanged.

    Bytes become an object that `from_stored` reads. Anything else that does not fit becomes text.
    """
    if isinstance(value, Mapping):
        return {storable_text(str(key)): to_stored(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [to_stored(item) for item in value]
    if isinstance(value, bytes):
        return {BYTES_KEY: base64.b64encode(value).decode()}
    is_storable_number = isinstance(value, int | float) and abs(value) < 2**63 and math.isfinite(value)
    if value is None or is_storable_number:
        return value
    return storable_text(str(value))


def from_stored(value: Any) -> Any:
    """Return a copy of what `to_stored` made, with its bytes decoded again."""
    if isinstance(value, list):
        return [from_stored(item) for item in value]
    if not isinstance(value, dict):
        return value
    if BYTES_KEY in value:
        return base64.b64decode(value[BYTES_KEY])
    return {key: from_stored(member) for key, member in value.items()}
