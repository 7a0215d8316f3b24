"""What the customer is told. Only `answer` and an honest `clarification` ever hold the draft."""

from hindgate.core.case import Case
from hindgate.core.evidence import Citation
from hindgate.core.judging import Claim
from hindgate.core.layout import units
from hindgate.core.reviews import ReviewKind
from hindgate.core.text import uncited
from hindgate.policies import citing, gate, routes
from hindgate.policies.policy import Wording

_UNSPOKEN = ("approval", "requested")


def _reviewed(case: Case) -> tuple[Claim, ...] | None:
    """None when the judge was off or asked one question, or an operator has rewritten the draft."""
    claims = next((d.claims for d in routes.on_this_draft(case.decisions) if d.stage == "review"), ())
    return claims if [c.text for c in claims] == [unit.text for unit in units(case.draft or "")] else None


def answer(case: Case, wording: Wording) -> tuple[str, tuple[Citation, ...]]:
    """The draft with its verified citations, or the result of a call that code proposed."""
    if case.draft is None:
        return "\n".join(action.result for action in case.actions), ()
    claims = _reviewed(case)
    if not wording.citation_marks:
        text = uncited(case.draft)
    else:
        text = case.draft if claims is None else citing.marked(case.draft, claims)
        if any(claim.kind == "advice" and not claim.citations for claim in claims or ()):
            text += f"\n\n{wording.general_knowledge}"
    return text, citing.citations(case, case.draft, claims)


def clarification(case: Case, wording: Wording) -> tuple[str, tuple[Citation, ...]]:
    """The worker's own words when review passed them, unless all that they say is "I don't know". Otherwise ours."""
    says_more = any(claim.kind != "admission" for claim in _reviewed(case) or ())
    if says_more and gate.together(routes.on_this_draft(case.decisions)) == "clarify":
        return answer(case, wording)
    return with_receipts(case, wording.clarify), ()


def with_receipts(case: Case, text: str) -> str:
    """A write that ran is reported by code, even when the worker's account of it is withheld."""
    done = (f"Done: {a.description}" for a in case.actions if a.write and a.status == "executed")
    return "\n".join([*dict.fromkeys(done), text])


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
