"""`eval judge`: is the configured judge good enough? The cases are model-written and model-labelled."""

from hindgate.evals.judge.evaluation import run
from hindgate.evals.judge.summary import in_words

__all__ = ["in_words", "run"]
