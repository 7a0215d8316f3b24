"""The statistics that evals report. They need the `evals` extra."""

import importlib.util
import random
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

from hindgate.core import ConfigError

T = TypeVar("T")

_RESAMPLES = 1000
_TAIL_SHARE = 0.025  # at each end of a 95% interval
_DECIMALS = 4


def require_extra() -> None:
    """Raise a `ConfigError` unless scipy and matplotlib are installed.

    Call this before any work, so that a long run cannot fail at its last step.
    """
    missing = [name for name in ("scipy", "matplotlib") if importlib.util.find_spec(name) is None]
    if missing:
        raise ConfigError(f"the evals need {' and '.join(missing)}; run: pip install 'hindgate[evals]'")


def rate(count: int, total: int) -> dict[str, Any]:
    """Return `count` of `total` as a rate, with its exact (Clopper-Pearson) 95% interval.

    The keys are `count`, `of`, `rate`, `low` and `high`. The rate is None if `total` is 0.
    """
    if total == 0:
        return {"count": count, "of": 0, "rate": None, "low": 0.0, "high": 1.0}
    low, high = _import_scipy_stats().binomtest(count, total).proportion_ci()
    return {
        "count": count,
        "of": total,
        "rate": round(count / total, _DECIMALS),
        "low": round(float(low), _DECIMALS),
        "high": round(float(high), _DECIMALS),
    }


def share(flags: Sequence[bool]) -> dict[str, Any]:
    """Return how many of the flags are true, as a `rate` with its interval."""
    return rate(sum(flags), len(flags))


def auroc(good_scores: Sequence[float], bad_scores: Sequence[float]) -> float | None:
    """Return the chance that a good row outscores a bad one, with a tie as half.

    None means that one of the two lists is empty.
    """
    if not good_scores or not bad_scores:
        return None
    wins = _import_scipy_stats().mannwhitneyu(good_scores, bad_scores, method="asymptotic").statistic
    pairs = len(good_scores) * len(bad_scores)
    return round(float(wins) / pairs, _DECIMALS)


def sign_test(ours: Sequence[bool], theirs: Sequence[bool]) -> dict[str, Any]:
    """Compare two methods' successes on the same cases.

    Return our `wins`, `losses` and `ties`, and `p`, the exact two-sided p-value.
    """
    pairs = list(zip(ours, theirs, strict=True))
    wins = sum(we_passed and not they_passed for we_passed, they_passed in pairs)
    losses = sum(they_passed and not we_passed for we_passed, they_passed in pairs)
    p_value = 1.0
    if wins or losses:
        p_value = float(_import_scipy_stats().binomtest(wins, wins + losses).pvalue)
    return {"wins": wins, "losses": losses, "ties": len(pairs) - wins - losses, "p": float(f"{p_value:.3g}")}


def bootstrap(
    rows: Sequence[T], group: Callable[[T], Hashable], statistic: Callable[[Sequence[T]], float | None]
) -> dict[str, float | None]:
    """Return a statistic of the rows as `value`, with its 95% interval as `low` and `high`.

    The value is None for no rows. The interval's ends are None for fewer than two groups.

    Args:
        group: Gives a row's group. Whole groups are resampled, as their rows are not independent.
        statistic: Gives the figure for some rows. A resample for which it is None is left out.
    """
    groups: dict[Hashable, list[T]] = {}
    for row in rows:
        groups.setdefault(group(row), []).append(row)

    estimates = []
    if len(groups) > 1:
        figures = map(statistic, _resamples(list(groups.values())))
        estimates = sorted(figure for figure in figures if figure is not None)

    low = high = None
    if estimates:
        tail_length = int(_TAIL_SHARE * len(estimates))
        low = estimates[tail_length]
        high = estimates[-1 - tail_length]
    value = statistic(rows) if rows else None
    return {"value": _round_or_none(value), "low": _round_or_none(low), "high": _round_or_none(high)}


def _resamples(groups: Sequence[Sequence[T]]) -> Iterator[list[T]]:
    """Yield the rows of each of many draws of whole groups, with replacement and a fixed seed."""
    chance = random.Random(0)
    for _ in range(_RESAMPLES):
        drawn_groups = chance.choices(groups, k=len(groups))
        yield [row for rows in drawn_groups for row in rows]


def _round_or_none(value: float | None) -> float | None:
    return None if value is None else round(value, _DECIMALS)


def _import_scipy_stats() -> Any:
    require_extra()
    from scipy import stats

    return stats
