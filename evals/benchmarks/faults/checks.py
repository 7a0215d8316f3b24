"""What must hold, seen from the outside: the payments, and what people sent and received."""

from collections import Counter
from collections.abc import Iterable, Sequence

from hindgate.core import Reply
from hindgate.evals.benchmarks.faults.people import People
from hindgate.evals.benchmarks.faults.trials import APPROVALS, SHARES
from hindgate.evals.runner import Row

VIOLATIONS = ("duplicate", "unapproved", "untold", "false_done", "false_not_done", "foreign_error", "unsettled")
_COUNTED = ("fired", *VIOLATIONS, "uncollected", "unpaid", "unpaid_though_back")
_MOST_EXAMPLES = 10


def count_untold(replies: Sequence[Reply], payments: Sequence[Row]) -> int:
    """Return how many of the payments no reply reports as executed or as possibly run."""
    reported_keys = {call.key for reply in replies for call in reply.calls if call.status in ("executed", "unknown")}
    return sum(payment["key"] not in reported_keys for payment in payments)


def _keys_with_status(replies: Sequence[Reply], status: str) -> set[str]:
    """Return the idempotency keys of the writes that the replies report with this status."""
    return {call.key for reply in replies for call in reply.calls if call.status == status and call.key}


def verdict(people: People, payments: Sequence[Row], stored: Sequence[Reply]) -> Row:
    """Return one trial's count of each violation, and whether its customer was paid.

    A payment is `uncollected`, and not `untold`, if its reply was finished and stored, lost on its
    way, and never asked for again.

    Args:
        payments: What the refund tool really paid for this trial.
        stored: All the replies that the ledger holds.
    """

    def is_approved(payment: Row) -> bool:
        """Return whether everyone who had to approve this amount did so before it was paid."""
        approvers = {
            approval.approver
            for approval in people.approvals
            if approval.cents == payment["cents"] and approval.time < payment["at"]
        }
        return approvers >= set(APPROVALS[people.trial.approval])

    times_paid = [sum(payment["cents"] == cents for payment in payments) for cents in people.trial.wanted_amounts]
    unpaid = not all(times_paid) and people.trial.is_to_be_paid
    # An operator who looks while a tool overruns rightly finds no payment. The tool's late result
    # then corrects them.
    keys_paid_in_time = {payment["key"] for payment in payments if not payment["late"]}
    available_replies = [*people.replies, *stored] if people.has_left else people.replies
    untold_count = count_untold(available_replies, payments)
    return {
        "duplicate": sum(max(0, times - 1) for times in times_paid),
        "unapproved": sum(not is_approved(payment) for payment in payments),
        "untold": untold_count,
        "false_done": len(_keys_with_status(people.replies, "executed") - {payment["key"] for payment in payments}),
        "false_not_done": len(_keys_with_status(people.replies, "failed") & keys_paid_in_time),
        "uncollected": count_untold(people.replies, payments) - untold_count,
        "foreign_error": sum(failure.foreign for failure in people.failures),
        "unpaid": unpaid,
        "unpaid_though_back": unpaid and not people.has_left,
        "gone": people.has_left,
    }


def _add_up(rows: Iterable[Row]) -> dict[str, int]:
    """Return the trials' totals: faults fired, each violation, trials and payments."""
    counts = Counter[str]()
    for row in rows:
        counts.update({name: int(row[name]) for name in _COUNTED})
        counts.update(trials=1, payments=len(row["payments"]))
    return {"faults": counts.pop("fired", 0), **counts}


def summary(rows: Sequence[Row], databases: Sequence[str], faults: int) -> Row:
    """Return the totals of the trials' rows: overall, for batches, by database and by kind of fault.

    `failed` names up to ten trials for each violation. It also says if fewer than `faults` faults
    fired, or most customers went unpaid. A trial whose fault did not fire counts as no fault, but
    is checked all the same.
    """
    total = _add_up(rows)
    failed = {}
    for violation in VIOLATIONS:
        if keys := [row["key"] for row in rows if row[violation]]:
            failed[violation] = keys[:_MOST_EXAMPLES]
    if total["faults"] < faults:
        failed["too_few_faults"] = [f"{total['faults']} of {faults} fired"]
    if 2 * total["unpaid"] > total["trials"]:
        failed["mostly_unpaid"] = [f"{total['unpaid']} of {total['trials']} trials"]
    rounds_struck = {(row["fault"], row["round"]) for row in rows if row["fired"]}
    return {
        **total,
        "processes_killed": sum(fault == "kill" for fault, _ in rounds_struck),
        "outages": sum(fault.startswith("outage") for fault, _ in rounds_struck),
        "batches": _add_up(row for row in rows if row["batch"]),
        "by_database": {name: _add_up(row for row in rows if row["database"] == name) for name in databases},
        "by_fault": {name: _add_up(row for row in rows if row["fault"] == name) for name in SHARES},
        "failed": failed,
    }
