"""Receipts: the lines, written by code, that tell a customer which writes ran."""

from collections.abc import Iterable, Sequence
from typing import Literal

from hindgate.core.actions import Action, CallReport
from hindgate.core.case import Case, Reply
from hindgate.core.reviews import Effect
from hindgate.policies.actions import repeats
from hindgate.policies.actions.approvals import ALREADY_DECIDED
from hindgate.policies.policy import Policy
from hindgate.policies.wording.sentences import Wording

_RECOVERY_TRIES = 3


def reports(actions: Sequence[Action], policy: Policy, waits: bool) -> tuple[CallReport, ...]:
    """Return what the customer may know of each action.

    Args:
        waits: Whether the request will carry on. An action with no result is then `waiting`, and
            otherwise `dropped`.
    """
    return tuple(_report(action, waits, action.call.name in policy.tools) for action in actions)


def _report(action: Action, waits: bool = True, is_known_tool: bool = True) -> CallReport:
    """Return what the customer may know of an action. With no result, it `waits` or is dropped.

    The name of a tool that the policy does not list (`is_known_tool`) is hidden.
    """
    status_without_result: Literal["waiting", "dropped"] = "waiting" if waits else "dropped"
    description = action.shown_description or action.agreed_as  # an agreed write has none until its turn
    return CallReport(
        tool=action.call.name if is_known_tool else "(unknown)",  # a worker can invent any name
        status=status_without_result if action.status == "proposed" else action.status,
        description=description if action.write else "",
        key=action.key,
        error=action.error,
    )


def executed_keys(reply: Reply) -> list[str]:
    """Return the idempotency keys of the writes that a reply reports as executed."""
    return [call.key for call in reply.calls if call.status == "executed" and call.key]


def lines(calls: Iterable[CallReport], wording: Wording) -> list[str]:
    """Return a receipt's line, such as "Done: Refund W1", for each described write, once each."""
    return list(dict.fromkeys(_line(call, wording) for call in calls if call.description))


def _line(call: CallReport, wording: Wording) -> str:
    """Return the line which says that a write was done, was not done, or may have run."""
    if call.status == "executed":
        return f"{wording.done} {call.description}"
    if call.status == "unknown":
        details = ", ".join(filter(None, [call.error, call.key]))
        return f"{wording.may_have_run} {call.description} ({details})"
    return f"{wording.not_done} {call.description}"


def prepend_receipt(text: str, case: Case, wording: Wording) -> str:
    """Return the text, after a line for each of the case's writes that ran or may have.

    The customer thus hears of a write even when the worker's account of it is withheld.
    """
    calls = (_report(action) for action in case.actions if action.status in ("executed", "unknown"))
    return "\n".join([*lines(calls, wording), text])


def failure_text(actions: Sequence[Action], policy: Policy, wording: Wording) -> str:
    """Return the whole reply to a request that failed: which writes ran, and which did not."""
    return _receipt_text(reports(actions, policy, waits=False), wording)


def _receipt_text(calls: Iterable[CallReport], wording: Wording) -> str:
    """Return a line for each write, or one saying that nothing was done, and the closing line."""
    write_lines = lines(calls, wording) or [wording.nothing_done]
    return "\n".join([*write_lines, wording.receipt])


def reply_for_calls(calls: Sequence[CallReport], request_id: str, thread_id: str, wording: Wording) -> Reply:
    """Return a reply that is only a receipt for these calls."""
    return Reply(
        request_id=request_id,
        thread_id=thread_id,
        outcome="answered",
        text=_receipt_text(calls, wording),
        calls=tuple(calls),
    )


def reply_for_effects(effects: Sequence[Effect], policy: Policy) -> Reply:
    """Return a reply that is only a receipt for one run's writes. There must be at least one."""
    calls = reports([repeats.action_of(effect) for effect in effects], policy, waits=False)
    first = effects[0]
    return reply_for_calls(calls, first.request_id, first.thread_id, policy.wording.in_language(first.language))


def is_due(actions: Sequence[Action], failed: str, tries: int) -> bool:
    """Return whether a request that has failed should now end with a receipt.

    It should if a write ran or may have, or a person has refused a call. In recovery it should only
    from the third try, and then if a write ran or may have, or a model failed. With False, the
    error is raised.

    Args:
        failed: The part that failed, such as "worker" or "judge".
        tries: How many times recovery has run the request. It is 0 outside recovery.
    """
    has_written = any(action.write and action.status in ("executed", "unknown") for action in actions)
    if tries:
        # Recovery gives up on a model, but an approved action waits for its records to be back.
        may_give_up = has_written or failed in ("worker", "judge")
        return may_give_up and tries >= _RECOVERY_TRIES
    was_refused = any(result.rule == ALREADY_DECIDED for action in actions for result in action.rules)
    return has_written or was_refused
