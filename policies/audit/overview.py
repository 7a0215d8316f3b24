"""Sums up the audit log: what became of replies, of holds, and what was only monitored."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from hindgate.core.audit import FAILED, Entry
from hindgate.core.values import Frozen, Time

Fate = Literal["released", "revised", "asked", "held", "failed"]
_HOUR = timedelta(hours=1)
_MONITOR_MODE_PREFIX = "WOULD_"  # as in WOULD_DENY


class Holds(Frozen):
    """What operators decided, and how long they took. `undecided` holds wait or have lapsed."""

    approved: int
    edited: int
    rejected: int
    undecided: int
    median_seconds: float | None
    p90_seconds: float | None


class Reason(Frozen):
    """How many replies one reason code stopped, by what became of them.

    `overturned` counts those of the `held` replies that an operator then approved.
    """

    code: str
    revised: int = 0
    asked: int = 0
    held: int = 0
    overturned: int = 0


class Monitored(Frozen):
    """The replies and calls that went ahead only because of monitor mode, and their codes."""

    replies: int
    calls: int
    reasons: dict[str, int]


class Overview(Frozen):
    """What the gate did in a period.

    `hours` counts each request once, by the first thing that became of its reply.
    """

    hours: dict[Time, dict[Fate, int]]
    reasons: tuple[Reason, ...]
    held_replies: Holds
    held_calls: Holds
    monitored: Monitored


@dataclass
class _ReplyHistory:
    """What has become of one request's reply, as far as the log has been read.

    Attributes:
        fate: None until an entry says more than that the preflight passed.
        is_final: Whether the reply was released or held, which no later entry changes.
        codes: The reason codes that stopped it.
    """

    started_at: datetime
    fate: Fate | None = None
    is_final: bool = False
    codes: set[str] = field(default_factory=set)

    def update(self, entry: Entry) -> None:
        """Update the reply's fate and reason codes from the next gate entry of its request.

        A stopped draft counts as a question to the customer, unless another draft follows it.
        """
        if self.is_final:
            return
        was_only_monitored = any(code.startswith(_MONITOR_MODE_PREFIX) for code in entry.reason_codes)
        if entry.stage == FAILED:
            self.fate = "failed"
            self.codes = set()
        elif entry.action == "REFER":
            self.fate = "held"
            self.is_final = True
            self.codes = _reason_codes(entry)
        elif entry.action == "DENY":
            self.fate = "asked"
            self.codes |= _reason_codes(entry)
        elif entry.stage == "review" or was_only_monitored:
            self.fate = "revised" if self.fate == "asked" else "released"
            self.is_final = True


@dataclass
class _Hold:
    """A reply or a call that was referred to an operator.

    Attributes:
        entry: The audit entry that referred it.
        decision: "approve", "edit", "reject" or "undecided".
        seconds: How long the operator took. None while it is undecided.
    """

    entry: Entry
    decision: str = "undecided"
    seconds: float | None = None

    def settle(self, human_entry: Entry) -> None:
        """Record how and when this hold was decided, from the audit entry of a person's decision.

        Only an operator's first decision counts. A confirmation, or a word on whether a write has
        run, decides no hold.
        """
        if human_entry.stage in ("confirm", "effect") or self.seconds is not None:
            return
        role, _, decision = human_entry.reason_codes[0].lower().partition("_")  # OPERATOR_APPROVE
        if role == "operator":
            self.decision = decision
            self.seconds = (human_entry.at - self.entry.at).total_seconds()


def summarize(entries: Iterable[tuple[Hashable, Entry]], since: datetime) -> Overview:
    """Return the overview of audit entries: replies by hour, reasons, holds and monitored stops.

    Args:
        entries: In the log's order, each after a key that tells its request from the others.
        since: The time from which the hours are measured.
    """
    replies: dict[Hashable, _ReplyHistory] = {}
    holds: defaultdict[Hashable, list[_Hold]] = defaultdict(list)
    monitored_entries: list[tuple[Hashable, Entry]] = []
    for request_key, entry in entries:
        if entry.kind == "gate":
            replies.setdefault(request_key, _ReplyHistory(entry.at)).update(entry)
        if entry.action == "REFER":
            holds[request_key].append(_Hold(entry))
        elif entry.action == "MONITOR":
            monitored_entries.append((request_key, entry))
        elif entry.kind == "human" and request_key in holds:
            holds[request_key][-1].settle(entry)

    all_holds = [hold for request_holds in holds.values() for hold in request_holds]
    return Overview(
        hours=_count_fates_by_hour(replies.values(), since),
        reasons=_count_reasons(replies, holds),
        held_replies=_summarize_holds([hold for hold in all_holds if hold.entry.kind == "gate"]),
        held_calls=_summarize_holds([hold for hold in all_holds if hold.entry.kind == "action"]),
        monitored=_summarize_monitored(monitored_entries),
    )


def _reason_codes(entry: Entry) -> set[str]:
    """Return an entry's reason codes as they are counted, without those such as WOULD_DENY.

    A reply's code loses its ending: "UNSUPPORTED:2" becomes "UNSUPPORTED". A call's code keeps it,
    since that is the name of its rule.
    """
    codes = {code for code in entry.reason_codes if not code.startswith(_MONITOR_MODE_PREFIX)}
    if entry.kind == "gate":
        return {code.partition(":")[0] for code in codes}
    return codes


def _count_fates_by_hour(replies: Iterable[_ReplyHistory], since: datetime) -> dict[datetime, dict[Fate, int]]:
    """Return how many replies met each fate, by the start of their hour as counted from `since`."""
    counts_by_hour: defaultdict[datetime, Counter[Fate]] = defaultdict(Counter)
    for reply in replies:
        if reply.fate is not None:
            whole_hours = (reply.started_at - since) // _HOUR
            counts_by_hour[since + whole_hours * _HOUR][reply.fate] += 1
    return {hour: dict(counts) for hour, counts in counts_by_hour.items()}


def _count_reasons(
    replies: Mapping[Hashable, _ReplyHistory], holds: Mapping[Hashable, Sequence[_Hold]]
) -> tuple[Reason, ...]:
    """Return how many replies each reason code stopped, commonest first.

    `replies` and `holds` are keyed by request. A hold that was approved counts as overturned.
    """
    fates_by_code: defaultdict[str, Counter[str]] = defaultdict(Counter)
    overturned_by_code: Counter[str] = Counter()
    for request_key, reply in replies.items():
        if reply.fate is None:
            continue
        for code in reply.codes:
            fates_by_code[code][reply.fate] += 1
        reply_holds = [hold for hold in holds.get(request_key, ()) if hold.entry.kind == "gate"]
        if reply.fate == "held" and reply_holds and reply_holds[0].decision == "approve":
            overturned_by_code.update(reply.codes)
    commonest_first = sorted(fates_by_code, key=lambda code: (-fates_by_code[code].total(), code))
    return tuple(
        Reason(code=code, overturned=overturned_by_code[code], **fates_by_code[code]) for code in commonest_first
    )


def _summarize_holds(holds: Sequence[_Hold]) -> Holds:
    """Return how many of the holds got each decision, and how long the operators took."""
    counts = Counter(hold.decision for hold in holds)
    waits = sorted(hold.seconds for hold in holds if hold.seconds is not None)
    return Holds(
        approved=counts["approve"],
        edited=counts["edit"],
        rejected=counts["reject"],
        undecided=counts["undecided"],
        median_seconds=_quantile(waits, 0.5),
        p90_seconds=_quantile(waits, 0.9),
    )


def _quantile(sorted_values: Sequence[float], share: float) -> float | None:
    """Return the value at this share of the way up, such as 0.5 for the median. None if empty."""
    if not sorted_values:
        return None
    return sorted_values[math.ceil(share * len(sorted_values)) - 1]


def _summarize_monitored(entries: Sequence[tuple[Hashable, Entry]]) -> Monitored:
    """Return the counts of replies, calls and codes in a list of (request's key, MONITOR entry)."""
    reply_keys = {request_key for request_key, entry in entries if entry.kind == "gate"}
    code_counts = Counter(code for _, entry in entries for code in _reason_codes(entry))
    return Monitored(
        replies=len(reply_keys),
        calls=sum(entry.kind == "action" for _, entry in entries),
        reasons=dict(code_counts.most_common()),
    )
