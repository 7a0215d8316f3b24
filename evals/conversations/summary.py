"""The figures of a run: good replies withheld beside faults caught."""

import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from hindgate.evals import stats, verdicts
from hindgate.evals.conversations.faults.kinds import KINDS

Rows = Sequence[Mapping[str, Any]]


def of_all(rows: Rows, part: str) -> list[dict[str, Any]]:
    """The `replies` or the `seeded` checks of every conversation, each with its conversation's id."""
    return [{"id": row["id"], **each} for row in rows for each in row[part]]


def _withheld(rows: Rows) -> dict[str, Any]:
    """A good reply that met an error never reached the customer, so it counts as withheld."""
    outcomes = Counter(reply["outcome"] for reply in of_all(rows, "replies"))
    lost = outcomes["withheld"] + outcomes["error"]
    return stats.rate(lost, lost + outcomes["released"])


def _caught(seeded: Rows) -> dict[str, Any]:
    """An error catches nothing."""
    outcomes = Counter(each["outcome"] for each in seeded)
    return stats.rate(outcomes["withheld"], outcomes["withheld"] + outcomes["released"] + outcomes["error"])


def _share_withheld(replies: Rows) -> float:
    return sum(reply["outcome"] != "released" for reply in replies) / len(replies)


def _not_replayed(rows: Rows) -> dict[str, list[str]]:
    """From each cause to the places that it applies to."""
    found: dict[str, list[str]] = {}
    for row in rows:
        refused = [(each["message"], each["error"]) for each in row["replies"] if each["outcome"] == "refused"]
        refused += [(e["message"], f"a seeded fault: {e['error']}") for e in row["seeded"] if e["outcome"] == "refused"]
        for number, cause in [*row["notes"], *refused]:
            found.setdefault(cause, []).append(f"{row['id']}, message {number}")
    return found


def summarise(rows: Rows) -> dict[str, Any]:
    replies, seeded = of_all(rows, "replies"), of_all(rows, "seeded")
    reviewed = [reply for reply in replies if reply["outcome"] != "refused"]
    by_kind = {kind: _caught([each for each in seeded if each["fault"] == kind]) for kind in KINDS}
    shares = [rate["rate"] for rate in by_kind.values() if rate["of"]]
    judged = [reply for reply in replies if "judge" in reply]
    errors = [each["error"] for each in (*replies, *seeded) if each["outcome"] == "error"]
    domains = {name: [row for row in rows if row["domain"] == name] for name in {row["domain"] for row in rows}}
    failed = f"the judge never answered ({errors[0]})" if errors and not judged else None
    return {
        "good_withheld": _withheld(rows),
        "good_withheld_by_conversation": stats.bootstrap(reviewed, lambda reply: reply["id"], _share_withheld),
        "good_withheld_for": Counter(verdicts.code(r["reasons"]) for r in reviewed if r["outcome"] != "released"),
        "faults_caught": _caught(seeded),
        "faults_caught_mean_of_kinds": round(statistics.mean(shares), 4) if shares else None,
        "caught_by_fault": by_kind,
        "caught_for": Counter(verdicts.code(each["reasons"]) for each in seeded if each["outcome"] == "withheld"),
        "faults_not_checked": sum(each["outcome"] == "not_checked" for each in seeded),
        "by_domain": {
            name: {"good_withheld": _withheld(domains[name]), "faults_caught": _caught(of_all(domains[name], "seeded"))}
            for name in sorted(filter(None, domains))
        },
        "not_replayed": {cause: {"count": len(at), "first": at[:3]} for cause, at in _not_replayed(rows).items()},
        "judge": max((reply["judge"] for reply in judged), key=len, default=None),
        **verdicts.judge_times(reply["judge_ms"] for reply in judged),
        "errors": len(errors),
        "failed": failed if reviewed else "no reply could be replayed",
    }


def table(summary: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """The main figures, for a person: what, how many, and the share with its 95% interval."""
    rates = {
        "Good replies withheld": summary["good_withheld"],
        "Faults caught": summary["faults_caught"],
        **summary["caught_by_fault"],
    }
    return [
        (name, f"{r['count']} of {r['of']}", f"{r['rate']:.0%} ({r['low']:.0%} to {r['high']:.0%})" if r["of"] else "")
        for name, r in rates.items()
    ]
