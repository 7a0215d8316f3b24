"""`eval learning`: whether a buyer that records its outcomes does better the next time.

Each arm meets each simulated vendor ten times, from an empty bank. This shows that the loop works,
not real savings.
"""

from hindgate.evals.learning.benchmark import run

__all__ = ["run"]
