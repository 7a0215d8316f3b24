"""The verdict on a tool call, from exact rules over current records. It can only get stricter."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from hindgate.core import sensitive
from hindgate.core.actions import Action, Call, RuleResult, Verdict
from hindgate.core.judging import Choice, Decision, Question
from hindgate.core.values import Json, Scope, digest
from hindgate.policies.actions.descriptions import describe
from hindgate.policies.actions.verdict_kinds import VERDICTS
from hindgate.policies.policy import ActionRule, Mode, Policy
from hindgate.policies.rules import readable, templates

_SENSITIVE_RULE_PREFIX = "PII_DETECTED:"


def tighten(action: Action, *results: RuleResult) -> Action:
    """Return the action with these rule results added, and with the strictest verdict of them all.

    A denied action also gets its status, and the reasons as its result. This is the only way that
    a verdict is set, so it can only get stricter.
    """
    rules = (*action.rules, *results)
    verdicts = [result.verdict for result in rules]
    verdict = max(verdicts, key=lambda each: VERDICTS[each].strictness, default="allow")
    tightened = action.model_copy(update={"rules": rules, "verdict": verdict})
    if verdict != "deny":
        return tightened
    denials = [result for result in rules if result.verdict == "deny"]
    reasons = " ".join(f"{denial.message} ({denial.rule})" for denial in denials)
    return tightened.model_copy(update={"status": "denied", "result": f"Denied: {reasons}"})


def deny(call: Call, rule: str, message: str) -> Action:
    """Return the call as an action that the named rule has denied, with this message."""
    return tighten(Action(call=call), RuleResult(rule=rule, verdict="deny", message=message))


def _objection(rule: str, verdict: Verdict, message: str, mode: Mode) -> RuleResult:
    """Return the result of a rule that objects to a call.

    In monitor mode it allows the call, and only notes the verdict that it would have given.
    """
    if mode == "monitor":
        return RuleResult(rule=rule, verdict="allow", message=message, monitored=verdict)
    return RuleResult(rule=rule, verdict=verdict, message=message)


def _check_sensitive_values(call: Call, policy: Policy) -> list[RuleResult]:
    """Return an objection for each kind of sensitive value that the call's tool may not get."""
    barred = set(policy.sensitive.kinds) - set(policy.tools[call.name].may_receive)
    message = "An argument holds a sensitive value; leave it out."
    return [
        _objection(f"{_SENSITIVE_RULE_PREFIX}{kind}", "deny", message, policy.sensitive.mode)
        for kind in sensitive.kinds([call.args, call.written])
        if kind in barred
    ]


def deny_without_records(call: Call, policy: Policy) -> Action | None:
    """Return the call as denied if its tool is unknown or it holds a barred sensitive value.

    None means that it passes these checks, which need no records.
    """
    if call.name not in policy.tools:
        return deny_unknown_tool(call)
    checked = tighten(Action(call=call), *_check_sensitive_values(call, policy))
    return checked if checked.verdict == "deny" else None


def deny_unknown_tool(call: Call) -> Action:
    """Return the call as an action that is denied because there is no such tool."""
    return deny(call, "allowed_tool", f"There is no tool {call.name[:80]!r} under this policy.")


def _record_version(record: Json) -> str:
    """Return the record's `version` field as text, or a digest of the record if it has none.

    An approval holds only for the version that the person was shown.
    """
    version = record.get("version")
    if version is None:
        return digest(record)[:32]
    if readable.is_marked(version):
        return str(version.get("text"))
    return str(version)


def _unevaluable_denial(rule: str, problem: str, error: readable.Unevaluable, mode: Mode) -> RuleResult:
    """Return the denial for a rule or a template that could not be evaluated.

    Its message is fit for a customer, and its `error` has the details for a developer.
    """
    denial = _objection(rule, "deny", f"{problem}: {error}.", mode)
    return denial.model_copy(update={"error": error.in_full})


def _apply_rule(rule: ActionRule, variables: Json, template_values: Json) -> RuleResult:
    """Return a rule's result: allow if it holds, its own verdict if not, deny on an error.

    `variables` are for its expression, and `template_values` for its message. A rule in monitor
    mode allows the call in every case.
    """
    try:
        if rule.holds(variables):
            return RuleResult(rule=rule.name, verdict="allow")
    except readable.Unevaluable as error:
        return _unevaluable_denial(rule.name, "The rule could not be evaluated", error, rule.mode)
    return _violation(rule, template_values, rule.mode)


def _violation(rule: ActionRule, template_values: Json, mode: Mode) -> RuleResult:
    """Return the result of a broken rule, with its `message` and `instead` filled in."""
    message = templates.fill_leniently(rule.message, template_values)
    instead = templates.fill_leniently(rule.instead or "", template_values, for_a_model=True)
    return _objection(rule.name, rule.otherwise, message, mode).model_copy(update={"instead": instead})


