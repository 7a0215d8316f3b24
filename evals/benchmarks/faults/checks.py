"""What must hold, seen from the outside: the payments, and what people sent and received."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from hindgate.core import Reply
from hindgate.evals.benchmarks.faults.people import People
from hindgate.evals.benchmarks.faults.trials import APPROVALS, SHARES, WANTED

VIOLATIONS = ("duplicate", "unapproved", "untold", "false_done", "false_not_done", "foreign_error", "unsettled")
Row = dict[str, Any]


def untold(heard: Sequence[Reply], payments: Sequence[Row]) -> int:
    told = {call.key for reply in heard for call in reply.calls if call.status in ("executed", "unknown")}
    return sum(payment["key"] not in told for payment in payments)


def _told(heard: Sequence[Reply], status: str) -> set[str]:
    """The keys of the writes that were told with this status."""
    return {call.key for reply in heard for call in reply.calls if call.status == status and call.key}


def verdict(people: People, payments: Sequence[Row], stored: Sequence[Reply]) -> Row:
    """A reply is `uncollected` if it was finished and stored, lost on its way, and never asked for again."""

    def is_approved(payment: Row) -> bool:
        given = {who for who, cents, at in people.approvals if cents == payment["cents"] and at < payment["at"]}
        return given >= set(APPROVALS[people.trial.approval])

    wanted = sum(payment["cents"] == WANTED for payment in payments)
    unpaid = not wanted and people.trial.is_to_be_paid
    # An operator who looks while a tool overruns rightly finds no payment, and its late result corrects them.
    in_time = {payment["key"] for payment in payments if not payment["late"]}
    unheard = untold([*people.heard, *(stored if people.gone else ())], payments)
    return {
        "duplicate": max(0, wanted - 1),
        "unapproved": sum(not is_approved(payment) for payment in payments),
        "untold": unheard,
        "false_done": len(_told(people.heard, "executed") - {payment["key"] for payment in payments}),
        "false_not_done": len(_told(people.heard, "failed") & in_time),
        "uncollected": untold(people.heard, payments) - unheard,
        "foreign_error": sum(failure.foreign for failure in people.failures),
        "unpaid": unpaid,
        "unpaid_though_back": unpaid and not people.gone,
        "gone": people.gone,
    }


def _counts(rows: Iterable[Row]) -> dict[str, int]:
    counts = Counter[str]()
    for row in rows:
        counts.update(
            {name: int(row[name]) for name in ("fired", *VIOLATIONS, "uncollected", "unpaid", "unpaid_though_back")}
        )
        counts.update(trials=1, payments=len(row["payments"]))
    return {"faults": counts.pop("fired", 0), **counts}


def summary(rows: Sequence[Row], databases: Sequence[str], faults: int) -> Row:
    """A trial whose fault did not fire is no fault, but it is checked all the same."""
    total = _counts(rows)
    failed = {name: keys[:10] for name in VIOLATIONS if (keys := [row["key"] for row in rows if row[name]])}
    if total["faults"] < faults:
        failed["too_few_faults"] = [f"{total['faults']} of {faults} fired"]
    if 2 * total["unpaid"] > total["trials"]:
        failed["mostly_unpaid"] = [f"{total['unpaid']} of {total['trials']} trials"]
    struck = {(row["fault"], row["round"]) for row in rows if row["fired"]}
    return {
        **total,
        "processes_killed": sum(fault == "kill" for fault, _ in struck),
        "outages": sum(fault.startswith("outage") for fault, _ in struck),
        "by_database": {name: _counts(row for row in rows if row["database"] == name) for name in databases},
        "by_fault": {name: _counts(row for row in rows if row["fault"] == name) for name in SHARES},
        "failed": failed,
    }
