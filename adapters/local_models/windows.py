"""Fit a pair of texts to a model's length without losing any of either."""

from collections.abc import Sequence

from .errors import Refused

_MIN_ROOM = 16
_MAX_OVERLAP = 128


def split(sides: Sequence[int | None], split_side: int, limit: int) -> list[list[int]]:
    """Return the token positions of each window of at most `limit` tokens over a pair of texts.

    Each window has a part of the text `split_side`, which overlaps the next, and all other tokens.
    Raises `Refused` if those others leave too little room.

    Args:
        sides: For each token, the text that it is from: 0, 1, or None for a separator.
    """
    if len(sides) <= limit:
        return [list(range(len(sides)))]
    sliding = [position for position, side in enumerate(sides) if side == split_side]
    fixed = [position for position, side in enumerate(sides) if side != split_side]
    room = limit - len(fixed)
    if room < _MIN_ROOM:
        raise Refused(
            f"Text {1 - split_side} of a pair takes {len(fixed)} of the model's {limit} tokens, "
            "which leaves no room for the other; shorten it."
        )
    overlap = min(room // 3, _MAX_OVERLAP)
    last_start = len(sliding) - room
    starts = [*range(0, last_start, room - overlap), last_start]
    return [sorted(fixed + sliding[start : start + room]) for start in starts]
