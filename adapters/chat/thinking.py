"""Removes from a prompt those of Claude's thinking blocks that its provider would refuse.

Claude takes its thinking back only after the very prompt that it was made for. A seal is a digest
of a reply's thinking and of that prompt. Thinking that no seal vouches for is left out.
"""

from collections.abc import Collection, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from hindgate.adapters.chat import transcript
from hindgate.core.values import digest

_SEAL_CHARS = 32
_CLAUDE_BLOCKS = ("thinking", "redacted_thinking", "reasoning_content")
_CLAUDE_CLIENTS = ("anthropic", "bedrock", "bedrock_converse")
# The fields in which LiteLLM and OpenRouter hand the blocks on.
_GATEWAY_FIELDS = ("thinking_blocks", "reasoning_details")


def drop_unsealed(chat: Sequence[BaseMessage], tools: object, seals: Collection[str]) -> str:
    """Remove Claude's thinking, in place, from each reply in `chat` whose seal is not in `seals`.

    Such thinking was written for another prompt, and would be refused. Return the digest of the
    tools and messages as they now stand, with which the next reply is sealed.
    """
    prompt_digest = digest(tools)
    for message in chat:
        if isinstance(message, AIMessage):
            message_seal = seal(prompt_digest, message)
            if message_seal and message_seal not in seals:
                stripped = without_thinking(message)
                message.content = stripped.content
                message.additional_kwargs = stripped.additional_kwargs
        prompt_digest = digest(prompt_digest, transcript.fingerprint(message))
    return prompt_digest


def seal(prompt_digest: str, reply: AIMessage) -> str:
    """Return a digest of a reply's thinking and its prompt, or "" if it has no thinking.

    It is kept in the prompt log, to show later that the thinking was made for this very prompt.
    """
    blocks = [] if isinstance(reply.content, str) else reply.content
    thinking_ends = [end for end, block in enumerate(blocks, 1) if _is_thinking(block, reply)]
    sealed_blocks = blocks[: max(thinking_ends, default=0)]
    fields = {name: reply.additional_kwargs[name] for name in _gateway_fields(reply)}
    if not sealed_blocks and not fields:
        return ""
    return digest(prompt_digest, sealed_blocks, fields)[:_SEAL_CHARS]


def without_thinking(reply: AIMessage) -> AIMessage:
    """Return a copy of the reply without Claude's thinking.

    Other vendors' reasoning stays, since they require it. A reply that had nothing but thinking
    gets a stand-in text.
    """
    content = reply.content
    if not isinstance(content, str):
        content = [block for block in content if not _is_thinking(block, reply)] or ""
    if reply.content and not content and not reply.tool_calls:
        content = transcript.SILENT_AGENT
    thinking_fields = _gateway_fields(reply)
    fields = {name: value for name, value in reply.additional_kwargs.items() if name not in thinking_fields}
    return reply.model_copy(update={"content": content, "additional_kwargs": fields})


def _is_thinking(block: Any, reply: AIMessage) -> bool:
    """Return whether a content block of this reply is Claude's thinking, not another vendor's."""
    client = reply.response_metadata.get("model_provider") or ""
    if not isinstance(block, dict) or client.startswith("google"):
        return False
    if block.get("type") == "non_standard":
        return _is_thinking(block.get("value"), reply)
    if block.get("type") == "reasoning":
        return client in _CLAUDE_CLIENTS
    return block.get("type") in _CLAUDE_BLOCKS


def _gateway_fields(reply: AIMessage) -> list[str]:
    """Return the keys of `additional_kwargs` under which a gateway has put Claude's thinking."""
    if "claude" not in str(reply.response_metadata.get("model_name")).lower():
        return []
    return [name for name in _GATEWAY_FIELDS if reply.additional_kwargs.get(name)]