def examine(
    call: Call,
    record: Json,
    scope: Scope,
    now: datetime,
    policy: Policy,
    earlier: Sequence[Json] = (),
    parameters: Json | None = None,
) -> Action:
    """Return the call as an action, with the verdict of its tool's rules and its description.

    The rules run in order, and the first denial ends them. So a later rule may rely on an earlier
    one, and a stranger learns nothing of an order beyond that it is not theirs. Rules that ask the
    judge are left out.

    Args:
        earlier: The thread's calls that ran, or may have, which rules read as `actions`.
        parameters: The JSON Schema of the tool's arguments. It only words the description.
    """
    tool = policy.tools[call.name]
    record = readable.faithful(record)
    action = Action(call=call, write=tool.write, record=readable.as_json(record), version=_record_version(record))
    results = [
        RuleResult(rule="allowed_tool", verdict="allow"),
        RuleResult(rule="arguments", verdict="allow"),
        *_check_sensitive_values(call, policy),
    ]
    args, earlier_calls = readable.as_json(readable.faithful([call.args, earlier]))
    variables = {
        "tool": call.name,
        "args": args,
        "record": action.record,
        "now": now,
        "actions": earlier_calls,
        **dict(scope),
    }
    for rule in policy.rules_for(call.name):
        if rule.ask:
            continue
        result = _apply_rule(rule, variables, {"args": args, "record": record})
        results.append(result)
        if result.verdict == "deny":
            return tighten(action, *results)

    approval = tool.needed_approval
    if approval != "allow":
        results.append(RuleResult(rule="approval", verdict=approval, message=VERDICTS[approval].reason))
    shown_call = _without_free_text(call) if tool.hands_over and tool.describe is None else call
    try:
        action = action.model_copy(update={"description": describe(shown_call, record, tool.describe, parameters)})
    except readable.Unevaluable as error:
        problem = "The description could not be written"
        results.append(_unevaluable_denial("describe", problem, error, "enforce"))
    return tighten(action, *results)


def _without_free_text(call: Call) -> Call:
    """Return a hand-over with only its single words and numbers. The rest is a note for whoever takes over."""
    args = {}
    for name, value in call.args.items():
        is_one_word = isinstance(value, str) and value.isascii() and len(value.split()) == 1
        if is_one_word or isinstance(value, int | float):
            args[name] = value
    return Call(name=call.name, args=args)


def questions(action: Action, by_worker: bool, policy: Policy) -> dict[str, Question]:
    """Return the judge's questions about a call that the exact rules have not denied, by rule name.

    Args:
        by_worker: Whether to ask, of a write that the worker proposed, if the customer requested
            it.
    """
    by_rule = {}
    if action.write and by_worker:
        by_rule["requested"] = Question(kind="requested", text=action.description)
    template_values = {"args": action.call.args, "record": action.record}
    for rule in policy.rules_for(action.call.name):
        if rule.ask:
            text = templates.fill_leniently(rule.ask, template_values, for_a_model=True)
            by_rule[rule.name] = Question(kind="holds", text=text)
    return by_rule


def judged(action: Action, chances: Mapping[str, float], threshold: float, policy: Policy) -> Action:
    """Return the action with a rule result for each of the judge's answers, which can only tighten.

    Args:
        chances: The chance of yes, by rule name. Under `threshold`, a rule of the policy gives its
            own verdict. `requested` never denies: it raises allow to confirm, and that to review.
    """
    asking_rules = {rule.name: rule for rule in policy.rules_for(action.call.name) if rule.ask}
    judge_mode = policy.gate.judge_mode
    for name, chance in chances.items():
        if chance >= threshold:
            result = RuleResult(rule=name, verdict="allow")
        elif rule := asking_rules.get(name):
            mode = "monitor" if judge_mode == "monitor" else rule.mode
            result = _violation(rule, {"args": action.call.args, "record": action.record}, mode)
        else:
            stricter: Verdict = "confirm" if action.verdict == "allow" else "review"
            message = "The judge doubts that the customer asked for this."
            result = _objection(name, stricter, message, judge_mode)
        action = tighten(action, result)
    return action


def in_view_of_history(action: Action, denials: int, policy: Policy) -> Action:
    """Return the action with `allow` raised to `review` if its tool was often denied lately.

    `denials` counts those times, and a limit of 0 in the policy turns this off. Past decisions
    change no other verdict.
    """
    is_often_denied = 0 < policy.history.denials <= denials
    if action.verdict != "allow" or not is_often_denied:
        return action
    message = "This tool was denied several times lately."
    return tighten(action, RuleResult(rule="recent_denials", verdict="review", message=message))


def decision(action: Action) -> Decision:
    """Return the record of what the action stage decided, with a reason code for each objection.

    Its outcome is `review` if the action waits, is denied or is in doubt, and otherwise `proceed`.
    """
    is_stopped = action.waits_for or action.status in ("denied", "unknown")
    choice: Choice = "review" if is_stopped else "proceed"
    reasons = [_reason_code(result.verdict, result.rule) for result in action.rules if result.verdict != "allow"]
    if action.verdict is None:  # the ledger already had its result, so no rule ran
        reasons = [f"ALREADY_{action.status.upper()}"]
    monitored = tuple(_reason_code(result.monitored, result.rule) for result in action.rules if result.monitored)
    return Decision(
        stage="action", choice=choice, outcome=choice, confidence=1.0, reasons=tuple(reasons), monitored=monitored
    )


def _reason_code(verdict: Verdict, rule: str) -> str:
    """Return the reason code of a verdict, as in "DENY:owns_order" or "PII_DETECTED:card"."""
    if rule.startswith(_SENSITIVE_RULE_PREFIX):
        return rule
    return f"{verdict.upper()}:{rule}"
