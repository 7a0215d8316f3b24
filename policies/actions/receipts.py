"""What became of a request's calls, in words that code writes."""

from collections.abc import Iterable, Sequence

from hindgate.core.actions import Action, CallReport
from hindgate.core.case import Case, Reply
from hindgate.core.reviews import Effect
from hindgate.policies.actions import repeats
from hindgate.policies.actions.approvals import DECIDED
from hindgate.policies.policy import Policy, Wording

_RECOVERY_TRIES = 3


def reports(actions: Sequence[Action], policy: Policy, waits: bool) -> tuple[CallReport, ...]:
    """`waits` says that the request will carry on, and with it the calls that have no result."""
    return tuple(_report(action, waits, action.call.name in policy.tools) for action in actions)


def _report(action: Action, waits: bool = True, known: bool = True) -> CallReport:
    return CallReport(
        tool=action.call.name if known else "(unknown)",  # a worker can invent any name
        status=action.status if action.status != "proposed" else "waiting" if waits else "dropped",
        description=action.description if action.write else "",
        key=action.key,
        error=action.error,
    )


def keys(reply: Reply) -> list[str]:
    """Of the writes that a reply says have run."""
    return [call.key for call in reply.calls if call.status == "executed" and call.key]


def lines(calls: Iterable[CallReport], wording: Wording) -> list[str]:
    """One for each write that has a description."""

    def line(call: CallReport) -> str:
        if call.status == "unknown":
            return f"{wording.may_have_run} {call.description} ({', '.join(filter(None, [call.error, call.key]))})"
        return f"{wording.done if call.status == 'executed' else wording.not_done} {call.description}"

    return list(dict.fromkeys(line(call) for call in calls if call.description))


def before(text: str, case: Case, wording: Wording) -> str:
    """A write that ran, or may have, is reported by code, even when the worker's account of it is withheld."""
    ran = (_report(action) for action in case.actions if action.status in ("executed", "unknown"))
    return "\n".join([*lines(ran, wording), text])


def text(actions: Sequence[Action], policy: Policy) -> str:
    """The whole reply of a request that failed."""
    return _text(reports(actions, policy, waits=False), policy)


def _text(calls: Iterable[CallReport], policy: Policy) -> str:
    return "\n".join([*(lines(calls, policy.wording) or [policy.wording.nothing_done]), policy.wording.receipt])


def of_calls(calls: Sequence[CallReport], request_id: str, thread_id: str, policy: Policy) -> Reply:
    told = _text(calls, policy)
    return Reply(request_id=request_id, thread_id=thread_id, outcome="answered", text=told, calls=tuple(calls))


def of_effects(effects: Sequence[Effect], policy: Policy) -> Reply:
    """The same, from one run's writes alone."""
    calls = reports([repeats.action_of(effect) for effect in effects], policy, waits=False)
    return of_calls(calls, effects[0].request_id, effects[0].thread_id, policy)


def is_due(actions: Sequence[Action], failed: str, tries: int) -> bool:
    """Whether a failure ends the request with a receipt, and not with an error.

    `tries` counts recovery's runs. It gives up on a model, but an approved action waits for its records to be back.
    """
    wrote = any(action.write and action.status in ("executed", "unknown") for action in actions)
    if tries:
        return tries >= _RECOVERY_TRIES and (wrote or failed in ("worker", "judge"))
    return wrote or any(result.rule == DECIDED for action in actions for result in action.rules)
