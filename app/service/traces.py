"""A request's path through the graph, rebuilt from its audit entries."""

from collections.abc import Iterator, Sequence
from typing import Any

from hindgate.core import Action, Decision, Scope, Snapshot
from hindgate.core.audit import Logged
from hindgate.core.values import Frozen, Time

_ENDS = ("release", "clarify", "hold")


class Stop(Frozen):
    node: str
    at: Time
    note: str = ""
    elapsed_ms: float | None = None
    decision: Decision | None = None
    action: Action | None = None


class Trace(Frozen):
    request_id: str
    erased: bool = False
    scope: Scope | None = None
    message: str = ""
    evidence: Snapshot | None = None
    stops: tuple[Stop, ...] = ()


def of(request_id: str, entries: Sequence[Logged]) -> Trace:
    # Callers choose request ids, so two scopes can share one. The latest is shown.
    kept = [each for each in entries if each.payload and "scope" in each.payload]
    mine = [
        (each, each.payload)
        for each in kept
        if each.payload and each.payload["scope"] == (kept[-1].payload or {})["scope"]
    ]
    if not mine:
        stops = (Stop(node=e.entry.stage or e.entry.kind, at=e.entry.at, note=e.entry.action) for e in entries)
        return Trace(request_id=request_id, erased=all(e.payload is None for e in entries), stops=tuple(stops))
    first, payload = mine[0]
    request = payload.get("request") or payload["case"]["request"]
    evidence = next((payload["case"]["evidence"] for _, payload in mine if "case" in payload), None)
    found = [{"node": "recall", "at": first.entry.at, "note": evidence["status"]}] if evidence else []
    found += [{"at": each.entry.at, **stop} for each, payload in mine for stop in _stops(each, payload)]
    known = {"scope": payload["scope"], "message": request["message"], "evidence": evidence, "stops": found}
    return Trace.model_validate({"request_id": request_id, **known})


def _stops(logged: Logged, payload: dict[str, Any]) -> Iterator[dict[str, Any]]:
    entry = logged.entry
    if entry.kind == "human":
        yield {"node": "human_review", "note": f"{payload['actor']['name']}: {payload['settlement']['type']}"}
    elif entry.kind == "action":
        decision = payload["decision"]
        yield {
            "node": "action_review",
            "action": payload["action"],
            "decision": decision,
            "elapsed_ms": decision["elapsed_ms"],
        }
        if entry.action != "DENY":
            yield {"node": "execute" if entry.action in ("ALLOW", "MONITOR") else "hold"}
    else:
        case = payload["case"]
        decisions = case["decisions"][-1:]
        if entry.stage == "review":
            yield {"node": "worker", "note": case["draft"]}
            decisions = [d for d in case["decisions"][-2:-1] if d["stage"] == "review"] + decisions
        yield from ({"node": d["stage"], "decision": d, "elapsed_ms": d["elapsed_ms"]} for d in decisions)
        if payload["route"] in _ENDS:
            yield {"node": payload["route"]}
