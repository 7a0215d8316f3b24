"""Fit a pair of texts to a model's length without losing any of either."""

from collections.abc import Sequence

from .errors import Refused

_MIN_ROOM = 16
_MAX_OVERLAP = 128


def split(sides: Sequence[int | None], side: int, limit: int) -> list[list[int]]:
    """The token positions of each window, given which text (0, 1 or neither) each token is from."""
    if len(sides) <= limit:
        return [list(range(len(sides)))]
    moving = [position for position, owner in enumerate(sides) if owner == side]
    fixed = [position for position, owner in enumerate(sides) if owner != side]
    room = limit - len(fixed)
    if room < _MIN_ROOM:
        raise Refused(
            f"Text {1 - side} of a pair takes {len(fixed)} of the model's {limit} tokens, "
            "which leaves no room for the other; shorten it."
        )
    last = len(moving) - room
    starts = [*range(0, last, room - min(room // 3, _MAX_OVERLAP)), last]
    return [sorted(fixed + moving[start : start + room]) for start in starts]
