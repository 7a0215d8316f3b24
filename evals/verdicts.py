"""What the evals of replies keep of the gate's decisions, and the figures that they share."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import Any

from hindgate.core.judging import Claim

_MOST_CLAIMS = 10
_MOST_DETAIL_CHARS = 500


def failing_claims(claims: Iterable[Claim]) -> list[dict[str, Any]]:
    """Return the first few claims that have a problem as dicts, with long details cut short."""
    failing = [claim for claim in claims if claim.problem]
    return [
        {**claim.model_dump(exclude={"citations"}), "detail": claim.detail[:_MOST_DETAIL_CHARS]}
        for claim in failing[:_MOST_CLAIMS]
    ]


def first_reason_code(reasons: Sequence[str]) -> str:
    """Return the first reason without its sentence's number ("X:2" gives "X"), or "NO_REASON"."""
    if not reasons:
        return "NO_REASON"
    return reasons[0].partition(":")[0]


def fullest_judge_name(names: Iterable[str]) -> str | None:
    """Return the longest of the names under which a judge answered, or None if it never did."""
    return max(names, key=len, default=None)


def judge_times(elapsed_ms: Iterable[float]) -> dict[str, float | None]:
    """Return the median and the 95th percentile (by nearest rank), or None for both if empty."""
    times = sorted(elapsed_ms)
    if not times:
        return {"judge_median_ms": None, "judge_p95_ms": None}
    p95_rank = math.ceil(0.95 * len(times))
    return {"judge_median_ms": round(statistics.median(times), 1), "judge_p95_ms": times[p95_rank - 1]}


def judge_failure(errors: Sequence[str], judge_answered: bool) -> str | None:
    """Return why a run failed if it met errors and its judge never answered, and else None."""
    if errors and not judge_answered:
        return f"the judge never answered ({errors[0]})"
    return None
