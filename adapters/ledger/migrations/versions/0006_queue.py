"""What lets operators search and page the queue, and see who is on a review."""

import json

from alembic import op
from sqlalchemy import Column, Double, Text, column, select, table

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("hindgate_reviews", Column("tool", Text))
    op.add_column("hindgate_reviews", Column("words", Text))
    for name, order in {"tally": [], "age": ["number"], "expiry": ["expires_at", "number"]}.items():
        op.create_index(
            f"ix_hindgate_reviews_{name}", "hindgate_reviews", ["finished", "status", *order, "kind", "tool"]
        )
    op.create_table(
        "hindgate_viewers",
        Column("operator", Text, primary_key=True),
        Column("review_id", Text, nullable=False),
        Column("at", Double, nullable=False),
    )
    reviews = table("hindgate_reviews", *map(column, ("id", "status", "body", "tool", "words")))
    for id, body in op.get_bind().execute(select(reviews.c.id, reviews.c.body).where(reviews.c.status == "open")).all():
        review = json.loads(body)
        case = review["case"]
        action = next((each for each in case["actions"] if each["status"] in ("proposed", "unknown")), None)
        texts = [
            id,
            *review["scope"].values(),
            case["request"]["message"],
            action["description"] if action else case["draft"],
        ]
        values = {"tool": action and action["call"]["name"], "words": " ".join(filter(None, texts)).casefold()}
        op.execute(reviews.update().where(reviews.c.id == id).values(values))
