"""What the ledger knows of a customer's threads: which they are, what was said to them, and what still waits."""

import json

from sqlalchemy import select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import events, replies, reviews, threads
from hindgate.core.case import Reply
from hindgate.core.reviews import Event
from hindgate.core.values import Scope

_MOST_REPLIES = 200


def latest_threads(database: Database, scope: Scope, offset: int, limit: int) -> list[tuple[str, float]]:
    """Each id, with about when it was last used. Threads that were emptied for their age are left out."""
    query = select(threads.c.id, threads.c.held_until).where(threads.c.scope == scope.key, threads.c.pruned < 2)
    rows = database.rows(query.order_by(threads.c.held_until.desc()).offset(offset).limit(limit))
    return [(id, at) for id, at in rows]


def unfinished(database: Database, scope: Scope) -> dict[str, list[str]]:
    """The ids of the reviews that have yet to give a reply, by thread."""
    query = select(reviews.c.thread_id, reviews.c.id).where(reviews.c.scope == scope.key, ~reviews.c.finished)
    found: dict[str, list[str]] = {}
    for thread_id, id in database.rows(query):
        found.setdefault(thread_id, []).append(id)
    return found


def replies_in(database: Database, scope: Scope, thread_id: str) -> list[Reply]:
    """The latest replies to requests that had an id or a review, oldest first."""
    named = json.dumps(thread_id, ensure_ascii=False)
    stored = select(replies.c.at, replies.c.body).order_by(replies.c.at.desc())
    stored = stored.where(replies.c.scope == scope.key, replies.c.body.contains(named, autoescape=True))
    fed = select(events.c.body).order_by(events.c.id.desc())
    fed = fed.where(events.c.scope == scope.key, events.c.body.contains(named, autoescape=True))
    timed = [(row.at, Reply.model_validate_json(row.body)) for row in database.rows(stored.limit(_MOST_REPLIES))]
    feed = [Event.model_validate_json(row.body) for row in database.rows(fed.limit(_MOST_REPLIES))]
    # The reply after a voided proposal tells of it already.
    timed += [(event.at.timestamp(), event.reply) for event in feed if event.reply and event.status != "void"]
    in_order = (reply for _, reply in sorted(timed, key=lambda pair: pair[0]))
    return list(dict.fromkeys(reply for reply in in_order if reply.thread_id == thread_id))
