"""Threads, replies, reviews, their feed, effects and the outbox."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Text

revision = "0001"
down_revision = None


def _key(name: str) -> Column[Any]:
    return Column(name, Text, primary_key=True)


def _required(name: str, kind: Any = Text, index: bool = False) -> Column[Any]:
    return Column(name, kind, nullable=False, index=index)


def _scoped(name: str, *columns: Column[Any]) -> None:
    op.create_table(name, *columns, _required("scope", index=True), _required("body"))


def upgrade() -> None:
    counters = op.create_table("hindgate_counters", _key("name"), _required("value", BigInteger))
    op.bulk_insert(counters, [{"name": "events", "value": 0}])
    _scoped("hindgate_threads", _key("id"), Column("holder", Text), _required("held_until", Double))
    op.create_table(
        "hindgate_replies",
        _key("scope"),
        _key("request_id"),
        _required("asked"),
        _required("at", Double, index=True),
        _required("body"),
    )
    _scoped(
        "hindgate_reviews",
        _key("id"),
        _required("number", BigInteger),
        _required("thread_id", index=True),
        _required("request_id"),
        _required("call_hash"),
        _required("status"),
        _required("finished", Boolean),
        _required("expires_at", Double),
    )
    op.create_index("ix_hindgate_reviews_queue", "hindgate_reviews", ["finished", "number"])
    _scoped("hindgate_events", Column("id", BigInteger, primary_key=True, autoincrement=False))
    _scoped(
        "hindgate_effects",
        _key("key"),
        _required("thread_id"),
        _required("call_hash", index=True),
        _required("version"),
        _required("status", index=True),
        Column("holder", Text),
        _required("expires_at", Double),
    )
    _scoped("hindgate_outbox", _key("id"), _required("at", Double))
