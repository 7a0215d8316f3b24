"""Reads a request's message, dialogue, instructions and tool results from a conversation."""

from collections.abc import Sequence
from typing import Any

from hindgate.core.actions import Result
from hindgate.core.case import Case
from hindgate.core.conversation import Message
from hindgate.core.text.sentences import uncited
from hindgate.core.values import Turn
from hindgate.policies import results
from hindgate.policies.policy import Policy


def last_user_position(messages: Sequence[Message]) -> int:
    """Return the position of the user's last message, or `len(messages)` if there is none."""
    positions = [position for position, message in enumerate(messages) if message.role == "user"]
    return positions[-1] if positions else len(messages)


def request_fields(messages: Sequence[Message], policy: Policy) -> dict[str, Any]:
    """Return a `Request`'s `message`, `dialogue`, `instructions` and `results` from a conversation.

    The message is the user's last one, and the dialogue is what was said before it.
    """
    position = last_user_position(messages)
    system_texts = [message.text for message in messages if message.role == "system"]
    return {
        "message": messages[position].text if position < len(messages) else "",
        "dialogue": tuple(_to_turn(message) for message in messages[:position] if message.spoken),
        "instructions": tuple(dict.fromkeys(system_texts)),
        "results": tuple(_interpret_result(message.result, policy) for message in messages if message.result),
    }


def _to_turn(message: Message) -> Turn:
    """Return a user's message, or a reply without its citation marks, as a turn of dialogue."""
    if message.role == "user":
        return Turn(role="user", text=message.text)
    # Citations in an earlier reply name an earlier snapshot, and would mislead.
    return Turn(role="assistant", text=uncited(message.text))


def _interpret_result(result: Result, policy: Policy) -> Result:
    """Return a tool's result marked as done or not, and as a write or not if its tool is known."""
    tool = policy.tools.get(result.call.name)
    result = results.read(result, tool)
    if tool is None:
        return result
    return result.model_copy(update={"write": tool.write})


def with_instructions(case: Case, instructions: tuple[str, ...]) -> Case:
    """Return the case with these instructions in its request. If there are none, it keeps its own."""
    request = case.request.model_copy(update={"instructions": instructions or case.request.instructions})
    return case.model_copy(update={"request": request})
