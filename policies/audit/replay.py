"""Deciding a recorded request again under another policy, from what was stored and with no model."""

from collections.abc import Sequence

from hindgate.core.actions import Action
from hindgate.core.audit import Entry
from hindgate.core.case import Case
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Answer, Decision, Roles, ThreeWay
from hindgate.core.values import Json, Scope
from hindgate.policies import routes
from hindgate.policies.actions import approvals, verdicts
from hindgate.policies.evidence import precedence
from hindgate.policies.policy import Policy
from hindgate.policies.replies import gate, invariants
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.judge_answers import Answers
from hindgate.policies.replies.narrow import NarrowReviewer


class Undecidable(Exception):
    """The new policy needs something that never happened, and so was never stored."""


def _review(case: Case, evidence: Sequence[Evidence], recorded: Decision, policy: Policy) -> Decision:
    thresholds, answers = policy.thresholds(recorded.thresholds), Answers(recorded.answers)
    if policy.gate.questions == "three_way":
        return gate.by_three_way("review", answers, thresholds.review, policy)
    draft = Draft.of(case, evidence, thresholds)
    try:
        findings = recorded.findings or NarrowReviewer(draft, recorded.reviewer == "brief").findings(answers)
    except KeyError:
        if recorded.reviewer or not recorded.claims:
            raise
        return _weighed_again(recorded, thresholds.review, policy)
    return gate.review(draft, findings, policy)


def _weighed_again(recorded: Decision, threshold: float, policy: Policy) -> Decision:
    """A record of an earlier release was asked other questions. Its scores are weighed as they stand."""
    if threshold < recorded.threshold and recorded.reasons:
        raise Undecidable("it was asked other questions, so it cannot be decided under a lower threshold")
    on_topic = next((each.answer for each in recorded.answers if each.question.kind == "relevant"), None)
    assert not isinstance(on_topic, ThreeWay | Roles)
    unanswered = {"DOES_NOT_ANSWER", "ASKS_THE_USER"} & {*recorded.reasons, *recorded.monitored}
    return gate.weigh(recorded.claims, on_topic or (0.0 if unanswered else None), threshold, policy)


def _with_replacements(recorded: Decision, case: Case) -> Answers:
    """Where the judge was not asked whether a note replaces another, the recorded rulings say."""
    won = {(frozenset(ruling.between), ruling.winner) for ruling in case.rulings}
    implied = [
        Answer(question=precedence.replaces(old, new), answer=float((frozenset((old.id, new.id)), new.id) in won))
        for old, new in precedence.successions(case.evidence.facts, case.request.message)
    ]
    return Answers([*implied, *recorded.answers])


def route(case: Case, scope: Scope, policy: Policy) -> tuple[str, tuple[str, ...]]:
    """Where the case's last stage would send it now, and the reasons."""
    stages = {decision.stage: decision for decision in case.decisions}  # the last of each
    again: list[Decision] = []
    try:
        if first := stages.get("preflight"):
            unruled = case.model_copy(update={"rulings": (), "actions": (), "draft": None})
            thresholds = policy.thresholds(first.thresholds)
            decision, rulings = gate.preflight(
                unruled, precedence.evidence(unruled), _with_replacements(first, case), policy, thresholds
            )
            case, again = case.model_copy(update={"rulings": tuple(rulings)}), [decision]
        if case.draft is None:
            return routes.after_preflight(case.model_copy(update={"decisions": again})), again[0].reasons
        evidence = precedence.evidence(case)
        if last := stages.get("review"):
            again.append(_review(case, evidence, last, policy))
    except KeyError:
        raise Undecidable("this policy asks the judge a question that was never asked") from None
    # No policy changes the caller's own checks or the word judge, and no record holds them: their findings stand.
    recorded = stages["invariants"].claims if "invariants" in stages else ()
    found = [claim for claim in recorded if (claim.problem or "").startswith(invariants.FOUND_OUTSIDE)]
    again.append(invariants.check(case, evidence, scope, policy, found))
    reasons = tuple(reason for decision in routes.decisions_on_draft(again) for reason in decision.reasons)
    return routes.after_invariants(case.model_copy(update={"decisions": again}), policy), reasons


def verdict(payload: Json, scope: Scope, entry: Entry, policy: Policy) -> Action:
    """The verdict that the call would get now, on the records as they were."""
    recorded, decision = Action.model_validate(payload["action"]), Decision.model_validate(payload["decision"])
    call, at, same_policy = recorded.call, entry.at, entry.policy_version == policy.version
    if recorded.verdict is None:  # it had a result already, which no policy changes
        return recorded
    if refused := verdicts.refusal(call, policy):
        return refused
    if recorded.verdict == "deny" and not recorded.version:
        if recorded.rules[-1].rule in ("arguments", "single_execution", "private_note") or same_policy:
            return recorded  # denied by the tool's schema, the ledger, or the graph's lack of the tool
        raise Undecidable("the call was denied before its records were loaded")
    if "earlier" not in payload and any(rule.reads("actions") for rule in policy.rules_for(call.name)):
        raise Undecidable("a rule reads the thread's earlier actions, which were not recorded")
    action = verdicts.examine(call, recorded.record, scope, at, policy, payload.get("earlier", ()))
    if action.verdict == "deny":
        return action
    action = verdicts.tighten(action, *(result for result in recorded.rules if result.rule == "repeat"))
    questions = {(each.question.kind, each.question.text): each.question for each in decision.answers}
    for rule, question in verdicts.questions(action, True, policy).items():
        standing = [result for result in recorded.rules if result.rule == rule]
        asked = questions.get((question.kind, recorded.description if rule == "requested" else question.text))
        if asked:
            threshold = policy.thresholds(decision.thresholds).requested
            action = verdicts.judged(action, {rule: Answers(decision.answers).yes(asked)}, threshold, policy)
        elif standing or rule == "requested":
            action = verdicts.tighten(action, *standing)
        else:
            raise Undecidable("this policy asks the judge a question that was never asked")
    action = verdicts.in_view_of_history(action, payload["denials"], policy)
    decided = [result for result in recorded.rules if result.rule == approvals.DECIDED]
    return action if action.verdict == "allow" else verdicts.tighten(action, *decided)
