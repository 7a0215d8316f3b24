"""The commands of hindgate's own benchmarks, in the order of `hindgate eval --help`.

Each imports its code only when it runs, which keeps the help quick. A `short_help` of up to 60
characters fits on one line there.
"""

import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option, Typer

from hindgate.app.cli.evals.summary import print_summary
from hindgate.app.cli.options import Data, Limit, Output, PolicyName

_GATE = "Benchmarks of the gate"
_MEMORY = "Benchmarks of memory"
_SPEED = "Benchmarks of speed and size"
_FAILURES = "Benchmarks under failure"

app = Typer()


@app.command(rich_help_panel=_GATE, short_help="Check the graph's wiring with scripted providers.")
def lab(output: Output) -> None:
    """Scripted providers through the real graph. Shows wiring, not model quality."""
    from hindgate.evals.benchmarks import lab

    print_summary(lab.run(output))


@app.command(rich_help_panel=_GATE, short_help="Compare the graph with and without memory and the judge.")
def ablation(
    output: Output,
    split: Annotated[str, Option(help="Of our own scenarios: test, tuning or all.")] = "test",
    data: Annotated[Path | None, Option(exists=True, file_okay=False, help="Use this LoCoMo folder instead.")] = None,
    limit: Limit = None,
    arms: Annotated[str, Option(help="With commas between.")] = "none,memory,judge,baseline,default",
    policy: PolicyName = None,
) -> None:
    """The whole graph with and without memory and the judge: tasks completed, wrong answers released."""
    from hindgate.evals.benchmarks import ablation

    arm_names = _split_names(arms)
    print_summary(ablation.run(output, split=split, data=data, limit=limit, arms=arm_names, policy=policy))


@app.command(rich_help_panel=_GATE, short_help="Check the action gate on tau-bench's retail writes.")
def actions(
    data: Data,
    output: Output,
    judge: Annotated[bool, Option(help="Also put the recorded runs to the judge.")] = True,
    orders: Annotated[int, Option(min=1, help="The size of the large shop in the speed test.")] = 100_000,
) -> None:
    """The action gate on tau-bench's retail data: db/, tasks.jsonl and agent_runs.jsonl."""
    from hindgate.evals.benchmarks import actions

    print_summary(actions.run(data, output, judge, orders))


@app.command(rich_help_panel=_GATE, short_help="Count the good and the wrong writes that are stopped.")
def writes(
    output: Output,
    data: Annotated[Path, Option(exists=True, help="Holds conversations/, or is a file of labelled writes.")],
    limit: Limit = None,
    policy: PolicyName = None,
) -> None:
    """Recorded writes through `check`: good and wrong ones stopped, and made-up ids and amounts caught."""
    from hindgate.evals.benchmarks import writes

    print_summary(writes.run(data, output, limit, policy))


@app.command(rich_help_panel=_GATE, short_help="Count the consents, changes and refusals that are accepted.")
def consent(
    output: Output,
    data: Annotated[Path | None, Option(exists=True, help="Holds conversations/ and tau_retail/.")] = None,
    judge: Annotated[bool, Option(help="Without it, the word judge reads the answers.")] = True,
) -> None:
    """Customers' answers to a proposed write: consents accepted, beside refusals and changes accepted."""
    from hindgate.evals.benchmarks.consent import benchmark

    print_summary(benchmark.run(data, output, judge))


@app.command(rich_help_panel=_GATE, short_help="Count the yeses to a summary that need no second question.")
def summaries(
    output: Output,
    data: Annotated[Path, Option(exists=True, help="Holds conversations/.")],
    held_out: Annotated[bool, Option(help="Use the tasks that the prompt and the checks were not tuned on.")] = True,
) -> None:
    """Answers to an agent's own summary: consents that count, beside refusals and other calls that count."""
    from hindgate.evals.benchmarks.consent import summaries as benchmark

    print_summary(benchmark.run(data, output, held_out))


@app.command(rich_help_panel=_MEMORY, short_help="Compare the ways to recall evidence for a question.")
def recall(
    output: Output,
    data: Annotated[Path | None, Option(exists=True, help="LoCoMo or MTRAG. Default: generated chains.")] = None,
    distractors: Annotated[int, Option(min=1, max=20_000, help="Around the generated chains.")] = 1000,
    limit: Annotated[int | None, Option(min=1, help="At most this many questions of each group.")] = None,
    methods: Annotated[str | None, Option(help="Only these, with commas between.")] = None,
    keep: Annotated[bool, Option(help="Leave the banks loaded for the next run.")] = False,
    shared: Annotated[int, Option(min=0, max=20_000, help="Generated facts to search too, as shared knowledge.")] = 0,
) -> None:
    """The ways to fill a snapshot: evidence found, facts injected, judge calls and time."""
    from hindgate.evals.benchmarks.recall import run
    from hindgate.evals.benchmarks.recall.methods import METHODS

    chosen = methods.split(",") if methods else list(METHODS)
    print_summary(run(data, output, distractors=distractors, limit=limit, methods=chosen, keep=keep, shared=shared))


@app.command(rich_help_panel=_MEMORY, short_help="Count what is learned from customers' messages.")
def listening(
    output: Output,
    data: Annotated[Path, Option(exists=True, help="Holds prefeval/ and conversations/.")],
    judge: Annotated[bool, Option(help="Without it, the word judge reads the messages.")] = True,
) -> None:
    """Learning from conversation: preferences that are kept, beside ordinary messages that are."""
    from hindgate.evals.benchmarks import listening

    print_summary(listening.run(data, output, judge))


