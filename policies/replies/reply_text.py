"""What the customer is told. Only `answer` and an honest `clarification` ever hold the draft."""

from hindgate.core.case import Case, Outcome, Reply
from hindgate.core.evidence import Citation
from hindgate.core.judging import Claim
from hindgate.core.reviews import Review, ReviewKind
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import uncited
from hindgate.policies import routes
from hindgate.policies.actions import receipts, tool_questions
from hindgate.policies.policy import Policy, Wording
from hindgate.policies.replies import citations as citing
from hindgate.policies.replies import gate

_UNSPOKEN = ("approval", "requested")


def reply(
    case: Case,
    outcome: Outcome,
    text: str,
    policy: Policy,
    review_id: str | None = None,
    citations: tuple[Citation, ...] = (),
) -> Reply:
    """`text`, with what the customer must also hear: the proposals that their message voided, and a shared note."""
    request, proposed = case.request, {action.call.name for action in case.actions}
    dropped = [each for each in request.dropped if each.tool not in proposed and not request.only_act]
    paragraphs = ["\n".join(receipts.lines(dropped, policy.wording)), text, request.shared_note]
    return Reply(
        request_id=request.id,
        thread_id=request.thread_id,
        outcome=outcome,
        text="\n\n".join(filter(None, paragraphs)),
        review_id=review_id,
        citations=citations,
        calls=(*request.dropped, *receipts.reports(case.actions, policy, waits=review_id is not None)),
    )


def lapsed(review: Review, expired: bool, policy: Policy) -> Reply:
    """What the customer is told of a review that ends with no decision."""
    request, calls = review.case.request, receipts.reports(review.case.actions, policy, waits=False)
    told = receipts.lines([each for each in calls if each.status in ("executed", "dropped")], policy.wording)
    text = "\n".join([*told, *[policy.wording.expired] * expired])
    return Reply(request_id=request.id, thread_id=request.thread_id, outcome="clarify", text=text, calls=calls)


def _reviewed(case: Case) -> tuple[Claim, ...] | None:
    """None when the judge was off or asked one question, or an operator has rewritten the draft."""
    claims = next((d.claims for d in routes.decisions_on_draft(case.decisions) if d.stage == "review"), ())
    return claims if [c.text for c in claims] == [unit.text for unit in units(case.draft or "")] else None


def answer(case: Case, wording: Wording) -> tuple[str, tuple[Citation, ...]]:
    """The draft with its verified citations, or the result of a call that code proposed."""
    if case.draft is None:
        return "\n".join(action.result for action in case.actions), ()
    unspoken = next((message.unspoken for message in case.written if message.text == case.draft), "")
    draft, claims = case.draft.removesuffix(unspoken), _reviewed(case)
    if claims is not None:
        claims = claims[: len(units(draft))]
    if not wording.citation_marks:
        text = uncited(draft)
    else:
        text = draft if claims is None else citing.marked(draft, claims)
        if any(claim.kind == "advice" and not claim.citations for claim in claims or ()):
            text += f"\n\n{wording.general_knowledge}"
    return text, citing.citations(case, draft, claims)


def clarification(case: Case, wording: Wording) -> tuple[str, tuple[Citation, ...]]:
    """The worker's own words when review passed them, unless all that they say is "I don't know". Otherwise ours."""
    says_more = any(claim.kind != "admission" for claim in _reviewed(case) or ())
    if says_more and gate.together(routes.decisions_on_draft(case.decisions)) == "clarify":
        text, citations = answer(case, wording)
        reported = any(claim.role == "action" for claim in _reviewed(case) or ())
        return text if reported else receipts.before(text, case, wording), citations
    return receipts.before(wording.clarify, case, wording), ()


def objections(case: Case) -> tuple[str, ...]:
    """Why the last draft was rejected, for the worker's eyes."""
    said = []
    for decision in routes.decisions_on_draft(case.decisions):
        faults = [claim for claim in decision.claims if claim.problem]
        said += [f'"{claim.text}": {claim.detail}.' if claim.text else claim.detail for claim in faults]
        if decision.outcome == "review" and not faults:
            said.append("It does not answer the message from the evidence.")
    return tuple(said)


def waiting(case: Case, wording: Wording) -> tuple[ReviewKind, str, tuple[str, ...]]:
    """The kind of review that the case needs, what the customer is told meanwhile, and why."""
    told = receipts.before(wording.approval if case.current_action else wording.review, case, wording)
    for action in case.actions:
        if action.status == "unknown":
            return "effect", told, ("FATE_UNKNOWN", action.outcome.text)
        if action.status == "proposed" and action.question:
            asked = receipts.before(tool_questions.in_words(action.question, wording), case, wording)
            return "confirm", asked, ("TOOL_ASKS",)
        if action.status == "proposed" and action.waits_for == "confirm":
            notes = [r.message for r in action.rules if r.verdict == "confirm" and r.rule not in _UNSPOKEN]
            asked = receipts.before("\n".join([action.description, *notes, wording.confirm]), case, wording)
            return "confirm", asked, action.reasons
        if action.status == "proposed":
            return "action", told, action.reasons
    decisions = routes.decisions_on_draft(case.decisions) or case.decisions
    reasons = tuple(reason for decision in decisions if decision.outcome == "review" for reason in decision.reasons)
    return "question" if case.draft is None else "draft", told, reasons
