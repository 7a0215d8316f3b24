"""Reads a customer's threads from the ledger: which they are, their replies, and what still waits."""

import json

from sqlalchemy import select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import events, replies, reviews, threads
from hindgate.adapters.ledger.threads import PRUNED
from hindgate.core.case import Reply
from hindgate.core.reviews import Event
from hindgate.core.values import Scope

_MOST_REPLIES = 200


def latest_threads(database: Database, scope: Scope, offset: int, limit: int) -> list[tuple[str, float]]:
    """Return a page of a scope's threads, newest first, as `(id, rough Unix time of its last use)`.

    Threads that were emptied for their age are left out.
    """
    query = select(threads.c.id, threads.c.held_until)
    query = query.where(threads.c.scope == scope.key, threads.c.pruned < PRUNED["emptied"])
    rows = database.rows(query.order_by(threads.c.held_until.desc()).offset(offset).limit(limit))
    return [(id, last_used) for id, last_used in rows]


def unfinished_review_ids(database: Database, scope: Scope) -> dict[str, list[str]]:
    """Return the ids of a scope's reviews that have yet to give a reply, by thread id."""
    query = select(reviews.c.thread_id, reviews.c.id).where(reviews.c.scope == scope.key, ~reviews.c.finished)
    ids_by_thread: dict[str, list[str]] = {}
    for thread_id, id in database.rows(query):
        ids_by_thread.setdefault(thread_id, []).append(id)
    return ids_by_thread


def replies_in(database: Database, scope: Scope, thread_id: str) -> list[Reply]:
    """Return a thread's latest replies to requests that had an id or a review, oldest first."""
    # SQL finds the rows that mention the id anywhere, and the parsed replies are filtered exactly.
    quoted_id = json.dumps(thread_id, ensure_ascii=False)
    timed_replies = [*_stored_replies(database, scope, quoted_id), *_replies_on_feed(database, scope, quoted_id)]
    timed_replies.sort(key=lambda pair: pair[0])
    return list(dict.fromkeys(reply for _, reply in timed_replies if reply.thread_id == thread_id))


def _stored_replies(database: Database, scope: Scope, text: str) -> list[tuple[float, Reply]]:
    """Return a scope's latest stored replies whose JSON holds the text, each after its Unix time."""
    query = select(replies.c.at, replies.c.body).order_by(replies.c.at.desc())
    query = query.where(replies.c.scope == scope.key, replies.c.body.contains(text, autoescape=True))
    rows = database.rows(query.limit(_MOST_REPLIES))
    return [(row.at, Reply.model_validate_json(row.body)) for row in rows]


def _replies_on_feed(database: Database, scope: Scope, text: str) -> list[tuple[float, Reply]]:
    """Return `(Unix time, reply)` for a scope's latest review events whose JSON holds the text.

    Events with no reply, and those of voided reviews, are left out.
    """
    query = select(events.c.body).order_by(events.c.id.desc())
    query = query.where(events.c.scope == scope.key, events.c.body.contains(text, autoescape=True))
    feed = [Event.model_validate_json(row.body) for row in database.rows(query.limit(_MOST_REPLIES))]
    # The reply after a voided proposal tells of it already.
    return [(event.at.timestamp(), event.reply) for event in feed if event.reply and event.status != "void"]
