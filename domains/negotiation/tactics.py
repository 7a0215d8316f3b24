"""Which tactic to try next, and what to ask for. Both follow from the scoreboard, in code."""

from pydantic import BaseModel, ConfigDict, Field

from hindgate.core import Scoreboard, Scoring

TACTICS = {
    "multi-year": "Offer a longer term in return for a lower price.",
    "competitor-quote": "Put a rival's written quote on the table.",
    "quarter-end": "Offer to sign before the vendor's quarter closes.",
    "usage-audit": "Show the seats and features that go unused.",
    "prepay": "Offer to pay the year up front.",
    "walk-away": "Give notice that you will not renew at this price.",
}


class Strategy(BaseModel):
    """How a buyer scores tactics, and how high they open.

    Attributes:
        stretch: How far above the best proven discount to open. At 0.10, a proven 20% gives 22%.
        floor: The least opening ask, as a fraction of the list price.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    scoring: Scoring = Scoring()
    stretch: float = Field(default=0.10, ge=0, le=1)
    floor: float = Field(default=0.18, ge=0, le=1)


class Ranking(BaseModel):
    """The tactics to use and to avoid, each most promising first.

    Every known or tried tactic is in exactly one group.
    """

    model_config = ConfigDict(frozen=True)

    use: tuple[str, ...]
    avoid: tuple[str, ...]

    @property
    def next(self) -> str:
        """Return the tactic to try next."""
        return self.use[0]


def rank(scoreboard: Scoreboard) -> Ranking:
    """Return all tactics in order of their `bound`, a hopeful estimate of what each can achieve.

    An untried tactic wins a tie. Those that failed or backfired are to avoid, except the very
    first: when everything has failed, it is the least bad.
    """
    tried = {tally.approach: tally.bound for tally in scoreboard.tallies}
    untried = {name: scoreboard.untried_bound for name in TACTICS if name not in tried}
    bounds = untried | tried
    best_first = sorted(bounds, key=lambda name: -bounds[name])
    to_avoid = {tally.approach for tally in scoreboard.tallies if tally.standing in ("failed", "backfired")}
    to_avoid.discard(best_first[0])
    return Ranking(
        use=tuple(name for name in best_first if name not in to_avoid),
        avoid=tuple(name for name in best_first if name in to_avoid),
    )


def opening_ask(scoreboard: Scoreboard, strategy: Strategy) -> float:
    """Return the discount to ask for, from 0 to 1: the best proven one stretched, or the floor.

    Nobody gives more than is asked, so without the floor one poor result would cap all later ones.
    """
    proven_discounts = [tally.best or 0 for tally in scoreboard.tallies if tally.standing == "proven"]
    stretched = max(proven_discounts, default=0) * (1 + strategy.stretch)
    ask = max(strategy.floor, stretched)
    return round(min(1, ask), 4)
