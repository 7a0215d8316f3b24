"""Refusals that come before any work: other web pages, oversized or deep bodies, and floods."""

import ipaddress
import re
from urllib.parse import urlsplit

import anyio
from limits import RateLimitItemPerMinute, storage, strategies
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hindgate.core import HindgateError

MOST_NESTING = 32
_BODY_SECONDS = 15
# A bracket, or a whole JSON string even if unclosed, so that brackets in a string do not count.
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class TooManyRequestsError(HindgateError):
    """The caller is over the rate limit."""


def is_loopback(host: str | None) -> bool:
    """Return whether a host is "localhost" or a loopback address, such as 127.0.0.1 or ::1."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_loopback_client(asgi_scope: Scope) -> bool:
    """Return whether a request's connection comes from this machine. False if that is not known."""
    client = asgi_scope.get("client")
    if not client:
        return False
    return is_loopback(client[0])


def is_loopback_host(headers: Headers) -> bool:
    """Return whether a request's `Host` header names this machine, as "localhost:8377" does."""
    host = headers.get("host", "")
    return is_loopback(hostname(f"//{host}"))


def hostname(url: str) -> str | None:
    """Return a URL's host without its port, or None if it has no host or is malformed."""
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None


def refusal(status: int, message: str, **headers: str) -> JSONResponse:
    """Return an error response with this status and these headers, and the message in its JSON."""
    text = message.encode(errors="replace").decode()  # it may quote a lone surrogate
    return JSONResponse({"outcome": "error", "error": text}, status, headers=headers)


def _is_from_other_site(headers: Headers, method: str) -> bool:
    """Return whether another site's page may have made a browser send this request.

    With no token to steal, a page could still make the browser call us, or rebind its name to us.
    Following a link to us is allowed.
    """
    is_cross_site = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    is_following_link = method == "GET" and headers.get("sec-fetch-mode") == "navigate"
    if is_cross_site and not is_following_link:
        return True
    if not is_loopback_host(headers):
        return True
    own_origin = f"http://{headers.get('host', '')}"
    return headers.get("origin") not in (None, own_origin)


def _is_nested_too_deep(body: bytes) -> bool:
    """Return whether a JSON body is nested deeper than allowed, without parsing it."""
    depth = 0
    for match in _STRING_OR_BRACKET.finditer(body):
        token = match[0]
        if token in (b"[", b"{"):
            depth += 1
        elif token in (b"]", b"}"):
            depth -= 1
        if depth > MOST_NESTING:
            return True
    return False


class Guards:
    """ASGI middleware that refuses unsafe requests, and adds security headers to responses."""

    def __init__(self, app: ASGIApp, *, local_only: bool, max_body_bytes: int) -> None:
        """Guard `app`. With `local_only`, only this machine's own pages and programs may call."""
        self._app = app
        self._local_only = local_only
        self._max_body_bytes = max_body_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Read an HTTP request's whole body, and then refuse the request or pass it to the app."""
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            """Send a part of the response, adding the security headers to its start."""
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        body_or_refusal = await self._read_body_or_refuse(scope, receive)
        if isinstance(body_or_refusal, JSONResponse):
            return await body_or_refusal(scope, receive, send_with_headers)
        unread_messages: list[Message] = [{"type": "http.request", "body": body_or_refusal}]

        async def receive_body_first() -> Message:
            """Return the body that was already read, and on later calls what the client sends."""
            if unread_messages:
                return unread_messages.pop()
            return await receive()

        return await self._app(scope, receive_body_first, send_with_headers)

    async def _read_body_or_refuse(self, scope: Scope, receive: Receive) -> bytes | JSONResponse:
        """Return a request's whole body, or else the response that refuses the request.

        It is refused if it must be local and is not, or if its body is too large, slow or nested.
        """
        headers = Headers(scope=scope)
        if self._local_only:
            is_local = is_loopback_client(scope) and not _is_from_other_site(headers, scope["method"])
            if not is_local:
                return refusal(403, "with no auth configured, only this machine's own pages and programs may call")

        max_bytes = self._max_body_bytes
        too_large = refusal(413, f"the body is over the limit of {max_bytes:,} bytes", Connection="close")
        if int(headers.get("content-length") or 0) > max_bytes:
            return too_large

        body = b""
        has_more = True
        with anyio.move_on_after(_BODY_SECONDS):
            while has_more and len(body) <= max_bytes:
                message = await receive()
                body += message.get("body", b"")
                has_more = message.get("more_body", False)
        if len(body) > max_bytes:
            return too_large
        if has_more:
            return refusal(408, f"the body did not arrive within {_BODY_SECONDS} s", Connection="close")
        if _is_nested_too_deep(body):
            return refusal(400, f"the body is nested more than {MOST_NESTING} deep")
        return body


class RateLimit:
    """Counts each caller's requests on this replica.

    A count is dropped a minute after its first request.
    """

    def __init__(self, requests_a_minute: int) -> None:
        self._limit = RateLimitItemPerMinute(requests_a_minute)
        self._limiter = strategies.FixedWindowRateLimiter(storage.MemoryStorage())

    def spend(self, caller: object) -> None:
        """Count one request by an identity or an address.

        Over the limit, raise `TooManyRequestsError`.
        """
        if not self._limiter.hit(self._limit, repr(caller)):
            raise TooManyRequestsError(f"over the limit of {self._limit.amount} requests a minute; slow down")
