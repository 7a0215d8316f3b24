"""Write and read tool calls as text, in the form that SmolLM2 was trained on.

Its chat template ignores tools, so they have to be in the messages' text.
"""

import json
from typing import Any

from .schema import Message, Tool

OPEN_TAG = "<tool_call>"
CLOSE_TAG = "</tool_call>"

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
    """Return the messages as plain system, user and assistant turns, which any template can take.

    If there are tools, the system turn lists them and says how to call one.
    """
    turns = [_to_turn(message, tag_calls=bool(tools)) for message in messages]
    if not tools:
        return turns
    definitions = [tool.model_dump(exclude_none=True) for tool in tools]
    system_prompt = _INSTRUCTIONS.format(tools=_to_json(definitions))
    if turns[0]["role"] == "system":
        callers_prompt = turns.pop(0)["content"]
        system_prompt = f"{callers_prompt}\n\n{system_prompt}"
    return [{"role": "system", "content": system_prompt}, *turns]


def parse(text: str, tools: list[Tool]) -> list[dict[str, Any]]:
    """Return the calls that the model's text starts with, each as `{"name", "arguments"}`.

    The text looks like `<tool_call>[{"name": "refund", "arguments": {}}]`. A call that is
    malformed, or is to none of `tools`, is left out.
    """
    text = text.lstrip()
    if not text.startswith(OPEN_TAG):
        return []
    try:
        value, _ = json.JSONDecoder().raw_decode(text.removeprefix(OPEN_TAG).lstrip())
    except ValueError:
        return []
    candidates = value if isinstance(value, list) else [value]
    tool_names = [tool.function.name for tool in tools]
    calls = []
    for candidate in candidates:
        if not isinstance(candidate, dict):
            continue
        arguments = candidate.get("arguments", {})
        if candidate.get("name") in tool_names and isinstance(arguments, dict):
            calls.append({"name": candidate["name"], "arguments": arguments})
    return calls


def calls_this_turn(messages: list[Message]) -> list[dict[str, Any]]:
    """Return the calls made since the user's last message, each as `{"name", "arguments"}`."""
    calls: list[dict[str, Any]] = []
    for message in messages:
        if message.role == "user":
            calls = []
        else:
            calls += _read_calls(message)
    return calls


def _to_turn(message: Message, *, tag_calls: bool) -> dict[str, str]:
    """Return a message as a `{"role", "content"}` turn. A tool's result becomes a user's turn.

    Its calls are written in `<tool_call>` tags if `tag_calls`, and otherwise in prose. The model
    copies what it sees, so it should see tags only when a call is wanted.
    """
    if message.role == "tool":
        return {
            "role": "user",
            "content": f"The tool returned: {message.text}\nNow answer me in plain words.",
        }
    lines = [message.text] if message.text else []
    calls = _read_calls(message)
    if tag_calls and calls:
        lines.append(f"{OPEN_TAG}{_to_json(calls)}{CLOSE_TAG}")
    else:
        lines += [f"I ran {call['name']} with {_to_json(call['arguments'])}." for call in calls]
    role = "system" if message.role == "developer" else message.role
    return {"role": role, "content": "\n".join(lines)}


def _read_calls(message: Message) -> list[dict[str, Any]]:
    """Return a message's tool calls, each as `{"name", "arguments"}`."""
    return [call.function.model_dump() for call in message.tool_calls or []]


def _to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
