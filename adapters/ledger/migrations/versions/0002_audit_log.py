"""The audit log, its payloads, and how far the governance bank has followed it."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("INSERT INTO hindgate_counters (name, value) VALUES ('audit', 0), ('retained', 0)")
    op.create_table(
        "hindgate_audit",
        Column("number", BigInteger, primary_key=True, autoincrement=False),
        Column("id", Text, nullable=False, unique=True, index=True),
        Column("at", Double, nullable=False),
        Column("correlation_id", Text, nullable=False, index=True),
        Column("tool_name", Text),
        *(Column(name, Text, nullable=False) for name in ("kind", "action", "agent_id", "body", "commitment", "hash")),
    )
    op.create_index("ix_hindgate_audit_history", "hindgate_audit", ["action", "agent_id", "tool_name", "at"])
    op.create_table(
        "hindgate_audit_payloads",
        Column("number", BigInteger, primary_key=True, autoincrement=False),
        Column("scope", Text, index=True),
        Column("salt", Text),
        Column("body", Text),
        Column("erased_by", BigInteger),
    )
