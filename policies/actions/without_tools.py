"""What applies of a policy to a write that is only tried out, with no tool, record or user at hand."""

import re

from hindgate.core.actions import Action, Call
from hindgate.core.judging import Decision
from hindgate.policies.actions import verdicts
from hindgate.policies.policy import Policy, ToolPolicy

_NOT_AT_HAND = ("record", "user", "project")
_ARGUMENT_FIELD = re.compile(r"\{args\.([^{}:!.\[]+)")


def policy_for(call: Call, policy: Policy) -> Policy:
    """Return the policy with only what can be applied to this call from its conversation.

    A tool with no table is taken for a write. Rules that read the record, the user or the project
    are left out. So is a description that names the record, or an argument that the call omits.
    """
    tool = policy.tools.get(call.name, ToolPolicy())
    if _names_the_record(tool.describe) or _names_an_omitted_argument(tool.describe, call):
        tool = tool.model_copy(update={"describe": None})
    rules = tuple(
        rule
        for rule in policy.rules_for(call.name)
        if not any(map(rule.reads, _NOT_AT_HAND)) and not _names_the_record(rule.ask)
    )
    return policy.model_copy(update={"tools": {**policy.tools, call.name: tool}, "action_rules": rules})


def _names_an_omitted_argument(template: str | None, call: Call) -> bool:
    """Return whether a template has an argument that the call leaves to its default."""
    return not set(_ARGUMENT_FIELD.findall(template or "")) <= call.args.keys()


def _names_the_record(template: str | None) -> bool:
    """Return whether a template has a field of the record, such as "{record.total}"."""
    return "{record" in (template or "")


def decision(action: Action) -> Decision:
    """Return the decision on a call: `review` if it is denied or needs an operator, else `proceed`.

    A confirmation alone is no stop, though it is among the reasons.
    """
    if action.verdict == "review":
        action = action.model_copy(update={"waits_for": "action"})
    return verdicts.decision(action)
