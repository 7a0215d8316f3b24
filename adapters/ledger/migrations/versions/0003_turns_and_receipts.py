"""Turns for a scope's writes, and what lets a request be retried and its effects be told."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, Integer, Text, column, table, true

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "hindgate_turns",
        Column("scope", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("holder", "effect")),
        Column("runs_until", Double, nullable=False),
    )
    op.create_table(
        "hindgate_refused",
        *(Column(name, Text, primary_key=True) for name in ("scope", "request_id")),
        Column("at", Double, nullable=False),
    )
    op.add_column("hindgate_effects", Column("told", Boolean, nullable=False, server_default=true()))
    op.create_index("ix_hindgate_effects_told", "hindgate_effects", ["told"])
    op.add_column("hindgate_reviews", Column("tries", Integer, nullable=False, server_default="0"))
    op.add_column("hindgate_reviews", Column("answered_by", Text))
    op.add_column("hindgate_reviews", Column("kind", Text))
    reviews = table("hindgate_reviews", column("kind"), column("body", Text))
    for kind in ("question", "draft", "confirm", "action", "effect"):  # a body starts with its id and its kind
        starts = reviews.c.body.like(f'{{"id":"r-{"_" * 16}","kind":"{kind}"%')
        op.execute(reviews.update().where(starts).values(kind=kind))
