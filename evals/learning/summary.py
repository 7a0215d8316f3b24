"""Shares of the maximum by arm and round. Intervals resample whole vendors."""

from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path
from statistics import fmean
from typing import Any

from hindgate.evals import stats
from hindgate.evals.learning.buyers import ARMS

Rows = Sequence[dict[str, Any]]

_SCORED_ROUNDS = 5
_AIM_SHARE, _AIM_RATIO = 0.85, 1.9


def summarise(rows: Rows, arms: Sequence[str]) -> dict[str, Any]:
    rounds = sorted({row["round"] for row in rows})
    late = [row for row in rows if row["round"] in rounds[-_SCORED_ROUNDS:]]
    scores = {arm: _share(_of(arm, late)) for arm in arms}
    ratio = stats.bootstrap(late, itemgetter("vendor"), _ratio)
    return {
        "shows": "That the loop works on simulated vendors, not real savings.",
        "measure": f"Share of the vendor's maximum discount, over the last {_SCORED_ROUNDS} rounds.",
        **{arm: score["value"] for arm, score in scores.items()},
        "scoreboard_over_no_memory": ratio,
        "aim": {
            "share": _AIM_SHARE,
            "ratio": _AIM_RATIO,
            "met": (scores["scoreboard"]["value"] or 0) >= _AIM_SHARE and (ratio["value"] or 0) >= _AIM_RATIO,
        },
        "arms": {
            arm: {
                "ranked_by": ARMS[arm].ranked_by,
                **scores[arm],
                "mean_ask": round(fmean(row["ask"] for row in _of(arm, late)), 4),
                "negotiations": len(_of(arm, rows)),
                "incomplete_drafts": sum(row["guessed"] for row in _of(arm, rows)),
            }
            for arm in arms
        },
        "curves": {
            arm: {str(turn): _share([row for row in _of(arm, rows) if row["round"] == turn]) for turn in rounds}
            for arm in arms
        },
    }


def _of(arm: str, rows: Rows) -> Rows:
    return [row for row in rows if row["arm"] == arm]


def _mean(rows: Rows) -> float:
    return fmean(row["share"] for row in rows)


def _share(rows: Rows) -> dict[str, float | None]:
    return stats.bootstrap(rows, itemgetter("vendor"), _mean)


def _ratio(rows: Rows) -> float | None:
    baseline = _mean(_of("no_memory", rows))
    return _mean(_of("scoreboard", rows)) / baseline if baseline else None


def plot(figures: dict[str, Any], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"svg.fonttype": "none"}):
        figure = Figure(figsize=(7, 4), layout="constrained")
        axes = figure.subplots()
        for arm, curve in figures["curves"].items():
            rounds = [int(turn) for turn in curve]
            values, lows, highs = ([point[end] for point in curve.values()] for end in ("value", "low", "high"))
            (line,) = axes.plot(rounds, values, marker=".", label=f"{arm} (ranked by {ARMS[arm].ranked_by})")
            if None not in lows:  # one vendor gives no interval
                axes.fill_between(rounds, lows, highs, color=line.get_color(), alpha=0.15, linewidth=0)
        axes.set(xticks=rounds, ylim=(0, 1), xlabel="Negotiation", ylabel="Share of the maximum, with 95% interval")
        figure.legend(loc="outside upper center", ncols=2, frameon=False)
        figure.savefig(path, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
