"""A customer's threads as the customer saw them. Nothing here reads a draft."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from hindgate.adapters.ledger import transcripts
from hindgate.core.case import Reply
from hindgate.core.values import Frozen, Scope, Time
from hindgate.graph.compiled import GatedGraph, parts_of, saver_of

_TITLE_CHARS = 120


class Said(Frozen):
    """One message. An assistant's has its `reply` while the ledger keeps that."""

    role: Literal["user", "assistant"]
    text: str
    reply: Reply | None = None


class Transcript(Frozen):
    """`waiting` holds the ids of the reviews that are yet to reply. `truncated`: the oldest turns were dropped."""

    messages: tuple[Said, ...] = ()
    waiting: tuple[str, ...] = ()
    truncated: bool = False


class Heading(Frozen):
    """`title` is the start of the customer's first message that the thread still has."""

    id: str
    title: str
    at: Time
    waiting: bool


class Headings(Frozen):
    """`next` is the offset of the following page, or None on the last."""

    threads: tuple[Heading, ...]
    next: int | None


def _spoken(graph: GatedGraph, thread_id: str) -> tuple[list[Said], bool]:
    """The checkpoint's messages, and whether older ones were dropped.

    Another agent's state holds what its model wrote, sent or not, so only the customer's words are read there.
    """
    saver = saver_of(graph)
    stored = saver.get_tuple({"configurable": {"thread_id": thread_id}}) if saver else None
    state = stored.checkpoint["channel_values"] if stored else {}
    is_ours = parts_of(graph).host is None and {"conversation", "format"} <= state.keys()
    roles = {"human": "user"} | ({"ai": "assistant"} if is_ours else {})
    kept = (each for each in state.get("messages", ()) if getattr(each, "type", None) in roles and each.text.strip())
    spoken = [Said.model_validate({"role": roles[each.type], "text": each.text}) for each in kept]
    return spoken, state.get("truncated") is True


def _with_replies(spoken: Sequence[Said], replies: Sequence[Reply], truncated: bool) -> list[Said]:
    """A reply that the thread lacks, such as word of an expiry, goes after the one that came before it."""

    def said(some: Sequence[Reply]) -> list[Said]:
        return [Said(role="assistant", text=reply.text, reply=reply) for reply in some if reply.text]

    merged: list[Said] = []
    end = len(replies)
    for message in reversed(spoken):
        same = (n for n in reversed(range(end)) if message.role == "assistant" and replies[n].text == message.text)
        if (found := next(same, None)) is None:
            merged.insert(0, message)
        else:
            merged[:0], end = said(replies[found:end]), found
    if end == len(replies):  # the thread has none of them
        return [*merged, *said(replies)]
    return merged if truncated else [*said(replies[:end]), *merged]


def transcript(graph: GatedGraph, scope: Scope, thread_id: str) -> Transcript:
    """Empty for a thread that is new, or is someone else's."""
    ledger = parts_of(graph).ledger
    if ledger.threads.scope(thread_id) != scope:
        return Transcript()
    waiting = transcripts.unfinished(ledger.db, scope).get(thread_id, ())  # first, so that none ends unseen
    spoken, truncated = _spoken(graph, thread_id)
    messages = _with_replies(spoken, transcripts.replies_in(ledger.db, scope, thread_id), truncated)
    return Transcript(messages=tuple(messages), waiting=tuple(waiting), truncated=truncated)


def headings(graph: GatedGraph, scope: Scope, offset: int, limit: int) -> Headings:
    """The latest first. A thread in which the customer said nothing is left out."""
    database = parts_of(graph).ledger.db
    found, waiting = (
        transcripts.latest_threads(database, scope, offset, limit + 1),
        transcripts.unfinished(database, scope),
    )
    listed = []
    for id, at in found[:limit]:
        if title := next((each.text for each in _spoken(graph, id)[0] if each.role == "user"), ""):
            used = min(datetime.fromtimestamp(at, UTC), datetime.now(UTC))
            listed.append(Heading(id=id, title=title[:_TITLE_CHARS], at=used, waiting=id in waiting))
    return Headings(threads=tuple(listed), next=offset + limit if found[limit:] else None)
