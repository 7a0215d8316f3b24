"""Uses any LangChain chat model as the worker, and checks that a model's reply is complete."""

import math
from collections.abc import Awaitable, Sequence

import structlog
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from hindgate.adapters.chat import prompts, thinking
from hindgate.adapters.chat.invocation import Chat, innermost_model, invoke, run_or_defer, with_tools
from hindgate.adapters.chat.messages import from_model
from hindgate.adapters.chat.tokens import TokenListener
from hindgate.adapters.provider_errors import to_provider_error
from hindgate.core.errors import ProviderError
from hindgate.core.protocols import Brief, Work
from hindgate.core.streaming import LiveDraft

log = structlog.get_logger()

# Each problem, with the endings that show it. Those are LangChain's names for how a reply ends, and
# the names of servers whose clients pass their own on.
_UNFINISHED = {
    "was cut off ({ending}); raise its token limit (HINDGATE_{provider}_MAX_TOKENS)": (
        "length",
        "max_tokens",
        "max_output_tokens",
    ),
    "was cut off by the model's window ({ending}); lower limits.conversation_chars": (
        "context_exceeded",
        "model_context_window_exceeded",
        "model_length",
    ),
    "was refused or filtered by the provider ({ending})": ("refusal", "content_filter", "guardrail_intervened"),
    "was cut off by the provider ({ending}); try again": ("error", "failed", "incomplete", "suspended"),
}
_ENDING_KEYS = ("finish_reason", "stop_reason", "done_reason", "status", "normalized_finish_reason", "finish_state")
_MOST_ENDING_CHARS = 80
_MOST_CHARS_A_TOKEN = 8
_SMALLEST_WINDOW = 2000
_SPARE_TOKENS = 8


class ChatWorker:
    """A worker that has a LangChain chat model write drafts and propose tool calls.

    Args:
        examples: Whether to use the small local worker's prompt, which has worked examples and is
            made afresh each time.
    """

    def __init__(self, model: Chat, *, examples: bool = False) -> None:
        self.model = model
        self._is_small = examples

    def work(self, brief: Brief) -> Work | Awaitable[Work]:
        """Return the model's draft or tool calls, as an awaitable if the model can be awaited."""
        return self.stream(brief, None)

    def stream(self, brief: Brief, live: LiveDraft | None) -> Work | Awaitable[Work]:
        """Return what `work` would, and write the draft to `live` as it grows."""
        if self._is_small:
            return run_or_defer(self.model, self._ask_with_small_prompt(brief, live))
        return run_or_defer(self.model, self._ask_with_growing_prompt(brief, live))

    async def instructions_sent(self) -> tuple[str, ...]:
        """Return (), since the model gets the brief's instructions."""
        return ()

    async def _ask_with_growing_prompt(self, brief: Brief, live: LiveDraft | None) -> Work:
        """Ask the model with a prompt that extends the thread's last. Return the reply and log."""
        prompt = prompts.for_graph(brief)
        system_message = SystemMessage("\n\n".join([brief.instructions, *prompt.system_rules]))
        chat = [system_message, *prompt.messages()]
        prompt_digest = thinking.drop_unsealed(chat, brief.tools, prompt.seals)
        reply = await ask(self.model, chat, "worker", brief.tools, live)
        prompt.record_reply(reply, prompt_digest)
        return Work(message=from_model(reply), tokens=tokens_of(reply), prompt_log=prompt.log)

    async def _ask_with_small_prompt(self, brief: Brief, live: LiveDraft | None) -> Work:
        """Ask the model with the small worker's prompt, which is not logged. Return the reply."""
        reply = await ask(self.model, prompts.for_small_worker(brief), "worker", brief.tools, live)
        return Work(message=from_model(reply), tokens=tokens_of(reply))


async def ask(
    model: Chat,
    chat: list[BaseMessage],
    provider: str,
    tools: Sequence[dict[str, object]] = (),
    live: LiveDraft | None = None,
) -> AIMessage:
    """Send messages to a chat model, and return its reply. Its words also go to `live`, as they are written.

    Raises `ProviderError` if the call fails, the reply is refused or cut off, or the server cut a
    judge's prompt. `provider` is "worker" or "judge", and names the model in that error.
    """
    listener = TokenListener(live, chat) if live else None
    try:
        reply = await invoke(with_tools(model, tools) if tools else model, chat, listener)
    except Exception as error:
        url = getattr(innermost_model(model), "openai_api_base", None)
        raise to_provider_error(provider, error, url) from error
    check_finished(reply, provider)
    _check_prompt_was_read(reply, chat, provider)
    return reply


def _check_prompt_was_read(reply: AIMessage, chat: Sequence[BaseMessage], provider: str) -> None:
    """Log a warning if the server counted too few tokens to have read the whole prompt.

    For a judge whose prompt was surely cut, raise `ProviderError`. A worker's draft is still
    reviewed, but nothing checks a judge.
    """
    tokens_read = reply.usage_metadata["input_tokens"] if reply.usage_metadata else 0
    if tokens_read < _SMALLEST_WINDOW:
        return
    fewest_tokens = sum(len(message.text) for message in chat) / _MOST_CHARS_A_TOKEN
    if tokens_read >= fewest_tokens:
        return
    fix = "raise the model's context size"
    if provider == "judge" and _is_a_window_size(tokens_read):
        raise ProviderError(provider, f"its server cut the prompt to {tokens_read:,} tokens; {fix}")
    log.warning("prompt_may_be_cut", provider=provider, tokens_read=tokens_read, fix=fix)


def _is_a_window_size(tokens: int) -> bool:
    """Return whether a count of tokens is about a power of two, as the size of a model's window is.

    A low count alone proves no cut, since a server that leaves out cached tokens gives any count.
    """
    window: int = 2 ** round(math.log2(tokens))
    return abs(tokens - window) <= _SPARE_TOKENS


def check_finished(reply: AIMessage, provider: str) -> None:
    """Raise `ProviderError`, with the provider's word for it, if a reply was refused or cut off."""
    metadata = reply.response_metadata
    endings = [str(metadata[key]) for key in _ENDING_KEYS if metadata.get(key)]
    if reply.additional_kwargs.get("refusal") or any(block["type"] == "refusal" for block in reply.content_blocks):
        endings.append("refusal")
    details = metadata.get("incomplete_details") or {}
    reasons = filter(None, [details.get("reason"), *endings[:1]])
    quoted_ending = ", ".join(dict.fromkeys(reasons))[:_MOST_ENDING_CHARS]
    for template, bad_endings in _UNFINISHED.items():
        if any(ending.lower() in bad_endings for ending in endings):
            problem = template.format(ending=quoted_ending, provider=provider.upper())
            raise ProviderError(provider, f"its reply {problem}")


def tokens_of(reply: AIMessage) -> int:
    """Return the tokens of a reply and its prompt together, or 0 if the provider gave no count."""
    return reply.usage_metadata["total_tokens"] if reply.usage_metadata else 0
