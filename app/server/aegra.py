"""The rules of `auth.py` on Aegra, which calls auth hooks in its own way. `aegra.json` names `app` and `auth`.

Aegra shows its hook no route, so a middleware on `app` signs the caller in. And most of its routes ignore a hook's
filter, and give a thread to whoever has the `identity` that created it. So `identity` here is the threads' owner.
"""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any

from fastapi import FastAPI
from langgraph_sdk import Auth
from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from hindgate.app.auth.identity import Identity
from hindgate.app.server import auth as rules
from hindgate.app.server.auth import Filter, Refusal
from hindgate.app.service.guards import Guards, refusal
from hindgate.core import ConfigError, InputError
from hindgate.graph.admission import NAME_FIELD
from hindgate.wiring.settings import Settings

_PUBLIC_ROUTES = ("GET /health", "GET /ready", "GET /live", "GET /info")
_CHAT_ASSISTANT_NAMES = ("chat", rules.CHAT_ASSISTANT_ID)
_CHECKPOINT_KEYS = {"thread_id", "checkpoint_id", "checkpoint_ns", "checkpoint_map"}

_signed_in_user: ContextVar[dict[str, Any] | None] = ContextVar("signed_in_user", default=None)
auth = Auth()


class SignIn:
    """ASGI middleware that refuses a request unless its token is good for its route."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuse a request, or pass it to the app, where `authenticate` will find its user."""
        if scope["type"] != "http" or f"{scope['method']} {scope['path']}" in _PUBLIC_ROUTES:
            return await self._app(scope, receive, send)
        try:
            user = await _aegra_user(scope)
        except Refusal as error:
            return await refusal(error.status_code, error.detail)(scope, receive, send)
        token = _signed_in_user.set(user)
        try:
            return await self._app(scope, receive, send)
        finally:
            _signed_in_user.reset(token)


async def _aegra_user(scope: Scope) -> dict[str, Any]:
    """Return who sent a request, as Aegra's user dict. Raise `Refusal` if they may not send it."""
    user = await rules.authenticate(dict(scope), scope["method"], scope["path"])
    caller = Identity(name=user["identity"], project=user["project"], role=user["role"])
    return user | {"identity": _owner_of_threads(caller, scope), NAME_FIELD: caller.name}


def _owner_of_threads(caller: Identity, scope: Scope) -> str:
    """Return whose threads a request may reach: a user's own, or the operators'.

    An operator reads or deletes a user's threads by adding `?user=NAME`, and `&project=NAME` if need be.
    """
    if not caller.is_operator:
        return caller.scope().key
    query = QueryParams(scope["query_string"])
    if "user" not in query or scope["method"] not in ("GET", "DELETE"):
        return rules.OPERATORS
    try:
        return caller.scope(query["user"], query.get("project")).key
    except InputError as error:
        raise Refusal(422, str(error)) from None


@auth.authenticate
async def authenticate(headers: dict[str, str]) -> dict[str, Any]:
    """Return the user whom `SignIn` let in. Without that middleware, everyone is refused."""
    user = _signed_in_user.get()
    if user is None:
        raise Refusal(401, 'set "http": {"app": "hindgate.app.server.aegra:app"} in aegra.json')
    return user


@auth.on
async def authorize(ctx: Auth.types.AuthContext, value: Any) -> Filter | bool:
    """Put Aegra's payload `value` in the LangGraph server's shape, and return what our rules say of it."""
    names_chat = value.get("assistant_id") in _CHAT_ASSISTANT_NAMES
    if names_chat and (ctx.resource, ctx.action) == ("assistants", "read"):  # Aegra asks this for each run
        return True
    if ctx.action == "create_run":
        if not rules.identity_of(ctx.user).is_operator:
            _check_no_config(value)
        value = {"assistant_id": rules.CHAT_ASSISTANT_ID if names_chat else value.get("assistant_id"), "kwargs": value}
    return await rules.authorize(ctx, value)


def _check_no_config(run: dict[str, Any]) -> None:
    """Refuse a user's run if it would add to the graph's config, from which Aegra keeps no reserved key."""
    config = run.get("config") or {}
    checkpoint = run.get("checkpoint") or {}
    if any(config.values()) or not checkpoint.keys() <= _CHECKPOINT_KEYS:
        raise Refusal(403, "a user may send no config; choose agent, language and request_id in the context")


@asynccontextmanager
async def _check_setup(_: FastAPI) -> AsyncIterator[None]:
    """Raise `ConfigError` as Aegra starts, which stops it, if it would run without one of our rules."""
    from aegra_api.core.auth_middleware import get_auth_instance  # type: ignore[import-not-found]

    if get_auth_instance() is not auth:  # with no auth loaded, Aegra takes all callers for one
        raise ConfigError('set "auth": {"path": "hindgate.app.server.aegra:auth"} in aegra.json')
    if not rules.verifier.configured:
        raise ConfigError("Aegra needs auth; set HINDGATE_API_KEYS or HINDGATE_JWT_JWKS_URL")
    if os.environ.get("LANGGRAPH_STRICT_MSGPACK") != "true":
        raise ConfigError("set LANGGRAPH_STRICT_MSGPACK=true, so that a checkpoint can load only known types")
    yield


app = FastAPI(lifespan=_check_setup, openapi_url=None)
app.add_middleware(SignIn)
app.add_middleware(Guards, local_only=False, max_body_bytes=Settings.load().body_bytes)
