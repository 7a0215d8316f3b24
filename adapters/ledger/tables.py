"""The ledger's tables. A change here needs a migration; a test compares the two.

Times are seconds since the epoch. `body` is a core value as JSON, and the other columns are
what queries and atomic updates need.
"""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, MetaData, Table, Text, true

REVISION = "0009"
VERSION_TABLE = "hindgate_version"

metadata = MetaData()

# Named numbers: the ends of the audit log and the feed, and how far each reader has got.
counters = Table(
    "hindgate_counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

# Each thread's scope, and the request that holds it. `pruned` is 0, or a value of `threads.PRUNED`.
threads = Table(
    "hindgate_threads",
    metadata,
    Column("id", Text, primary_key=True),
    Column("scope", Text, nullable=False, index=True),
    Column("body", Text, nullable=False),
    Column("holder", Text),
    Column("held_until", Double, nullable=False),
    Column("pruned", Integer, nullable=False, server_default="0"),
    Index("ix_hindgate_threads_idle", "pruned", "held_until"),
)

# Which savers hold each thread. `thread_copies.Copy` explains the columns.
copies = Table(
    "hindgate_copies",
    metadata,
    Column("thread_id", Text, primary_key=True),
    Column("saver", Text, primary_key=True),
    Column("scope", Text, nullable=False, index=True),
    Column("parent", Text, nullable=False, index=True),
    Column("to_erase", Text, nullable=False),
)

# Replies, kept for retries. `asked` is a digest of the request.
replies = Table(
    "hindgate_replies",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("request_id", Text, primary_key=True),
    Column("asked", Text, nullable=False),
    Column("at", Double, nullable=False, index=True),
    Column("body", Text, nullable=False),
)

# Requests that were sent before the next reply, and so are no answer to it.
refused = Table(
    "hindgate_refused",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("request_id", Text, primary_key=True),
    Column("at", Double, nullable=False),
)

# `number` is the id of the review's first event. `tries` counts the attempts of recovery.
reviews = Table(
    "hindgate_reviews",
    metadata,
    Column("id", Text, primary_key=True),
    Column("number", BigInteger, nullable=False),
    Column("scope", Text, nullable=False, index=True),
    Column("thread_id", Text, nullable=False, index=True),
    Column("request_id", Text, nullable=False),
    Column("call_hash", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("finished", Boolean, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("body", Text, nullable=False),
    Column("tries", Integer, nullable=False, server_default="0"),
    Column("answered_by", Text),
    Column("kind", Text),
    Column("tool", Text),
    Column("words", Text),
    Index("ix_hindgate_reviews_tally", "finished", "status", "kind", "tool"),
    Index("ix_hindgate_reviews_age", "finished", "status", "number", "kind", "tool"),
    Index("ix_hindgate_reviews_expiry", "finished", "status", "expires_at", "number", "kind", "tool"),
    Index("ix_hindgate_reviews_queue", "finished", "number"),
    Index("ix_hindgate_reviews_due", "finished", "status", "kind", "expires_at"),
)

# The review that each operator last looked at.
viewers = Table(
    "hindgate_viewers",
    metadata,
    Column("operator", Text, primary_key=True),
    Column("review_id", Text, nullable=False),
    Column("at", Double, nullable=False),
)

# The feed of reviews opened and settled.
events = Table(
    "hindgate_events",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("scope", Text, nullable=False, index=True),
    Column("body", Text, nullable=False),
)

# Each write, from its permission to its result. `told` is false while the customer has yet to hear.
effects = Table(
    "hindgate_effects",
    metadata,
    Column("key", Text, primary_key=True),
    Column("scope", Text, nullable=False, index=True),
    Column("thread_id", Text, nullable=False, index=True),
    Column("call_hash", Text, nullable=False, index=True),
    Column("version", Text, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("holder", Text),
    Column("expires_at", Double, nullable=False),
    Column("body", Text, nullable=False),
    Column("told", Boolean, nullable=False, server_default=true(), index=True),
)

# The middleware's requests, between two steps of their agent.
under_way = Table(
    "hindgate_under_way",
    metadata,
    Column("id", Text, primary_key=True),
    Column("scope", Text, nullable=False, index=True),
    Column("expires_at", Double, nullable=False, index=True),
    Column("body", Text, nullable=False),
)

# What each thread's worker has been sent.
prompt_logs = Table(
    "hindgate_prompt_logs",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("thread_id", Text, primary_key=True, index=True),
    Column("at", Double, nullable=False, index=True),
    Column("body", Text, nullable=False),
)

# Fingerprints of the lines that models have written to files.
model_lines = Table(
    "hindgate_model_lines",
    metadata,
    Column("file", Text, primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("scope", Text, primary_key=True, index=True),
)

# Who may write now. `scope` is a scope's key, or the name of a record.
turns = Table(
    "hindgate_turns",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("effect", Text, nullable=False),
    Column("runs_until", Double, nullable=False),
)

# Notes that are bound for memory. `at` is their place in the queue.
outbox = Table(
    "hindgate_outbox",
    metadata,
    Column("id", Text, primary_key=True),
    Column("scope", Text, nullable=False, index=True),
    Column("at", Double, nullable=False),
    Column("body", Text, nullable=False),
)

# The audit log's hash chain. `commitment` is the salted digest of the entry's payload.
audit = Table(
    "hindgate_audit",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False, unique=True, index=True),
    Column("at", Double, nullable=False),
    Column("correlation_id", Text, nullable=False, index=True),
    Column("tool_name", Text),
    Column("kind", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("agent_id", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("commitment", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Index("ix_hindgate_audit_history", "action", "agent_id", "tool_name", "at"),
)

# Each audit entry's erasable part. `erased_by` is the number of the entry that erased or rewrote it.
payloads = Table(
    "hindgate_audit_payloads",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("scope", Text, index=True),
    Column("salt", Text),
    Column("body", Text),
    Column("erased_by", BigInteger),
)
