"""The graph that users run on the LangGraph server.

Its state holds only what a customer may see.
"""

import uuid
from typing import Annotated, Any, TypedDict

from langchain_core.messages import AIMessage, AnyMessage
from langgraph.config import get_config
from langgraph.graph import START, StateGraph, add_messages
from langgraph.runtime import Runtime

from hindgate.adapters.chat.streams import GraphStreams
from hindgate.adapters.langgraph_internals import both_ways
from hindgate.adapters.ledger.savers import SERVER
from hindgate.adapters.ledger.thread_copies import Copy
from hindgate.app import agents
from hindgate.app.auth.identity import Identity, public_message
from hindgate.app.server.auth import identity_of
from hindgate.core import InputError, Scope
from hindgate.core.runtime.waiting import sql
from hindgate.core.streaming import Sent
from hindgate.graph.compiled import parts_of
from hindgate.graph.middleware import history, missed_messages

_agent = agents.load()
_INLINE_KEYS = {"type", "base64", "data", "mime_type", "mimeType", "source_type", "metadata"}


class Said(TypedDict):
    """The graph's input: the thread's messages, ending with the user's new one."""

    messages: Annotated[list[AnyMessage], add_messages]


class Chat(Said, total=False):
    """The graph's state: the messages, and the fields of the latest `Reply`."""

    request_id: str | None
    thread_id: str
    outcome: str
    text: str
    review_id: str | None
    citations: list[dict[str, Any]]
    calls: list[dict[str, Any]]


class Choices(TypedDict, total=False):
    """A run's context. Only an operator may name a `user` or `project` other than their token's."""

    agent: str
    language: str
    request_id: str
    user: str
    project: str


def _content_without_links(message: AnyMessage) -> str | list[Any]:
    """Return a message's content, with a short notice in place of each part that is not inline."""
    if isinstance(message.content, str):
        return message.content
    return [part if _is_inline(part) else "[a linked attachment was left out]" for part in message.content]


def _is_inline(part: str | dict[str, Any]) -> bool:
    """Return whether a part of a message is text, or an attachment that carries its own data.

    A link or a file id would have the worker's client or provider fetch whatever a customer names.
    """
    if isinstance(part, str) or part.get("type") == "text":
        return True
    if part.get("type") == "image_url" and part.keys() == {"type", "image_url"}:
        image = part["image_url"]
        url = image.get("url") if isinstance(image, dict) else image
        return str(url).startswith("data:")
    return part.keys() <= _INLINE_KEYS and part.get("source_type", "base64") == "base64"


async def _missed_replies(messages: list[AnyMessage], thread_id: str, scope: Scope) -> list[AIMessage]:
    """Return the replies to this thread's settled reviews that `messages` does not have yet."""
    if not missed_messages.awaited_review_ids(messages):
        return []
    reviews = await sql(parts_of(_agent.graph).ledger.thread_reviews, thread_id)
    not_answered_in_chat = [review for review in reviews if not review.answered_by]
    return missed_messages.find_late_replies(messages, not_answered_in_chat, scope)


async def _answer(messages: list[AnyMessage], caller: Identity, choices: Choices, thread_id: str) -> dict[str, Any]:
    """Put the user's last message to the agent, and return the state update with its reply.

    The agent gets only that message, so that a request cannot bring instructions or tool results.
    """
    if not messages or messages[-1].type != "human":
        raise InputError("the input must end with the user's message")
    scope = caller.scope(choices.get("user"), choices.get("project"))
    ledger = parts_of(_agent.graph).ledger
    # The server keeps the messages too, so forgetting the user has to know of its thread.
    await sql(ledger.copies.add, Copy(thread_id, SERVER), scope)
    missed_replies = await _missed_replies(messages, thread_id, scope)
    streams = GraphStreams(get_config())
    message_id = uuid.uuid4().hex
    is_streamed = parts_of(_agent.graph).policy.gate.stream and streams.wants_text
    reply = await _agent.aask(
        _content_without_links(messages[-1]),
        user=scope.user,
        project=scope.project,
        thread_id=thread_id,
        request_id=choices.get("request_id") or None,
        agent=choices.get("agent") or "assistant",
        language=choices.get("language") or None,
        by_operator=scope.user != caller.name,
        on_text=(lambda piece: streams.show_text(piece, message_id)) if is_streamed else None,
        on_activity=streams.show_activity,
    )
    message = history.reply_message(reply)
    if is_streamed:  # all of its text has gone out, so the last chunk has only its metadata
        await streams.finish(message, Sent(text=reply.text, message_id=message_id))
    return {"messages": [*missed_replies, message], **reply.model_dump(mode="json")}


async def ask(state: Chat, runtime: Runtime[Choices]) -> dict[str, Any]:
    """Answer the user's last message, and return the state update. This is the graph's only node.

    An error is not raised but returned as a message, since a chat client shows nothing else.
    """
    configurable = get_config()["configurable"]
    caller = identity_of(configurable["langgraph_auth_user"])
    thread_id = str(configurable["thread_id"])
    choices = (runtime.context or Choices()).copy()
    # A server starts a run again if its worker dies, and one yes must not answer two questions.
    choices["request_id"] = choices.get("request_id") or str(configurable.get("run_id") or "")
    try:
        return await _answer(state["messages"], caller, choices, thread_id)
    except Exception as error:
        text = public_message(error, caller)
        return {
            "messages": [AIMessage(text)],
            "outcome": "error",
            "text": text,
            "request_id": None,
            "review_id": None,
            "citations": [],
            "calls": [],
        }


_builder = StateGraph(Chat, Choices, input_schema=Said)
_builder.add_node("ask", both_ways(ask, "ask"))
_builder.add_edge(START, "ask")
graph = _builder.compile(name="chat")
