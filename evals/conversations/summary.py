"""The figures of a run: good replies withheld, beside faults caught."""

import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from hindgate.evals import report, stats, verdicts
from hindgate.evals.conversations.faults.kinds import KINDS
from hindgate.evals.runner import Summary

Rows = Sequence[Mapping[str, Any]]

_PLACES_NAMED = 3


def summarise(rows: Rows) -> Summary:
    """Return a run's figures from its row for each conversation.

    A reply or a fault that the graph refused to replay is in no rate. `not_replayed` counts it.
    """
    replies = collect_results(rows, "replies")
    seeded = collect_results(rows, "seeded")
    writes = collect_results(rows, "writes")
    reviewed = [reply for reply in replies if reply["outcome"] != "refused"]
    withheld = [reply for reply in reviewed if reply["outcome"] != "released"]
    judged = [reply for reply in replies if "judge" in reply]
    caught = [fault for fault in seeded if fault["outcome"] == "withheld"]
    errors = [result["error"] for result in (*replies, *seeded, *writes) if result["outcome"] == "error"]
    caught_by_kind = {kind: _caught_rate([fault for fault in seeded if fault["fault"] == kind]) for kind in KINDS}
    shares_caught = [rate["rate"] for rate in caught_by_kind.values() if rate["of"]]
    failure = verdicts.judge_failure(errors, judge_answered=bool(judged))
    if not reviewed:
        failure = "no reply could be replayed"
    return {
        "good_withheld": _withheld_rate(replies),
        "good_withheld_by_conversation": stats.bootstrap(reviewed, lambda reply: reply["id"], _share_not_released),
        "good_withheld_for": _count_first_reasons(withheld),
        "faults_caught": _caught_rate(seeded),
        "faults_caught_mean_of_kinds": round(statistics.mean(shares_caught), 4) if shares_caught else None,
        "caught_by_fault": caught_by_kind,
        "caught_for": _count_first_reasons(caught),
        "faults_not_checked": sum(fault["outcome"] == "not_checked" for fault in seeded),
        "writes_stopped": _stopped_rate(writes),
        "writes_stopped_for": Counter(write["reasons"][0] for write in writes if write["outcome"] == "stopped"),
        "writes_not_checked": sum(write["outcome"] == "refused" for write in writes),
        "by_domain": _rates_by_domain(rows),
        "not_replayed": _not_replayed_by_cause(rows),
        "judge": verdicts.fullest_judge_name(reply["judge"] for reply in judged),
        **verdicts.judge_times(reply["judge_ms"] for reply in judged),
        "errors": len(errors),
        "failed": failure,
    }


def table(summary: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Return the main figures as rows such as ("Faults caught", "1 of 4", "25% (1% to 81%)")."""
    rates = {
        "Good replies withheld": summary["good_withheld"],
        "Faults caught": summary["faults_caught"],
        **summary["caught_by_fault"],
        "Logged writes stopped": summary["writes_stopped"],
    }
    rows = []
    for name, rate in rates.items():
        share = report.format_interval(rate) if rate["of"] else ""
        rows.append((name, f"{rate['count']} of {rate['of']}", share))
    return rows


def collect_results(rows: Rows, part: Literal["replies", "seeded", "writes"]) -> list[dict[str, Any]]:
    """Return every row's results for replies, faults or writes, each with its conversation's id."""
    return [{"id": row["id"], **result} for row in rows for result in row.get(part, ())]


def _withheld_rate(replies: Rows) -> dict[str, Any]:
    """Return the rate of good replies withheld. One that met an error counts as withheld."""
    outcomes = Counter(reply["outcome"] for reply in replies)
    not_released = outcomes["withheld"] + outcomes["error"]
    return stats.rate(not_released, not_released + outcomes["released"])


def _caught_rate(faults: Rows) -> dict[str, Any]:
    """Return the rate at which the faults that were checked were withheld. An error is no catch."""
    outcomes = Counter(fault["outcome"] for fault in faults)
    checked = outcomes["withheld"] + outcomes["released"] + outcomes["error"]
    return stats.rate(outcomes["withheld"], checked)


def _stopped_rate(writes: Rows) -> dict[str, Any]:
    """Return the rate of logged writes stopped. One that met an error counts, as it would not run."""
    outcomes = Counter(write["outcome"] for write in writes)
    not_allowed = outcomes["stopped"] + outcomes["error"]
    return stats.rate(not_allowed, not_allowed + outcomes["allowed"])


def _share_not_released(replies: Rows) -> float:
    return sum(reply["outcome"] != "released" for reply in replies) / len(replies)


def _count_first_reasons(results: Rows) -> Counter[str]:
    return Counter(verdicts.first_reason_code(result["reasons"]) for result in results)


def _rates_by_domain(rows: Rows) -> Summary:
    """Return the rates of good replies withheld and of faults caught, for each named domain."""
    rates = {}
    for domain in sorted({row["domain"] for row in rows if row["domain"]}):
        domain_rows = [row for row in rows if row["domain"] == domain]
        rates[domain] = {
            "good_withheld": _withheld_rate(collect_results(domain_rows, "replies")),
            "faults_caught": _caught_rate(collect_results(domain_rows, "seeded")),
        }
    return rates


def _not_replayed_by_cause(rows: Rows) -> Summary:
    """Return each cause for not replaying a message as logged, with its count and first cases."""
    places_by_cause: dict[str, list[str]] = {}
    for row in rows:
        notes = list(row["notes"])
        for reply in row["replies"]:
            if reply["outcome"] == "refused":
                notes.append((reply["message"], reply["error"]))
        for fault in row["seeded"]:
            if fault["outcome"] == "refused":
                notes.append((fault["message"], f"a seeded fault: {fault['error']}"))
        for number, cause in notes:
            places_by_cause.setdefault(cause, []).append(f"{row['id']}, message {number}")
    return {cause: {"count": len(places), "first": places[:_PLACES_NAMED]} for cause, places in places_by_cause.items()}
