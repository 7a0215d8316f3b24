"""What the customer is told. Only `answer` and an honest `clarification` ever hold the draft."""

from hindgate.core.case import Case
from hindgate.core.evidence import Citation
from hindgate.core.reviews import ReviewKind
from hindgate.core.text import cited
from hindgate.policies import claims, gate, routes
from hindgate.policies.policy import Wording

_UNSPOKEN = ("approval", "requested")


def answer(case: Case, wording: Wording) -> str:
    """The draft with its verified citations, or the result of a call that code proposed."""
    if case.draft is None:
        return "\n".join(action.result for action in case.actions)
    reviewed = next((d for d in routes.on_this_draft(case.decisions) if d.stage == "review"), None)
    if reviewed is None or [c.text for c in reviewed.claims] != claims.texts(case.draft, case.request.message):
        return case.draft  # the judge was off, asked one question, or an operator has rewritten the draft
    text = claims.with_citations(case.draft, reviewed.claims)
    if any(claim.kind == "advice" and not claim.citations for claim in reviewed.claims):
        text += f"\n\n{wording.general_knowledge}"
    return text


def clarification(case: Case, wording: Wording) -> str:
    """The worker's own question when review passed it; otherwise ours."""
    verdicts = routes.on_this_draft(case.decisions)
    asks = any(claim.kind == "question" for decision in verdicts for claim in decision.claims)
    if asks and gate.together(verdicts) == "clarify":
        return answer(case, wording)
    return with_receipts(case, wording.clarify)


def with_receipts(case: Case, text: str) -> str:
    """A write that ran is reported by code, even when the worker's account of it is withheld."""
    done = (f"Done: {a.description}" for a in case.actions if a.write and a.status == "executed")
    return "\n".join([*dict.fromkeys(done), text])


def citations(case: Case, text: str) -> list[Citation]:
    documents = {fact.id: fact.document_id for fact in case.evidence.facts}
    return [Citation(id=id, document_id=documents.get(id)) for id in cited(text)]


def objections(case: Case) -> tuple[str, ...]:
    """Why the last draft was rejected, for the worker's eyes."""
    said = []
    for decision in routes.on_this_draft(case.decisions):
        faults = [claim for claim in decision.claims if claim.problem]
        said += [f'"{claim.text}": {claim.detail}.' if claim.text else claim.detail for claim in faults]
        if decision.outcome == "review" and not faults:
            said.append("It does not answer the message from the evidence.")
    return tuple(said)


def waiting(case: Case, wording: Wording) -> tuple[ReviewKind, str, tuple[str, ...]]:
    """The kind of review that the case needs, what the customer is told meanwhile, and why."""
    told = with_receipts(case, wording.approval if case.current_action else wording.review)
    for action in case.actions:
        if action.status == "unknown":
            return "effect", told, ("FATE_UNKNOWN",)
        if action.status == "proposed" and action.waits_for == "confirm":
            notes = [r.message for r in action.rules if r.verdict == "confirm" and r.rule not in _UNSPOKEN]
            asked = with_receipts(case, "\n".join([action.description, *notes, wording.confirm]))
            return "confirm", asked, action.reasons
        if action.status == "proposed":
            return "action", told, action.reasons
    decisions = routes.on_this_draft(case.decisions) or case.decisions
    reasons = tuple(reason for decision in decisions if decision.outcome == "review" for reason in decision.reasons)
    return "question" if case.draft is None else "draft", told, reasons
