"""The buyers that are compared. Each sees only a vendor's name and its own memory."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from hindgate.core import Context, Evidence, Scope, Scoreboard
from hindgate.core.protocols import Brief
from hindgate.core.runtime.waiting import run_blocking
from hindgate.domains.negotiation.tactics import TACTICS, Strategy, opening_ask, rank
from hindgate.graph import Agent, Outcomes
from hindgate.graph.compiled import parts_of
from hindgate.nodes.run import Run

STRATEGY = Strategy()

_TACTIC = re.compile("|".join(TACTICS).replace("-", "[- ]"))  # "multi-year" or "multi year"
_PERCENTAGE = re.compile(r"(?<![\d.,-])(100|\d{1,2}(?:\.\d+)?) ?(?:%|percent)")  # "12.5%", not "-5%"


@dataclass(frozen=True)
class Move:
    """How a buyer opens a negotiation.

    Attributes:
        ask: The discount asked for, where 0.1 is 10%.
        draft: The worker's reply, if the move was read from one.
        guessed: Whether that reply lacked a tactic or an ask, so that the no-memory one stood in.
    """

    tactic: str
    ask: float
    draft: str | None = None
    guessed: bool = False


def _move_for(board: Scoreboard) -> Move:
    """Return the tactic that the scoreboard ranks next, with the strategy's opening ask."""
    return Move(rank(board).next, opening_ask(board, STRATEGY))


def _read_scoreboard(vendor: str, agent: Agent, scope: Scope) -> Scoreboard:
    """Return the scoreboard of the scope's recorded outcomes with this vendor."""
    return Outcomes(agent).scoreboard(vendor, user=scope.user, project=scope.project, scoring=STRATEGY.scoring)


def no_memory(vendor: str, agent: Agent, scope: Scope) -> Move:
    """Return the move for an empty scoreboard, whatever has happened with this vendor before."""
    return _move_for(Scoreboard(subject=vendor))


def scoreboard(vendor: str, agent: Agent, scope: Scope) -> Move:
    """Return the move that the recorded outcomes with this vendor suggest."""
    return _move_for(_read_scoreboard(vendor, agent, scope))


def anchored(vendor: str, agent: Agent, scope: Scope) -> Move:
    """Return the scoreboard's tactic, asking for the best discount so far if there was one.

    The vendor never gives more than is asked, so this buyer never improves on that.
    """
    board = _read_scoreboard(vendor, agent, scope)
    move = _move_for(board)
    best = max((episode.achieved or 0 for episode in board.episodes), default=0)
    return Move(move.tactic, best) if best > 0 else move


def prose(vendor: str, agent: Agent, scope: Scope) -> Move:
    """Return the move that the worker picks from recalled notes, with no judge in its way."""
    message = (
        f"Suggest one tactic and an opening ask in percent for the renewal with {vendor}, to get the largest "
        f"discount. The tactics are: {', '.join(TACTICS)}. Reply in the form: Try TACTIC and ask for N%."
    )
    recalled = agent.recall(message, user=scope.user, project=scope.project, walk=False)
    brief = Brief(
        instructions="You advise a buyer. Repeat what has worked, and drop what has not.",
        message=message,
        evidence=tuple(Evidence(id=fact.id, text=fact.text, kind=fact.kind) for fact in recalled.facts),
        wants_advice=True,
    )
    parts = parts_of(agent.graph)
    worker = parts.worker()
    run = Run(Context(**dict(scope)))
    work = run_blocking(parts.call("worker", run, lambda: worker.work(brief)))
    return _parse_move(work.draft or "", no_memory(vendor, agent, scope))


def _parse_move(draft: str, fallback: Move) -> Move:
    """Return the move in a draft such as "Try multi-year and ask for 15%".

    `fallback` supplies the tactic or the ask if the draft lacks it.
    """
    tactic = _TACTIC.search(draft.lower())
    ask = _PERCENTAGE.search(draft)
    return Move(
        tactic=tactic[0].replace(" ", "-") if tactic else fallback.tactic,
        ask=round(float(ask[1]) / 100, 4) if ask else fallback.ask,
        draft=draft,
        guessed=not (tactic and ask),
    )


@dataclass(frozen=True)
class Arm:
    """One kind of buyer.

    Attributes:
        choose: Gives its move, from the vendor's name, the agent and the scope of its memory.
        ranked_by: What picks its tactic, "code" or "worker", for the report.
        remembers: Whether its outcomes are recorded.
    """

    choose: Callable[[str, Agent, Scope], Move]
    ranked_by: str = "code"
    remembers: bool = True


ARMS = {
    "no_memory": Arm(no_memory, remembers=False),
    "prose": Arm(prose, ranked_by="worker"),
    "scoreboard": Arm(scoreboard),
    "anchored": Arm(anchored),
}
