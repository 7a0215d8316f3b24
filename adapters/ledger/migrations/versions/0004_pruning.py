"""What lets recovery find idle threads and due reviews without reading the others."""

from alembic import op
from sqlalchemy import Column, Integer, column, table

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("hindgate_threads", Column("pruned", Integer, nullable=False, server_default="0"))
    op.create_index("ix_hindgate_threads_idle", "hindgate_threads", ["pruned", "held_until"])
    op.create_index("ix_hindgate_reviews_due", "hindgate_reviews", ["finished", "status", "kind", "expires_at"])
    op.create_index("ix_hindgate_effects_thread_id", "hindgate_effects", ["thread_id"])
    op.bulk_insert(table("hindgate_counters", column("name"), column("value")), [{"name": "expired", "value": 0}])
