"""Checks on a draft that need no model. They run with the judge off too."""

from collections.abc import Sequence

import structlog

from hindgate.core import sensitive
from hindgate.core.case import Case
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Claim, Decision
from hindgate.core.protocols import Check
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import cited
from hindgate.core.values import Scope
from hindgate.policies.actions import operator_notes
from hindgate.policies.evidence import precedence
from hindgate.policies.policy import Mode, Policy
from hindgate.policies.rules.readable import Unevaluable

log = structlog.get_logger()

FOUND_OUTSIDE = ("CHECK:", "RULE_ERROR:CHECK:", "ACTION_NOT_RUN")
"""The problems that `check` is handed, and cannot find again."""


def own_checks(case: Case, checks: Sequence[Check]) -> list[Claim]:
    """What the caller's checks find. One that raises has not passed."""
    found = []
    for each in checks:
        code = f"CHECK:{getattr(each, '__name__', type(each).__name__)}"
        try:
            problems = [(code, str(problem)) for problem in each(case.draft or "", case.evidence)]
        except Exception as error:
            problems = [(f"RULE_ERROR:{code}", f"The check raised {type(error).__name__}.")]
        found += [Claim(text="", kind="statement", score=0, problem=name, detail=said) for name, said in problems]
    return found


def check(
    case: Case, evidence: Sequence[Evidence], scope: Scope, policy: Policy, found: Sequence[Claim] = ()
) -> Decision:
    """Each broken invariant is a claim with a problem, so that a revision can be told of it."""
    draft = case.draft or ""
    known = {item.id for item in evidence}
    broken = list(found)

    monitored: list[str] = []

    def report(text: str, problem: str, detail: str, mode: Mode = "enforce") -> None:
        if mode == "monitor":
            monitored.append(problem)
        else:
            broken.append(Claim(text=text, kind="statement", score=0, problem=problem, detail=detail))

    for kind in sensitive.kinds(draft):
        if kind in policy.sensitive.kinds:
            report("", f"PII_DETECTED:{kind}", f"Leave out the sensitive value ({kind}).", policy.sensitive.mode)
    for unit in units(draft):
        for id in unit.citations:
            if id not in known:
                report(unit.text, "UNKNOWN_CITATION", f"[{id}] is not in the evidence")
    if operator_notes.in_draft(case):
        report("", "PRIVATE_NOTE", "Leave out what the operator noted.")
    variables = {
        "draft": draft,
        "message": case.request.message,
        "user": scope.user,
        "project": scope.project,
        "agent": case.request.agent,
        "citations": list(cited(draft)),
        "facts": [fact.text for fact in case.evidence.facts],
    }
    for rule in policy.draft_rules:
        try:
            if not rule.holds(variables):
                report("", f"RULE:{rule.name}", rule.message, rule.mode)
        except Unevaluable as why:
            log.warning("rule_not_evaluated", rule=rule.name, error=why.in_full)
            report("", f"RULE_ERROR:{rule.name}", f"The rule could not be evaluated: {why.in_full}.", rule.mode)
    return Decision(
        stage="invariants",
        choice="review" if broken else "proceed",
        outcome="review" if broken else "proceed",
        confidence=1.0,
        reasons=tuple(dict.fromkeys(claim.problem for claim in broken if claim.problem)),
        monitored=tuple(monitored),
        claims=tuple(broken),
    )


def of_rewrite(text: str, case: Case, policy: Policy) -> list[str]:
    """What is wrong with an operator's own words for the customer. They are not judged, only checked in code."""
    known = {item.id for item in precedence.evidence(case)}
    barred = policy.sensitive.kinds if policy.sensitive.mode == "enforce" else ()
    ids = dict.fromkeys(id for unit in units(text) for id in unit.citations)
    problems = [f"[{id}] is not in the evidence" for id in ids if id not in known]
    return problems + [f"it holds a sensitive value ({kind})" for kind in sensitive.kinds(text) if kind in barred]
