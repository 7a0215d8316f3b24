"""How much a decision matters, and for how long. Hindsight has neither notion, so both are ours."""

from collections.abc import Callable
from datetime import timedelta
from itertools import pairwise

from hindgate.core.audit import FAILED, Entry, Ruled

Importance = Callable[[Entry], float]

_IMPORTANCE: dict[Ruled, float] = {"DENY": 0.9, "REFER": 0.85, "REQUIRE_APPROVAL": 0.85, "MONITOR": 0.7, "ALLOW": 0.55}
_DAYS = ((0.0, 1), (0.55, 7), (0.7, 21), (0.85, 56), (0.9, 180), (1.0, 730))
_HALF_LIVES = 3


def default_importance(entry: Entry) -> float:
    return _IMPORTANCE[entry.action]


def is_remembered(entry: Entry) -> bool:
    """Every answer passes two gates, and their routine ALLOWs would drown the rest."""
    return entry.kind != "erasure" and entry.stage != FAILED and (entry.kind, entry.action) != ("gate", "ALLOW")


def lifetime(importance: float) -> timedelta:
    """Grows geometrically between the points of `_DAYS`."""
    (low, shorter), (high, longer) = next(span for span in pairwise(_DAYS) if importance <= span[1][0])
    return timedelta(days=shorter * (longer / shorter) ** ((importance - low) / (high - low)))


def strength(importance: float, age: timedelta) -> float:
    """Halves three times over the lifetime, and is then 0: the decision has faded."""
    spent = max(age / lifetime(importance), 0)
    return importance * 0.5 ** (_HALF_LIVES * spent) if spent < 1 else 0.0
