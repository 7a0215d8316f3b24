"""The arms. Each chooses a move from a vendor's name and its own memory, and never sees the simulator."""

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


@dataclass(frozen=True)
class Move:
    """`guessed` says that the worker's `draft` lacked a tactic or an ask, so the no-memory one stood in."""

    tactic: str
    ask: float
    draft: str | None = None
    guessed: bool = False


def _by_policy(board: Scoreboard) -> Move:
    return Move(rank(board).next, opening_ask(board, STRATEGY))


def _board(vendor: str, agent: Agent, scope: Scope) -> Scoreboard:
    return Outcomes(agent).scoreboard(vendor, user=scope.user, project=scope.project, scoring=STRATEGY.scoring)


def no_memory(vendor: str, agent: Agent, scope: Scope) -> Move:
    return _by_policy(Scoreboard(subject=vendor))


def scoreboard(vendor: str, agent: Agent, scope: Scope) -> Move:
    return _by_policy(_board(vendor, agent, scope))


def anchored(vendor: str, agent: Agent, scope: Scope) -> Move:
    """Asks for the best discount so far, which the vendor then never exceeds."""
    board = _board(vendor, agent, scope)
    move = _by_policy(board)
    best = max((episode.achieved or 0 for episode in board.episodes), default=0)
    return Move(move.tactic, best) if best > 0 else move


def prose(vendor: str, agent: Agent, scope: Scope) -> Move:
    """The worker reads recalled notes and picks both tactic and ask. No judge stands in its way."""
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
    worker = (parts := parts_of(agent.graph)).worker()
    work = run_blocking(parts.call("worker", Run(Context(**dict(scope))), lambda: worker.work(brief)))
    return _read(work.draft or "", no_memory(vendor, agent, scope))


def _read(draft: str, otherwise: Move) -> Move:
    tactic = re.search("|".join(TACTICS).replace("-", "[- ]"), draft.lower())
    ask = re.search(r"(?<![\d.,-])(100|\d{1,2}(?:\.\d+)?) ?(?:%|percent)", draft)
    return Move(
        tactic=tactic[0].replace(" ", "-") if tactic else otherwise.tactic,
        ask=round(float(ask[1]) / 100, 4) if ask else otherwise.ask,
        draft=draft,
        guessed=not (tactic and ask),
    )


@dataclass(frozen=True)
class Arm:
    choose: Callable[[str, Agent, Scope], Move]
    ranked_by: str = "code"
    remembers: bool = True


ARMS = {
    "no_memory": Arm(no_memory, remembers=False),
    "prose": Arm(prose, ranked_by="worker"),
    "scoreboard": Arm(scoreboard),
    "anchored": Arm(anchored),
}
