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
    """One message of a transcript.

    An assistant's has its `reply` for as long as the ledger keeps it.
    """

    role: Literal["user", "assistant"]
    text: str
    reply: Reply | None = None


class Transcript(Frozen):
    """A thread as the customer saw it.

    Attributes:
        waiting: The ids of the reviews that are yet to give a reply.
        truncated: The oldest turns were dropped.
    """

    messages: tuple[Said, ...] = ()
    waiting: tuple[str, ...] = ()
    truncated: bool = False


class Heading(Frozen):
    """One thread in a list of a customer's threads.

    Attributes:
        title: The start of the customer's first message that the thread still has.
        at: About when it was last used.
        waiting: One of its reviews is yet to give a reply.
    """

    id: str
    title: str
    at: Time
    waiting: bool


class Headings(Frozen):
    """A page of threads. `next` is the offset of the following page, or None on the last."""

    threads: tuple[Heading, ...]
    next: int | None


def transcript(graph: GatedGraph, scope: Scope, thread_id: str) -> Transcript:
    """Return a thread's messages and its waiting reviews.

    Empty if it is new, or is someone else's.
    """
    ledger = parts_of(graph).ledger
    if ledger.threads.scope(thread_id) != scope:
        return Transcript()
    # This is read first, so that a review which ends meanwhile shows as waiting or as a reply.
    waiting = transcripts.unfinished_review_ids(ledger.db, scope).get(thread_id, ())
    messages, truncated = _read_checkpoint(graph, thread_id)
    replies = transcripts.replies_in(ledger.db, scope, thread_id)
    messages = _merge_replies(messages, replies, truncated)
    return Transcript(messages=tuple(messages), waiting=tuple(waiting), truncated=truncated)


def headings(graph: GatedGraph, scope: Scope, offset: int, limit: int) -> Headings:
    """Return a page of the scope's threads in which the customer has spoken, latest first."""
    database = parts_of(graph).ledger.db
    # One more than the page shows whether another page follows.
    threads = transcripts.latest_threads(database, scope, offset, limit + 1)
    waiting = transcripts.unfinished_review_ids(database, scope)
    page = []
    for thread_id, timestamp in threads[:limit]:
        messages, _ = _read_checkpoint(graph, thread_id)
        first_text = next((message.text for message in messages if message.role == "user"), "")
        if first_text:
            last_used = min(datetime.fromtimestamp(timestamp, UTC), datetime.now(UTC))
            title = first_text[:_TITLE_CHARS]
            page.append(Heading(id=thread_id, title=title, at=last_used, waiting=thread_id in waiting))
    next_offset = offset + limit if threads[limit:] else None
    return Headings(threads=tuple(page), next=next_offset)


def _read_checkpoint(graph: GatedGraph, thread_id: str) -> tuple[list[Said], bool]:
    """Return the messages in a thread's last checkpoint, and whether older ones were dropped.

    Another agent's state holds what its model wrote, sent or not, so only the customer's words are
    read there.
    """
    saver = saver_of(graph)
    stored = saver.get_tuple({"configurable": {"thread_id": thread_id}}) if saver else None
    state = stored.checkpoint["channel_values"] if stored else {}
    roles: dict[object, Literal["user", "assistant"]] = {"human": "user"}
    is_our_graphs = parts_of(graph).host is None and "conversation" in state and "format" in state
    if is_our_graphs:
        roles["ai"] = "assistant"
    messages = []
    for message in state.get("messages", ()):
        role = roles.get(getattr(message, "type", None))
        if role and message.text.strip():
            messages.append(Said(role=role, text=message.text))
    return messages, state.get("truncated") is True


def _merge_replies(messages: Sequence[Said], replies: Sequence[Reply], truncated: bool) -> list[Said]:
    """Return a thread's messages, with the ledger's replies in place of those with the same text.

    A reply that the thread lacks, such as word of an expiry, goes after the reply before it. Those
    before the first match go at the start, unless the thread is `truncated`. If none matches, all
    go at the end.
    """
    merged: list[Said] = []
    unplaced = list(replies)
    for message in reversed(messages):
        position = _find_last_reply(unplaced, message)
        if position is None:
            merged.insert(0, message)
        else:
            merged = [*_to_messages(unplaced[position:]), *merged]
            del unplaced[position:]
    if len(unplaced) == len(replies):
        return [*merged, *_to_messages(replies)]
    if truncated:
        return merged
    return [*_to_messages(unplaced), *merged]


def _find_last_reply(replies: Sequence[Reply], message: Said) -> int | None:
    """Return the position of the last reply with this assistant's message as its text, or None."""
    if message.role != "assistant":
        return None
    for position in reversed(range(len(replies))):
        if replies[position].text == message.text:
            return position
    return None


def _to_messages(replies: Sequence[Reply]) -> list[Said]:
    """Return each reply that has text as an assistant's message."""
    return [Said(role="assistant", text=reply.text, reply=reply) for reply in replies if reply.text]
