"""`eval ablation`: the whole graph with its parts switched off in turn, on the same scenarios.

Each scenario's notes go into a scratch bank and are recalled once; every arm with memory must get
that snapshot. Arms run in rotating order, and share the worker's reply to an identical prompt, so
they differ only by what the gate did. Drafts and released text are graded by the scenario's
patterns, never by a judge.

A task is completed by a right answer or, where there is none to give, by saying so or asking.
Withholding a known answer earns nothing, and errors stay in every denominator.
"""

from hindgate.evals.benchmarks.ablation.benchmark import run

__all__ = ["run"]
