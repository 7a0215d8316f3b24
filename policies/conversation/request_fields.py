"""What a request takes from its thread's conversation."""

from collections.abc import Sequence
from typing import Any

from hindgate.core.actions import Result
from hindgate.core.conversation import Message
from hindgate.core.text.sentences import uncited
from hindgate.core.values import Turn
from hindgate.policies import results
from hindgate.policies.policy import Policy


def asked_at(messages: Sequence[Message]) -> int:
    """The place of the user's last message, or the end when there is none."""
    return max((place for place, message in enumerate(messages) if message.role == "user"), default=len(messages))


def request_fields(messages: Sequence[Message], policy: Policy) -> dict[str, Any]:
    """A `Request`'s message, dialogue, instructions and results."""
    place = asked_at(messages)
    return {
        "message": messages[place].text if place < len(messages) else "",
        "dialogue": tuple(_turn(message) for message in messages[:place] if message.spoken),
        "instructions": tuple(dict.fromkeys(message.text for message in messages if message.role == "system")),
        "results": tuple(_under(policy, message.result) for message in messages if message.result),
    }


def _turn(message: Message) -> Turn:
    """Citations in an earlier reply name an earlier snapshot, and would mislead."""
    if message.role == "user":
        return Turn(role="user", text=message.text)
    return Turn(role="assistant", text=uncited(message.text))


def _under(policy: Policy, result: Result) -> Result:
    tool = policy.tools.get(result.call.name)
    result = results.read(result, tool)
    return result.model_copy(update={"write": tool.write}) if tool else result
