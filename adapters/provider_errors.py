"""Turns a provider's failure into a short message that says what to do about it.

A server's words may quote a prompt, so only its codes are kept.
"""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from hindgate.core.errors import ProviderError

_FIELDS = ("status_code", "status", "HTTPStatusCode", "code", "Code", "type", "param")
# A code and no prose: "invalid_api_key", "messages[0].content".
_CODE = re.compile(r"[\w.\[\]]{1,64}")
_MOST_CODES = 3
_OUTAGE_STATUSES = (401, 402, 403, 404, 408, 429)  # and any from 500 on


def _public_url(url: str) -> str:
    """Return a URL without its credentials or query, so that it can be shown."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")


def _code_fields(error: BaseException | None) -> Iterator[tuple[str, object]]:
    """Yield the name and value, often None, of each field that may hold a failure's status or code.

    Clients keep those in the error's body, on the error, on its response, or on a wrapped error.
    """
    while error:
        body = getattr(error, "body", None)
        response = getattr(error, "response", None)
        details = body.get("error", body) if isinstance(body, dict) else None
        holders = [details, error, response]
        if isinstance(response, dict):  # as AWS gives it
            holders += [response.get("Error"), response.get("ResponseMetadata")]
        for holder in holders:
            for name in _FIELDS:
                value = holder.get(name) if isinstance(holder, dict) else getattr(holder, name, None)
                yield name, value
        error = error.__cause__


def status_of(error: BaseException) -> int | None:
    """Return the HTTP status of a client's error, or of one that it wraps. None if it has none."""
    for _, value in _code_fields(error):
        if isinstance(value, int) and 100 <= value < 600:
            return value
    return None


def _error_codes(error: BaseException) -> list[str]:
    """Return a provider's first few codes for a failure: ["invalid_value", "at temperature"]."""
    codes = []
    for name, value in _code_fields(error):
        if isinstance(value, str) and _CODE.fullmatch(value):
            codes.append(f"at {value}" if name == "param" else value)
    return list(dict.fromkeys(codes))[:_MOST_CODES]


def _class_name_has(error: BaseException, word: str) -> bool:
    """Return whether the error's class, or a base of it, has this word in its name.

    Each client has error classes of its own, and need not be installed.
    """
    return any(word in cls.__name__ for cls in type(error).__mro__)


def _is_connection_error(error: BaseException) -> bool:
    return _class_name_has(error, "Connect") or isinstance(error, OSError)


def is_outage(error: BaseException) -> bool:
    """Return whether the provider could not be reached or used at all, for any request."""
    status = status_of(error)
    if status is not None:
        return status in _OUTAGE_STATUSES or status >= 500
    return _class_name_has(error, "Timeout") or _is_connection_error(error)


def to_provider_error(provider: str, error: Exception, url: str | None = None) -> ProviderError:
    """Return a `ProviderError` that says what a client's error means, and which setting to check.

    Args:
        provider: The part that failed, such as "worker" or "judge".
        url: Its address, if that is known.
    """
    setting = f"HINDGATE_{provider.upper()}"
    server = _public_url(url) if url else "the server"
    status = status_of(error)
    codes = ", ".join([f"HTTP {status}", *_error_codes(error)])
    if status in (401, 403):
        problem = f"{server} refused the key ({codes}); check {setting}_KEY"
    elif status == 404:
        problem = f"{server} has no such path or model ({codes}); check {setting}_URL and the model's name"
    elif status == 413 or _class_name_has(error, "ContextOverflow"):
        problem = f"{server} rejected the request ({codes}); it is too long, so lower limits.conversation_chars"
    elif status in (400, 422):
        problem = f"{server} rejected the request ({codes}); check the model's options, and the input's length"
    elif status is not None and status >= 400:
        problem = f"{server} failed ({codes}); try again, or read its log"
    elif _class_name_has(error, "LengthFinishReason"):  # OpenAI's, when it asked for a schema
        problem = f"its reply was cut off (length); raise its token limit ({setting}_MAX_TOKENS)"
    elif _class_name_has(error, "Timeout"):
        problem = f"{server} gave no reply in time; check it, or raise limits.{provider}_seconds in the policy"
    elif _is_connection_error(error):
        problem = f"cannot reach {server}; start it, or check {setting}_URL"
    else:
        problem = f"{server} gave a malformed reply or failed ({type(error).__name__}); check {setting}_URL"
    return ProviderError(provider, problem)
