"""Attempts, how they ended, and exact counts of them. Shares are fractions: 0.14 is 14%."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveInt

from hindgate.core.values import Frozen, Name, Probability, Time, storable

Result = Literal["won", "lost", "backfired", "inconclusive"]
Standing = Literal["proven", "promising", "inconclusive", "failed", "backfired"]
_Text = Annotated[str, Field(max_length=20_000), AfterValidator(storable)]


def percent(share: float) -> str:
    """Return a share as people write it: 0.14 gives `14%`."""
    return f"{round(100 * share, 2):g}%"


class Episode(Frozen):
    """One attempt at something, and how it ended.

    Attributes:
        id: Its document id, so recording it again replaces it.
        subject: Whom or what it was tried on, such as a vendor.
        approach: What was tried, such as a tactic.
        result: If left out, `Scoring` judges it by `achieved`.
        asked: The share that was asked for, from 0 to 1.
        achieved: The share that was gained, negative when things got worse.
    """

    id: Name
    subject: Name
    approach: Name
    result: Literal["won", "lost", "backfired"] | None = None
    asked: Probability | None = None
    achieved: float | None = Field(default=None, ge=-1, le=1)
    figures: dict[Name, float] = {}
    at: Time
    text: _Text = ""
    details: dict[Name, _Text] = {}


class Scoring(Frozen):
    """How episodes are judged. It applies as they are counted, so a change rescores all history.

    Attributes:
        won_at: The least `achieved` that is a win. Also the first guess at what an approach gains.
        proven_wins: How many wins prove an approach. A standing only describes the record, and
            `Tally.bound` ranks it.
        least_ask: A loss after a smaller ask is inconclusive.
    """

    won_at: Probability = 0.08
    proven_wins: PositiveInt = 2
    least_ask: Probability = 0.10


class Tally(Frozen):
    """How one approach has fared with one subject.

    Attributes:
        results: How each try ended, oldest first.
        best: The largest share that it has gained, or None if none is recorded.
        document_ids: The id of each try's episode, in the same order.
        bound: An optimistic estimate of the share that it gains, which nears its mean as tries add
            up.
    """

    approach: str
    tries: int
    results: tuple[Result, ...]
    best: float | None
    standing: Standing
    document_ids: tuple[str, ...]
    bound: float = 0

    def __str__(self) -> str:
        """Return one line, such as "bundle: 2 tries, won, won, best 14%: PROVEN"."""
        noun = "try" if self.tries == 1 else "tries"
        parts = [f"{self.tries} {noun}", *self.results]
        if self.best is not None:
            parts.append(f"best {percent(self.best)}")
        return f"{self.approach}: {', '.join(parts)}: {self.standing.upper()}"


class Scoreboard(Frozen):
    """How every approach has fared with one subject. Try the one with the highest bound next.

    Attributes:
        tallies: One for each approach that was tried, highest `bound` first.
        episodes: Every episode with the subject, oldest first.
        untried_bound: The bound of any approach without a tally.
    """

    subject: str
    tallies: tuple[Tally, ...] = ()
    episodes: tuple[Episode, ...] = ()
    untried_bound: float = 0

    def __str__(self) -> str:
        return "\n".join(map(str, self.tallies)) or f"no history with {self.subject}"
