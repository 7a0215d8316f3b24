"""`eval conversations`: a user's own logs through the graph, as they were and with faults seeded into them."""

from hindgate.evals.conversations.evaluation import run

__all__ = ["run"]
