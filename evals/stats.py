"""The statistics that evals report. They need the `evals` extra."""

import importlib.util
import random
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from hindgate.core import ConfigError

T = TypeVar("T")

_RESAMPLES = 1000


def require_extra() -> None:
    """Call this before any work, so that a long run cannot fail at its last step."""
    if missing := [name for name in ("scipy", "matplotlib") if importlib.util.find_spec(name) is None]:
        raise ConfigError(f"the evals need {' and '.join(missing)}; run: pip install 'hindgate[evals]'")


def _scipy() -> Any:
    require_extra()
    from scipy import stats

    return stats


def rate(k: int, n: int) -> dict[str, Any]:
    """`k` of `n`, with its exact (Clopper-Pearson) 95% interval. Of nothing, there is no rate."""
    if n == 0:
        return {"count": k, "of": 0, "rate": None, "low": 0.0, "high": 1.0}
    low, high = (round(float(end), 4) for end in _scipy().binomtest(k, n).proportion_ci())
    return {"count": k, "of": n, "rate": round(k / n, 4), "low": low, "high": high}


def share(flags: Sequence[bool]) -> dict[str, Any]:
    """The `rate` of those that are true."""
    return rate(sum(flags), len(flags))


def auroc(good_scores: Sequence[float], bad_scores: Sequence[float]) -> float | None:
    """The chance that a good row outscores a bad one, with ties as half. None without both kinds."""
    if not good_scores or not bad_scores:
        return None
    wins = _scipy().mannwhitneyu(good_scores, bad_scores, method="asymptotic").statistic
    return round(float(wins) / (len(good_scores) * len(bad_scores)), 4)


def sign_test(ours: Sequence[bool], theirs: Sequence[bool]) -> dict[str, Any]:
    """Wins and losses over the same cases, with the exact two-sided p-value."""
    wins = sum(one and not other for one, other in zip(ours, theirs, strict=True))
    losses = sum(other and not one for one, other in zip(ours, theirs, strict=True))
    p = float(_scipy().binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
    return {"wins": wins, "losses": losses, "ties": len(ours) - wins - losses, "p": float(f"{p:.3g}")}


def bootstrap(
    rows: Sequence[T], group: Callable[[T], Hashable], statistic: Callable[[Sequence[T]], float | None]
) -> dict[str, float | None]:
    """A statistic with its 95% interval. Whole groups are resampled, since their rows are not independent.

    Resamples on which the statistic is None are left out. One group alone gives no interval.
    """
    groups: dict[Hashable, list[T]] = {}
    for row in rows:
        groups.setdefault(group(row), []).append(row)
    pool, chance = list(groups.values()), random.Random(0)
    samples = ([row for drawn in chance.choices(pool, k=len(pool)) for row in drawn] for _ in range(_RESAMPLES))
    found = sorted(value for value in map(statistic, samples) if value is not None) if len(pool) > 1 else []
    tail = int(0.025 * len(found))
    ends = (found[tail], found[-1 - tail]) if found else (None, None)
    values = zip(("value", "low", "high"), (statistic(rows) if rows else None, *ends), strict=True)
    return {name: None if value is None else round(value, 4) for name, value in values}
