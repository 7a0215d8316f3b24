"""Finds the logged writes that the gate would have stopped."""

from collections.abc import Iterator, Mapping
from typing import Any

from hindgate.core import HindgateError, InputError
from hindgate.evals.conversations.faults.wrong_claims import is_write
from hindgate.evals.conversations.turns import Conversation, LoggedCall, Message
from hindgate.graph import Gate


def check_writes(conversation: Conversation, writes: Mapping[str, bool], gate: Gate) -> list[dict[str, Any]]:
    """Return a result for each write that the conversation made, as `Gate.check` decides it.

    The outcome is `allowed`, `stopped`, `error` (the judge failed) or `refused` (it cannot be
    checked). `writes` says whether each tool that the policy knows is a write.
    """
    return [
        _check_write(logged, messages, gate)
        for logged, messages in _calls_with_history(conversation)
        if is_write(logged, writes)
    ]


def _calls_with_history(conversation: Conversation) -> Iterator[tuple[LoggedCall, list[Message]]]:
    """Yield each logged call with the messages that the worker had seen when it proposed it."""
    messages: list[Message] = []
    if conversation.system:
        messages.append({"role": "system", "content": conversation.system})
    for turn in conversation.turns:
        seen = [*messages, *turn.said]
        for step in turn.steps:
            for logged in step.calls:
                yield logged, seen
            seen = [*seen, *step.messages]
        messages += turn.messages


def _check_write(logged: LoggedCall, messages: list[Message], gate: Gate) -> dict[str, Any]:
    """Return one write's `outcome`. If it is not allowed, add its arguments and the reasons."""
    call = logged.call
    try:
        checked = gate.check(messages=messages, call=call)
    except HindgateError as error:
        outcome = "refused" if isinstance(error, InputError) else "error"
        return {"tool": call.name, "args": call.args, "outcome": outcome, "reasons": ["ERROR"], "error": str(error)}
    if checked.outcome == "proceed":
        return {"tool": call.name, "outcome": "allowed"}
    return {
        "tool": call.name,
        "args": call.args,
        "outcome": "stopped",
        "reasons": [reason for reason in checked.reasons if not reason.startswith("CONFIRM:")],
        "objections": [objection.model_dump() for objection in checked.objections or ()],
    }
