"""Says how much a decision matters, and for how long, since Hindsight has neither notion."""

from collections.abc import Callable
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

from hindgate.core.audit import FAILED, Entry, Ruled

Importance = Callable[[Entry], float]
"""Takes an entry of the audit log, and returns how much it matters, from 0 to 1."""


class _Point(NamedTuple):
    """How many days a decision of this importance lasts."""

    importance: float
    days: int


_IMPORTANCE: dict[Ruled, float] = {
    "DENY": 0.9,
    "REFER": 0.85,
    "REQUIRE_APPROVAL": 0.85,
    "MONITOR": 0.7,
    "ALLOW": 0.55,
}
_LIFETIMES = (
    _Point(0.0, days=1),
    _Point(0.55, days=7),
    _Point(0.7, days=21),
    _Point(0.85, days=56),
    _Point(0.9, days=180),
    _Point(1.0, days=730),
)
_HALF_LIVES = 3


def default_importance(entry: Entry) -> float:
    """Return how much a decision matters, by its ruling: from 0.55 for ALLOW to 0.9 for DENY."""
    return _IMPORTANCE[entry.action]


def is_remembered(entry: Entry) -> bool:
    """Return whether an audit entry belongs in the memory bank of decisions.

    Erasures and failed requests do not. Nor does an ALLOW of a reply, since every answer has two of
    those, and they would drown the rest.
    """
    is_routine = entry.kind == "gate" and entry.action == "ALLOW"
    return entry.kind != "erasure" and entry.stage != FAILED and not is_routine


def lifetime(importance: float) -> timedelta:
    """Return how long a decision is remembered: from a day at importance 0 to two years at 1.

    It grows geometrically between the points of `_LIFETIMES`.
    """
    spans = pairwise(_LIFETIMES)
    lower, upper = next((start, end) for start, end in spans if importance <= end.importance)
    share_of_span = (importance - lower.importance) / (upper.importance - lower.importance)
    return timedelta(days=lower.days * (upper.days / lower.days) ** share_of_span)


def strength(importance: float, age: timedelta) -> float:
    """Return how much a decision still matters at this age.

    That starts at its importance, halves three times over its lifetime, and is 0 from then on.
    """
    share_of_life = max(age / lifetime(importance), 0)
    if share_of_life >= 1:
        return 0.0
    remaining_share: float = 0.5 ** (_HALF_LIVES * share_of_life)
    return importance * remaining_share
