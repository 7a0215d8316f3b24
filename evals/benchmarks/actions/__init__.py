"""`eval actions`: the action gate on tau-bench's retail tasks."""

from hindgate.evals.benchmarks.actions.benchmark import run

__all__ = ["run"]
