"""Simulated vendors. A buyer learns a vendor's name and each discount, and nothing else here."""

import random
from dataclasses import dataclass
from itertools import permutations

from hindgate.domains.negotiation.tactics import TACTICS

_MAXIMUM_RANGE = (0.12, 0.25)
_COURTESY = 0.38  # of the maximum, for any other tactic; set so that no memory scores about 40%
_NOISE = 0.08  # of the maximum, as a standard deviation
_PRICE_RISE = 0.02


@dataclass(frozen=True)
class Vendor:
    """A simulated vendor.

    Attributes:
        works: The tactic that can win its whole `maximum` discount.
        backfires: The tactic that makes it raise the price.
        seed: Fixes its luck in each round.
    """

    name: str
    works: str
    backfires: str
    maximum: float
    seed: float

    def negotiate(self, round_number: int, tactic: str, ask: float) -> float:
        """Return the discount that the vendor gives, at most `ask`. A price rise is negative.

        Every arm meets the same luck in a round.
        """
        if tactic == self.backfires:
            return -_PRICE_RISE
        luck = random.Random(f"{self.seed}:{round_number}").gauss(0, _NOISE)
        share_of_maximum = (1 if tactic == self.works else _COURTESY) + luck
        return round(min(ask, self.maximum * min(1, max(0, share_of_maximum))), 4)

    def share(self, discount: float) -> float:
        """Return a discount as a share of this vendor's maximum. A price rise counts as 0."""
        return max(0, discount) / self.maximum


def market(size: int, seed: int) -> list[Vendor]:
    """Return `size` vendors, the same ones for the same seed.

    Every 30 vendors hold each pair of tactics once, so no order of trying them is lucky.
    """
    rng = random.Random(seed)
    pairs = list(permutations(TACTICS, 2))
    rng.shuffle(pairs)
    vendors = []
    for position in range(size):
        works, backfires = pairs[position % len(pairs)]
        maximum = round(rng.uniform(*_MAXIMUM_RANGE), 4)
        vendors.append(Vendor(f"Vendor {position + 1}", works, backfires, maximum, seed=rng.random()))
    return vendors
