"""The result of a tool with `return_direct`, which ends the run and is what the customer reads."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage

from hindgate.adapters.tools import results
from hindgate.adapters.tools.arguments import Arguments
from hindgate.core import sensitive
from hindgate.core.case import Case
from hindgate.graph.middleware import history
from hindgate.policies.evidence import authorship, precedence
from hindgate.policies.policy import Policy

WITHHELD = "This result was not sent to the user."


def end_the_run(messages: Sequence[BaseMessage], arguments: Mapping[str, Arguments]) -> bool:
    """Whether every call in the model's last message is of a tool that returns directly."""
    names = [call["name"] for call in history.last_of_the_model(messages).tool_calls]
    return bool(names) and all(name in arguments and arguments[name].tool.return_direct for name in names)


def mask(output: Any, policy: Policy) -> None:
    """Replace, in place, the sensitive values that the policy keeps out of replies."""
    if policy.sensitive.mode != "enforce":
        return
    for result in results.messages_in(output):
        if set(sensitive.kinds([result.content, result.artifact])) & set(policy.sensitive.kinds):
            result.content, result.artifact = sensitive.redacted(result.content), sensitive.redacted(result.artifact)


def has_words_of_a_model(result: ToolMessage, case: Case) -> bool:
    """Whether the case's last result is a sub-agent's report, or hands back text that the model wrote."""
    if results.EVIDENCE in result.response_metadata:
        return True
    return authorship.repeats_the_model(precedence.evidence(case), f"o{len(case.actions)}")
