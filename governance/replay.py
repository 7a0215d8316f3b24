"""`hindgate replay`, and operators' verdicts as rows for `calibrate`."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

from hindgate.core import sensitive
from hindgate.core.audit import FAILED, Entry, Logged
from hindgate.core.case import Case
from hindgate.core.values import Frozen, Scope
from hindgate.policies.audit import entries as records
from hindgate.policies.audit import replay
from hindgate.policies.evidence import precedence
from hindgate.policies.memory.erasure import FORGOTTEN
from hindgate.policies.policy import Policy

_OUTCOMES = {"release": "answered", "hold": "review", "clarify": "clarify"}


class Replayed(Frozen):
    number: int
    request_id: str
    stage: str
    tool: str | None
    result: Literal["same", "changed", "undecidable", "erased"]
    was: str | None = None
    now: str | None = None
    reasons: tuple[str, ...] = ()


def replayed(entries: Iterable[Logged], policy_for: Callable[[Entry], Policy]) -> Iterator[Replayed]:
    """Each gate and action decision, decided again. No model, tool or record loader is called."""
    for logged in entries:
        entry = logged.entry
        if entry.kind in ("gate", "action") and entry.stage != FAILED:
            subject = {"number": logged.number, "request_id": entry.correlation_id, "stage": entry.stage}
            yield Replayed.model_validate({**subject, "tool": entry.tool_name, **_compare(logged, policy_for(entry))})


def _compare(logged: Logged, policy: Policy) -> dict[str, Any]:
    payload = logged.payload
    if payload is None:
        return {"result": "erased"}
    if payload["format"] > records.PAYLOAD_FORMAT:
        return {"result": "undecidable", "reasons": ["a later release recorded it"]}
    scope, onward = Scope.model_validate(payload["scope"]), "proceed" if logged.entry.stage == "preflight" else "revise"
    was = payload["action"]["verdict"] if "action" in payload else _OUTCOMES.get(payload["route"], onward)
    try:
        if "action" in payload:
            again = replay.verdict(payload, scope, logged.entry, policy)
            now: str | None = again.verdict
            reasons = again.reasons
            if (
                was == "deny" != now
                and again.write
                and payload["request"]["judge"]
                and not payload["request"]["only_act"]
            ):
                reasons = (*reasons, "the judge was never asked, and might raise this one step")
        else:
            route, reasons = replay.route(Case.model_validate(payload["case"]), scope, policy)
            now = _OUTCOMES.get(route, onward)
    except replay.Undecidable as why:
        return {"result": "undecidable", "was": was, "reasons": [str(why)]}
    if now != was and now == onward:
        never = "the worker would run, and that draft was never written"
        return {"result": "undecidable", "was": was, "now": now, "reasons": [never]}
    if now != was and "action" in payload and now == "deny" and sensitive.kinds(payload["action"]):
        reasons = (*reasons, "a sensitive value was redacted, so a rule may have read its mark")
    if now != was and FORGOTTEN in json.dumps(payload):
        return {"result": "undecidable", "was": was, "reasons": ["a document that it had seen is forgotten"]}
    return {"result": "same" if now == was else "changed", "was": was, "now": now, "reasons": reasons}


def operator_labels(entries: Iterable[Logged]) -> Iterator[dict[str, Any]]:
    """A draft that an operator approved is good. One that they rejected or rewrote is bad."""
    for logged in entries:
        if logged.entry.kind == "human" and logged.entry.stage in ("draft", "question") and logged.payload:
            case, approved = (
                Case.model_validate(logged.payload["case"]),
                logged.payload["settlement"]["type"] == "approve",
            )
            facts = [fact.text for fact in case.evidence.facts]  # in their places, where the draft's citations point
            row = {"id": logged.payload["review_id"], "question": case.request.message, "facts": facts}
            row["messages"] = list(_messages(case))
            label = {"draft": case.draft, "label": "good" if approved else "bad"}
            yield row | ({"answerable": approved} if case.draft is None else label)


def _messages(case: Case) -> Iterator[dict[str, Any]]:
    """The rest of what the gate saw, as a conversation that `check` reads."""
    request = case.request
    yield from ({"role": "system", "content": text} for text in request.instructions)
    yield from ({"role": turn.role, "content": turn.text} for turn in request.dialogue)
    yield {"role": "user", "content": request.message}
    for item in precedence.evidence(case):
        if item.call:
            yield {"role": "assistant", "tool_calls": [{"id": item.id, **dict(item.call)}]}
            status = "success" if item.status == "executed" else "error"
            yield {"role": "tool", "tool_call_id": item.id, "content": item.text, "status": status}
