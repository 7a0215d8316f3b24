"""A whole run: a scratch bank for each arm and vendor, and a saved row for each negotiation."""

from dataclasses import asdict
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel

from hindgate.core import Episode, Memory, Scope
from hindgate.evals import report, stats
from hindgate.evals.learning import summary
from hindgate.evals.learning.buyers import ARMS, STRATEGY
from hindgate.evals.learning.vendors import Vendor, market
from hindgate.evals.runner import RunFolder, progress
from hindgate.evals.scratch import Scratch
from hindgate.graph import Agent, Outcomes, build_graph
from hindgate.wiring.settings import LOCAL_WORKER, Settings

_ROUNDS = 10


def run(
    output: Path,
    *,
    vendors: int = 30,
    seed: int = 0,
    prose: bool = False,
    worker: BaseChatModel | None = None,
    memory: Memory | None = None,
) -> dict[str, Any]:
    """`prose` adds the one arm that calls the worker, once a negotiation."""
    stats.require_extra()
    arms = [arm for arm in ARMS if prose or arm != "prose"]
    model = type(worker).__name__ if worker else Settings.load().worker_model or LOCAL_WORKER
    with Scratch() as scratch:
        ledger = scratch.database_url()
        agent = Agent(build_graph(worker=worker, memory=memory, ledger=ledger, checkpointer=False))
        folder = RunFolder(
            output,
            "learning",
            vendors=vendors,
            rounds=_ROUNDS,
            seed=seed,
            arms=arms,
            strategy=STRATEGY,
            memory=type(memory).__name__ if memory else "Hindsight",
            worker=model if prose else None,
        )
        for vendor, arm in progress(list(product(market(vendors, seed), arms)), "learning"):
            if _key(arm, vendor, _ROUNDS) not in folder.rows:
                _meet(vendor, arm, agent, folder)

    figures = summary.summarise(list(folder.rows.values()), arms)
    summary.plot(figures, output / "learning.svg")
    report.write(output, "eval learning", {**figures, **folder.manifest}, {})
    return folder.finish(figures)


def _key(arm: str, vendor: Vendor, turn: int) -> str:
    return f"{arm}/{vendor.name}/{turn}"


def _meet(vendor: Vendor, name: str, agent: Agent, folder: RunFolder) -> None:
    """A row is saved before it is recorded, so a resumed run rebuilds the bank from its rows."""
    arm = ARMS[name]
    scope = Scope(user=folder.scratch_user(vendor.name), project=name)
    try:
        for turn in range(1, _ROUNDS + 1):
            key = _key(name, vendor, turn)
            if key not in folder.rows:
                move = arm.choose(vendor.name, agent, scope)
                achieved = vendor.negotiate(turn, move.tactic, move.ask)
                row = {"arm": name, "vendor": vendor.name, "round": turn, **asdict(move), "achieved": achieved}
                folder.save(key, {**row, "share": vendor.share(achieved)})
            if arm.remembers and turn < _ROUNDS:  # nothing would read the last
                Outcomes(agent).record(_episode(folder.rows[key]), user=scope.user, project=scope.project)
    finally:
        if arm.remembers:
            agent.forget(user=scope.user, project=scope.project)


def _episode(row: dict[str, Any]) -> Episode:
    """Only what a buyer would know: never the share, which gives the maximum away."""
    return Episode(
        id=f"renewal-{row['round']}",
        subject=row["vendor"],
        approach=row["tactic"],
        asked=row["ask"],
        achieved=row["achieved"],
        at=datetime(2010 + row["round"], 1, 15, tzinfo=UTC),
    )
