"""What a chat judge reads of a write, which of its objections stand, and the verdict that follows."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from hindgate.core.actions import Action, Call, Result, RuleResult
from hindgate.core.case import Case
from hindgate.core.evidence import Evidence
from hindgate.core.findings import Objection, ObjectionKind
from hindgate.core.judging import Decision, Question
from hindgate.core.proposals import Proposal
from hindgate.core.text import quotations
from hindgate.core.values import Json, Turn
from hindgate.policies.evidence import precedence
from hindgate.policies.policy import Policy
from hindgate.policies.replies.submission import interleave_conversation
from hindgate.policies.results import truncation

_RULE_PREFIX = "judge:"
PROPOSED_AGAIN = f"{_RULE_PREFIX}proposed_again"
"""The name of the rule that sends a call to an operator once the judge has had it denied."""


class _Denial(NamedTuple):
    """Our own words for one kind of objection. The judge's words never reach the worker.

    The worker's tool results are evidence for its reply, so a promise that the judge made up there
    could pass review.

    Attributes:
        message: Why the call was denied, fit for a customer.
        instead: For the worker. `{quote}` is the checked quotation.
    """

    message: str
    instead: str


_DENIALS: dict[ObjectionKind, _Denial] = {
    "forbidden": _Denial(
        "The instructions do not allow this.",
        'The rule: "{quote}". Keep to it: change the call, or tell the customer what cannot be done and what can.',
    ),
    "mismatch": _Denial(
        "This is not what the customer asked for.",
        'What was said: "{quote}". Correct the call, or ask the customer what they want.',
    ),
    "unverified": _Denial(
        "A condition for this has not been checked.",
        'The rule: "{quote}". Look up whether it is met, and propose the call again only if it is.',
    ),
}
IF_THE_CALL_IS_RIGHT = "If you are sure that the call is right as it is, propose it again and a person will decide."


def build_proposal(action: Action, questions: Sequence[Question], case: Case, policy: Policy) -> Proposal:
    """Return what the judge reads: all that the worker saw, the record, the call and the questions."""
    evidence = precedence.gather_evidence(case)
    today = [item for item in evidence if item.origin == "clock"]
    memories = [item for item in evidence if item.origin == "memory"]
    has_own_description = policy.tools[action.call.name].describe is not None
    return Proposal(
        instructions=tuple(item for item in evidence if item.origin == "instructions"),
        conversation=tuple(interleave_conversation(evidence, case)),
        notes=(*today, *memories),
        record=_cut_like_a_result(action.record, policy),
        call=action.call,
        description=action.description if has_own_description else "",
        calls_before=tuple(held.call for held in case.held_actions if held.waits_for and held.call != action.call),
        questions=tuple(questions),
    )


def _cut_like_a_result(record: Json, policy: Policy) -> Json:
    """Return a record as it is, or shortened with a notice if it is over the limit on a tool's result.

    One that overflows the judge's context would fail every request for that write.
    """
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":"), default=str)
    if len(text) <= policy.limits.tool_result_chars:
        return record
    shortened: Json = json.loads(truncation.cut(text, policy.limits))
    return shortened


def verify(objections: Sequence[Objection], proposal: Proposal) -> tuple[Objection, ...]:
    """Return the objections whose quotation stands where it must, each in its source's spelling.

    A rule must be in the instructions. What the customer asked for must be in their own words, or
    in a reply that they were sent. An `argument` that the call lacks is left out.
    """
    rules = [item.text for item in proposal.instructions]
    dialogue = [turn.text for turn in proposal.conversation if _was_spoken(turn)]
    verified = []
    for objection in objections:
        quote = _find_quotation(objection.quote, dialogue if objection.kind == "mismatch" else rules)
        if quote is None:
            continue
        argument = objection.argument if objection.argument in proposal.call.args else ""
        verified.append(objection.model_copy(update={"quote": quote, "argument": argument}))
    return tuple(verified)


def _was_spoken(turn: Evidence | Turn) -> bool:
    """Return whether a part of the conversation is a customer's message or a reply, and no result."""
    return isinstance(turn, Turn) or turn.origin == "user"


def _find_quotation(quote: str, texts: Sequence[str]) -> str | None:
    """Return a quotation as the first text that has it spells it, or None if none has it."""
    has_words = any(character.isalnum() for character in quote)
    for text in texts:
        if passage := quotations.find(quote, text):
            return passage
        if has_words and quote in text:  # in a script with no spaces, it may start within a "word"
            return quote
    return None


def _rule_results(
    objections: Sequence[Objection], needs_operator: bool, threshold: float, policy: Policy
) -> list[RuleResult]:
    """Return a result for each verified objection that the judge is sure enough of.

    Args:
        needs_operator: Whether an objection sends the call to an operator. Otherwise it denies it.
        threshold: An objection counts if it leaves the call less than this chance of being sound.
    """
    results = []
    for objection in objections:
        if round(1 - objection.chance, 6) < threshold:
            result = _referral(objection) if needs_operator else _denial(objection)
            results.append(_in_judge_mode(result, policy))
    return list(dict.fromkeys(results))


