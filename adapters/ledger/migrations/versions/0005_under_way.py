"""Requests that are under way in an agent with the middleware."""

from alembic import op
from sqlalchemy import Column, Double, Text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "hindgate_under_way",
        Column("id", Text, primary_key=True),
        Column("scope", Text, nullable=False, index=True),
        Column("expires_at", Double, nullable=False, index=True),
        Column("body", Text, nullable=False),
    )