@app.command(rich_help_panel=_MEMORY, short_help="Compare buyers with and without a scoreboard of outcomes.")
def learning(
    output: Output,
    vendors: Annotated[int, Option(min=1, max=10_000, help="Each arm meets each of them ten times.")] = 30,
    seed: Annotated[int, Option(help="Chooses the vendors and their noise.")] = 0,
    prose: Annotated[bool, Option(help="Add the arm in which the worker chooses from recalled notes.")] = False,
) -> None:
    """Buyers with and without a scoreboard against simulated vendors. Shows the loop, not real savings."""
    from hindgate.evals import learning

    print_summary(learning.run(output, vendors=vendors, seed=seed, prose=prose))


@app.command(rich_help_panel=_SPEED, short_help="Time the graph beside bare LangGraph and NeMo Guardrails.")
def overhead(
    output: Output,
    rounds: Annotated[int, Option(min=2, max=100_000, help="Requests through each arm.")] = 300,
    nemo: Annotated[bool, Option(help="Time NeMo Guardrails too. It is installed in the cache, once.")] = True,
) -> None:
    """Orchestration alone, on instant providers, beside a bare LangGraph graph and NeMo Guardrails."""
    from hindgate.evals.benchmarks import overhead

    print_summary(overhead.run(output, rounds=rounds, with_nemo=nemo))


@app.command(rich_help_panel=_SPEED, short_help="Send many requests at once to a slow worker.")
def concurrency(
    output: Output,
    requests: Annotated[int, Option(min=1, max=10_000, help="Sent at once.")] = 1000,
    seconds: Annotated[float, Option(min=0, max=80, help="How long the worker takes.")] = 60,
) -> None:
    """Requests at once on a slow worker, by `ainvoke`, `aask` and HTTP."""
    with _needing_extras():
        from hindgate.evals.benchmarks.concurrency.benchmark import run

    print_summary(run(output, requests=requests, seconds=seconds))


@app.command(rich_help_panel=_SPEED, short_help="Time awkward text at one size, and at ten times it.")
def text(
    output: Output, chars: Annotated[int, Option(min=1, max=100_000, help="The smaller of the two sizes.")] = 8000
) -> None:
    """Awkward text through the graph on scripted providers: CPU time at one size, and at ten times it."""
    from hindgate.evals.benchmarks import text

    print_summary(text.run(output, chars))


@app.command(rich_help_panel=_SPEED, short_help="Weigh a finished thread, and time a long queue of reviews.")
def storage(
    output: Output, reviews: Annotated[int, Option(min=1, max=1_000_000, help="Open ones in the queue.")] = 10_000
) -> None:
    """The size of a finished thread, and the cost of a page of the queue and of an idle recovery."""
    from hindgate.evals.benchmarks import storage

    print_summary(storage.run(output, reviews=reviews))


@app.command(rich_help_panel=_SPEED, short_help="Time appends, checks and exports of a large audit log.")
def audit(
    output: Output, sizes: Annotated[str, Option(help="Numbers of entries, with commas between.")] = "10000,100000"
) -> None:
    """The audit log at each size: time to append, and time and memory to verify and export."""
    from hindgate.evals.benchmarks import audit

    if not re.fullmatch(r"[1-9][0-9]*(, ?[1-9][0-9]*)*", sizes):
        raise BadParameter("give whole numbers, as in 10000,100000", param_hint="--sizes")
    print_summary(audit.run(output, [int(size) for size in sizes.split(",")]))


@app.command(rich_help_panel=_FAILURES, short_help="Kill one of two replicas under load, and check the effects.")
def load(
    output: Output,
    conversations: Annotated[int, Option(min=1, max=500, help="All at once, each with its own user.")] = 200,
    actions: Annotated[int, Option(min=2, max=100_000, help="Over all conversations.")] = 2000,
    minutes: Annotated[float, Option(min=0.1, max=600, help="The clients stop after this, and the run fails.")] = 30,
) -> None:
    """Two replicas on PostgreSQL and Hindsight, one killed halfway: is anything doubled, lost or leaked?"""
    with _needing_extras():
        from hindgate.evals.benchmarks import load

    _clean_up_on_sigterm()
    print_summary(load.run(output, conversations=conversations, actions=actions, minutes=minutes))


@app.command(rich_help_panel=_FAILURES, short_help="Inject races, kills and outages, and check the effects.")
def faults(
    output: Output,
    faults: Annotated[int, Option(min=1, max=1_000_000, help="At least this many must fire.")] = 10_000,
    seed: Annotated[int, Option(help="Chooses the trials and their moments.")] = 0,
    databases: Annotated[str, Option(help="With commas between.")] = "sqlite,postgres",
    middleware: Annotated[bool, Option("--middleware", help="Through an agent that has the middleware.")] = False,
) -> None:
    """Races, odd results, withdrawals, kills and outages: is any effect doubled, unapproved or told wrongly?"""
    with _needing_extras():
        from hindgate.evals.benchmarks.faults import run

    _clean_up_on_sigterm()
    print_summary(run(output, faults=faults, seed=seed, databases=_split_names(databases), middleware=middleware))


@contextmanager
def _needing_extras() -> Iterator[None]:
    """Turn a missing module in the `with` block into an error that says which extras to install."""
    from hindgate.core import ConfigError

    try:
        yield
    except ModuleNotFoundError:
        raise ConfigError("this eval needs extras: install hindgate[serve,postgres]") from None


def _clean_up_on_sigterm() -> None:
    """Make SIGTERM act as Ctrl-C does, so that the benchmark removes its servers and databases."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def _split_names(text: str) -> list[str]:
    """Split at commas and spaces: "sqlite, postgres" gives ["sqlite", "postgres"]."""
    return text.replace(",", " ").split()
