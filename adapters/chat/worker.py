"""Any LangChain chat model as the worker."""

import math
from collections.abc import Awaitable, Sequence

import structlog
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from hindgate.adapters.chat import prompts, thinking
from hindgate.adapters.chat.invocation import Chat, innermost, invoke, with_model, with_tools
from hindgate.adapters.chat.messages import from_model
from hindgate.adapters.provider_errors import explained
from hindgate.core.errors import ProviderError
from hindgate.core.protocols import Brief, Work

log = structlog.get_logger()

# LangChain's names for how a reply ended, and those of servers whose clients pass their own on.
_UNFINISHED = {
    "was cut off{}; raise its token limit (HINDGATE_{}_MAX_TOKENS)": ("length", "max_tokens", "max_output_tokens"),
    "was cut off by the model's window{}; lower limits.conversation_chars": (
        "context_exceeded",
        "model_context_window_exceeded",
        "model_length",
    ),
    "was refused or filtered by the provider{}": ("refusal", "content_filter", "guardrail_intervened"),
    "was cut off by the provider{}; try again": ("error", "failed", "incomplete", "suspended"),
}
_ENDINGS = ("finish_reason", "stop_reason", "done_reason", "status", "normalized_finish_reason", "finish_state")
_MOST_CHARS_A_TOKEN = 8
_SMALLEST_WINDOW = 2000
_SPARE_TOKENS = 8


async def ask(
    model: Chat, chat: list[BaseMessage], provider: str, tools: Sequence[dict[str, object]] = ()
) -> AIMessage:
    try:
        reply = await invoke(with_tools(model, tools) if tools else model, chat)
    except Exception as error:
        raise explained(provider, error, getattr(innermost(model), "openai_api_base", None)) from error
    check_finished(reply, provider)
    read = reply.usage_metadata["input_tokens"] if reply.usage_metadata else 0
    if _SMALLEST_WINDOW <= read < sum(len(message.text) for message in chat) / _MOST_CHARS_A_TOKEN:
        fix = "raise the model's context size"
        if provider == "judge" and _fills_a_window(read):  # a draft is still reviewed, but nothing checks a verdict
            raise ProviderError(provider, f"its server cut the prompt to {read:,} tokens; {fix}")
        log.warning("prompt_may_be_cut", provider=provider, tokens_read=read, fix=fix)
    return reply


def _fills_a_window(tokens: int) -> bool:
    """Whether the count is the size of a model's window. A server that leaves out cached tokens gives any count."""
    window: int = 2 ** round(math.log2(tokens))
    return abs(tokens - window) <= _SPARE_TOKENS


def check_finished(reply: AIMessage, provider: str) -> None:
    """Raises for a refusal or a reply that was cut off, with the provider's own word for it."""
    ends = [str(end) for key in _ENDINGS if (end := reply.response_metadata.get(key))]
    if reply.additional_kwargs.get("refusal") or any(block["type"] == "refusal" for block in reply.content_blocks):
        ends.append("refusal")
    details = reply.response_metadata.get("incomplete_details") or {}
    said = ", ".join(dict.fromkeys(filter(None, [details.get("reason"), *ends[:1]])))[:80]
    for problem, names in _UNFINISHED.items():
        if any(end.lower() in names for end in ends):
            raise ProviderError(provider, f"its reply {problem.format(f' ({said})', provider.upper())}")


def tokens_of(reply: AIMessage) -> int:
    return reply.usage_metadata["total_tokens"] if reply.usage_metadata else 0


class ChatWorker:
    def __init__(self, model: Chat, *, examples: bool = False) -> None:
        self.model, self._examples = model, examples

    def work(self, brief: Brief) -> Work | Awaitable[Work]:
        return with_model(self.model, self._work_afresh(brief) if self._examples else self._work(brief))

    async def _work(self, brief: Brief) -> Work:
        prompt = prompts.for_graph(brief)
        chat = [SystemMessage("\n\n".join([brief.instructions, *prompt.system_rules])), *prompt.messages()]
        prompt_digest = thinking.drop_unsealed(chat, brief.tools, prompt.seals)
        reply = await ask(self.model, chat, "worker", brief.tools)
        prompt.answered(reply, prompt_digest)
        return Work(message=from_model(reply), tokens=tokens_of(reply), prompt_log=prompt.log)

    async def _work_afresh(self, brief: Brief) -> Work:
        reply = await ask(self.model, prompts.for_small_worker(brief), "worker", brief.tools)
        return Work(message=from_model(reply), tokens=tokens_of(reply))
