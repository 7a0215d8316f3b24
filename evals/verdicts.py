"""What the evals of replies keep of the gate's decisions, and the figures that they share."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import Any

from hindgate.core.judging import Claim

_MOST_CLAIMS = 10
_MOST_CHARS = 500


def failing(claims: Iterable[Claim]) -> list[dict[str, Any]]:
    """The first few claims that have a problem, with long details cut."""
    return [
        {**claim.model_dump(exclude={"citations"}), "detail": claim.detail[:_MOST_CHARS]}
        for claim in claims
        if claim.problem
    ][:_MOST_CLAIMS]


def code(reasons: Sequence[str]) -> str:
    """The first reason, without the number of its sentence."""
    return reasons[0].partition(":")[0] if reasons else "NO_REASON"


def judge_times(elapsed_ms: Iterable[float]) -> dict[str, float | None]:
    """The median, and the 95th percentile by nearest rank."""
    times = sorted(elapsed_ms)
    return {
        "judge_median_ms": round(statistics.median(times), 1) if times else None,
        "judge_p95_ms": times[math.ceil(0.95 * len(times)) - 1] if times else None,
    }
