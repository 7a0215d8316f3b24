"""Whether the gate pays: what became of replies, what operators made of the holds, and what monitoring would stop."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from hindgate.core.audit import FAILED, Entry
from hindgate.core.values import Frozen, Time

Fate = Literal["released", "revised", "asked", "held", "failed"]
_HOUR = timedelta(hours=1)
_WOULD = "WOULD_"


class Holds(Frozen):
    """What operators decided, and how long they took. `undecided` holds still wait, or have lapsed."""

    approved: int
    edited: int
    rejected: int
    undecided: int
    median_seconds: float | None
    p90_seconds: float | None


class Reason(Frozen):
    """The requests in which a code stopped a reply, by their fate. `overturned` of the `held` were approved."""

    code: str
    revised: int = 0
    asked: int = 0
    held: int = 0
    overturned: int = 0


class Monitored(Frozen):
    """The replies and calls that went ahead only because of monitor mode, and the codes that were raised."""

    replies: int
    calls: int
    reasons: dict[str, int]


class Overview(Frozen):
    """`hours` counts each request once, by the first thing that became of its reply."""

    hours: dict[Time, dict[Fate, int]]
    reasons: tuple[Reason, ...]
    held_replies: Holds
    held_calls: Holds
    monitored: Monitored


@dataclass
class _Reply:
    at: datetime
    fate: Fate | None = None
    ended: bool = False
    codes: set[str] = field(default_factory=set)

    def follow(self, entry: Entry) -> None:
        """A stopped draft counts as a question to the customer, unless another draft follows it."""
        if self.ended:
            return
        if entry.stage == FAILED:
            self.fate, self.codes = "failed", set()
        elif entry.action in ("REFER", "DENY"):
            self.fate, self.ended = ("held", True) if entry.action == "REFER" else ("asked", False)
            self.codes = _codes(entry) if self.ended else self.codes | _codes(entry)
        elif entry.stage == "review" or any(code.startswith(_WOULD) for code in entry.reason_codes):
            self.fate, self.ended = "revised" if self.fate == "asked" else "released", True


@dataclass
class _Hold:
    entry: Entry
    decision: str = "undecided"
    seconds: float | None = None


def _codes(entry: Entry) -> set[str]:
    """A gate's code may end in the number of a sentence. A call's ends in the name of its rule, which matters."""
    codes = (code for code in entry.reason_codes if not code.startswith(_WOULD))
    return {code.partition(":")[0] if entry.kind == "gate" else code for code in codes}


def _summed(holds: Sequence[_Hold]) -> Holds:
    counts, times = Counter(h.decision for h in holds), sorted(h.seconds for h in holds if h.seconds is not None)
    median, p90 = (times[math.ceil(share * len(times)) - 1] if times else None for share in (0.5, 0.9))
    decided = {"approved": counts["approve"], "edited": counts["edit"], "rejected": counts["reject"]}
    return Holds(**decided, undecided=counts["undecided"], median_seconds=median, p90_seconds=p90)


def of(entries: Iterable[tuple[Hashable, Entry]], since: datetime) -> Overview:
    """`entries` are in the log's order, each with a key for its request. Hours are measured from `since`."""
    replies: dict[Hashable, _Reply] = {}
    holds: defaultdict[Hashable, list[_Hold]] = defaultdict(list)
    watched: list[tuple[Hashable, Entry]] = []
    for key, entry in entries:
        if entry.kind == "gate":
            replies.setdefault(key, _Reply(entry.at)).follow(entry)
        if entry.action == "REFER":
            holds[key].append(_Hold(entry))
        elif entry.action == "MONITOR":
            watched.append((key, entry))
        elif entry.kind == "human" and entry.stage != "confirm" and holds.get(key):
            role, _, decision = entry.reason_codes[0].lower().partition("_")
            if role == "operator" and entry.stage != "effect" and (hold := holds[key][-1]).seconds is None:
                hold.decision, hold.seconds = decision, (entry.at - hold.entry.at).total_seconds()

    hours: defaultdict[datetime, Counter[Fate]] = defaultdict(Counter)
    reasons: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for key, reply in replies.items():
        if reply.fate is None:
            continue
        hours[since + (reply.at - since) // _HOUR * _HOUR][reply.fate] += 1
        first = next((hold for hold in holds.get(key, ()) if hold.entry.kind == "gate"), None)
        for code in reply.codes:
            reasons[code][reply.fate] += 1
            reasons[code]["overturned"] += reply.fate == "held" and first is not None and first.decision == "approve"

    held = [hold for some in holds.values() for hold in some]
    commonest = sorted(reasons.items(), key=lambda pair: (pair[1]["overturned"] - pair[1].total(), pair[0]))
    return Overview(
        hours={hour: dict(counts) for hour, counts in hours.items()},
        reasons=tuple(Reason(code=code, **counts) for code, counts in commonest),
        held_replies=_summed([hold for hold in held if hold.entry.kind == "gate"]),
        held_calls=_summed([hold for hold in held if hold.entry.kind == "action"]),
        monitored=Monitored(
            replies=len({key for key, entry in watched if entry.kind == "gate"}),
            calls=sum(entry.kind == "action" for _, entry in watched),
            reasons=dict(Counter(code for _, entry in watched for code in _codes(entry)).most_common()),
        ),
    )
