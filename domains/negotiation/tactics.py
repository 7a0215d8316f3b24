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
    """Names of tactics, best first. Every known or tried tactic is in exactly one group."""

    model_config = ConfigDict(frozen=True)

    proven: tuple[str, ...]
    experiments: tuple[str, ...]
    avoid: tuple[str, ...]

    @property
    def next(self) -> str:
        """When everything has failed, the least bad."""
        return (*self.proven, *self.experiments, *self.avoid)[0]


def rank(scoreboard: Scoreboard, strategy: Strategy) -> Ranking:
    """Count the scoreboard with `strategy.scoring`.

    A promising tactic is confirmed before a new one is tried, unless it got under half of the least ask.
    Proving so small a win would end the search for a better one.
    """

    def having(*standings: str) -> tuple[str, ...]:
        return tuple(tally.approach for tally in scoreboard.tallies if tally.standing in standings)

    tried = {tally.approach for tally in scoreboard.tallies}
    untried = (name for name in TACTICS if name not in tried)
    small = {t.approach for t in scoreboard.tallies if t.best is not None and t.best < strategy.floor / 2}
    return Ranking(
        proven=having("proven"),
        experiments=(*sorted([*having("promising"), *untried], key=small.__contains__), *having("inconclusive")),
        avoid=having("failed", "backfired"),
    )


def opening_ask(scoreboard: Scoreboard, strategy: Strategy) -> float:
    """Nobody gives more than is asked, so without the floor one poor result would cap all later ones."""
    best = max((tally.best or 0 for tally in scoreboard.tallies if tally.standing == "proven"), default=0)
    return round(min(1, max(strategy.floor, best * (1 + strategy.stretch))), 4)
