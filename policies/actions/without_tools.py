"""What applies of a policy to a write that is only tried out, with no tool, record or user at hand."""

from hindgate.core.actions import Action
from hindgate.core.judging import Decision
from hindgate.policies.actions import verdicts
from hindgate.policies.policy import Policy, ToolPolicy

_NOT_AT_HAND = ("record", "user", "project")


def policy_for(tool_name: str, policy: Policy) -> Policy:
    """Return the policy with only what can be applied to a call of this tool from its conversation.

    A tool with no table is taken for a write. Rules and a description that read the record, the
    user or the project are left out.
    """
    tool = policy.tools.get(tool_name, ToolPolicy())
    if _names_the_record(tool.describe):
        tool = tool.model_copy(update={"describe": None})
    rules = tuple(
        rule
        for rule in policy.rules_for(tool_name)
        if not any(map(rule.reads, _NOT_AT_HAND)) and not _names_the_record(rule.ask)
    )
    return policy.model_copy(update={"tools": {**policy.tools, tool_name: tool}, "action_rules": rules})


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
