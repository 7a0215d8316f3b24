"""Short messages for a provider's failures. A server's words may quote a prompt, so only its codes are kept."""

import itertools
import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from hindgate.core.errors import ProviderError

_FIELDS = ("status_code", "status", "HTTPStatusCode", "code", "Code", "type", "param")
_CODE = re.compile(r"[\w.\[\]]{1,64}")


def address(url: str) -> str:
    """A URL without its credentials or query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")


def _fields(error: BaseException | None) -> Iterator[tuple[str, object]]:
    """Where clients keep a failure's status and code: on the error, in its body, or on the error that it wraps."""
    while error:
        body, response = getattr(error, "body", None), getattr(error, "response", None)
        holders = [body.get("error", body) if isinstance(body, dict) else None, error, response]
        holders += [response.get("Error"), response.get("ResponseMetadata")] if isinstance(response, dict) else []
        for holder, name in itertools.product(holders, _FIELDS):
            yield name, holder.get(name) if isinstance(holder, dict) else getattr(holder, name, None)
        error = error.__cause__


def status_of(error: BaseException) -> int | None:
    return next((value for _, value in _fields(error) if isinstance(value, int) and 100 <= value < 600), None)


def _codes(error: BaseException) -> list[str]:
    named = ((name, value) for name, value in _fields(error) if isinstance(value, str) and _CODE.fullmatch(value))
    return list(dict.fromkeys(f"at {value}" if name == "param" else value for name, value in named))[:3]


def is_outage(error: BaseException) -> bool:
    """Whether the provider could not be reached or used at all, as opposed to refusing this one request."""
    if (status := status_of(error)) is not None:
        return status in (401, 402, 403, 404, 408, 429) or status >= 500
    kinds = " ".join(cls.__name__ for cls in type(error).__mro__)
    return "Timeout" in kinds or "Connect" in kinds or isinstance(error, OSError)


def explained(provider: str, error: Exception, url: str | None = None) -> ProviderError:
    setting, where = f"HINDGATE_{provider.upper()}", address(url) if url else "the server"
    status, kinds = status_of(error), " ".join(cls.__name__ for cls in type(error).__mro__)
    said = ", ".join([f"HTTP {status}", *_codes(error)])
    if status in (401, 403):
        problem = f"{where} refused the key ({said}); check {setting}_KEY"
    elif status == 404:
        problem = f"{where} has no such path or model ({said}); check {setting}_URL and the model's name"
    elif status == 413 or "ContextOverflow" in kinds:
        problem = f"{where} rejected the request ({said}); it is too long, so lower limits.conversation_chars"
    elif status in (400, 422):
        problem = f"{where} rejected the request ({said}); check the model's options, and the input's length"
    elif status is not None and status >= 400:
        problem = f"{where} failed ({said}); try again, or read its log"
    elif "LengthFinishReason" in kinds:  # the OpenAI client raises this when it has asked for a schema
        problem = f"its reply was cut off (length); raise its token limit ({setting}_MAX_TOKENS)"
    elif "Timeout" in kinds:
        problem = f"{where} gave no reply in time; check it, or raise limits.{provider}_seconds in the policy"
    elif "Connect" in kinds or isinstance(error, OSError):
        problem = f"cannot reach {where}; start it, or check {setting}_URL"
    else:
        problem = f"{where} gave a malformed reply or failed ({type(error).__name__}); check {setting}_URL"
    return ProviderError(provider, problem)
