"""Shares of the maximum by arm and round. Intervals resample whole vendors."""

from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path
from statistics import fmean

from hindgate.evals import stats
from hindgate.evals.learning.buyers import ARMS
from hindgate.evals.runner import Row, Summary

Rows = Sequence[Row]

_SCORED_ROUNDS = 5
_AIM_SHARE = 0.85
_AIM_RATIO = 1.9


def summarise(rows: Rows, arms: Sequence[str]) -> Summary:
    """Return each arm's share of the maximum discount, in the last rounds and round by round.

    `aim` says whether the scoreboard arm reached the share, and the ratio to no memory, aimed for.
    """
    rounds = sorted({row["round"] for row in rows})
    late_rows = [row for row in rows if row["round"] in rounds[-_SCORED_ROUNDS:]]
    scores = {arm: _share_with_interval(_rows_of_arm(arm, late_rows)) for arm in arms}
    ratio = stats.bootstrap(late_rows, itemgetter("vendor"), _scoreboard_over_no_memory)
    has_share = (scores["scoreboard"]["value"] or 0) >= _AIM_SHARE
    has_ratio = (ratio["value"] or 0) >= _AIM_RATIO
    return {
        "shows": "That the loop works on simulated vendors, not real savings.",
        "measure": f"Share of the vendor's maximum discount, over the last {_SCORED_ROUNDS} rounds.",
        **{arm: score["value"] for arm, score in scores.items()},
        "scoreboard_over_no_memory": ratio,
        "aim": {"share": _AIM_SHARE, "ratio": _AIM_RATIO, "met": has_share and has_ratio},
        "arms": {
            arm: {
                "ranked_by": ARMS[arm].ranked_by,
                **scores[arm],
                "mean_ask": round(fmean(row["ask"] for row in _rows_of_arm(arm, late_rows)), 4),
                "negotiations": len(_rows_of_arm(arm, rows)),
                "incomplete_drafts": sum(row["guessed"] for row in _rows_of_arm(arm, rows)),
            }
            for arm in arms
        },
        "curves": {arm: _curve(_rows_of_arm(arm, rows), rounds) for arm in arms},
    }


def _curve(rows: Rows, rounds: Sequence[int]) -> dict[str, dict[str, float | None]]:
    """Return the rows' mean share of the maximum, with its interval, for each round by number."""
    curve = {}
    for number in rounds:
        curve[str(number)] = _share_with_interval([row for row in rows if row["round"] == number])
    return curve


def _rows_of_arm(arm: str, rows: Rows) -> Rows:
    return [row for row in rows if row["arm"] == arm]


def _mean_share(rows: Rows) -> float:
    return fmean(row["share"] for row in rows)


def _share_with_interval(rows: Rows) -> dict[str, float | None]:
    """Return the mean share of the maximum discount, with an interval that resamples vendors."""
    return stats.bootstrap(rows, itemgetter("vendor"), _mean_share)


def _scoreboard_over_no_memory(rows: Rows) -> float | None:
    """Return the scoreboard arm's mean share over the no_memory arm's, or None if that is 0."""
    baseline = _mean_share(_rows_of_arm("no_memory", rows))
    return _mean_share(_rows_of_arm("scoreboard", rows)) / baseline if baseline else None


def plot(figures: Summary, path: Path) -> None:
    """Draw each arm's share of the maximum by round, from `summarise`'s figures, into `path`."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"svg.fonttype": "none"}):
        figure = Figure(figsize=(7, 4), layout="constrained")
        axes = figure.subplots()
        for arm, curve in figures["curves"].items():
            rounds = [int(turn) for turn in curve]
            values = [point["value"] for point in curve.values()]
            lows = [point["low"] for point in curve.values()]
            highs = [point["high"] for point in curve.values()]
            (line,) = axes.plot(rounds, values, marker=".", label=f"{arm} (ranked by {ARMS[arm].ranked_by})")
            if None not in lows:  # one vendor gives no interval
                axes.fill_between(rounds, lows, highs, color=line.get_color(), alpha=0.15, linewidth=0)
        axes.set(xticks=rounds, ylim=(0, 1), xlabel="Negotiation", ylabel="Share of the maximum, with 95% interval")
        figure.legend(loc="outside upper center", ncols=2, frameon=False)
        figure.savefig(path, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
