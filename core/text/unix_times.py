"""Reads a number in a record as a Unix time."""

import re
from datetime import UTC, datetime

_TIME_FIELD = re.compile(r"time|date|\b(?:ts|at|created|updated|expir\w+|start|end)$")
_FIRST_SECOND = 10**9  # in 2001
_LAST_SECOND = 4 * 10**9  # in 2096


def as_text(number: float) -> str | None:
    """Return seconds or milliseconds since 1970 as "2027-02-17T12:00Z". None if neither falls in 2001 to 2096."""
    for per_second in (1, 1000):
        if _FIRST_SECOND * per_second <= number < _LAST_SECOND * per_second:
            return f"{datetime.fromtimestamp(number / per_second, UTC):%Y-%m-%dT%H:%MZ}"
    return None


def is_time_field(name: str) -> bool:
    """Return whether a field's name, in words, says that it holds a time."""
    return bool(_TIME_FIELD.search(name))
