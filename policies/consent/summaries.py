"""When a yes to the agent's own summary may stand for the confirmation of a write."""

import json
import re
from collections.abc import Sequence
from datetime import timedelta

from hindgate.core.actions import Action, Call
from hindgate.core.case import Case, Request
from hindgate.core.consents import ConsentReport, Exchange
from hindgate.core.evidence import Evidence
from hindgate.core.reviews import Effect, Review
from hindgate.core.text import json_records, quotations
from hindgate.core.values import Json
from hindgate.policies.actions import proposals
from hindgate.policies.actions.descriptions import says_the_same
from hindgate.policies.consent import shown_values
from hindgate.policies.policy import Policy

_EARLIER_TURNS = 7
_RESULT_CHARS = 30_000


def find_summary(action: Action, request: Request, effects: Sequence[Effect], policy: Policy) -> str:
    """Return the agent's last reply without its receipts, or "" if no yes to it can count for the action.

    The policy must allow that, and the judge must have found that the customer asked for the call.
    The reply must be recent, and follow a message of the customer's. No rule may have added a reason
    to confirm, and none of the thread's writes (`effects`) may have started with the same description.
    """
    if not policy.gate.consent_already_given or action.waits_for != "confirm" or request.only_act:
        return ""
    if any(result.verdict == "confirm" and result.rule != "approval" for result in action.rules):
        return ""
    requested = [result for result in action.rules if result.rule == "requested"]
    if not any(result.verdict == "allow" and not result.monitored for result in requested):
        return ""
    started = [effect for effect in effects if effect.status != "permitted"]
    if any(says_the_same(effect.description, action.description, action) for effect in started):
        return ""
    if request.today and request.previous:
        reply_age = request.today - request.previous
        if reply_age > timedelta(minutes=policy.limits.confirm_minutes):
            return ""
    if not any(turn.role == "user" for turn in request.dialogue) or request.dialogue[-1].role != "assistant":
        return ""
    return shown_values.without_receipts(request.dialogue[-1].text, policy).strip()


def covered_actions(action: Action, case: Case, reviews: Sequence[Review]) -> list[Action] | None:
    """Return the other writes that the customer has confirmed, given the request's reviews.

    None means that the yes which began the request is no longer the last word on the action: a review
    ended in anything but an approval, or a write that the customer agreed to did not run.
    """
    if not all(map(_leaves_the_yes_standing, reviews)):
        return None
    if case.review_id and not _outlasts_a_review(action, case.request, reviews):
        return None
    if any(other.agreed_as and other.status in ("failed", "denied") for other in case.actions):
        return None
    confirmed = [other for review in reviews if review.kind == "confirm" for other in review.actions]
    by_call = {other.call.as_written.model_dump_json(): other for other in confirmed if other.call != action.call}
    return list(by_call.values())


def _leaves_the_yes_standing(review: Review) -> bool:
    """Return whether a review approved all of its calls, and the customer wrote nothing while it waited."""
    is_approved = all(part.status == "approved" for part in proposals.split(review))
    return is_approved and review.kind in ("confirm", "action") and not review.later


def _outlasts_a_review(action: Action, request: Request, reviews: Sequence[Review]) -> bool:
    """Return whether the request's message may count for the action, now that a person has been asked something.

    It must have counted for another write, since only the request's first run knew who wrote it, and
    when. A call that has had a review of its own rests on that review.
    """
    has_counted = any(review.answer == request.message and review.answered_by is None for review in reviews)
    was_reviewed = any(other.call == action.call for review in reviews for other in review.actions)
    return has_counted and not was_reviewed


def build_exchange(
    action: Action,
    summary: str,
    answer: str,
    covered: Sequence[Action],
    request: Request,
    evidence: Sequence[Evidence],
    policy: Policy,
) -> Exchange:
    """Return what a chat judge reads: the summary, the answer, the call, and the records behind its ids."""
    has_own_description = policy.tools[action.call.name].describe is not None
    return Exchange(
        earlier=request.dialogue[:-1][-_EARLIER_TURNS:],
        results=_results_about(action.call, evidence),
        notes=tuple(item for item in evidence if item.origin == "clock"),
        record=action.record if _is_short(action.record, policy) else {},
        reply=summary,
        answer=answer,
        covered=tuple(other.call for other in covered),
        call=action.call,
        description=action.description if has_own_description else "",
    )


def _is_short(record: Json, policy: Policy) -> bool:
    """Return whether a record is within the limit on a tool's result, and so fits the judge's prompt."""
    return len(json.dumps(record, ensure_ascii=False, default=str)) <= policy.limits.tool_result_chars


def _results_about(call: Call, evidence: Sequence[Evidence]) -> tuple[Evidence, ...]:
    """Return the tools' results that have one of the call's ids, in their order, up to 30,000 characters.

    The newest are kept. A result that was given twice is listed once.
    """
    texts = (value for value in json_records.scalars(call.args) if isinstance(value, str) and value)
    named_ids = (str(value) for record in json_records.tree(call.args).walk() for _, value in record.named_ids)
    ids = {*named_ids, *(text for text in texts if not re.search(r"\s", text))}
    kept: dict[str, Evidence] = {}
    room = _RESULT_CHARS
    for item in reversed(evidence):
        if item.origin != "tool" or item.call is None or item.text in kept or len(item.text) > room:
            continue
        call_and_result = f"{json.dumps(item.call.args, ensure_ascii=False, default=str)} {item.text}"
        if any(id_text in call_and_result for id_text in ids):
            kept[item.text] = item
            room -= len(item.text)
    return tuple(reversed(kept.values()))


def verified_passage(report: ConsentReport, exchange: Exchange, threshold: float) -> str:
    """Return the words of the summary that show the call, or "" unless the judge has found a consent.

    Both of its chances must reach `threshold`, and each quotation must stand where it says.
    """
    if min(report.shown, report.agreed) < threshold or not _find(report.answer_quote, exchange.answer):
        return ""
    passages = [_find(quote, exchange.reply) for quote in report.reply_quotes]
    return "\n".join(passages) if all(passages) else ""


def _find(quote: str, text: str) -> str:
    """Return a quotation as the text spells it, or "" if the text lacks it."""
    if quote in text:  # also an emoji, or part of a "word" in a script with no spaces
        return quote
    return quotations.find(quote, text) or ""
