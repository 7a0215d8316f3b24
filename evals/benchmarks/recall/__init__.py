"""`eval recall`: ways to fill a snapshot, on the same banks and questions, on real Hindsight."""

from hindgate.evals.benchmarks.recall.benchmark import run

__all__ = ["run"]
