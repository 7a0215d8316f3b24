"""Tool calls as text, in the form that SmolLM2 was trained on; its chat template ignores them."""

import json
from typing import Any

from .schema import Message, Tool

OPEN, CLOSE = "<tool_call>", "</tool_call>"

_INSTRUCTIONS = """\
You are an expert in composing functions. You are given a question and a set of possible functions.
Based on the question, you will need to make one or more function/tool calls to achieve the purpose.
If none of the functions can be used, point it out and refuse to answer.
If the given question lacks the parameters required by the function, also point it out.

You have access to the following tools:
<tools>{tools}</tools>

The output MUST strictly adhere to the following format, and NO other text MUST be included.
The example format is as follows. Please make sure the parameter type is correct. \
If no function call is needed, please make the tool calls an empty list '[]'.
<tool_call>[
{{"name": "func_name1", "arguments": {{"argument1": "value1", "argument2": "value2"}}}},
... (more tool calls as required)
]</tool_call>"""


def render(messages: list[Message], tools: list[Tool]) -> list[dict[str, str]]:
    """Plain system, user and assistant turns that any chat template can take."""
    turns = [_turn(message, tagged=bool(tools)) for message in messages]
    if not tools:
        return turns
    system = _INSTRUCTIONS.format(tools=_dump([tool.model_dump(exclude_none=True) for tool in tools]))
    if turns[0]["role"] == "system":
        system = f"{turns.pop(0)['content']}\n\n{system}"
    return [{"role": "system", "content": system}, *turns]


def parse(text: str, tools: list[Tool]) -> list[dict[str, Any]]:
    """The well-formed calls, to offered tools, that the text starts with."""
    text = text.lstrip()
    if not text.startswith(OPEN):
        return []
    try:
        value, _ = json.JSONDecoder().raw_decode(text.removeprefix(OPEN).lstrip())
    except ValueError:
        return []
    names = [tool.function.name for tool in tools]
    return [
        {"name": call["name"], "arguments": call.get("arguments", {})}
        for call in (value if isinstance(value, list) else [value])
        if isinstance(call, dict) and call.get("name") in names and isinstance(call.get("arguments", {}), dict)
    ]


def calls_this_turn(messages: list[Message]) -> list[dict[str, Any]]:
    """The calls made since the user last spoke."""
    calls: list[dict[str, Any]] = []
    for message in messages:
        calls = [] if message.role == "user" else calls + _calls(message)
    return calls


def _turn(message: Message, *, tagged: bool) -> dict[str, str]:
    """Calls are `tagged` only where a call is wanted, because the model copies what it sees."""
    if message.role == "tool":
        return {
            "role": "user",
            "content": f"The tool returned: {message.text}\nNow answer me in plain words.",
        }
    parts = [message.text] if message.text else []
    if tagged and message.tool_calls:
        parts.append(f"{OPEN}{_dump(_calls(message))}{CLOSE}")
    else:
        parts += [f"I ran {call['name']} with {_dump(call['arguments'])}." for call in _calls(message)]
    return {"role": "system" if message.role == "developer" else message.role, "content": "\n".join(parts)}


def _calls(message: Message) -> list[dict[str, Any]]:
    return [call.function.model_dump() for call in message.tool_calls or []]


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
