"""`eval latency`: the judge's time for both stages, on 8 facts and a draft of 3 sentences."""

import statistics
from pathlib import Path

from hindgate.evals.runner import Row, RunFolder, Summary, progress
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


def run(output: Path, policy: str | None) -> Summary:
    """Time the configured judge, and return the summary with each stage's median milliseconds.

    An interrupted run does every round again.
    """
    folder = RunFolder(output, "latency", policy=policy)
    gate = Gate(policy=policy)
    for number in progress(range(_ROUNDS + 1), "latency"):
        service = f"billing{number}"  # new text in every round, so that no cache helps
        row = _time_both_stages(gate, service)
        if number > 0:  # the first round loads the models
            folder.save(service, row)
    medians = {}
    for name in ("preflight_ms", "review_ms", "both_ms"):
        medians[name] = round(statistics.median(row[name] for row in folder.rows.values()))
    return folder.finish({"judge": gate.judge_name, "rounds": _ROUNDS, "median": medians})


def _time_both_stages(gate: Gate, service: str) -> Row:
    """Check a question and a draft about the service. Return the judge's times and outcome."""
    facts = [fact.format(name=service) for fact in _FACTS]
    question = _QUESTION.format(name=service)
    preflight = gate.check(question, facts)
    review = gate.check(question, facts, _DRAFT.format(name=service))
    times = {"preflight_ms": preflight.decisions[0].elapsed_ms, "review_ms": review.decisions[0].elapsed_ms}
    return {**times, "both_ms": sum(times.values()), "outcome": review.outcome}
