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
    """`stretch` is how far above the best proven discount to open; `floor` is the least opening ask."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    scoring: Scoring = Scoring()
    stretch: float = Field(default=0.10, ge=0, le=1)
    floor: float = Field(default=0.18, ge=0, le=1)


class Ranking(BaseModel):
    """Names of tactics, highest bound first. Every known or tried tactic is in exactly one group."""

    model_config = ConfigDict(frozen=True)

    use: tuple[str, ...]
    avoid: tuple[str, ...]

    @property
    def next(self) -> str:
        return self.use[0]


def rank(scoreboard: Scoreboard) -> Ranking:
    """The untried win a tie. The first is never one to avoid: when everything has failed, it is the least bad."""
    tried = {tally.approach: tally.bound for tally in scoreboard.tallies}
    bounds = {name: scoreboard.untried_bound for name in TACTICS if name not in tried} | tried
    order = sorted(bounds, key=lambda name: -bounds[name])
    poor = {tally.approach for tally in scoreboard.tallies if tally.standing in ("failed", "backfired")} - {order[0]}
    return Ranking(
        use=tuple(name for name in order if name not in poor), avoid=tuple(name for name in order if name in poor)
    )


def opening_ask(scoreboard: Scoreboard, strategy: Strategy) -> float:
    """Nobody gives more than is asked, so without the floor one poor result would cap all later ones."""
    best = max((tally.best or 0 for tally in scoreboard.tallies if tally.standing == "proven"), default=0)
    return round(min(1, max(strategy.floor, best * (1 + strategy.stretch))), 4)
