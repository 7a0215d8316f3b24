"""The judge's time for both stages on 8 facts and 3 sentences. Every round has new text, so no cache helps."""

import statistics
from pathlib import Path
from typing import Any

from hindgate.evals.runner import RunFolder, progress
from hindgate.graph import Gate

_ROUNDS = 20
_FACTS = (
    "The {name} service runs on three hosts in the Frankfurt region.",
    "Deploys of {name} go out on Tuesdays, after the morning review.",
    "The {name} database is backed up every night at 2 am.",
    "Backups of {name} are kept for 30 days in cold storage.",
    "Priya is on call for {name} until the end of the quarter.",
    "Nobody may restore {name} without a ticket from the data owner.",
    "The {name} dashboard moved to the new monitoring system last spring.",
    "Customers reach {name} through the public gateway only.",
)
_QUESTION = "How is the {name} database backed up?"
_DRAFT = (
    "The {name} database is backed up every night at 2 am. Its backups stay in cold storage for 30 days. "
    "Restoring {name} needs a ticket from the data owner."
)


def run(output: Path, policy: str | None) -> dict[str, Any]:
    folder, gate = RunFolder(output, "latency", policy=policy), Gate(policy=policy)
    for number in progress(range(_ROUNDS + 1), "latency"):
        name = f"billing{number}"
        facts, question = [fact.format(name=name) for fact in _FACTS], _QUESTION.format(name=name)
        preflight, review = gate.check(question, facts), gate.check(question, facts, _DRAFT.format(name=name))
        if number:  # the first round loads the models
            times = {"preflight_ms": preflight.decisions[0].elapsed_ms, "review_ms": review.decisions[0].elapsed_ms}
            folder.save(name, {**times, "both_ms": sum(times.values()), "outcome": review.outcome})
    names = ("preflight_ms", "review_ms", "both_ms")
    medians = {name: round(statistics.median(row[name] for row in folder.rows.values())) for name in names}
    return folder.finish({"judge": gate.judge_name, "rounds": _ROUNDS, "median": medians})
