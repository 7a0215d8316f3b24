"""A request's path through the graph, rebuilt from its audit entries.

The log holds only decisions. A node between two decisions is known from the route on record with
the first, and is given that entry's time.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from hindgate.core import Action, Decision, Scope, Settlement
from hindgate.core.audit import FAILED, Entry, Logged, Ruled
from hindgate.core.case import Case
from hindgate.core.evidence import Evidence
from hindgate.core.values import Frozen, Time
from hindgate.policies import routes
from hindgate.policies.evidence import precedence

_NODES_WITHOUT_ENTRIES = ("release", "clarify", "hold", "execute")
Payload = dict[str, Any]
Ending = Literal["answered", "clarify", "confirm", "review", "error", "denied", "allowed", "monitored", "unfinished"]


class Stop(Frozen):
    """One node on a request's path. `ruled` is the audit log's ruling on its `action`."""

    node: str
    at: Time
    note: str = ""
    decision: Decision | None = None
    action: Action | None = None
    ruled: Ruled | None = None


class Summary(Frozen):
    """A request in a list.

    `entry` is the number of its first entry, by which its trace is found.
    """

    request_id: str
    entry: int
    at: Time
    agent_id: str
    scope: Scope | None
    message: str
    ending: Ending


class Trace(Frozen):
    """A request's path through the graph. `others` are the other scopes that have used its id."""

    request_id: str
    erased: bool = False
    scope: Scope | None = None
    message: str = ""
    evidence: tuple[Evidence, ...] = ()
    stops: tuple[Stop, ...] = ()
    ending: Ending | None = None
    others: tuple[Scope, ...] = ()


class _Record(NamedTuple):
    """An audit entry that the graph made, with its payload."""

    entry: Entry
    payload: Payload


def scope_of(logged: Logged) -> Scope | None:
    """Return the scope of an audit entry, or None if its payload is erased or names none."""
    if logged.payload and "scope" in logged.payload:
        return Scope.model_validate(logged.payload["scope"])
    return None


def summarize(first: Logged, last: Logged) -> Summary:
    """Return a request's row in a list, from its first and last audit entries."""
    return Summary(
        request_id=first.entry.correlation_id,
        entry=first.number,
        at=first.entry.at,
        agent_id=first.entry.agent_id,
        scope=scope_of(first),
        message=_customer_message(first.payload) if first.payload else "",
        ending=_ending(last.entry, last.payload or {}),
    )


def of(request_id: str, entries: Sequence[Logged]) -> Trace:
    """Return a request's trace, built from its audit entries, which come oldest first.

    Callers choose request ids, so two scopes can share one. The scope of the latest entry is shown.
    """
    all_records = []
    for logged in entries:
        if logged.payload and "scope" in logged.payload:
            all_records.append(_Record(logged.entry, logged.payload))
    if not all_records:
        return _trace_without_payloads(request_id, entries)

    scope = all_records[-1].payload["scope"]
    records = [record for record in all_records if record.payload["scope"] == scope]
    other_scopes = [Scope(**payload["scope"]) for _, payload in all_records if payload["scope"] != scope]
    message = _customer_message(records[0].payload)
    case = _latest_case(records)
    return Trace(
        request_id=request_id,
        scope=scope,
        message=message,
        evidence=precedence.gather_evidence(case) if case else (),
        stops=_path(records, case),
        ending=_ending(records[-1].entry, records[-1].payload),
        others=tuple(dict.fromkeys(other_scopes)),
    )


def _trace_without_payloads(request_id: str, entries: Sequence[Logged]) -> Trace:
    """Return a trace of only stages and rulings, for entries that are erased or not the graph's."""
    stops = []
    for logged in entries:
        entry = logged.entry
        stops.append(Stop(node=entry.stage or entry.kind, at=entry.at, note=entry.action))
    is_erased = all(logged.payload is None for logged in entries)
    return Trace(request_id=request_id, erased=is_erased, stops=tuple(stops))


