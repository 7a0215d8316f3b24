"""Finds the agents and tools whose denial rate has left its own baseline.

Each is put to Fisher's exact test, with Holm's correction for the number of tests.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from hindgate.core.audit import Entry

_ROUNDING_MARGIN = 1e-7  # added to a log of a chance, so that rounding breaks no tie


@dataclass
class Tally:
    """How many decisions there were in a period, and how many of them were denials."""

    denied: int = 0
    total: int = 0


@dataclass(frozen=True)
class Anomaly:
    """A change in one agent's denial rate that is too large to be chance.

    Attributes:
        subject: A tool's name, or else the gate's stage in brackets, such as "(review)".
        p_value: The test's p-value, after the correction.
    """

    agent_id: str
    subject: str
    baseline: Tally
    recent: Tally
    p_value: float


@dataclass(frozen=True)
class AnomalyReport:
    """The anomalies in a stretch of the audit log, with the smallest p-value first.

    Attributes:
        tested: How many pairs of an agent and a subject had decisions in both periods.
        without_baseline: How many had only recent decisions, and so could not be tested.
    """

    tested: int
    without_baseline: int
    anomalies: list[Anomaly]


@dataclass
class _Periods:
    """The decisions on one agent and subject, before the recent period and within it."""

    baseline: Tally = field(default_factory=Tally)
    recent: Tally = field(default_factory=Tally)


def _log_choose(n: int, k: int) -> float:
    """Return the natural logarithm of the number of ways to choose k things out of n."""
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def fisher(one: Tally, other: Tally) -> float:
    """Return the two-sided p-value of Fisher's exact test that two tallies have one denial rate.

    It is the chance, at one shared rate, of a split of the denials that is no likelier than theirs.
    """
    denied = one.denied + other.denied
    log_all_ways = _log_choose(one.total + other.total, denied)

    def log_chance_of_split(denied_in_one: int) -> float:
        """Return the log of the chance that just this many denials fall in the first tally."""
        log_ways = _log_choose(one.total, denied_in_one) + _log_choose(other.total, denied - denied_in_one)
        return log_ways - log_all_ways

    observed = log_chance_of_split(one.denied) + _ROUNDING_MARGIN
    possible_splits = range(max(0, denied - other.total), min(denied, one.total) + 1)
    log_chances = map(log_chance_of_split, possible_splits)
    return min(1.0, math.fsum(math.exp(log_chance) for log_chance in log_chances if log_chance <= observed))


def find(entries: Iterable[Entry], recent_from: datetime, alpha: float) -> AnomalyReport:
    """Return the agents and tools whose denial rate since `recent_from` differs from before.

    Args:
        alpha: The most that the chance of any false alarm in the whole report may be.
    """
    periods_by_key = _count_decisions(entries, recent_from)
    tests = sorted(
        (fisher(periods.baseline, periods.recent), key)
        for key, periods in periods_by_key.items()
        if periods.baseline.total and periods.recent.total
    )
    anomalies = []
    corrected_p_value = 0.0
    for rank, (p_value, key) in enumerate(tests):
        corrected_p_value = max(corrected_p_value, p_value * (len(tests) - rank))  # Holm's correction
        if corrected_p_value > alpha:
            break
        agent_id, subject = key
        periods = periods_by_key[key]
        anomalies.append(Anomaly(agent_id, subject, periods.baseline, periods.recent, corrected_p_value))
    without_baseline = sum(periods.baseline.total == 0 for periods in periods_by_key.values())
    return AnomalyReport(tested=len(tests), without_baseline=without_baseline, anomalies=anomalies)


def _count_decisions(entries: Iterable[Entry], recent_from: datetime) -> dict[tuple[str, str], _Periods]:
    """Return the counts of decisions and denials before and since `recent_from`.

    They are keyed by agent's id, and tool or stage. People's decisions and erasures are left out.
    """
    periods_by_key: defaultdict[tuple[str, str], _Periods] = defaultdict(_Periods)
    for entry in entries:
        if entry.kind in ("human", "erasure"):
            continue
        subject = entry.tool_name or f"({entry.stage or entry.kind})"
        periods = periods_by_key[entry.agent_id, subject]
        tally = periods.recent if entry.at >= recent_from else periods.baseline
        tally.total += 1
        if entry.action == "DENY":
            tally.denied += 1
    return periods_by_key
