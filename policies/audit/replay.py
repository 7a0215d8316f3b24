"""Decides a recorded request again under another policy, from what was stored and with no model."""

from collections.abc import Sequence

from hindgate.core.actions import Action, RuleResult
from hindgate.core.audit import Entry
from hindgate.core.case import Case
from hindgate.core.evidence import Evidence, Ruling
from hindgate.core.judging import Answer, Decision, Roles, ThreeWay
from hindgate.core.values import Json, Scope
from hindgate.policies import routes
from hindgate.policies.actions import approvals, objections, verdicts
from hindgate.policies.actions.sources import check as source_check
from hindgate.policies.evidence import precedence
from hindgate.policies.policy import Policy
from hindgate.policies.replies import draft_rules, gate, invariants
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.judge_answers import Answers
from hindgate.policies.replies.narrow import NarrowReviewer

_NEVER_ASKED = "this policy asks the judge a question that was never asked"
_RULES_OUTSIDE_THE_POLICY = ("arguments", "single_execution", "private_note")


class Undecidable(Exception):
    """The new policy needs something that never happened, and so was never stored."""


def route(
    case: Case, scope: Scope, policy: Policy, earlier_calls: Sequence[Json] | None = None
) -> tuple[str, tuple[str, ...]]:
    """Return the node that a recorded case would go to under this policy, and the reason codes.

    Raises `Undecidable` if the policy needs an answer that the judge never gave, or needs
    `earlier_calls`, which draft rules read as `actions`, and they were not recorded.
    """
    last_by_stage = {decision.stage: decision for decision in case.decisions}
    decisions: list[Decision] = []
    try:
        if recorded_preflight := last_by_stage.get("preflight"):
            decision, rulings = _replay_preflight(case, recorded_preflight, policy)
            decisions.append(decision)
            case = case.model_copy(update={"rulings": tuple(rulings)})
        if case.draft is None:
            next_node = routes.after_preflight(case.model_copy(update={"decisions": decisions}))
            return next_node, decisions[0].reasons
        evidence = precedence.gather_evidence(case)
        if recorded_review := last_by_stage.get("review"):
            decisions.append(_replay_review(case, evidence, recorded_review, policy))
    except KeyError:
        raise Undecidable(_NEVER_ASKED) from None

    # No policy changes the caller's own checks or the word judge, and the record cannot run them
    # again. So their findings stand.
    recorded_faults = last_by_stage["invariants"].claims if "invariants" in last_by_stage else ()
    standing_faults = [
        claim for claim in recorded_faults if (claim.problem or "").startswith(invariants.EARLIER_FAULT_PREFIXES)
    ]
    rule_inputs = _recorded_rule_inputs(case, last_by_stage.get("invariants"), earlier_calls, policy)
    decisions.append(invariants.check(case, evidence, scope, policy, standing_faults, rule_inputs))
    reasons = tuple(reason for decision in routes.decisions_on_draft(decisions) for reason in decision.reasons)
    return routes.after_invariants(case.model_copy(update={"decisions": decisions}), policy), reasons


def _recorded_rule_inputs(
    case: Case, recorded: Decision | None, earlier_calls: Sequence[Json] | None, policy: Policy
) -> draft_rules.RuleInputs:
    """Return what the policy's draft rules need, from the record. Raises `Undecidable` if it is not there.

    Args:
        recorded: The decision of the invariants, which holds the judge's answers to the rules.
    """
    if earlier_calls is None and draft_rules.read_actions(policy):
        raise Undecidable("a rule reads the thread's earlier actions, which were not recorded")
    inputs = draft_rules.RuleInputs(earlier_calls or ())
    if recorded and recorded.answers:
        inputs = inputs._replace(answers=recorded.answers, thresholds=recorded.thresholds)
    asked = {answer.question.text for answer in inputs.answers}
    if case.request.judge and any(rule.ask and rule.ask not in asked for rule in policy.draft_rules):
        raise Undecidable(_NEVER_ASKED)
    return inputs


def _replay_preflight(case: Case, recorded: Decision, policy: Policy) -> tuple[Decision, list[Ruling]]:
    """Return the preflight's decision and rulings under this policy, from the recorded answers."""
    case_at_preflight = case.model_copy(update={"rulings": (), "actions": (), "draft": None})
    thresholds = policy.thresholds(recorded.thresholds)
    evidence = precedence.gather_evidence(case_at_preflight)
    answers = Answers([*_implied_replacement_answers(case), *recorded.answers])
    return gate.preflight(case_at_preflight, evidence, answers, policy, thresholds)


def _implied_replacement_answers(case: Case) -> list[Answer]:
    """Return answers to "does this note replace that one?", as the recorded rulings imply them.

    They stand in where the judge was not asked. Each is 1 if the later note won, and otherwise 0.
    """
    pairs_with_winners = {(frozenset(ruling.between), ruling.winner) for ruling in case.rulings}
    answers = []
    for earlier, later in precedence.find_successions(case.evidence.facts, case.request.message):
        later_won = (frozenset((earlier.id, later.id)), later.id) in pairs_with_winners
        question = precedence.replacement_question(earlier, later)
        answers.append(Answer(question=question, answer=float(later_won)))
    return answers


