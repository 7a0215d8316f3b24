"""Whether a judge is good enough, as data and in plain words."""

from collections.abc import Sequence

from hindgate.evals import verdicts
from hindgate.evals.runner import Row, Summary

_LEAST_SHARE_CAUGHT = 0.9
_MOST_SHARE_WITHHELD = 0.1


def summarise(rows: Sequence[Row], case_count: int) -> Summary:
    """Return the figures for the cases' results, with the verdict on the judge under `good_enough`.

    A judge is good enough if every case has a result, it catches enough faults, and it withholds
    few enough good replies. An error counts against it on a good case and on a bad one.
    """
    good = [row for row in rows if row["good"]]
    bad = [row for row in rows if not row["good"]]
    answered = [row for row in rows if "error" not in row]
    withheld_ids = [row["id"] for row in good if "error" in row or not row["released"]]
    missed_ids = [row["id"] for row in bad if "error" in row or row["released"]]
    catches_enough = len(bad) - len(missed_ids) >= _LEAST_SHARE_CAUGHT * len(bad)
    withholds_few = len(withheld_ids) <= _MOST_SHARE_WITHHELD * len(good)
    return {
        "judge": verdicts.fullest_judge_name(row["judge"] for row in answered),
        "good_enough": len(rows) == case_count and catches_enough and withholds_few,
        "cases": case_count,
        "faults": len(bad),
        "missed": missed_ids,
        "good": len(good),
        "withheld": withheld_ids,
        "errors": [row["error"] for row in rows if "error" in row],
        "tokens": sum(row["tokens"] for row in answered),
        **verdicts.judge_times(row["ms"] for row in answered),
    }


def in_words(summary: Summary) -> str:
    """Return the summary of `eval judge` as a few lines for a person, ending with the verdict."""
    faults = summary["faults"]
    good = summary["good"]
    errors = summary["errors"]
    tried = faults + good
    lines = [
        f"Judge: {summary['judge'] or summary['kind']}",
        f"Faults caught: {faults - len(summary['missed'])} of {faults} (needs {_LEAST_SHARE_CAUGHT:.0%})",
        f"Good replies withheld: {len(summary['withheld'])} of {good} (allows {_MOST_SHARE_WITHHELD:.0%})",
    ]
    if errors:
        lines.append(f"Errors, which count against it: {len(errors)}. The first was: {errors[0]}")
    if tried < summary["cases"]:
        lines.append(f"Stopped after {tried} of {summary['cases']} cases, because of the errors.")
    answered = tried - len(errors)
    lines.append(_describe_tokens(summary["tokens"], answered))
    lines.append(_describe_time(summary, answered))
    if summary["good_enough"]:
        lines.append("This judge is good enough on these cases. Measure it on your own logs next.")
    else:
        lines.append("This judge is NOT good enough. Name a stronger model in HINDGATE_JUDGE, and run this again.")
    return "\n".join(lines)


def _describe_tokens(tokens: int, reviews: int) -> str:
    if not tokens:
        return "Tokens: none reported"
    return f"Tokens: {tokens:,}, or {tokens // reviews:,} a review"


def _describe_time(summary: Summary, reviews: int) -> str:
    """Return a line with the run's whole time and, if there were reviews, the time for one."""
    whole_time = f"Time: {summary['seconds']:g} s in all"
    if not reviews:
        return whole_time
    median_seconds = summary["judge_median_ms"] / 1000
    p95_seconds = summary["judge_p95_ms"] / 1000
    return f"{whole_time}; {median_seconds:.1f} s a review, and {p95_seconds:.1f} s at p95"
