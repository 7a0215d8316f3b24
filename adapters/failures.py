"""Short messages for a provider's failures. A server's own words may quote a prompt, so none is kept."""

from urllib.parse import urlsplit

from hindgate.core.errors import ProviderError


def address(url: str) -> str:
    """A URL without its credentials or query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")


def status_of(error: BaseException) -> int | None:
    for holder in (error, getattr(error, "response", None)):
        for name in ("status_code", "status"):
            if isinstance(status := getattr(holder, name, None), int):
                return status
    return None


def explained(provider: str, error: Exception, url: str | None = None) -> ProviderError:
    setting, where = f"HINDGATE_{provider.upper()}", address(url) if url else "the server"
    status, kinds = status_of(error), " ".join(cls.__name__ for cls in type(error).__mro__)
    if status in (401, 403):
        problem = f"{where} refused the key (HTTP {status}); check {setting}_KEY"
    elif status == 404:
        problem = f"{where} has no such path or model (HTTP 404); check {setting}_URL and the model's name"
    elif status in (400, 413, 422):
        problem = f"{where} rejected the request (HTTP {status}); the input may be too long for it"
    elif status is not None and status >= 400:
        problem = f"{where} failed (HTTP {status}); try again, or read its log"
    elif "Timeout" in kinds:
        problem = f"{where} gave no reply in time; check it, or raise limits.{provider}_seconds in the policy"
    elif "Connect" in kinds or isinstance(error, OSError):
        problem = f"cannot reach {where}; start it, or check {setting}_URL"
    else:
        problem = f"{where} gave a malformed reply or failed ({type(error).__name__}); check {setting}_URL"
    return ProviderError(provider, problem)
