"""Any LangChain chat model as the worker."""

from collections.abc import Awaitable

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from pydantic import SecretStr

from hindgate.adapters import prompts
from hindgate.adapters.failures import explained
from hindgate.adapters.invoking import invoke, with_model
from hindgate.adapters.messages import from_model
from hindgate.core.errors import ProviderError
from hindgate.core.protocols import Brief, Work

_CUT_OFF = {"length", "max_tokens", "max_output_tokens", "content_filter", "incomplete"}


def openai_compatible(
    url: str, key: str | None, model: str, max_tokens: int, timeout: float, *, direct: bool = False
) -> BaseChatModel:
    """The URL and key are always passed, so that OPENAI_* variables cannot redirect a request.

    `direct` ignores proxy settings, for a server on this machine.
    """
    from langchain_openai import ChatOpenAI  # takes a second to import
    from openai import DefaultAsyncHttpxClient, DefaultHttpxClient

    chat = ChatOpenAI(
        base_url=url,
        api_key=SecretStr(key or "none"),
        model=model,
        max_completion_tokens=max_tokens,
        timeout=timeout,
        max_retries=1,
        disable_streaming=True,
        openai_proxy=None,
        http_client=DefaultHttpxClient(trust_env=False) if direct else None,
        http_async_client=DefaultAsyncHttpxClient(trust_env=False) if direct else None,
    )
    # These come from OPENAI_* variables whatever is passed, and would be sent as headers.
    for client in (chat.root_client, chat.root_async_client):
        client.organization = client.project = None
    return chat


async def ask(
    model: BaseChatModel, chat: list[BaseMessage], provider: str, tools: tuple[dict[str, object], ...] = ()
) -> AIMessage:
    try:
        reply = await invoke(model.bind_tools(tools) if tools else model, chat)
    except Exception as error:
        raise explained(provider, error, getattr(model, "openai_api_base", None)) from error
    ends = (reply.response_metadata.get(key) for key in ("finish_reason", "stop_reason", "done_reason", "status"))
    if _CUT_OFF & {str(end).lower() for end in ends}:
        raise ProviderError(provider, "its reply was cut off; raise its token limit (HINDGATE_WORKER_MAX_TOKENS)")
    return reply


def text_of(reply: AIMessage) -> str:
    return from_model(reply).text


def tokens_of(reply: AIMessage) -> int:
    return reply.usage_metadata["total_tokens"] if reply.usage_metadata else 0


class ChatWorker:
    def __init__(self, model: BaseChatModel, *, examples: bool = False) -> None:
        self.model, self._examples = model, examples

    def work(self, brief: Brief) -> Work | Awaitable[Work]:
        return with_model(self.model, self._work(prompts.messages(brief, examples=self._examples), brief))

    async def _work(self, chat: list[BaseMessage], brief: Brief) -> Work:
        reply = await ask(self.model, chat, "worker", brief.tools)
        return Work(message=from_model(reply), tokens=tokens_of(reply))
