"""Does an agent that records its outcomes do better next time? Buyers against simulated vendors.

Each arm meets each vendor ten times, from an empty bank. This shows that the loop works, not real savings.
"""

from hindgate.evals.learning.benchmark import run

__all__ = ["run"]
