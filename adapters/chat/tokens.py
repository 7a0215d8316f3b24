"""Hearing a model's reply token by token, for checked streaming."""

from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from langchain_core.messages import AIMessageChunk, BaseMessage

from hindgate.adapters.chat.messages import spoken_text
from hindgate.adapters.langgraph_internals import StreamingHandler
from hindgate.core.streaming import LiveDraft


class TokenListener(StreamingHandler):
    """A callback handler that makes a model stream, and copies its words to a live draft.

    Other middleware may call models of its own under the same config, as for a plan or a summary. So a model
    is heard only if it gets the conversation in `prompt`, with either the same instructions or one of the `tools`.
    """

    run_inline = True

    def __init__(self, live: LiveDraft, prompt: Sequence[BaseMessage], tools: Collection[str] = ()) -> None:
        self._live = live
        self._prompt = prompt
        self._tools = tools
        self._run_id: UUID | None = None
        self._reply = AIMessageChunk(content="")

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **options: Any
    ) -> None:
        """Start afresh with a model that writes the reply. After a retry or a fallback, that is not the first."""
        offered_tools = str((options.get("invocation_params") or {}).get("tools"))
        has_our_tools = any(repr(name) in offered_tools for name in self._tools)
        has_our_conversation = _outline(messages[0]) == _outline(self._prompt)
        if has_our_conversation and (has_our_tools or _keeps_instructions(messages[0], self._prompt)):
            self._run_id = run_id
            self._reply = AIMessageChunk(content="")
            self._live.write("")

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, run_id: UUID, **_: Any) -> None:
        """Add a chunk to the reply. Once that calls a tool, no more of its text is offered."""
        if run_id != self._run_id or not isinstance(getattr(chunk, "message", None), AIMessageChunk):
            return
        self._reply += chunk.message
        self._live.write("" if self._reply.tool_call_chunks else spoken_text(self._reply))


def _outline(prompt: Sequence[BaseMessage]) -> tuple[int, list[str]]:
    """Return how many messages a prompt has besides the system's, and the text of the last."""
    texts = [str(message.text) for message in prompt if message.type != "system"]
    return len(texts), texts[-1:]


def _keeps_instructions(sent: Sequence[BaseMessage], original: Sequence[BaseMessage]) -> bool:
    """Return whether a prompt has the system text of the original, or none if that has none."""
    sent_text, original_text = (
        "".join(each.text for each in prompt if each.type == "system") for prompt in (sent, original)
    )
    return original_text in sent_text if original_text else not sent_text
