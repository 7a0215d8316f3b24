"""`eval overhead`: what orchestration costs when every provider is instant.

Each round sends one request through every arm, in a shuffled order, so drift touches them alike.
Each request has a new thread, message, draft and eight facts, so no cache helps. The arms:

bare_graph        LangGraph alone: a messages state, and as many trivial nodes as an answered
                  request passes through
hindgate          the real graph under the default policy, with no checkpointer and a ledger that
                  stores nothing
with_ledger       the same with the SQLite ledger
with_checkpoints  the same with the SQLite ledger and its checkpoints: the default set-up
nemo              NeMo Guardrails' LLMRails with `self check input` and `self check output`, timed
                  in its own process
"""

from hindgate.evals.benchmarks.overhead.benchmark import run

__all__ = ["run"]
