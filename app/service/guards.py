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
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class TooManyRequestsError(HindgateError):
    pass


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def hostname(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None


def refusal(status: int, message: str, **headers: str) -> JSONResponse:
    text = message.encode(errors="replace").decode()  # it may quote a lone surrogate
    return JSONResponse({"outcome": "error", "error": text}, status, headers=headers)


def _is_from_elsewhere(headers: Headers, method: str) -> bool:
    """With no token to steal, a page could still make the browser call us, or rebind its name to us."""
    host = headers.get("host", "")
    following_a_link = method == "GET" and headers.get("sec-fetch-mode") == "navigate"
    other_site = headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not following_a_link
    return other_site or not is_loopback(hostname(f"//{host}")) or headers.get("origin") not in (None, f"http://{host}")


def _too_deep(body: bytes) -> bool:
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(body):
        depth += (token[0] in (b"[", b"{")) - (token[0] in (b"]", b"}"))
        if depth > MOST_NESTING:
            return True
    return False


class Guards:
    def __init__(self, app: ASGIApp, *, local_only: bool, most_bytes: int) -> None:
        self._app, self._local_only, self._most_bytes = app, local_only, most_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        body = await self._admitted(scope, receive)
        if isinstance(body, JSONResponse):
            return await body(scope, receive, send_with_headers)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, receive_again, send_with_headers)

    async def _admitted(self, scope: Scope, receive: Receive) -> bytes | JSONResponse:
        headers, client = Headers(scope=scope), (scope.get("client") or [None])[0]
        if self._local_only and (not is_loopback(client) or _is_from_elsewhere(headers, scope["method"])):
            return refusal(403, "with no auth configured, only this machine's own pages and programs may call")
        too_large = refusal(413, f"the body is over the limit of {self._most_bytes:,} bytes", Connection="close")
        if int(headers.get("content-length") or 0) > self._most_bytes:
            return too_large
        body, more = b"", True
        with anyio.move_on_after(_BODY_SECONDS):
            while more and len(body) <= self._most_bytes:
                message = await receive()
                body, more = body + message.get("body", b""), message.get("more_body", False)
        if len(body) > self._most_bytes:
            return too_large
        if more:
            return refusal(408, f"the body did not arrive within {_BODY_SECONDS} s", Connection="close")
        return refusal(400, f"the body is nested more than {MOST_NESTING} deep") if _too_deep(body) else body


class RateLimit:
    """Counts each caller's requests on this replica. A count is dropped a minute after its first request."""

    def __init__(self, a_minute: int) -> None:
        self._limit = RateLimitItemPerMinute(a_minute)
        self._limiter = strategies.FixedWindowRateLimiter(storage.MemoryStorage())

    def spend(self, caller: object) -> None:
        if not self._limiter.hit(self._limit, repr(caller)):
            raise TooManyRequestsError(f"over the limit of {self._limit.amount} requests a minute; slow down")
