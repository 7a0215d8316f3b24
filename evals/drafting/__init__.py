"""`hindgate init`: drafts a policy file from an agent. Start at `drafting.py`."""

from hindgate.evals.drafting.drafting import run

__all__ = ["run"]
