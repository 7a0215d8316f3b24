"""The verdict on a tool call, from exact rules over current records. Nothing here can be loosened."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal

from hindgate.core import sensitive
from hindgate.core.actions import Action, Call, RuleResult, Verdict
from hindgate.core.judging import Choice, Decision
from hindgate.core.reviews import Effect, Review
from hindgate.core.values import Json, Scope, digest
from hindgate.policies import readable, templates
from hindgate.policies.policy import ActionRule, Mode, Policy

_PII = "PII_DETECTED:"
_STRENGTH: dict[Verdict, int] = {"allow": 0, "confirm": 1, "review": 2, "deny": 3}


def strictest(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=_STRENGTH.__getitem__, default="allow")


def tighten(action: Action, *results: RuleResult) -> Action:
    """Add results to an action. This is the only way that a verdict is set, so it can only rise."""
    rules = (*action.rules, *results)
    judged = action.model_copy(update={"rules": rules, "verdict": strictest(r.verdict for r in rules)})
    if judged.verdict != "deny":
        return judged
    why = " ".join(f"{r.message} ({r.rule})" for r in rules if r.verdict == "deny")
    return judged.model_copy(update={"status": "denied", "result": f"Denied: {why}"})


def deny(call: Call, rule: str, message: str) -> Action:
    return tighten(Action(call=call), RuleResult(rule=rule, verdict="deny", message=message))


def _failed(rule: str, verdict: Verdict, message: str, mode: Mode) -> RuleResult:
    if mode == "monitor":
        return RuleResult(rule=rule, verdict="allow", message=message, monitored=verdict)
    return RuleResult(rule=rule, verdict=verdict, message=message)


def _sensitive(call: Call, policy: Policy) -> list[RuleResult]:
    barred = set(policy.sensitive.kinds) - set(policy.tools[call.name].may_receive)
    message = "An argument holds a sensitive value; leave it out."
    found = [kind for kind in sensitive.kinds(call.args) if kind in barred]
    return [_failed(f"{_PII}{kind}", "deny", message, policy.sensitive.mode) for kind in found]


def refusal(call: Call, policy: Policy) -> Action | None:
    """A denial that needs no records."""
    if call.name not in policy.tools:
        return unknown_tool(call)
    checked = tighten(Action(call=call), *_sensitive(call, policy))
    return checked if checked.verdict == "deny" else None


def unknown_tool(call: Call) -> Action:
    return deny(call, "allowed_tool", f"There is no tool {call.name[:80]!r} under this policy.")


def version_of(record: Json) -> str:
    version = record.get("version")
    if version is None:
        return digest(record)[:32]
    return str(version.get("text") if readable.is_marked(version) else version)


def describe(call: Call, record: Json, template: str | None) -> str:
    """The words that a person approves. Code renders them; the worker has no say."""
    if template is None:
        return f"{call.name} {json.dumps(call.args, ensure_ascii=False, sort_keys=True)}"
    return templates.fill(template, {"args": call.args, "record": record})


def _unevaluable(name: str, what: str, why: readable.Unevaluable, mode: Mode) -> RuleResult:
    return _failed(name, "deny", f"{what}: {why}.", mode).model_copy(update={"error": why.in_full})


def _applied(rule: ActionRule, variables: Json, shown: Json) -> RuleResult:
    try:
        if rule.holds(variables):
            return RuleResult(rule=rule.name, verdict="allow")
    except readable.Unevaluable as why:
        return _unevaluable(rule.name, "The rule could not be evaluated", why, rule.mode)
    failed = _failed(rule.name, rule.otherwise, templates.fill_leniently(rule.message, shown), rule.mode)
    return failed.model_copy(update={"instead": templates.fill_leniently(rule.instead or "", shown)})


def examine(
    call: Call, record: Json, scope: Scope, now: datetime, policy: Policy, earlier: Sequence[Json] = ()
) -> Action:
    """Apply the tool's rules in order. The first denial ends it, so a later rule may rely on an
    earlier one, and a stranger learns nothing of an order beyond that it is not theirs."""
    tool, record = policy.tools[call.name], readable.faithful(record)
    action = Action(call=call, write=tool.write, record=readable.as_json(record), version=version_of(record))
    results = [
        RuleResult(rule="allowed_tool", verdict="allow"),
        RuleResult(rule="arguments", verdict="allow"),
        *_sensitive(call, policy),
    ]
    args, before = readable.as_json(readable.faithful([call.args, earlier]))
    variables = {"tool": call.name, "args": args, "record": action.record, "now": now, "actions": before, **dict(scope)}
    for rule in policy.action_rules:
        if call.name not in rule.tools:
            continue
        results.append(_applied(rule, variables, {"args": args, "record": record}))
        if results[-1].verdict == "deny":
            return tighten(action, *results)

    approval = tool.approval or ("allow" if tool.read_only else "confirm")
    if approval != "allow":
        who = "The customer must confirm." if approval == "confirm" else "An operator must approve."
        results.append(RuleResult(rule="approval", verdict=approval, message=who))
    try:
        action = action.model_copy(update={"description": describe(call, record, tool.describe)})
    except readable.Unevaluable as why:
        results.append(_unevaluable("describe", "The description could not be written", why, "enforce"))
    return tighten(action, *results)


def requested(action: Action, chance: float, bar: float, policy: Policy) -> Action:
    """The judge's doubt raises the verdict one step, and never to a denial."""
    if chance >= bar:
        return tighten(action, RuleResult(rule="requested", verdict="allow"))
    raised: Verdict = "confirm" if action.verdict == "allow" else "review"
    doubt = "The judge doubts that the customer asked for this."
    return tighten(action, _failed("requested", raised, doubt, policy.gate.judge_mode))


