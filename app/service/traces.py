"""A request's path through the graph, rebuilt from its audit entries.

The log holds decisions. The nodes between them are the routes on record with each, and bear its time.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from hindgate.core import Action, Decision, Scope
from hindgate.core.audit import FAILED, Entry, Logged, Ruled
from hindgate.core.case import Case
from hindgate.core.evidence import Evidence
from hindgate.core.values import Frozen, Time
from hindgate.policies import routes
from hindgate.policies.actions import settlements
from hindgate.policies.evidence import precedence

_UNAUDITED = ("release", "clarify", "hold", "execute")
Payload = dict[str, Any]
Ending = Literal["answered", "clarify", "confirm", "review", "error", "denied", "allowed", "monitored", "unfinished"]


class Stop(Frozen):
    node: str
    at: Time
    note: str = ""
    decision: Decision | None = None
    action: Action | None = None
    ruled: Ruled | None = None


class Summary(Frozen):
    """A request in a list. `entry` is the number of its first entry, by which its trace is found."""

    request_id: str
    entry: int
    at: Time
    agent_id: str
    scope: Scope | None
    message: str
    ending: Ending


class Trace(Frozen):
    """`others` are the other scopes that have used this request id."""

    request_id: str
    erased: bool = False
    scope: Scope | None = None
    message: str = ""
    evidence: tuple[Evidence, ...] = ()
    stops: tuple[Stop, ...] = ()
    ending: Ending | None = None
    others: tuple[Scope, ...] = ()


def scope_of(logged: Logged) -> Scope | None:
    return Scope.model_validate(logged.payload["scope"]) if logged.payload and "scope" in logged.payload else None


def _message(payload: Payload) -> str:
    return str((payload.get("request") or payload["case"]["request"])["message"])


def summary(first: Logged, last: Logged) -> Summary:
    return Summary(
        request_id=first.entry.correlation_id,
        entry=first.number,
        at=first.entry.at,
        agent_id=first.entry.agent_id,
        scope=scope_of(first),
        message=_message(first.payload) if first.payload else "",
        ending=_ending(last.entry, last.payload or {}),
    )


def _ending(entry: Entry, payload: Payload) -> Ending:
    """What a request came to, if this is its last entry. One that allows only a step on the way is no answer."""
    if entry.stage == FAILED:
        return "error"
    if any(code.startswith("WOULD_") for code in entry.reason_codes):
        return "monitored"
    if entry.action in ("REFER", "REQUIRE_APPROVAL"):
        return "review" if entry.action == "REFER" else "confirm"
    stopped = entry.action == "DENY"
    if entry.stage in ("review", "draft") or (stopped and entry.stage in ("preflight", "question")):
        return "unfinished" if payload.get("route") == "worker" else "clarify" if stopped else "answered"
    if (payload.get("request") or payload.get("case", {}).get("request", {})).get("only_act"):
        return "denied" if stopped else "allowed"
    return "unfinished"


def of(request_id: str, entries: Sequence[Logged]) -> Trace:
    kept = [(each.entry, each.payload) for each in entries if each.payload and "scope" in each.payload]
    if not kept:
        bare = (Stop(node=e.entry.stage or e.entry.kind, at=e.entry.at, note=e.entry.action) for e in entries)
        return Trace(request_id=request_id, erased=all(e.payload is None for e in entries), stops=tuple(bare))
    # Callers choose request ids, so two scopes can share one. The latest is shown.
    scope = kept[-1][1]["scope"]
    mine = [(entry, payload) for entry, payload in kept if payload["scope"] == scope]
    first, message = mine[0][0], _message(mine[0][1])
    case = next((Case.model_validate(payload["case"]) for _, payload in reversed(mine) if "case" in payload), None)

    stops = []
    if case and not case.request.only_act:
        stops.append(Stop(node="recall", at=first.at, note=f"{len(case.evidence.facts)} recalled"))
    for entry, payload in mine:
        if entry.kind == "action" and stops and stops[-1].node in ("recall", "preflight"):
            stops.append(Stop(node="worker", at=entry.at, note="Proposed a call."))
        stops += _stops(entry, payload)
        if (route := payload.get("route", _unrecorded_route(entry, payload))) in _UNAUDITED:
            stops.append(Stop(node=route, at=entry.at, note=payload.get("settlement", {}).get("text") or ""))
    return Trace(
        request_id=request_id,
        scope=scope,
        message=message,
        evidence=precedence.evidence(case) if case else (),
        stops=tuple(stops),
        ending=_ending(*mine[-1]),
        others=tuple(dict.fromkeys(Scope(**each["scope"]) for _, each in kept if each["scope"] != scope)),
    )


def _unrecorded_route(entry: Entry, payload: Payload) -> str | None:
    """For a released ledger, whose entries have a route only at the gate."""
    if entry.kind == "human":
        return routes.after_settlement(entry.stage, settlements.STATUS[payload["settlement"]["type"]])
    return {"DENY": None, "REFER": "hold", "REQUIRE_APPROVAL": "hold"}.get(entry.action, "execute")


def _stops(entry: Entry, payload: Payload) -> Iterator[Stop]:
    if entry.kind == "human":
        actor, said = payload["actor"], payload["settlement"]
        note = f"{actor['name']} ({actor['role']}): {said['type']}. {said['message'] or ''}"
        yield Stop(node="human_review", at=entry.at, note=note.strip())
    elif entry.kind == "action":
        action = Action.model_validate(payload["action"])
        yield Stop(node="action_review", at=entry.at, action=action, decision=payload["decision"], ruled=entry.action)
    elif entry.stage == FAILED:
        yield Stop(node="error", at=entry.at, note=payload["error"])
    else:
        case = Case.model_validate(payload["case"])
        if case.draft is not None:
            yield Stop(node="worker", at=entry.at, note=case.draft)
        for decision in routes.decisions_on_draft(case.decisions) or case.decisions[-1:]:
            yield Stop(node=decision.stage, at=entry.at, decision=decision)
