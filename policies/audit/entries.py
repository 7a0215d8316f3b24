"""What goes on record for each decision. A payload holds all that is needed to decide it again."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hindgate.core import sensitive
from hindgate.core.actions import Action, Verdict
from hindgate.core.audit import FAILED, RISK, Entry, Record, Ruled
from hindgate.core.case import Case
from hindgate.core.errors import ProviderError
from hindgate.core.judging import Decision
from hindgate.core.reviews import Review, Settlement
from hindgate.core.values import Actor, Json, Scope
from hindgate.policies.conversation import focus
from hindgate.policies.policy import Policy

PAYLOAD_FORMAT = 1
_RULED: dict[Verdict, Ruled] = {"allow": "ALLOW", "confirm": "REQUIRE_APPROVAL", "review": "REFER", "deny": "DENY"}


@dataclass(frozen=True)
class Subject:
    """What an entry is about."""

    id: str
    at: datetime
    case: Case
    scope: Scope
    policy: Policy

    def record(self, ruled: Ruled, codes: Sequence[str], payload: dict[str, Any], **fields: Any) -> Record:
        entry = Entry.model_validate(
            {
                "id": self.id,
                "at": self.at,
                "action": ruled,
                "agent_id": self.case.request.agent,
                "correlation_id": self.case.request.id,
                "reason_codes": codes,
                "risk_score": RISK[ruled],
                "mode": "MONITOR" if ruled == "MONITOR" else "ENFORCE",
                "policy_version": self.policy.version,
                "evidence_digest": self.case.evidence.digest,
                **fields,
            }
        )
        return Record(entry=entry, scope=self.scope, payload={"format": PAYLOAD_FORMAT, **payload})


def _recorded(case: Case) -> Case:
    """Images, thinking and text beside a call decide nothing."""
    decisions: Sequence[Decision] = case.decisions
    if pieces := sensitive.pieces(case.drafts):  # claims and questions quote a draft bit by bit
        decisions = [Decision.model_validate(sensitive.without(pieces, each.model_dump())) for each in decisions]
    return case.model_copy(update={"conversation": (), "written": (), "decisions": tuple(decisions)})


def of_gate(subject: Subject, route: str) -> Record:
    """The preflight, or the review and invariants of one draft. `route` is where the request went next."""
    case = subject.case
    decisions = [d for d in case.decisions[-2:] if d is case.decisions[-1] or d.stage == "review"]
    monitored = [code for decision in decisions for code in decision.monitored]
    stopped = any(decision.outcome != "proceed" for decision in decisions)
    ruled: Ruled = "REFER" if route == "hold" else "DENY" if stopped else "MONITOR" if monitored else "ALLOW"
    return subject.record(
        ruled,
        [*(code for decision in decisions for code in decision.reasons), *monitored],
        {"case": _recorded(case), "route": route},
        kind="gate",
        stage="preflight" if case.draft is None else "review",
        risk_score=round(100 * (1 - min(decision.score for decision in decisions)), 1),
    )


def of_action(
    subject: Subject,
    action: Action,
    decision: Decision,
    denials: int,
    earlier: Sequence[Json] | None,
    route: str | None,
) -> Record:
    """An action that has all its approvals is an ALLOW, whatever verdict called for them."""
    ruled = _RULED[action.verdict or "deny"] if action.status != "proposed" else "ALLOW"
    if action.waits_for:
        ruled = "REQUIRE_APPROVAL" if action.waits_for == "confirm" else "REFER"
    elif action.status == "unknown":
        ruled = "REFER"
    elif ruled == "ALLOW" and decision.monitored:
        ruled = "MONITOR"
    name = action.call.name
    request = focus.lately(subject.case.request).model_copy(update={"instructions": (), "results": ()})
    return subject.record(
        ruled,
        [*decision.reasons, *decision.monitored],
        {"request": request, "action": action, "decision": decision, "denials": denials, "route": route}
        | ({} if earlier is None else {"earlier": earlier}),
        kind="action",
        stage="action",
        tool_name=name if name in subject.policy.tools else "(unknown)",  # a worker can invent any name
    )


def of_failure(subject: Subject, error: ProviderError) -> Record:
    """A request that ended in an error. It says nothing about the agent's conduct, so it bears no risk."""
    payload = {"request": subject.case.request, "error": str(error), "route": None}
    return subject.record("DENY", [f"FAILED:{error.provider}"], payload, kind="gate", stage=FAILED, risk_score=0)


def only_watched(record: Record) -> Record:
    """The record of a decision that was not enforced. Its first code says what would have been done."""
    entry = record.entry
    would = {"action": "MONITOR", "reason_codes": (f"WOULD_{entry.action}", *entry.reason_codes)}
    changes = {"mode": "MONITOR", **({} if entry.action in ("ALLOW", "MONITOR") else would)}
    return record.model_copy(update={"entry": entry.model_copy(update=changes)})


def of_settlement(subject: Subject, review: Review, settlement: Settlement, actor: Actor, route: str | None) -> Record:
    return subject.record(
        "DENY" if settlement.type == "reject" else "ALLOW",
        [f"{actor.role}_{settlement.type}".upper()],
        {
            "review_id": review.id,
            "actor": actor,
            "settlement": settlement,
            "case": _recorded(review.case),
            "route": route,
        }
        | ({"answer": review.answer} if review.answer else {}),
        kind="human",
        stage=review.kind,
        tool_name=review.action.call.name if review.action else None,
    )
