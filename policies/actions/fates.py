"""Gives a call its status from the text that its tool returned."""

from hindgate.core import sensitive
from hindgate.core.actions import Call
from hindgate.core.reviews import UNCLEAR, Effect
from hindgate.core.values import Json
from hindgate.policies import results
from hindgate.policies.policy import Policy
from hindgate.policies.results import truncation


def settle_write(effect: Effect, text: str, policy: Policy, record: Json | None = None) -> Effect:
    """Return a write's effect as executed, failed or unknown, by what its tool returned.

    Args:
        text: What the tool, or its reconcile hook, returned.
        record: The call's record from before the write.
    """
    fate = results.fate(text, effect.call, policy.tools.get(effect.call.name), record)
    result = truncation.cut(text, policy.limits)
    if fate == "unclear":
        return mark_unclear(effect, result)
    return effect.with_fate("executed" if fate == "done" else "failed", result)


def mark_unclear(effect: Effect, result: str) -> Effect:
    """Return the effect as `unknown`, with the tool's result redacted for an operator to read."""
    return effect.with_fate("unknown", str(sensitive.redacted(result)), UNCLEAR)


def result_fields(call: Call, text: str, returned: bool, policy: Policy) -> Json:
    """Return the `Action` fields that say how a call ended, given its result's text.

    This is for a call with no effect in the ledger: a lookup, or one that a host made by itself.

    Args:
        returned: False if the tool reported an error.
    """
    tool = policy.tools.get(call.name)
    fate = results.fate(text, call, tool) if returned else "failed"
    return {
        "status": "failed" if fate == "failed" else "executed",
        "unclear": fate == "unclear",
        "result": truncation.cut(text, policy.limits),
        "write": tool.write if tool else None,
    }
