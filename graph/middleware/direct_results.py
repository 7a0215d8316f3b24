"""The result of a tool with `return_direct`, which ends the run and is what the customer reads."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage
from pydantic_core import to_jsonable_python

from hindgate.adapters.tools import results
from hindgate.adapters.tools.arguments import Arguments
from hindgate.core import sensitive
from hindgate.core.case import Case
from hindgate.graph.middleware import history
from hindgate.policies.evidence import authorship, precedence
from hindgate.policies.policy import Policy
from hindgate.policies.replies.confidential import disclosures, fields

WITHHELD = "This result was not sent to the user."


def last_calls_return_directly(messages: Sequence[BaseMessage], arguments: Mapping[str, Arguments]) -> bool:
    """Return whether the model's last message has calls, and all are of tools with `return_direct`."""
    names = [call["name"] for call in history.last_ai_message(messages).tool_calls]
    return bool(names) and all(name in arguments and arguments[name].tool.return_direct for name in names)


def mask_sensitive(output: Any, policy: Policy) -> None:
    """Take the confidential fields and sensitive values out of each result in a tool's output, in place."""
    if policy.withheld_fields:
        for result in results.messages_in(output):
            result.content = _without_fields(result.content, policy.withheld_fields)
            result.artifact = _without_fields(result.artifact, policy.withheld_fields)
    if policy.sensitive.mode != "enforce":
        return
    for result in results.messages_in(output):
        kinds_in_result = set(sensitive.kinds([result.content, result.artifact]))
        if kinds_in_result & set(policy.sensitive.kinds):
            result.content = sensitive.redacted(result.content)
            result.artifact = sensitive.redacted(result.artifact)


def _without_fields(value: Any, names: tuple[str, ...]) -> Any:
    """Return a value as JSON data without the named fields, or the value itself if it has none."""
    data = to_jsonable_python(value, serialize_unknown=True, bytes_mode="base64")
    public = fields.without_fields(data, names)
    return value if public == data else public


def needs_review(result: ToolMessage, case: Case, policy: Policy) -> bool:
    """Return whether `result`, the case's last, must be reviewed before it can be the reply."""
    return _has_words_of_a_model(result, case) or bool(disclosures.find_told_fields(result.text, case, policy))


def _has_words_of_a_model(result: ToolMessage, case: Case) -> bool:
    """Return whether `result`, the case's last, is a sub-agent's report or hands back a model's text."""
    if results.EVIDENCE in result.response_metadata:
        return True
    evidence_id = f"o{len(case.actions)}"
    return authorship.repeats_the_model(precedence.gather_evidence(case), evidence_id)
