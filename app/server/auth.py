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

from hindgate.app.auth.identity import LOCAL, Identity, Verifier, public_message
from hindgate.app.service.guards import RateLimit, TooManyRequestsError, hostname, is_loopback
from hindgate.core import HindgateError
from hindgate.wiring.settings import Settings

Refusal = Auth.exceptions.HTTPException
Filter = dict[str, str]

# The server names a graph's own assistant so.
_CHAT = str(uuid.uuid5(uuid.UUID("6ba7b821-9dad-11d1-80b4-00c04fd430c8"), "chat"))
_OPERATORS = {"owner": "operators"}
_STUDIO = ("https://smith.langchain.com", "https://eu.smith.langchain.com")
_ID = "[0-9a-fA-F-]{36}"
# The server allows whatever reaches no handler, and each release adds routes.
_USER_ROUTES = re.compile(
    rf"POST /threads(/search|/count|/{_ID}/(history|runs|runs/stream|runs/wait))?"
    rf"|GET /threads/{_ID}(/state|/history|/runs|/runs/{_ID}(/join|/stream)?)?"
)

_settings = Settings.load()
_verifier, _rate = Verifier(_settings), RateLimit(_settings.requests_a_minute)
auth = Auth()


def identity_of(user: Any) -> Identity:
    """From the user that `authenticate` gave the server."""
    return Identity(name=user.identity, project=user.project, role=user.role)


def _as_user(identity: Identity, *permissions: str) -> dict[str, Any]:
    return {
        "identity": identity.name,
        "project": identity.project,
        "role": identity.role,
        "permissions": [identity.role, *permissions],
    }


def _is_local(scope: dict[str, Any]) -> bool:
    headers, client = Headers(scope=scope), (scope.get("client") or [None])[0]
    origin = headers.get("origin")
    is_own_page = origin is None or origin in _STUDIO or is_loopback(hostname(origin))
    return is_own_page and is_loopback(client) and is_loopback(hostname(f"//{headers.get('host', '')}"))


@auth.authenticate
async def authenticate(scope: dict[str, Any], method: str, path: str) -> dict[str, Any]:
    if not _verifier.configured:
        if not _is_local(scope):
            raise Refusal(403, "with no auth configured, only Studio and this machine's own programs may call")
        return _as_user(LOCAL, "local")
    try:
        identity = await asyncio.to_thread(_verifier.verify, Headers(scope=scope))
    except HindgateError as error:
        raise Refusal(401, public_message(error, None)) from None
    if identity.role != "operator" and not _USER_ROUTES.fullmatch(f"{method} {path}"):
        raise Refusal(403, "a user may only create and read their own threads, and run `chat` on them")
    return _as_user(identity)


@auth.on
async def authorize(ctx: Auth.types.AuthContext, value: Any) -> Filter | bool:
    """True allows, False refuses, and a filter allows it on the threads whose metadata match."""
    if not _verifier.configured:
        return True
    caller = identity_of(ctx.user)
    if ctx.action == "create_run":
        _check_run(caller, value["kwargs"])
    rules = _for_operator if caller.role == "operator" else _for_user
    return rules(caller, ctx.resource, ctx.action, value)


def _check_run(caller: Identity, run: dict[str, Any]) -> None:
    try:
        _rate.spend(caller)
    except TooManyRequestsError as error:
        raise Refusal(429, str(error)) from None
    if run.get("webhook"):  # it would carry the run's state away, or back into this server with no token
        raise Refusal(403, "webhooks are off")
    if len(json.dumps(run.get("input"), ensure_ascii=False).encode(errors="replace")) > _settings.body_bytes:
        raise Refusal(413, f"the input is over the limit of {_settings.body_bytes:,} bytes")


def _stamped(value: dict[str, Any], owner: Filter) -> Filter:
    if value.get("metadata") is not None:
        value["metadata"].update(owner)  # in place: the server stores this very dict
    return owner


def _for_operator(caller: Identity, resource: str, action: str, value: dict[str, Any]) -> Filter | bool:
    if resource == "threads":
        return action in ("read", "search", "delete") or _stamped(value, _OPERATORS)
    if resource == "assistants":
        return action in ("read", "search") or str(value.get("assistant_id")) != _CHAT
    return resource == "store"


def _for_user(caller: Identity, resource: str, action: str, value: dict[str, Any]) -> Filter | bool:
    if resource != "threads" or action not in ("create", "create_run", "read", "search"):
        return False
    own = {"owner": caller.scope().key}
    if action == "create_run":
        _check_chat(caller, value)
    if action in ("create", "create_run"):
        _stamped(value, own | {"graph_id": "chat"})
    return own


def _check_chat(caller: Identity, value: dict[str, Any]) -> None:
    run = value["kwargs"]
    if str(value["assistant_id"]) != _CHAT:
        raise Refusal(403, "a user may run only the graph `chat`")
    given = run.get("input")
    if run.get("command") or not isinstance(given, dict) or given.keys() != {"messages"}:
        raise Refusal(403, 'a user may send only {"messages": [...]}; confirm an action through `hindgate serve`')
    context = {key: each for key, each in (run.get("context") or {}).items() if key not in ("agent", "request_id")}
    fixed = {"user": caller.name, "project": caller.project, "memory": True, "judge": True}
    if any(key not in fixed or fixed[key] != each for key, each in context.items()):
        raise Refusal(403, "a user's context may choose only agent and request_id; the scope comes from the token")
    try:  # a reducer that raises would wreck the thread
        kinds = [message.type for message in convert_to_messages(given["messages"])]
    except (ValueError, NotImplementedError, TypeError, KeyError):
        kinds = []
    if kinds != ["human"] or not isinstance(given["messages"], list):
        raise Refusal(422, 'send one new message: {"messages": [{"role": "user", "content": "..."}]}')
