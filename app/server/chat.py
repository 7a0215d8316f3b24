"""The graph that users run on the LangGraph server. Its state holds only what a customer may see."""

from typing import Annotated, Any, TypedDict

from langchain_core.messages import AIMessage, AnyMessage
from langgraph.config import get_config
from langgraph.graph import START, StateGraph, add_messages
from langgraph.runtime import Runtime

from hindgate.adapters.langgraph_internals import both_ways
from hindgate.adapters.ledger.savers import SERVER
from hindgate.adapters.ledger.thread_copies import Copy
from hindgate.app import agents
from hindgate.app.auth.identity import Identity, public_message
from hindgate.app.server.auth import identity_of
from hindgate.core import InputError
from hindgate.core.runtime.waiting import sql
from hindgate.graph.compiled import parts_of
from hindgate.graph.middleware import history, missed_messages

_agent = agents.load()
_INLINE_KEYS = {"type", "base64", "data", "mime_type", "mimeType", "source_type", "metadata"}


class Said(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]


class Chat(Said, total=False):
    request_id: str | None
    thread_id: str
    outcome: str
    text: str
    review_id: str | None
    citations: list[dict[str, Any]]
    calls: list[dict[str, Any]]


class Choices(TypedDict, total=False):
    """Only an operator may name a `user` or `project` other than their token's."""

    agent: str
    request_id: str
    user: str
    project: str


def _content(message: AnyMessage) -> str | list[Any]:
    if isinstance(message.content, str):
        return message.content
    return [part if _is_inline(part) else "[a linked attachment was left out]" for part in message.content]


def _is_inline(part: str | dict[str, Any]) -> bool:
    """A link or a file id would have the worker's client or provider fetch whatever a customer names."""
    if isinstance(part, str) or part.get("type") == "text":
        return True
    if part.get("type") == "image_url" and part.keys() == {"type", "image_url"}:
        image = part["image_url"]
        return str(image.get("url") if isinstance(image, dict) else image).startswith("data:")
    return part.keys() <= _INLINE_KEYS and part.get("source_type", "base64") == "base64"


async def _reply(messages: list[AnyMessage], caller: Identity, choices: Choices, thread_id: str) -> dict[str, Any]:
    """Only the last message is read, so that a request cannot bring instructions or tool results."""
    if not messages or messages[-1].type != "human":
        raise InputError("the input must end with the user's message")
    scope = caller.scope(choices.get("user"), choices.get("project"))
    ledger = parts_of(_agent.graph).ledger
    await sql(ledger.copies.add, Copy(thread_id, SERVER), scope)  # the server keeps the messages too
    reviews = await sql(ledger.thread_reviews, thread_id) if missed_messages.awaited(messages) else ()
    late = missed_messages.replies(messages, [each for each in reviews if not each.answered_by], scope)
    reply = await _agent.aask(
        _content(messages[-1]),
        user=scope.user,
        project=scope.project,
        thread_id=thread_id,
        request_id=choices.get("request_id") or None,
        agent=choices.get("agent") or "assistant",
        by_operator=scope.user != caller.name,
    )
    return {"messages": [*late, history.said(reply)], **reply.model_dump(mode="json")}


async def ask(state: Chat, runtime: Runtime[Choices]) -> dict[str, Any]:
    """A chat client shows only messages, so an error is one too."""
    given = get_config()["configurable"]
    caller, thread_id = identity_of(given["langgraph_auth_user"]), str(given["thread_id"])
    try:
        return await _reply(state["messages"], caller, runtime.context or {}, thread_id)
    except Exception as error:
        text = public_message(error, caller)
        nothing: dict[str, Any] = {"request_id": None, "review_id": None, "citations": [], "calls": []}
        return {"messages": [AIMessage(text)], "outcome": "error", "text": text, **nothing}


_drawn = StateGraph(Chat, Choices, input_schema=Said).add_node("ask", both_ways(ask, "ask"))
graph = _drawn.add_edge(START, "ask").compile(name="chat")
