"""Checks on a draft that need no model. They run with the judge off too."""

import re
from collections.abc import Sequence

from hindgate.core import sensitive
from hindgate.core.case import Case
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Claim, Decision
from hindgate.core.protocols import Check
from hindgate.core.text import cited, plain, sentences, stem, terms
from hindgate.core.values import Scope
from hindgate.policies.policy import Mode, Policy

OWN_CHECK = ("CHECK:", "RULE_ERROR:CHECK:")

_DONE = (
    "refunded|cancell?ed|replaced|shipped|sent|e-?mailed|issued|processed|updated|changed|modified|deleted"
    "|removed|booked|scheduled|charged|credited|exchanged|returned|deployed|restarted|reset|submitted"
    "|transferred|escalated|ordered|paid|installed|merged|created|saved|executed|initiated|arranged|placed|ran"
    "|approved"
)
_FILLER = r"(?:(?:just|already|now|also|successfully|gone ahead and|went ahead and) )*"
_WE_DID = re.compile(rf"(?:\b(?:I|we)(?:'ve| have)? {_FILLER}|^(?=\w+ your\b))({_DONE})\b", re.IGNORECASE)
_WAS_DONE = re.compile(
    rf"""(?: \b(?:ha(?:s|ve)\ (?:already\ |now\ |just\ )?been|(?:is|are)\ now|was\ successfully)
           | \byour(?:\ \S+){{1,4}}?\ (?:is|was)(?=\ (?:refunded|cancell?ed|issued|approved|credited)) )
        \ {_FILLER.replace(" ", "[ ]")}(?!placed|ordered|paid|created)({_DONE})\b""",
    re.IGNORECASE | re.VERBOSE,
)
_CONDITIONAL = re.compile(
    r"\b(?:if|once|after|when|until|whether|make sure|ensure|nothing|no(?! problem| worries))\b[^,;:\u2014\u2013]*$",
    re.I,
)
# These verbs name no action of their own: "I issued a refund" is about the refund.
_LIGHT_VERBS = terms("issued processed submitted initiated arranged placed executed sent created updated changed")
_MONEY_BACK = terms("refunded credited")


def _unbacked_action(sentence: str, case: Case, evidence: Sequence[Evidence]) -> str | None:
    """The verb of an action that the sentence reports and that nothing shows to have run."""
    ran = [
        f"{action.call.name} {action.description} {action.result}"
        for action in case.actions
        if action.write and action.status == "executed"
    ]
    ran += [item.text for item in evidence if item.kind == "outcome" and item.status == "executed"]
    on_record = [i.text for i in evidence if i.origin != "user" and i.status != "failed" and not i.superseded_by]
    for pattern in (_WE_DID, _WAS_DONE):
        for match in pattern.finditer(sentence):
            if _CONDITIONAL.search(sentence[: match.start()]):
                continue
            verb = stem(match[1])
            telling = terms(sentence) - terms("order item customer") if verb in _LIGHT_VERBS else {verb}
            telling = _MONEY_BACK if verb in _MONEY_BACK else telling
            if any(terms(text) & telling for text in ran):
                continue
            # Only the agent's own doing needs an execution; history and records may report the rest.
            if (pattern is _WAS_DONE or match[0].lower().startswith("we")) and any(
                verb in terms(text) for text in on_record
            ):
                continue
            return match[1]
    return None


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
    for sentence in sentences(draft):
        text = plain(sentence)
        for id in cited(sentence):
            if id not in known:
                report(text, "UNKNOWN_CITATION", f"[{id}] is not in the evidence")
        if verb := _unbacked_action(text, case, evidence):
            report(text, "ACTION_NOT_RUN", f"nothing was {verb}")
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
        if not (held := rule.holds(variables)):
            problem = "RULE_ERROR" if held is None else "RULE"
            report("", f"{problem}:{rule.name}", rule.message, rule.mode)
    return Decision(
        stage="invariants",
        choice="review" if broken else "proceed",
        outcome="review" if broken else "proceed",
        confidence=1.0,
        reasons=tuple(dict.fromkeys(claim.problem for claim in broken if claim.problem)),
        monitored=tuple(monitored),
        claims=tuple(broken),
    )
