"""Auth on the LangGraph server. What is not allowed here is refused.

A full graph's state and streams hold drafts. So every thread belongs either to one user, who runs
only `chat` on it, or to the operators, and nobody can write to a thread of the other side.
"""

import asyncio
import json
import re
import uuid
from typing import Any

from langchain_core.messages import convert_to_messages
from langgraph_sdk import Auth
from starlette.datastructures import Headers

from hindgate.app.auth.identity import LOCAL, Identity, public_message
from hindgate.app.auth.verifier import Verifier
from hindgate.app.service.guards import (
    RateLimit,
    TooManyRequestsError,
    hostname,
    is_loopback,
    is_loopback_client,
    is_loopback_host,
)
from hindgate.core import HindgateError
from hindgate.graph.admission import name_of
from hindgate.wiring.settings import Settings

Refusal = Auth.exceptions.HTTPException
Filter = dict[str, str]

# The server derives the id of a graph's own assistant from the graph's name in this way.
CHAT_ASSISTANT_ID = str(uuid.uuid5(uuid.UUID("6ba7b821-9dad-11d1-80b4-00c04fd430c8"), "chat"))
OPERATORS = "operators"
_OWNED_BY_OPERATORS = {"owner": OPERATORS}
_STUDIO_ORIGINS = ("https://smith.langchain.com", "https://eu.smith.langchain.com")
_CONTEXT_USER_MAY_CHOOSE = ("agent", "language", "request_id")
_ID = "[0-9a-fA-F-]{36}"
# What a user may call, such as "POST /threads/ID/runs/wait" or "GET /threads/ID/state". They are
# listed because the server allows whatever reaches no handler, and each release adds routes.
_USER_ROUTES = re.compile(
    rf"POST /threads(/search|/count|/{_ID}/(history|runs|runs/stream|runs/wait))?"
    rf"|GET /threads/{_ID}(/state|/history|/runs|/runs/{_ID}(/join|/stream)?)?"
)

_settings = Settings.load()
verifier = Verifier(_settings)
_rate_limit = RateLimit(_settings.requests_a_minute)
auth = Auth()


def identity_of(user: Any) -> Identity:
    """Return the identity in the server's user object, made from `authenticate`'s result."""
    return Identity(name=name_of(user), project=user.project, role=user.role)


def _to_server_user(identity: Identity, *extra_permissions: str) -> dict[str, Any]:
    """Return an identity as the dict in which the LangGraph server expects a signed-in user."""
    return {
        "identity": identity.name,
        "project": identity.project,
        "role": identity.role,
        "permissions": [identity.role, *extra_permissions],
    }


def _is_local(asgi_scope: dict[str, Any]) -> bool:
    """Return whether a request is from this machine, and from no page but Studio or a local one."""
    headers = Headers(scope=asgi_scope)
    origin = headers.get("origin")
    is_trusted_origin = origin is None or origin in _STUDIO_ORIGINS or is_loopback(hostname(origin))
    return is_trusted_origin and is_loopback_client(asgi_scope) and is_loopback_host(headers)


@auth.authenticate
async def authenticate(scope: dict[str, Any], method: str, path: str) -> dict[str, Any]:
    """Return who sent an HTTP request, as the server's user dict. `scope` is the ASGI scope.

    With no auth configured, a caller on this machine is an operator.

    Raises:
        Refusal: 401 if the token cannot be verified, and 403 if the caller may not use this route.
    """
    if not verifier.configured:
        if not _is_local(scope):
            raise Refusal(403, "with no auth configured, only Studio and this machine's own programs may call")
        return _to_server_user(LOCAL, "local")
    try:
        identity = await asyncio.to_thread(verifier.verify, Headers(scope=scope))
    except HindgateError as error:
        raise Refusal(401, public_message(error, None)) from None
    if not identity.is_operator and not _USER_ROUTES.fullmatch(f"{method} {path}"):
        raise Refusal(403, "a user may only create and read their own threads, and run `chat` on them")
    return _to_server_user(identity)


@auth.on
async def authorize(ctx: Auth.types.AuthContext, value: Any) -> Filter | bool:
    """Decide whether the caller may take an action on a resource, with the payload `value`.

    Returns:
        True to allow it, False to refuse it, or a filter to allow it only on the threads whose
        metadata match.
    """
    if not verifier.configured:
        return True
    caller = identity_of(ctx.user)
    if ctx.action == "create_run":
        _check_run_limits(caller, value["kwargs"])
    if caller.is_operator:
        return _authorize_operator(ctx.resource, ctx.action, value)
    return _authorize_user(caller, ctx.resource, ctx.action, value)


