"""`eval faults`: inject faults, and check that writes still run once and are reported truly.

It fails if an effect is doubled, unapproved, untold or told wrongly, or if an error is no
`HindgateError`.

A trial is a customer who wants one refund of $50 from a tool that never deduplicates. A round is up
to 25 trials at once, with one kind of fault, on a new ledger that two replicas share. The second
replica also runs `recover()`.

A kill or an outage strikes a whole round, each request at a moment of its own, and counts once for
each trial that it hit. The checks read only the tool's files, and what the customers and the
operator sent and received.
"""

from hindgate.evals.benchmarks.faults.benchmark import run

__all__ = ["run"]