def _customer_message(payload: Payload) -> str:
    """Return the customer's message, from the request or the case in an audit entry's payload."""
    request = payload.get("request") or payload["case"]["request"]
    return str(request["message"])


def _latest_case(records: Sequence[_Record]) -> Case | None:
    """Return the case in the last audit entry that has one, or None if none has."""
    for record in reversed(records):
        if "case" in record.payload:
            return Case.model_validate(record.payload["case"])
    return None


def _ending(entry: Entry, payload: Payload) -> Ending:
    """Return how a request ended, given its last audit entry and that entry's payload.

    It is "unfinished" if the entry decided only a step on the way, such as one call or a revision.
    """
    if entry.stage == FAILED:
        return "error"
    if any(code.startswith("WOULD_") for code in entry.reason_codes):  # as in monitor mode
        return "monitored"
    if entry.action == "REFER":
        return "review"
    if entry.action == "REQUIRE_APPROVAL":
        return "confirm"

    is_denied = entry.action == "DENY"
    is_about_draft = entry.stage in ("review", "draft")
    is_about_question = entry.stage in ("preflight", "question")
    if is_about_draft or (is_about_question and is_denied):
        if payload.get("route") == "worker":
            return "unfinished"
        return "clarify" if is_denied else "answered"

    request = payload.get("request") or payload.get("case", {}).get("request", {})
    if request.get("only_act"):
        return "denied" if is_denied else "allowed"
    return "unfinished"


def _path(records: Sequence[_Record], case: Case | None) -> tuple[Stop, ...]:
    """Return the nodes that a request passed, in order, with those that leave no audit entry."""
    stops = []
    if case and not case.request.only_act:
        note = f"{len(case.evidence.facts)} recalled"
        stops.append(Stop(node="recall", at=records[0].entry.at, note=note))
    for entry, payload in records:
        worker_is_next = bool(stops) and stops[-1].node in ("recall", "preflight")
        if entry.kind == "action" and worker_is_next:
            stops.append(Stop(node="worker", at=entry.at, note="Proposed a call."))
        stops += _stops_of_entry(entry, payload)
        next_node = payload.get("route", _infer_route(entry, payload))
        if next_node in _NODES_WITHOUT_ENTRIES:
            operator_text = payload.get("settlement", {}).get("text")
            stops.append(Stop(node=next_node, at=entry.at, note=operator_text or ""))
    return tuple(stops)


def _infer_route(entry: Entry, payload: Payload) -> str | None:
    """Return the node that followed a person's decision or a call's verdict.

    None for a denied call.

    Ledgers of earlier releases need this, since they recorded a route only at the gate.
    """
    if entry.kind == "human":
        status = Settlement.model_validate(payload["settlement"]).status
        return routes.after_settlement(entry.stage, status)
    if entry.action == "DENY":
        return None
    if entry.action in ("REFER", "REQUIRE_APPROVAL"):
        return "hold"
    return "execute"


def _stops_of_entry(entry: Entry, payload: Payload) -> Iterator[Stop]:
    """Yield the nodes that one audit entry records.

    That is a person's decision, a call's verdict, a failure, or a draft and the gate's decisions.
    """
    if entry.kind == "human":
        actor = payload["actor"]
        settlement = payload["settlement"]
        note = f"{actor['name']} ({actor['role']}): {settlement['type']}. {settlement['message'] or ''}"
        yield Stop(node="human_review", at=entry.at, note=note.strip())
    elif entry.kind == "action":
        yield Stop(
            node="action_review",
            at=entry.at,
            action=Action.model_validate(payload["action"]),
            decision=payload["decision"],
            ruled=entry.action,
        )
    elif entry.stage == FAILED:
        yield Stop(node="error", at=entry.at, note=payload["error"])
    else:
        case = Case.model_validate(payload["case"])
        if case.draft is not None:
            yield Stop(node="worker", at=entry.at, note=case.draft)
        decisions = routes.decisions_on_draft(case.decisions) or case.decisions[-1:]
        for decision in decisions:
            yield Stop(node=decision.stage, at=entry.at, decision=decision)
