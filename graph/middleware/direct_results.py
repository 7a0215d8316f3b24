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


def last_calls_return_directly(messages: Sequence[BaseMessage], arguments: Mapping[str, Arguments]) -> bool:
    """Return whether the model's last message has calls, and all are of tools with `return_direct`."""
    names = [call["name"] for call in history.last_ai_message(messages).tool_calls]
    return bool(names) and all(name in arguments and arguments[name].tool.return_direct for name in names)


def mask_sensitive(output: Any, policy: Policy) -> None:
    """Redact in place each result in a tool's output that has a value which the policy keeps out of replies."""
    if policy.sensitive.mode != "enforce":
        return
    for result in results.messages_in(output):
        kinds_in_result = set(sensitive.kinds([result.content, result.artifact]))
        if kinds_in_result & set(policy.sensitive.kinds):
            result.content = sensitive.redacted(result.content)
            result.artifact = sensitive.redacted(result.artifact)


def has_words_of_a_model(result: ToolMessage, case: Case) -> bool:
    """Return whether `result`, the case's last, is a sub-agent's report or hands back a model's text.

    Such a result needs review before it can be the reply.
    """
    if results.EVIDENCE in result.response_metadata:
        return True
    evidence_id = f"o{len(case.actions)}"
    return authorship.repeats_the_model(precedence.gather_evidence(case), evidence_id)