def _replay_review(case: Case, evidence: Sequence[Evidence], recorded: Decision, policy: Policy) -> Decision:
    """Return review's decision on the case's draft under this policy, from the recorded answers.

    Raises KeyError if the policy needs an answer that the record lacks.
    """
    thresholds = policy.thresholds(recorded.thresholds)
    answers = Answers(recorded.answers)
    if policy.gate.questions == "three_way":
        return gate.decide_three_way("review", answers, thresholds.review, policy)
    draft = Draft.from_case(case, evidence, thresholds)
    findings = recorded.findings
    if findings is None:
        try:
            findings = NarrowReviewer(draft, reads_all=recorded.reviewer == "brief").findings(answers)
        except KeyError:
            is_from_earlier_release = not recorded.reviewer and bool(recorded.claims)
            if not is_from_earlier_release:
                raise
            return _decide_from_recorded_scores(recorded, thresholds.review, policy)
    return gate.review(draft, findings, policy)


def _decide_from_recorded_scores(recorded: Decision, threshold: float, policy: Policy) -> Decision:
    """Return review's decision under a new threshold, from the claims' scores as recorded.

    This is for a record of an earlier release, whose judge was asked other questions. Raises
    `Undecidable` if the record has reasons and the new threshold is lower.
    """
    if threshold < recorded.threshold and recorded.reasons:
        raise Undecidable("it was asked other questions, so it cannot be decided under a lower threshold")
    on_topic = next((answer.answer for answer in recorded.answers if answer.question.kind == "relevant"), None)
    assert not isinstance(on_topic, ThreeWay | Roles)
    if not on_topic:
        codes = {*recorded.reasons, *recorded.monitored}
        did_not_answer = "DOES_NOT_ANSWER" in codes or "ASKS_THE_USER" in codes
        on_topic = 0.0 if did_not_answer else None
    return gate.decide_on_claims(recorded.claims, on_topic, threshold, policy)


def verdict(payload: Json, scope: Scope, entry: Entry, policy: Policy) -> Action:
    """Return a recorded call with its verdict under this policy, on the records as they were.

    `entry` and `payload` come from the audit log. Raises `Undecidable` if the policy needs
    records, earlier actions or answers of the judge's that were not stored.
    """
    recorded = Action.model_validate(payload["action"])
    decision = Decision.model_validate(payload["decision"])
    call = recorded.call
    if recorded.verdict is None:  # it had a result already, which no policy changes
        return recorded
    if refusal := verdicts.deny_without_records(call, policy):
        return refusal
    if recorded.verdict == "deny" and not recorded.version:
        if recorded.rules[-1].rule in _RULES_OUTSIDE_THE_POLICY or entry.policy_version == policy.version:
            return recorded  # denied by the tool's schema, the ledger, or the graph's lack of the tool
        raise Undecidable("the call was denied before its records were loaded")
    if "earlier" not in payload and any(rule.reads("actions") for rule in policy.rules_for(call.name)):
        raise Undecidable("a rule reads the thread's earlier actions, which were not recorded")

    action = verdicts.examine(call, recorded.record, scope, entry.at, policy, payload.get("earlier", ()))
    if action.verdict == "deny":
        return action
    action = verdicts.tighten(action, *_results_of_rule(recorded, "repeat"))
    action = _apply_recorded_answers(action, recorded, decision, policy)
    action = verdicts.tighten(action, *objections.decide_again(recorded, decision, policy))
    action = verdicts.tighten(action, *source_check.decide_again(recorded, policy))
    action = verdicts.in_view_of_history(action, payload["denials"], policy)
    if action.verdict == "allow":
        return action
    return verdicts.tighten(action, *_results_of_rule(recorded, approvals.ALREADY_DECIDED))


def _apply_recorded_answers(action: Action, recorded: Action, decision: Decision, policy: Policy) -> Action:
    """Return the action with a result for each rule that asks the judge, from its recorded answers.

    The judge's own question, whether the customer asked for a write, is included. Where there is no
    answer, the rule's recorded result stands. Raises `Undecidable` if a rule's `ask` has neither.

    Args:
        action: The call as the new policy's exact rules have judged it.
        recorded: The call as it was judged then.
        decision: The decision of that time, which holds the judge's answers.
    """
    answers = Answers(decision.answers)
    recorded_questions = {(answer.question.kind, answer.question.text): answer.question for answer in decision.answers}
    for rule_name, question in verdicts.questions(action, True, policy).items():
        # The new policy may describe the call in other words than the judge was shown.
        text = recorded.description if rule_name == "requested" else question.text
        recorded_results = _results_of_rule(recorded, rule_name)
        if recorded_question := recorded_questions.get((question.kind, text)):
            chance = answers.chance_of_yes(recorded_question)
            threshold = policy.thresholds(decision.thresholds).requested
            action = verdicts.judged(action, {rule_name: chance}, threshold, policy)
        elif recorded_results or rule_name == "requested":
            action = verdicts.tighten(action, *recorded_results)
        else:
            raise Undecidable(_NEVER_ASKED)
    return action


def _results_of_rule(action: Action, rule_name: str) -> list[RuleResult]:
    """Return what the rule of this name said about a call. It is empty if it was not applied."""
    return [result for result in action.rules if result.rule == rule_name]
