"""Applies a policy's `draft_rules` to a draft: their expressions, and their questions for the judge."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import structlog

from hindgate.core.case import Case
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Answer, Question
from hindgate.core.text.sentences import cited, uncited
from hindgate.core.values import Json, Scope
from hindgate.policies.conversation import focus
from hindgate.policies.policy import DraftRule, Mode, Policy
from hindgate.policies.rules import readable

log = structlog.get_logger()


class RuleInputs(NamedTuple):
    """What draft rules need besides the case.

    Attributes:
        earlier_calls: What they read as `actions`.
        answers: The judge's answers to their questions.
        thresholds: The NAME of the `[judges.NAME]` table that applies to those answers.
    """

    earlier_calls: Sequence[Json] = ()
    answers: Sequence[Answer] = ()
    thresholds: str = "default"


class BrokenRule(NamedTuple):
    """A draft rule that failed: its reason code, what the worker is told, and if that stops the draft."""

    problem: str
    detail: str
    mode: Mode


def read_actions(policy: Policy) -> bool:
    """Return whether any of the policy's draft rules reads `actions`."""
    return any(rule.reads("actions") for rule in policy.draft_rules)


def evidence_for_questions(case: Case, evidence: Sequence[Evidence]) -> list[Evidence]:
    """Return what the rules' questions are judged from: the thread's evidence, then the draft.

    The draft is an item too, because a judge that is no chat model reads nothing else.
    """
    draft = uncited(case.draft or "")
    thread = focus.trim_evidence(draft, [item for item in evidence if item.origin != "instructions"])
    return [*thread, Evidence(id="reply", text=f"The agent's reply says: {draft}")]


def questions(evidence: Sequence[Evidence], policy: Policy) -> list[Question]:
    """Return the question of each draft rule that has `ask`, to be judged from this evidence."""
    evidence_ids = tuple(item.id for item in evidence)
    return [Question(kind="holds", text=rule.ask, evidence=evidence_ids) for rule in policy.draft_rules if rule.ask]


def find_broken_rules(case: Case, scope: Scope, policy: Policy, inputs: RuleInputs) -> Iterator[BrokenRule]:
    """Yield each draft rule that is false, cannot be evaluated, or lacks the judge's yes."""
    draft = case.draft or ""
    variables = {
        "draft": draft,
        "message": case.request.message,
        "user": scope.user,
        "project": scope.project,
        "agent": case.request.agent,
        "citations": list(cited(draft)),
        "facts": [fact.text for fact in case.evidence.facts],
        "actions": readable.as_json(readable.faithful(list(inputs.earlier_calls))),
    }
    for rule in policy.draft_rules:
        if rule.ask:
            if not _judge_says_yes(rule, inputs, policy):
                mode = "monitor" if policy.gate.judge_mode == "monitor" else rule.mode
                yield BrokenRule(f"RULE:{rule.name}", rule.message, mode)
            continue
        try:
            if not rule.holds(variables):
                yield BrokenRule(f"RULE:{rule.name}", rule.message, rule.mode)
        except readable.Unevaluable as error:
            log.warning("rule_not_evaluated", rule=rule.name, error=error.in_full)
            detail = f"The rule could not be evaluated: {error.in_full}."
            yield BrokenRule(f"RULE_ERROR:{rule.name}", detail, rule.mode)


def _judge_says_yes(rule: DraftRule, inputs: RuleInputs, policy: Policy) -> bool:
    """Return whether the answer to a rule's question reaches its threshold. False if it has none."""
    threshold = policy.thresholds(inputs.thresholds).requested
    chances = [answer.answer for answer in inputs.answers if answer.question.text == rule.ask]
    return any(isinstance(chance, float) and chance >= threshold for chance in chances)
