"""A request's path through the graph, rebuilt from its audit entries.

The log holds decisions. The nodes between them are the routes on record with each, and bear its time.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from hindgate.core import Action, Decision, Scope
from hindgate.core.audit import Entry, Logged
from hindgate.core.case import Case
from hindgate.core.evidence import Evidence
from hindgate.core.values import Frozen, Time
from hindgate.policies import routes
from hindgate.policies.actions import settling
from hindgate.policies.answers import precedence

_UNAUDITED = ("release", "clarify", "hold", "execute")
Payload = dict[str, Any]


class Stop(Frozen):
    node: str
    at: Time
    note: str = ""
    decision: Decision | None = None
    action: Action | None = None


class Trace(Frozen):
    request_id: str
    erased: bool = False
    scope: Scope | None = None
    message: str = ""
    evidence: tuple[Evidence, ...] = ()
    stops: tuple[Stop, ...] = ()


def of(request_id: str, entries: Sequence[Logged]) -> Trace:
    kept = [(each.entry, each.payload) for each in entries if each.payload and "scope" in each.payload]
    if not kept:
        bare = (Stop(node=e.entry.stage or e.entry.kind, at=e.entry.at, note=e.entry.action) for e in entries)
        return Trace(request_id=request_id, erased=all(e.payload is None for e in entries), stops=tuple(bare))
    # Callers choose request ids, so two scopes can share one. The latest is shown.
    scope = kept[-1][1]["scope"]
    mine = [(entry, payload) for entry, payload in kept if payload["scope"] == scope]
    first, payload = mine[0]
    request = payload.get("request") or payload["case"]["request"]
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
    evidence = precedence.evidence(case) if case else ()
    return Trace(request_id=request_id, scope=scope, message=request["message"], evidence=evidence, stops=tuple(stops))


def _unrecorded_route(entry: Entry, payload: Payload) -> str | None:
    """For a released ledger, whose entries have a route only at the gate."""
    if entry.kind == "human":
        return routes.after_settlement(entry.stage, settling.STATUS[payload["settlement"]["type"]])
    return {"DENY": None, "REFER": "hold", "REQUIRE_APPROVAL": "hold"}.get(entry.action, "execute")


def _stops(entry: Entry, payload: Payload) -> Iterator[Stop]:
    return {"human": _settlement, "action": _action, "gate": _gate}[entry.kind](entry, payload)


def _settlement(entry: Entry, payload: Payload) -> Iterator[Stop]:
    actor, said = payload["actor"], payload["settlement"]
    note = f"{actor['name']} ({actor['role']}): {said['type']}. {said['message'] or ''}"
    yield Stop(node="human_review", at=entry.at, note=note.strip())


def _action(entry: Entry, payload: Payload) -> Iterator[Stop]:
    action = Action.model_validate(payload["action"])
    yield Stop(node="action_review", at=entry.at, action=action, decision=payload["decision"])


def _gate(entry: Entry, payload: Payload) -> Iterator[Stop]:
    case = Case.model_validate(payload["case"])
    if case.draft is not None:
        yield Stop(node="worker", at=entry.at, note=case.draft)
    for decision in routes.on_this_draft(case.decisions) or case.decisions[-1:]:
        yield Stop(node=decision.stage, at=entry.at, decision=decision)
