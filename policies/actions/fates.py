"""What a tool's result makes of its call."""

from hindgate.core import sensitive
from hindgate.core.actions import Call
from hindgate.core.reviews import UNCLEAR, Effect
from hindgate.core.values import Json
from hindgate.policies import results
from hindgate.policies.policy import Policy
from hindgate.policies.results import truncation


def of_write(effect: Effect, text: str, policy: Policy, record: Json | None = None) -> Effect:
    """The effect once its tool, or the tool's hook, has returned `text`. `record` is the call's own, from before."""
    fate = results.fate(text, effect.call, policy.tools.get(effect.call.name), record)
    result = truncation.cut(text, policy.limits)
    if fate == "unclear":
        return unclear(effect, result)
    return effect.ended("executed" if fate == "done" else "failed", result)


def unclear(effect: Effect, result: str) -> Effect:
    """The effect with an unknown fate, and with the result for an operator to read."""
    return effect.ended("unknown", str(sensitive.redacted(result)), UNCLEAR)


def of_other_call(call: Call, text: str, returned: bool, policy: Policy) -> Json:
    """The fields of an `Action` with no effect in the ledger: a lookup, or a call that a host made by itself.

    `returned` is false if the tool reported an error.
    """
    tool = policy.tools.get(call.name)
    fate = results.fate(text, call, tool) if returned else "failed"
    return {
        "status": "failed" if fate == "failed" else "executed",
        "unclear": fate == "unclear",
        "result": truncation.cut(text, policy.limits),
        "write": tool.write if tool else None,
    }
