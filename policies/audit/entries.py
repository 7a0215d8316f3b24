"""Builds the audit log's record of each decision, with a payload from which to decide it again."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hindgate.core import sensitive
from hindgate.core.actions import Action
from hindgate.core.audit import FAILED, RISK, Entry, Record, Ruled
from hindgate.core.case import Case
from hindgate.core.errors import ProviderError
from hindgate.core.judging import Decision
from hindgate.core.reviews import Review, Settlement
from hindgate.core.values import Actor, Json, Scope
from hindgate.policies.actions.verdict_kinds import VERDICTS, verdict_behind
from hindgate.policies.conversation import focus
from hindgate.policies.policy import Policy

PAYLOAD_FORMAT = 1


@dataclass(frozen=True)
class Subject:
    """What a new audit entry is about: a case, whose it is, and the policy that it ran under.

    Attributes:
        id: The new entry's id.
        at: The time of the decision.
    """

    id: str
    at: datetime
    case: Case
    scope: Scope
    policy: Policy

    def record(self, ruled: Ruled, reason_codes: Sequence[str], payload: dict[str, Any], **fields: Any) -> Record:
        """Return the audit record of a decision on this case, ready to append to the log.

        Args:
            ruled: What was decided, such as ALLOW or DENY.
            payload: The details, which are erased when the user is forgotten.
            fields: Further fields of the `Entry`, such as `kind`. They override those set here.
        """
        entry = Entry.model_validate(
            {
                "id": self.id,
                "at": self.at,
                "action": ruled,
                "agent_id": self.case.request.agent,
                "correlation_id": self.case.request.id,
                "reason_codes": reason_codes,
                "risk_score": RISK[ruled],
                "mode": "MONITOR" if ruled == "MONITOR" else "ENFORCE",
                "policy_version": self.policy.version,
                "evidence_digest": self.case.evidence.digest,
                **fields,
            }
        )
        return Record(entry=entry, scope=self.scope, payload={"format": PAYLOAD_FORMAT, **payload})


def gate_record(subject: Subject, route: str, earlier: Sequence[Json] | None = None) -> Record:
    """Return the audit record of the case's preflight, or of its draft's review and invariants.

    Its ruling is REFER for a hold, DENY for any other stop, and otherwise MONITOR or ALLOW.

    Args:
        route: The node that the request went to next.
        earlier: The thread's actions, as draft rules read them. None if they were not loaded.
    """
    case = subject.case
    payload: dict[str, Any] = {"case": _case_for_payload(case), "route": route}
    if earlier is not None:
        payload["earlier"] = earlier
    decisions = [decision for decision in case.decisions[-2:-1] if decision.stage == "review"]
    decisions += case.decisions[-1:]
    reason_codes = [code for decision in decisions for code in decision.reasons]
    monitored_codes = [code for decision in decisions for code in decision.monitored]
    ruled: Ruled
    if route == "hold":
        ruled = "REFER"
    elif any(decision.outcome != "proceed" for decision in decisions):
        ruled = "DENY"
    elif monitored_codes:
        ruled = "MONITOR"
    else:
        ruled = "ALLOW"
    lowest_score = min(decision.score for decision in decisions)
    return subject.record(
        ruled,
        [*reason_codes, *monitored_codes],
        payload,
        kind="gate",
        stage="preflight" if case.draft is None else "review",
        risk_score=round(100 * (1 - lowest_score), 1),
    )


def action_record(
    subject: Subject,
    action: Action,
    decision: Decision,
    denials: int,
    earlier: Sequence[Json] | None,
    route: str | None,
) -> Record:
    """Return the audit record of the action gate's verdict on one tool call.

    Args:
        denials: How many times this tool was denied lately.
        earlier: The thread's earlier actions, as the rules read them. None if they were not loaded.
        route: The node that the request went to next.
    """
    request = focus.with_recent_dialogue(subject.case.request).model_copy(update={"instructions": (), "results": ()})
    payload: dict[str, Any] = {
        "request": request,
        "action": action,
        "decision": decision,
        "denials": denials,
        "route": route,
    }
    if earlier is not None:
        payload["earlier"] = earlier
    tool_name = action.call.name
    if tool_name not in subject.policy.tools:  # a worker can invent any name
        tool_name = "(unknown)"
    return subject.record(
        _ruling_on_call(action, decision),
        [*decision.reasons, *decision.monitored],
        payload,
        kind="action",
        stage="action",
        tool_name=tool_name,
    )


def _ruling_on_call(action: Action, decision: Decision) -> Ruled:
    """Return the audit log's word, such as ALLOW or REFER, for what the gate did with a call.

    A call that has all its approvals is an ALLOW, whatever verdict called for them.
    """
    if action.waits_for:
        return VERDICTS[verdict_behind(action.waits_for)].audited_as
    if action.status == "unknown":
        return "REFER"
    ruled: Ruled = "ALLOW"
    if action.status != "proposed":
        ruled = VERDICTS[action.verdict or "deny"].audited_as
    if ruled == "ALLOW" and decision.monitored:
        return "MONITOR"
    return ruled


def failure_record(subject: Subject, error: ProviderError) -> Record:
    """Return the audit record of a request that ended in an error.

    It says nothing about the agent's conduct, so its risk is 0.
    """
    payload = {"request": subject.case.request, "error": str(error), "route": None}
    reason_codes = [f"FAILED:{error.provider}"]
    return subject.record("DENY", reason_codes, payload, kind="gate", stage=FAILED, risk_score=0)


def mark_as_monitored(record: Record) -> Record:
    """Return an audit record marked as made in monitor mode, where the decision is not enforced.

    A stop becomes MONITOR, and its first code says what would have been done, as WOULD_DENY does.
    """
    entry = record.entry
    changes: dict[str, Any] = {"mode": "MONITOR"}
    if entry.action not in ("ALLOW", "MONITOR"):
        changes["action"] = "MONITOR"
        changes["reason_codes"] = (f"WOULD_{entry.action}", *entry.reason_codes)
    return record.model_copy(update={"entry": entry.model_copy(update=changes)})


def settlement_record(
    subject: Subject, review: Review, settlement: Settlement, actor: Actor, route: str | None
) -> Record:
    """Return the audit record of a person's decision on a review, coded as in OPERATOR_APPROVE.

    Args:
        route: The node that the request went to next.
    """
    payload: dict[str, Any] = {
        "review_id": review.id,
        "actor": actor,
        "settlement": settlement,
        "case": _case_for_payload(review.case),
        "route": route,
    }
    if review.answer:
        payload["answer"] = review.answer
    return subject.record(
        "DENY" if settlement.type == "reject" else "ALLOW",
        [f"{actor.role}_{settlement.type}".upper()],
        payload,
        kind="human",
        stage=review.kind,
        tool_name=review.action.call.name if review.action else None,
    )


def _case_for_payload(case: Case) -> Case:
    """Return the case as the audit log keeps it: no raw messages, and its decisions redacted.

    The raw messages add only images, thinking and text beside a call, which decide nothing.
    """
    decisions = case.decisions
    # Claims and questions quote a draft bit by bit, so they may hold just a piece of such a value.
    if pieces := sensitive.redacted_digit_runs(case.drafts):
        redacted = [sensitive.redacted_with_runs(pieces, decision.model_dump()) for decision in decisions]
        decisions = tuple(Decision.model_validate(fields) for fields in redacted)
    return case.model_copy(update={"conversation": (), "written": (), "decisions": tuple(decisions)})
