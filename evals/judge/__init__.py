"""`eval judge`: tells whether the configured judge is good enough.

Its cases are model-written and model-labelled.
"""

from hindgate.evals.judge.evaluation import run
from hindgate.evals.judge.summary import in_words

__all__ = ["in_words", "run"]
