"""Claude's thinking blocks, which it takes back only after the very prompt that it wrote them for.

A seal is a digest of a reply's thinking and of that prompt. Thinking that no seal vouches for is left out.
"""

from collections.abc import Collection, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from hindgate.adapters.chat import transcript
from hindgate.core.values import digest

_CLAUDE_BLOCKS = ("thinking", "redacted_thinking", "reasoning_content")
_CLAUDE_CLIENTS = ("anthropic", "bedrock", "bedrock_converse")
_GATEWAY_FIELDS = ("thinking_blocks", "reasoning_details")  # in which LiteLLM and OpenRouter hand the blocks on


def drop_unsealed(chat: Sequence[BaseMessage], tools: object, seals: Collection[str]) -> str:
    """Take the thinking that would be refused out of these messages, in place. Return the digest of the prompt."""
    prompt = digest(tools)
    for message in chat:
        if isinstance(message, AIMessage) and (own := seal(prompt, message)) and own not in seals:
            bare = removed(message)
            message.content, message.additional_kwargs = bare.content, bare.additional_kwargs
        prompt = digest(prompt, transcript.fingerprint(message))
    return prompt


def seal(prompt: str, reply: AIMessage) -> str:
    """The seal of a reply to the prompt with that digest, or "" if the reply has no thinking."""
    blocks = [] if isinstance(reply.content, str) else reply.content
    last = max((place for place, block in enumerate(blocks, 1) if _is_thinking(block, reply)), default=0)
    fields = {name: reply.additional_kwargs[name] for name in _gateway_fields(reply)}
    if not last and not fields:
        return ""
    return digest(prompt, blocks[:last], fields)[:32]


def removed(reply: AIMessage) -> AIMessage:
    """A copy of the reply without Claude's thinking. Other vendors' reasoning stays, since they require it."""
    content = reply.content
    if not isinstance(content, str):
        content = [block for block in content if not _is_thinking(block, reply)] or ""
    if reply.content and not content and not reply.tool_calls:
        content = transcript.SILENT_AGENT
    dropped = _gateway_fields(reply)
    fields = {name: value for name, value in reply.additional_kwargs.items() if name not in dropped}
    return reply.model_copy(update={"content": content, "additional_kwargs": fields})


def _is_thinking(block: Any, reply: AIMessage) -> bool:
    client = reply.response_metadata.get("model_provider") or ""
    if not isinstance(block, dict) or client.startswith("google"):
        return False
    if block.get("type") == "non_standard":
        return _is_thinking(block.get("value"), reply)
    return block.get("type") in _CLAUDE_BLOCKS or (block.get("type") == "reasoning" and client in _CLAUDE_CLIENTS)


def _gateway_fields(reply: AIMessage) -> list[str]:
    if "claude" not in str(reply.response_metadata.get("model_name")).lower():
        return []
    return [name for name in _GATEWAY_FIELDS if reply.additional_kwargs.get(name)]