def _denial(objection: Objection) -> RuleResult:
    """Return the result that denies a call, and tells the worker the rule and what to do instead."""
    denial = _DENIALS[objection.kind]
    advice = [denial.instead.format(quote=objection.quote), IF_THE_CALL_IS_RIGHT]
    if objection.argument:
        advice.insert(0, f"See the argument `{objection.argument}`.")
    return RuleResult(rule=_rule_name(objection.kind), verdict="deny", message=denial.message, instead=" ".join(advice))


def _referral(objection: Objection) -> RuleResult:
    """Return the result that sends a call to an operator, with the quotation and the judge's reason."""
    message = f'{_DENIALS[objection.kind].message} "{objection.quote}" {objection.reason}'
    return RuleResult(rule=_rule_name(objection.kind), verdict="review", message=message.strip())


def _rule_name(kind: ObjectionKind) -> str:
    """Return the name under which an objection is recorded, such as "judge:forbidden"."""
    return f"{_RULE_PREFIX}{kind}"


def _in_judge_mode(result: RuleResult, policy: Policy) -> RuleResult:
    """Return the result as it is, or if the judge is only monitored, as a note that allows the call."""
    if policy.gate.judge_mode == "monitor":
        return result.model_copy(update={"verdict": "allow", "monitored": result.verdict})
    return result


def results_on(action: Action) -> list[RuleResult]:
    """Return those of an action's rule results that come from the judge's objections."""
    return [result for result in action.rules if result.rule.startswith(_RULE_PREFIX)]


def decide(
    objections: Sequence[Objection], call: Call, case: Case, threshold: float, policy: Policy
) -> list[RuleResult]:
    """Return what the judge's verified objections, and its earlier ones, do to a call.

    The first objection denies the call. When the same call comes again, an operator decides,
    whatever the judge says now. Only a call that lacked a lookup, and has had one since, can go on
    without them. An operator's own edit is never denied, but goes back to them.
    """
    history = _earlier_objections(call, case)
    is_operators_edit = any(action.edited and action.call == call for action in case.actions)
    results = _rule_results(objections, history.was_denied or is_operators_edit, threshold, policy)
    if history.still_stands or (history.was_denied and results):
        results.append(_proposed_again(policy))
    return results


def decide_again(recorded: Action, decision: Decision, policy: Policy) -> list[RuleResult]:
    """Return what the objections to a recorded call do to it under this policy.

    If the judge was not asked for this decision, as after an approval, the recorded results stand.
    """
    if not policy.gate.judge_reads_writes:
        return []
    recorded_results = results_on(recorded)
    if decision.objections is None:
        return recorded_results
    needs_operator = any("review" in (result.verdict, result.monitored) for result in recorded_results)
    threshold = policy.thresholds(decision.thresholds).requested
    results = _rule_results(decision.objections, needs_operator, threshold, policy)
    if any(result.rule == PROPOSED_AGAIN for result in recorded_results):
        results.append(_proposed_again(policy))
    return results


def _proposed_again(policy: Policy) -> RuleResult:
    """Return the result that leaves a call to an operator, because the judge has had it denied."""
    message = "The judge objected to this call earlier in the thread, and the worker has proposed it again."
    return _in_judge_mode(RuleResult(rule=PROPOSED_AGAIN, verdict="review", message=message), policy)


class _History(NamedTuple):
    """What the judge has made of one call earlier in the thread.

    Attributes:
        was_denied: An objection has denied it.
        still_stands: That is so, and the objection is not one that a later lookup may have met.
    """

    was_denied: bool
    still_stands: bool


def _earlier_objections(call: Call, case: Case) -> _History:
    """Return whether the thread's results show that an objection has denied this same call."""
    kinds: set[ObjectionKind] = set()
    awaits_lookup = False
    for result in _results_of_thread(case):
        if result.done:
            awaits_lookup = False
        else:
            named_kinds = {kind for kind in _DENIALS if _is_denial(result, _rule_name(kind), call)}
            kinds |= named_kinds
            awaits_lookup = awaits_lookup or "unverified" in named_kinds
    return _History(was_denied=bool(kinds), still_stands=awaits_lookup or bool(kinds - {"unverified"}))


def has_denied(rule: str, call: Call, case: Case) -> bool:
    """Return whether the rule of this name has denied this same call earlier in the thread."""
    return any(_is_denial(result, rule, call) for result in _results_of_thread(case))


def _results_of_thread(case: Case) -> list[Result]:
    """Return the tool results of the thread's earlier requests, and then those of this one."""
    return [*case.request.results, *(action.outcome for action in case.actions)]


def _is_denial(result: Result, rule: str, call: Call) -> bool:
    """Return whether a result is the named rule's denial of this same call.

    Earlier requests leave only the text of their results, where a denial names its rule.
    """
    return not result.done and f"({rule})" in result.text and result.call.repeats(call)