def _check_run_limits(caller: Identity, run: dict[str, Any]) -> None:
    """Count a new run. Refuse it if it is over the rate limit, has a webhook or is too large."""
    try:
        _rate_limit.spend(caller)
    except TooManyRequestsError as error:
        raise Refusal(429, str(error)) from None
    # A webhook would carry the run's state away, or back into this server with no token.
    if run.get("webhook"):
        raise Refusal(403, "webhooks are off")
    encoded_input = json.dumps(run.get("input"), ensure_ascii=False).encode(errors="replace")
    if len(encoded_input) > _settings.body_bytes:
        raise Refusal(413, f"the input is over the limit of {_settings.body_bytes:,} bytes")


def _add_metadata(payload: dict[str, Any], metadata: Filter) -> None:
    """Add fields, such as the owner, to the metadata of a thread's or run's payload, if it has any.

    It is done in place: the server stores that dict.
    """
    if payload.get("metadata") is not None:
        payload["metadata"].update(metadata)


def _authorize_operator(resource: str, action: str, payload: dict[str, Any]) -> Filter | bool:
    """Return True or False for an operator's action, or a filter on the threads that it may touch.

    An operator may read or delete any thread, but write only to the operators' own, which are
    marked as such here. They may use the store, and change any assistant but `chat`'s.
    """
    if resource == "threads":
        if action in ("read", "search", "delete"):
            return True
        _add_metadata(payload, _OWNED_BY_OPERATORS)
        return _OWNED_BY_OPERATORS
    if resource == "assistants":
        if action in ("read", "search"):
            return True
        return str(payload.get("assistant_id")) != CHAT_ASSISTANT_ID
    return resource == "store"


def _authorize_user(caller: Identity, resource: str, action: str, payload: dict[str, Any]) -> Filter | bool:
    """Return a filter that keeps a user to their own threads, or False to refuse the action.

    A user may create, read and search threads, and run `chat`. What they create is marked as
    theirs.
    """
    if resource != "threads" or action not in ("create", "create_run", "read", "search"):
        return False
    owned_by_caller = {"owner": caller.scope().key}
    if action == "create_run":
        _check_user_run(caller, payload)
    if action in ("create", "create_run"):
        _add_metadata(payload, owned_by_caller | {"graph_id": "chat"})
    return owned_by_caller


def _check_user_run(caller: Identity, payload: dict[str, Any]) -> None:
    """Refuse a user's run, unless it sends one user message to `chat` in the user's own scope."""
    run = payload["kwargs"]
    if str(payload["assistant_id"]) != CHAT_ASSISTANT_ID:
        raise Refusal(403, "a user may run only the graph `chat`")
    run_input = run.get("input")
    has_only_messages = isinstance(run_input, dict) and run_input.keys() == {"messages"}
    if run.get("command") or not has_only_messages:
        raise Refusal(403, 'a user may send only {"messages": [...]}; confirm an action through `hindgate serve`')
    if not _is_allowed_context(caller, run.get("context") or {}):
        raise Refusal(403, "a user's context may choose only agent, language and request_id; the token gives the scope")
    # It is checked before the run, because a reducer that raises would wreck the thread.
    if not _is_one_user_message(run_input["messages"]):
        raise Refusal(422, 'send one new message: {"messages": [{"role": "user", "content": "..."}]}')


def _is_allowed_context(caller: Identity, context: dict[str, Any]) -> bool:
    """Return whether a run's context sets only what a user may choose, or repeats what is fixed."""
    fixed_values = {"user": caller.name, "project": caller.project, "memory": True, "judge": True}
    for key, value in context.items():
        if key in _CONTEXT_USER_MAY_CHOOSE:
            continue
        if key not in fixed_values or fixed_values[key] != value:
            return False
    return True


def _is_one_user_message(messages: Any) -> bool:
    """Return whether this is a list of exactly one message, well formed and from the user."""
    try:
        message_types = [message.type for message in convert_to_messages(messages)]
    except (ValueError, NotImplementedError, TypeError, KeyError):
        return False
    return message_types == ["human"] and isinstance(messages, list)
