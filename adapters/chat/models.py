"""Builds a LangChain chat model from the settings."""

from typing import Any
from urllib.parse import parse_qsl

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr, ValidationError

from hindgate.core.errors import ConfigError
from hindgate.core.values import Json, explain

# Ollama's own default is as low as 4,096, and it cuts a longer prompt in silence.
_OLLAMA_TOKENS = 32768


def openai_compatible(
    url: str, key: str | None, model: str, max_tokens: int, timeout: float, *, direct: bool = False, **options: Any
) -> BaseChatModel:
    """Return a chat model on a server that speaks OpenAI's protocol.

    The URL and key are always passed, so that OPENAI_* variables cannot redirect a request.

    Args:
        direct: Whether to ignore proxy settings, for a server on this machine.
        options: More arguments for `ChatOpenAI`.
    """
    from langchain_openai import ChatOpenAI  # takes a second to import
    from openai import DefaultAsyncHttpxClient, DefaultHttpxClient

    base_url, _, query = url.partition("?")
    defaults = {"max_completion_tokens": max_tokens, "timeout": timeout, "max_retries": 1, "disable_streaming": True}
    chat = ChatOpenAI(
        base_url=base_url,
        api_key=SecretStr(key or "none"),
        model=model,
        openai_proxy=None,
        http_client=DefaultHttpxClient(trust_env=False) if direct else None,
        http_async_client=DefaultAsyncHttpxClient(trust_env=False) if direct else None,
        default_query=dict(parse_qsl(query)) or None,
        **{**defaults, **options},
    )
    # These come from OPENAI_* variables whatever is passed, and would be sent as headers.
    for client in (chat.root_client, chat.root_async_client):
        client.organization = None
        client.project = None
    return chat


def hosted_model(
    setting: str, name: str, url: str | None, key: str | None, max_tokens: int | None, options: Json
) -> BaseChatModel:
    """Return the hosted chat model that `name` gives as PROVIDER:MODEL, or raise `ConfigError`.

    The provider's client reads its usual variables, but a `url` is sent no other key than `key`.

    Args:
        setting: The variable that gave the name, such as HINDGATE_WORKER, for the error message.
        options: More arguments for the provider's client, which override ours.
    """
    from langchain.chat_models import init_chat_model

    provider, _, model = name.partition(":")
    arguments = {**_client_arguments(provider, url, key, max_tokens), **options}
    try:
        chat: BaseChatModel = init_chat_model(model, model_provider=provider, **arguments)
    except Exception as error:
        reason = explain(error) if isinstance(error, ValidationError) else " ".join(str(error).split())
        raise ConfigError(f"cannot set up {name}: {reason}; check {setting} and {setting}_OPTIONS") from None
    return chat


def _client_arguments(provider: str, url: str | None, key: str | None, max_tokens: int | None) -> dict[str, Any]:
    """Return the URL, key and token limit under the names that the provider's client takes.

    A `url` with no key gets the key "none", so that the provider's own is not sent there. Ollama is
    also given a larger window.
    """
    arguments: dict[str, Any] = {}
    limit_name = "max_tokens"
    if provider == "ollama":
        arguments["num_ctx"] = _OLLAMA_TOKENS
        limit_name = "num_predict"
    if max_tokens:
        arguments[limit_name] = max_tokens

    if url and provider == "azure_openai":
        endpoint, _, query = url.partition("?")
        arguments["azure_endpoint"] = endpoint
        if version := dict(parse_qsl(query)).get("api-version"):
            arguments["api_version"] = version
    elif url:
        arguments["base_url"] = url
    if url and provider == "openai":  # its client asks only OpenAI's own server for the tokens of a stream
        arguments["stream_usage"] = True

    if key:
        arguments["api_key"] = key
    elif url and not provider.startswith("bedrock"):  # AWS signs a request, and sends no secret
        arguments["api_key"] = "none"
    return arguments
