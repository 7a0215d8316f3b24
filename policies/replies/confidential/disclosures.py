"""Applies a policy's confidential fields to each kind of text that reaches a customer."""

import json
from collections.abc import Sequence

from hindgate.core.actions import Action, RuleResult
from hindgate.core.case import Case
from hindgate.core.evidence import Evidence
from hindgate.policies.actions import verdicts
from hindgate.policies.evidence import precedence
from hindgate.policies.policy import Policy
from hindgate.policies.replies.confidential import fields
from hindgate.policies.replies.confidential.secrets import Secrets

REASON_CODE = "CONFIDENTIAL"


def _secrets_of(case: Case, names: tuple[str, ...], actions: Sequence[Action] = ()) -> Secrets:
    """Return the named fields' values in a case's evidence and records, and in these calls."""
    records = [action.record for action in (*case.actions, *actions) if action.record]
    record_items = [
        Evidence(id=f"r{number}", text=_as_text(record), origin="tool") for number, record in enumerate(records, 1)
    ]
    arguments = _as_text([action.call.args for action in actions])
    return Secrets(names, [*precedence.gather_evidence(case), *record_items], arguments)


def _as_text(data: object) -> str:
    return json.dumps(data, default=str, ensure_ascii=False)


def objections_to_draft(case: Case, names: tuple[str, ...]) -> list[str]:
    """Return what the worker must leave out of the case's draft, a sentence for each value."""
    draft = case.draft or ""
    secrets = _secrets_of(case, names)
    objections = {}
    for name, (start, end) in secrets.find_disclosures(draft):
        written = draft[start:end]
        objections[written] = f'Leave out "{written}": {name} is confidential. Neither confirm nor hint at it.'

    review = next((decision for decision in reversed(case.decisions) if decision.stage == "review"), None)
    workings = review.findings.workings if review and review.findings else None
    for written in secrets.find_derived_figures(draft, workings):
        objections.setdefault(written, f'Leave out "{written}": it is worked out from a confidential field.')
    return list(objections.values())


def find_told_fields(text: str, case: Case, policy: Policy) -> list[str]:
    """Return the names of the enforced confidential fields whose values a text tells."""
    if not policy.withheld_fields:
        return []
    disclosures = _secrets_of(case, policy.withheld_fields).find_disclosures(text)
    return list(dict.fromkeys(disclosure.name for disclosure in disclosures))


def public_result(result: str, policy: Policy) -> str:
    """Return a tool's result without the enforced confidential fields, for a customer to read."""
    return fields.split(result, policy.withheld_fields).public_text if policy.withheld_fields else result


def with_masked_texts(action: Action, case: Case, policy: Policy) -> Action:
    """Return a checked call with no confidential value in its description or its rules' messages.

    A template can show one inside a whole object, and the worker can put one in an argument. A
    call is denied if the customer would then have to confirm an ordinary argument unseen.
    """
    if not policy.withheld_fields:
        return action
    secrets = _secrets_of(case, policy.withheld_fields, [action])
    rules = tuple(rule.model_copy(update={"message": secrets.mask(rule.message)}) for rule in action.rules)
    texts = {"description": secrets.mask(action.description), "result": secrets.mask(action.result)}
    masked = action.model_copy(update={"rules": rules, **texts})
    needs_consent = action.verdict != "deny" and any(rule.verdict == "confirm" for rule in rules)
    if needs_consent and _hides_an_argument(action, case, policy.withheld_fields):
        message = "The customer has to confirm this call, and an argument holds a value that they may not see."
        instead = "Keep the values of confidential fields out of the arguments."
        denial = RuleResult(rule="confidential", verdict="deny", message=message, instead=instead)
        return verdicts.tighten(masked, denial)
    return masked


def _hides_an_argument(action: Action, case: Case, names: tuple[str, ...]) -> bool:
    """Return whether a call's description loses a value that an ordinary argument gave it.

    An argument is ordinary unless it is itself named as a confidential field.
    """
    secrets = _secrets_of(case, names, [action])
    ordinary_arguments = _as_text(fields.without_fields(action.call.args, names))
    in_arguments = secrets.find_equal_fields(ordinary_arguments)
    return any(disclosure.name in in_arguments for disclosure in secrets.find_disclosures(action.description))
