"""Checks on a draft that need no model. They run with the judge off too."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hindgate.core import sensitive
from hindgate.core.case import Case
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Choice, Claim, Decision
from hindgate.core.protocols import Check
from hindgate.core.text.markdown import units
from hindgate.core.values import Scope
from hindgate.policies.actions import operator_notes
from hindgate.policies.evidence import precedence
from hindgate.policies.policy import Mode, Policy
from hindgate.policies.replies import draft_rules
from hindgate.policies.replies.confidential import disclosures

EARLIER_FAULT_PREFIXES = ("CHECK:", "RULE_ERROR:CHECK:", "ACTION_NOT_RUN")
"""How the reason codes start of the faults that `check` is handed, and cannot find by itself."""


class _Violation(NamedTuple):
    """One broken invariant.

    Attributes:
        problem: The reason code.
        detail: What the worker is told.
        sentence: The sentence at fault, or "" for the draft as a whole.
    """

    problem: str
    detail: str
    mode: Mode = "enforce"
    sentence: str = ""

    def as_claim(self) -> Claim:
        """Return the violation as a failed claim, the form in which a revision is told of it."""
        return Claim(text=self.sentence, kind="statement", score=0, problem=self.problem, detail=self.detail)


def run_custom_checks(case: Case, checks: Sequence[Check]) -> list[Claim]:
    """Run the caller's own checks on the case's draft, and return a failed claim for each problem.

    A check that raises an error counts as failed.
    """
    faults = []
    for custom_check in checks:
        name = getattr(custom_check, "__name__", type(custom_check).__name__)
        try:
            problems = custom_check(case.draft or "", case.evidence)
            violations = [_Violation(f"CHECK:{name}", str(problem)) for problem in problems]
        except Exception as error:
            violations = [_Violation(f"RULE_ERROR:CHECK:{name}", f"The check raised {type(error).__name__}.")]
        faults += [violation.as_claim() for violation in violations]
    return faults


def check(
    case: Case,
    evidence: Sequence[Evidence],
    scope: Scope,
    policy: Policy,
    earlier_faults: Sequence[Claim],
    rule_inputs: draft_rules.RuleInputs,
) -> Decision:
    """Check the case's draft in code, and decide: `proceed`, or `review` for any fault.

    Each fault is one of the decision's claims. A violation in monitor mode is only recorded.

    Args:
        earlier_faults: What the caller's own checks and the word judge have already found.
    """
    violations = list(_built_in_violations(case, evidence, policy))
    for rule in draft_rules.find_broken_rules(case, scope, policy, rule_inputs):
        violations.append(_Violation(rule.problem, rule.detail, rule.mode))
    faults = list(earlier_faults)
    monitored_codes = []
    for violation in violations:
        if violation.mode == "monitor":
            monitored_codes.append(violation.problem)
        else:
            faults.append(violation.as_claim())
    outcome: Choice = "review" if faults else "proceed"
    return Decision(
        stage="invariants",
        choice=outcome,
        outcome=outcome,
        confidence=1.0,
        reasons=tuple(dict.fromkeys(claim.problem for claim in faults if claim.problem)),
        monitored=tuple(dict.fromkeys(monitored_codes)),
        claims=tuple(faults),
    )


def _built_in_violations(case: Case, evidence: Sequence[Evidence], policy: Policy) -> Iterator[_Violation]:
    """Yield a violation for each sensitive or confidential value, unknown citation or private note."""
    draft = case.draft or ""
    for kind in sensitive.kinds(draft):
        if kind in policy.sensitive.kinds:
            detail = f"Leave out the sensitive value ({kind})."
            yield _Violation(f"PII_DETECTED:{kind}", detail, policy.sensitive.mode)
    if confidential := policy.confidential:
        for objection in disclosures.objections_to_draft(case, confidential.fields):
            yield _Violation(disclosures.REASON_CODE, objection, confidential.mode)
    known_ids = {item.id for item in evidence}
    for unit in units(draft):
        for id in unit.citations:
            if id not in known_ids:
                yield _Violation("UNKNOWN_CITATION", f"[{id}] is not in the evidence", sentence=unit.text)
    if operator_notes.leaks_into_draft(case):
        yield _Violation("PRIVATE_NOTE", "Leave out what the operator noted.")


def check_operator_text(text: str, case: Case, policy: Policy) -> list[str]:
    """Return what is wrong with an operator's text for the customer, or [] if nothing is.

    No judge reads it. It is only checked for unknown citations, and sensitive or confidential values.
    """
    known_ids = {item.id for item in precedence.gather_evidence(case)}
    cited_ids = dict.fromkeys(id for unit in units(text) for id in unit.citations)
    problems = [f"[{id}] is not in the evidence" for id in cited_ids if id not in known_ids]
    barred_kinds = policy.sensitive.kinds if policy.sensitive.mode == "enforce" else ()
    for kind in sensitive.kinds(text):
        if kind in barred_kinds:
            problems.append(f"it holds a sensitive value ({kind})")
    for name in disclosures.find_told_fields(text, case, policy):
        problems.append(f"it tells the confidential field {name}")
    return problems
