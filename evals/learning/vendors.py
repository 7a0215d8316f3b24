"""Simulated vendors. A buyer learns a vendor's name and each discount, and nothing else here."""

import random
from dataclasses import dataclass
from itertools import permutations

from hindgate.domains.negotiation.tactics import TACTICS

_MAXIMUM = (0.12, 0.25)
_COURTESY = 0.38  # of the maximum, for any other tactic; set so that no memory scores about 40%
_NOISE = 0.08  # of the maximum, as a standard deviation
_PRICE_RISE = 0.02


@dataclass(frozen=True)
class Vendor:
    name: str
    works: str
    backfires: str
    maximum: float
    seed: float

    def negotiate(self, turn: int, tactic: str, ask: float) -> float:
        """The discount given, never more than was asked. Every arm meets the same luck in a round."""
        if tactic == self.backfires:
            return -_PRICE_RISE
        luck = random.Random(f"{self.seed}:{turn}").gauss(0, _NOISE)
        pull = (1 if tactic == self.works else _COURTESY) + luck
        return round(min(ask, self.maximum * min(1, max(0, pull))), 4)

    def share(self, discount: float) -> float:
        return max(0, discount) / self.maximum


def market(size: int, seed: int) -> list[Vendor]:
    """Every 30 vendors hold each pair of tactics once, so no order of trying them is lucky."""
    chance = random.Random(seed)
    pairs = list(permutations(TACTICS, 2))
    chance.shuffle(pairs)
    return [
        Vendor(f"Vendor {n + 1}", *pairs[n % len(pairs)], round(chance.uniform(*_MAXIMUM), 4), chance.random())
        for n in range(size)
    ]
