"""Writes what the customer is told. Only `answer`, `shown_draft` and `clarification` return the draft."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from hindgate.core.actions import Action, CallReport
from hindgate.core.case import Case, Outcome, Reply
from hindgate.core.evidence import Citation
from hindgate.core.judging import Claim
from hindgate.core.reviews import Review, ReviewKind
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import uncited
from hindgate.policies import routes
from hindgate.policies.actions import receipts, tool_questions
from hindgate.policies.policy import Policy
from hindgate.policies.replies import gate
from hindgate.policies.replies.citations import list_citations, marked
from hindgate.policies.wording.sentences import Wording

# The messages of these built-in rules are not written for the customer.
_RULES_NOT_SHOWN = ("approval", "requested")


class NeededReview(NamedTuple):
    """The review that a held request needs.

    Attributes:
        text: What the customer is told, or asked to confirm, while it is open.
        reasons: Why it is needed, for the operator.
    """

    kind: ReviewKind
    text: str
    reasons: tuple[str, ...]


def build_reply(
    case: Case,
    outcome: Outcome,
    text: str,
    policy: Policy,
    review_id: str | None = None,
    citations: tuple[Citation, ...] = (),
) -> Reply:
    """Return the `Reply` that sends `text` to the customer, and says what became of each call.

    Before the text come the waiting calls that the customer's message cancelled, unless they were
    proposed again. After it comes any note that an operator has shared.
    """
    request = case.request
    calls = receipts.reports(case.actions, policy, waits=review_id is not None)
    dropped_calls = [] if request.only_act else _not_proposed_again(request.dropped, calls)
    dropped_notice = "\n".join(receipts.lines(dropped_calls, policy.wording_for(request)))
    paragraphs = [paragraph for paragraph in (dropped_notice, text, request.shared_note) if paragraph]
    return Reply(
        request_id=request.id,
        thread_id=request.thread_id,
        outcome=outcome,
        text="\n\n".join(paragraphs),
        review_id=review_id,
        citations=citations,
        calls=(*request.dropped, *calls),
    )


def _not_proposed_again(dropped: Sequence[CallReport], calls: Sequence[CallReport]) -> list[CallReport]:
    """Return the dropped calls that none of the request's `calls` repeats or replaces.

    A tool's changed calls replace its dropped ones only if there are as many of them.
    """
    old_descriptions = {call.description for call in dropped}
    new_descriptions = {call.description for call in calls}
    left_out = [call for call in dropped if call.description not in new_descriptions]
    changed = [call for call in calls if call.description not in old_descriptions]
    unreplaced_tools = Counter(call.tool for call in left_out) - Counter(call.tool for call in changed)
    return [call for call in left_out if call.tool in unreplaced_tools]


def reply_for_lapsed_review(review: Review, expired: bool, policy: Policy) -> Reply:
    """Return the reply for a review that ended undecided: which writes ran, and which did not.

    With `expired`, it also says that nobody decided in time.
    """
    request = review.case.request
    calls = receipts.reports(review.case.actions, policy, waits=False)
    ran_or_dropped = [call for call in calls if call.status in ("executed", "unknown", "dropped")]
    wording = policy.wording_for(request)
    lines = receipts.lines(ran_or_dropped, wording)
    if expired:
        lines = [*lines, wording.expired]
    return Reply(
        request_id=request.id,
        thread_id=request.thread_id,
        outcome="clarify",
        text="\n".join(lines),
        calls=calls,
    )


def answer(case: Case, wording: Wording) -> tuple[str, tuple[Citation, ...]]:
    """Return the text to send for a released draft, and its citations.

    Where citations are marked, a note at the end tells of any advice that has none. A case has no
    draft if code proposed its call, as `act` does. The text is then its result.
    """
    if case.draft is None:
        return "\n".join(action.result for action in case.actions), ()
    text, citations = shown_draft(case, wording)
    _, claims = _spoken_draft(case)
    if wording.citation_marks and any(claim.kind == "advice" and not claim.citations for claim in claims or ()):
        text += f"\n\n{wording.general_knowledge}"
    return text, citations


def shown_draft(case: Case, wording: Wording) -> tuple[str, tuple[Citation, ...]]:
    """Return a draft that has passed as the customer reads it, and its citations.

    A draft that was reviewed by claim gets the verified marks, unless the wording turns marks off.
    """
    draft, claims = _spoken_draft(case)
    citations = list_citations(case, draft, claims)
    if not wording.citation_marks:
        return uncited(draft), citations
    return (draft if claims is None else marked(draft, claims)), citations


def _spoken_draft(case: Case) -> tuple[str, tuple[Claim, ...] | None]:
    """Return the draft and its claims, less the fields of a structured answer that were checked but are no prose."""
    unspoken = next((message.unspoken for message in case.written if message.text == case.draft), "")
    draft = (case.draft or "").removesuffix(unspoken)
    claims = _reviewed_claims(case)
    return draft, None if claims is None else claims[: len(units(draft))]


def clarification(case: Case, wording: Wording) -> tuple[str, tuple[Citation, ...]]:
    """Return the text that asks the user for more, and its citations.

    It is the worker's draft if review passed that as a question and it says more than "I don't
    know". Otherwise it is the policy's wording. Writes that ran are listed first, unless the draft
    reports an action itself.
    """
    claims = _reviewed_claims(case) or ()
    says_more = any(claim.kind != "admission" for claim in claims)
    if not says_more or gate.strictest_outcome(routes.decisions_on_draft(case.decisions)) != "clarify":
        return receipts.prepend_receipt(wording.clarify, case, wording), ()
    text, citations = answer(case, wording)
    if not any(claim.role == "action" for claim in claims):
        text = receipts.prepend_receipt(text, case, wording)
    return text, citations


def _reviewed_claims(case: Case) -> tuple[Claim, ...] | None:
    """Return review's claim for each sentence of the case's draft, or None if there are none.

    There are none if the judge was off or asked one question, or an operator rewrote the draft.
    """
    decisions = routes.decisions_on_draft(case.decisions)
    claims = next((decision.claims for decision in decisions if decision.stage == "review"), ())
    sentences = [unit.text for unit in units(case.draft or "")]
    if [claim.text for claim in claims] != sentences:
        return None
    return claims


def objections(case: Case) -> tuple[str, ...]:
    """Return the reasons why the last draft was rejected, for the worker, a line for each fault."""
    lines = []
    for decision in routes.decisions_on_draft(case.decisions):
        faults = [claim for claim in decision.claims if claim.problem]
        for claim in faults:
            lines.append(f'"{claim.text}": {claim.detail}.' if claim.text else claim.detail)
        if decision.outcome == "review" and not faults:
            lines.append("It does not answer the message from the evidence.")
    return tuple(lines)


def needed_review(case: Case, wording: Wording) -> NeededReview:
    """Return the review that a held case needs: its kind, the customer's text, and the reasons.

    The review is of the first call that is waiting or in doubt, and of any that wait for the same
    yes. If there is none, it is of the draft, or of the user's question when no draft was written.
    """
    if case.current_action:
        review = _review_of_calls(case, wording)
    else:
        decisions = routes.decisions_on_draft(case.decisions) or case.decisions
        stops = [decision for decision in decisions if decision.outcome == "review"]
        reasons = tuple(reason for decision in stops for reason in decision.reasons)
        kind: ReviewKind = "question" if case.draft is None else "draft"
        review = NeededReview(kind, wording.review, reasons)
    return review._replace(text=receipts.prepend_receipt(review.text, case, wording))


def _review_of_calls(case: Case, wording: Wording) -> NeededReview:
    """Return the review for the calls that wait for a person, or for one that may or may not have run."""
    action = case.held_actions[0]
    if action.status == "unknown":
        return NeededReview("effect", wording.approval, ("FATE_UNKNOWN", action.outcome.text))
    if action.question:
        return NeededReview("confirm", tool_questions.question_text(action.question, wording), ("TOOL_ASKS",))
    if action.waits_for == "confirm":
        reasons = dict.fromkeys(reason for held in case.held_actions for reason in held.reasons)
        question = "\n".join([*_unmet_agreements(case, wording), proposal_text(case.held_actions, wording)])
        return NeededReview("confirm", question, tuple(reasons))
    return NeededReview("action", wording.approval, action.reasons)


def proposal_text(actions: Sequence[Action], wording: Wording) -> str:
    """Return the question that asks the customer to agree to these calls. Several are numbered."""
    if len(actions) == 1:
        return f"{_described(actions[0])}\n{wording.confirm}"
    items = []
    for number, action in enumerate(actions, 1):
        marker = f"{number}. "
        items.append(marker + textwrap.indent(_described(action), " " * len(marker)).lstrip())
    return "\n".join([*items, wording.confirm_several])


def _described(action: Action) -> str:
    """Return a call's description for the customer, with each reason to confirm on a line below it."""
    confirming_rules = [result for result in action.rules if result.verdict == "confirm"]
    notes = [result.shown_message for result in confirming_rules if result.rule not in _RULES_NOT_SHOWN]
    return "\n".join([action.shown_description, *notes])


def _unmet_agreements(case: Case, wording: Wording) -> list[str]:
    """Return a "Not done" line for each write that was agreed to in a list or summary, and did not run."""
    unmet = [action for action in case.actions if action.status in ("failed", "denied", "rejected")]
    return [f"{wording.not_done} {action.agreed_as}" for action in unmet if action.agreed_as]
