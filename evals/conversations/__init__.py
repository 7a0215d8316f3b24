"""`eval conversations`: replays a user's own logs, as they were and with seeded faults."""

from hindgate.evals.conversations.evaluation import run

__all__ = ["run"]
