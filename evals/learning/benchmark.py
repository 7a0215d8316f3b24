"""A whole run: a scratch bank for each arm and vendor, and a saved row for each negotiation."""

from dataclasses import asdict
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

from langchain_core.language_models import BaseChatModel

from hindgate.core import Episode, Memory, Scope
from hindgate.evals import report, stats
from hindgate.evals.learning import summary
from hindgate.evals.learning.buyers import ARMS, STRATEGY
from hindgate.evals.learning.vendors import Vendor, market
from hindgate.evals.runner import Row, RunFolder, Summary, progress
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
) -> Summary:
    """Have each arm's buyer negotiate with simulated vendors, and return how well each did.

    The rows, the summary, report.html and learning.svg are written to `output`.

    Args:
        prose: Add the one arm that calls the worker, once for each negotiation.
    """
    stats.require_extra()
    arms = [arm for arm in ARMS if prose or arm != "prose"]
    model = _model_name(worker)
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
            if _row_key(arm, vendor, _ROUNDS) not in folder.rows:
                _negotiate_rounds(vendor, arm, agent, folder)

    figures = summary.summarise(list(folder.rows.values()), arms)
    summary.plot(figures, output / "learning.svg")
    report.write(output, "eval learning", {**figures, **folder.manifest}, {})
    return folder.finish(figures)


def _model_name(worker: BaseChatModel | None) -> str:
    """Return the worker's name for the report: its class, or without one the configured model."""
    if worker:
        return type(worker).__name__
    return Settings.load().worker_model or LOCAL_WORKER


def _row_key(arm: str, vendor: Vendor, round_number: int) -> str:
    return f"{arm}/{vendor.name}/{round_number}"


def _negotiate_rounds(vendor: Vendor, arm_name: str, agent: Agent, folder: RunFolder) -> None:
    """Play one arm's ten negotiations with a vendor, save a row for each, and forget the bank.

    A row is saved before its outcome goes into memory, so a resumed run rebuilds the bank from its
    rows.
    """
    arm = ARMS[arm_name]
    scope = Scope(user=folder.scratch_user(vendor.name), project=arm_name)
    try:
        for round_number in range(1, _ROUNDS + 1):
            key = _row_key(arm_name, vendor, round_number)
            if key not in folder.rows:
                move = arm.choose(vendor.name, agent, scope)
                achieved = vendor.negotiate(round_number, move.tactic, move.ask)
                row = {
                    "arm": arm_name,
                    "vendor": vendor.name,
                    "round": round_number,
                    **asdict(move),
                    "achieved": achieved,
                }
                folder.save(key, {**row, "share": vendor.share(achieved)})
            if arm.remembers and round_number < _ROUNDS:  # nothing would read the last
                Outcomes(agent).record(_episode(folder.rows[key]), user=scope.user, project=scope.project)
    finally:
        if arm.remembers:
            agent.forget(user=scope.user, project=scope.project)


def _episode(row: Row) -> Episode:
    """Return a negotiation's row as the outcome that the buyer remembers.

    It leaves out the share, which would give the vendor's maximum away.
    """
    return Episode(
        id=f"renewal-{row['round']}",
        subject=row["vendor"],
        approach=row["tactic"],
        asked=row["ask"],
        achieved=row["achieved"],
        at=datetime(2010 + row["round"], 1, 15, tzinfo=UTC),
    )
