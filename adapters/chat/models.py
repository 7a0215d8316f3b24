"""From a setting to a LangChain chat model."""

from typing import Any
from urllib.parse import parse_qsl

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr, ValidationError

from hindgate.core.errors import ConfigError
from hindgate.core.values import Json, explain

_OLLAMA_TOKENS = 32768  # its own default is as low as 4,096, and it cuts a longer prompt in silence


def openai_compatible(
    url: str, key: str | None, model: str, max_tokens: int, timeout: float, *, direct: bool = False, **options: Any
) -> BaseChatModel:
    """The URL and key are always passed, so that OPENAI_* variables cannot redirect a request.

    `direct` ignores proxy settings, for a server on this machine.
    """
    from langchain_openai import ChatOpenAI  # takes a second to import
    from openai import DefaultAsyncHttpxClient, DefaultHttpxClient

    base, _, query = url.partition("?")
    chat = ChatOpenAI(
        base_url=base,
        api_key=SecretStr(key or "none"),
        model=model,
        disable_streaming=True,
        openai_proxy=None,
        http_client=DefaultHttpxClient(trust_env=False) if direct else None,
        http_async_client=DefaultAsyncHttpxClient(trust_env=False) if direct else None,
        default_query=dict(parse_qsl(query)) or None,
        **{"max_completion_tokens": max_tokens, "timeout": timeout, "max_retries": 1, **options},
    )
    # These come from OPENAI_* variables whatever is passed, and would be sent as headers.
    for client in (chat.root_client, chat.root_async_client):
        client.organization = client.project = None
    return chat


def named(
    setting: str, name: str, url: str | None, key: str | None, max_tokens: int | None, options: Json
) -> BaseChatModel:
    """`name` is PROVIDER:MODEL. The provider's client reads its usual variables, but a `url` gets only `key`."""
    from langchain.chat_models import init_chat_model

    provider, _, model = name.partition(":")
    given: dict[str, Any] = {"num_ctx": _OLLAMA_TOKENS} if provider == "ollama" else {}
    if max_tokens:
        given["num_predict" if provider == "ollama" else "max_tokens"] = max_tokens
    if url and provider == "azure_openai":
        given["azure_endpoint"], _, query = url.partition("?")
        if version := dict(parse_qsl(query)).get("api-version"):
            given["api_version"] = version
    elif url:
        given["base_url"] = url
    if key or (url and not provider.startswith("bedrock")):  # AWS signs a request, and sends no secret
        given["api_key"] = key or "none"
    try:
        chat: BaseChatModel = init_chat_model(model, model_provider=provider, **{**given, **options})
    except Exception as error:
        why = explain(error) if isinstance(error, ValidationError) else " ".join(str(error).split())
        raise ConfigError(f"cannot set up {name}: {why}; check {setting} and {setting}_OPTIONS") from None
    return chat
