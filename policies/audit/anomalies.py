"""Agents and tools whose denial rate left its own baseline: Fisher's exact test, with Holm's correction."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from hindgate.core.audit import Entry


@dataclass
class Tally:
    denied: int = 0
    total: int = 0


@dataclass(frozen=True)
class Anomaly:
    """`subject` is a tool, or else the gate's stage in brackets. `p_value` is corrected."""

    agent_id: str
    subject: str
    baseline: Tally
    recent: Tally
    p_value: float


@dataclass(frozen=True)
class Findings:
    tested: int
    without_baseline: int
    anomalies: list[Anomaly]


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def fisher(one: Tally, other: Tally) -> float:
    """Two-sided: the chance, at one shared rate, of a split of the denials that is no likelier than this."""
    denied = one.denied + other.denied
    all_ways = _log_choose(one.total + other.total, denied)

    def log_chance(k: int) -> float:
        return _log_choose(one.total, k) + _log_choose(other.total, denied - k) - all_ways

    seen = log_chance(one.denied) + 1e-7  # so that rounding breaks no tie
    splits = map(log_chance, range(max(0, denied - other.total), min(denied, one.total) + 1))
    return min(1.0, math.fsum(math.exp(each) for each in splits if each <= seen))


def find(entries: Iterable[Entry], recent_from: datetime, alpha: float) -> Findings:
    """`alpha` bounds the chance of any false alarm in the whole list. People's decisions are left out."""
    tallies: defaultdict[tuple[str, str], tuple[Tally, Tally]] = defaultdict(lambda: (Tally(), Tally()))
    for entry in entries:
        if entry.kind not in ("human", "erasure"):
            pair = tallies[entry.agent_id, entry.tool_name or f"({entry.stage or entry.kind})"]
            tally = pair[entry.at >= recent_from]
            tally.denied += entry.action == "DENY"
            tally.total += 1
    tests = sorted((fisher(*pair), key) for key, pair in tallies.items() if pair[0].total and pair[1].total)
    found, corrected = [], 0.0
    for rank, (p_value, key) in enumerate(tests):
        corrected = max(corrected, p_value * (len(tests) - rank))
        if corrected > alpha:
            break
        found.append(Anomaly(*key, *tallies[key], corrected))
    return Findings(len(tests), sum(not baseline.total for baseline, _ in tallies.values()), found)