def in_view_of_history(action: Action, denials: int, policy: Policy) -> Action:
    """Past decisions can raise an allow to a review, and do nothing else."""
    if action.verdict != "allow" or not 0 < policy.history.denials <= denials:
        return action
    message = "This tool was denied several times lately."
    return tighten(action, RuleResult(rule="recent_denials", verdict="review", message=message))


def _covers(approval: Review, action: Action) -> bool:
    """A person agrees to what they were shown: these words and reasons, on this version of the record."""
    shown, verdict = approval.action, "confirm" if approval.kind == "confirm" else "review"
    return (
        shown is not None
        and (approval.version, shown.description) == (action.version, action.description)
        and all(result in shown.rules for result in action.rules if result.verdict == verdict)
    )


def missing_approval(action: Action, approvals: Sequence[Review], now: datetime) -> Literal["confirm", "action"] | None:
    """The next approval that the action needs: the customer's first, then an operator's.

    A confirmation does not age while the operator's review that followed it is live.
    """
    covering = [approval for approval in approvals if _covers(approval, action)]
    operators = [r for r in covering if r.kind == "action" and now < r.expires_at]
    asked_at = min([now, *(r.opened_at for r in operators)])
    needed = {result.verdict for result in action.rules}
    if "confirm" in needed and not any(r.kind == "confirm" and asked_at < r.expires_at for r in covering):
        return "confirm"
    return "action" if "review" in needed and not operators else None


def judged_before(action: Action, approvals: Sequence[Review]) -> list[RuleResult]:
    """What the judge said when this proposal was put to a person. Asking again could only loosen it."""
    return [
        result
        for review in approvals[-1:]
        for held in review.case.actions
        if held.status == "proposed" and held.call == action.call and held.version == action.version
        for result in held.rules
        if result.rule == "requested"
    ]


def already_known(action: Action, key: str, attempts: Sequence[Effect]) -> Action | None:
    """The call's result when an earlier attempt settles it, or stands in its way."""
    for effect in sorted(attempts, key=lambda effect: effect.key != key):
        known = {"status": effect.status, "description": effect.description, "result": effect.result}
        if effect.status == "running":
            return deny(action.call, "single_execution", "The same action is running now.")
        if effect.status == "unknown":
            return action.model_copy(update={**known, "version": effect.key})
        if effect.key == key and effect.status != "permitted":
            return action.model_copy(update=known)
    return None


def decision(action: Action) -> Decision:
    stopped = action.waits_for or action.status in ("denied", "unknown")
    choice: Choice = "review" if stopped else "proceed"
    reasons = [_code(result.verdict, result.rule) for result in action.rules if result.verdict != "allow"]
    if action.verdict is None:
        reasons = [f"ALREADY_{action.status.upper()}"]
    monitored = tuple(_code(result.monitored, result.rule) for result in action.rules if result.monitored)
    return Decision(
        stage="action", choice=choice, outcome=choice, confidence=1.0, reasons=tuple(reasons), monitored=monitored
    )


def _code(verdict: Verdict, rule: str) -> str:
    return rule if rule.startswith(_PII) else f"{verdict.upper()}:{rule}"
