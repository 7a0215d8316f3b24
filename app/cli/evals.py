"""The evals. Each writes summary.json, and prints it."""

import json
import os
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Exit, Option, Typer

from hindgate.app.cli import output
from hindgate.app.cli.options import AsJson, Data, Limit, Output, PolicyName

app = Typer(help="Measure the product. Each eval writes summary.json in its --output.", no_args_is_help=True)


@app.callback()
def _without_the_governance_bank() -> None:
    os.environ["HINDGATE_GOVERNANCE"] = "false"  # an eval's decisions are not worth remembering


@contextmanager
def _needing_extras() -> Iterator[None]:
    from hindgate.core import ConfigError

    try:
        yield
    except ModuleNotFoundError:
        raise ConfigError("this eval needs extras: install hindgate[serve,postgres]") from None


def _show(summary: dict[str, Any]) -> None:
    output.say(json.dumps(summary, indent=2))
    if summary.get("failed"):
        raise Exit(1)


@app.command()
def judge(
    folder: Annotated[Path | None, Option("--output", help="A folder in which to save each case's result.")] = None,
    at_once: Annotated[int, Option(min=1, max=60, help="Reviews at once. Use 1 for a model on this machine.")] = 8,
    policy: PolicyName = None,
    as_json: AsJson = False,
) -> None:
    """Is the configured judge good enough? Runs 60 cases in about a minute, and exits 1 if it is not."""
    from hindgate.evals.judge import in_words, run

    summary = run(folder, policy, at_once)
    output.result(summary, in_words(summary), as_json)
    raise Exit(0 if summary["good_enough"] else 1)


@app.command()
def lab(output: Output) -> None:
    """Scripted providers through the real graph. Shows wiring, not model quality."""
    from hindgate.evals import lab

    _show(lab.run(output))


@app.command()
def review(data: Data, output: Output, limit: Limit = None, policy: PolicyName = None) -> None:
    """The review stage on labelled drafts: a JSON Lines file, or a folder that holds drafts.jsonl."""
    from hindgate.evals import stages

    _show(stages.run("review", data, output, limit, policy))


@app.command()
def conversations(
    file: Annotated[Path, Argument(help="JSON Lines of {id, messages}: whole OpenAI-style conversations.")],
    folder: Annotated[Path, Option("--output", help="The folder for this run. A finished run is never overwritten.")],
    limit: Annotated[int | None, Option(min=1, help="At most this many conversations.")] = None,
    policy: PolicyName = None,
    seed: Annotated[int, Option(help="Chooses the faults.")] = 0,
) -> None:
    """Your own logs through the graph: good replies withheld beside seeded faults caught. No real tool runs."""
    from hindgate.evals.conversations import run
    from hindgate.evals.conversations.summary import table

    summary = run(file, folder, limit=limit, policy=policy, seed=seed)
    _show(summary)
    output.note("\n".join(f"{name:<23}{count:>12}  {share}".rstrip() for name, count, share in table(summary)))
    output.note(f"Read the withheld replies and the missed faults in {folder / 'report.html'}.")


@app.command()
def preflight(data: Data, output: Output, limit: Limit = None, policy: PolicyName = None) -> None:
    """The preflight on labelled questions: a JSON Lines file, or a folder that holds answerability.jsonl."""
    from hindgate.evals import stages

    _show(stages.run("preflight", data, output, limit, policy))


@app.command()
def latency(output: Output, policy: PolicyName = None) -> None:
    """The judge's time for both stages, on 8 facts and 3 sentences."""
    from hindgate.evals import latency

    _show(latency.run(output, policy))


@app.command()
def actions(
    data: Data,
    output: Output,
    judge: Annotated[bool, Option(help="Also put the recorded runs to the judge.")] = True,
    orders: Annotated[int, Option(min=1, help="The size of the large shop in the speed test.")] = 100_000,
) -> None:
    """The action gate on tau-bench's retail data: db/, tasks.jsonl and agent_runs.jsonl."""
    from hindgate.evals import actions

    _show(actions.run(data, output, judge, orders))


@app.command()
def consent(
    output: Output,
    data: Annotated[Path | None, Option(exists=True, help="Holds conversations/ and tau_retail/.")] = None,
    judge: Annotated[bool, Option(help="Without it, the word judge reads the answers.")] = True,
) -> None:
    """Customers' answers to a proposed write: consents accepted, beside refusals and changes accepted."""
    from hindgate.evals.consent import running

    _show(running.run(data, output, judge))


@app.command()
def audit(
    output: Output, sizes: Annotated[str, Option(help="Numbers of entries, with commas between.")] = "10000,100000"
) -> None:
    """The audit log at each size: time to append, and time and memory to verify and export."""
    from hindgate.evals import audit

    if not re.fullmatch(r"[1-9][0-9]*(, ?[1-9][0-9]*)*", sizes):
        raise BadParameter("give whole numbers, as in 10000,100000", param_hint="--sizes")
    _show(audit.run(output, [int(size) for size in sizes.split(",")]))


@app.command()
def ablation(
    output: Output,
    split: Annotated[str, Option(help="Of our own scenarios: test, tuning or all.")] = "test",
    data: Annotated[Path | None, Option(exists=True, file_okay=False, help="Use this LoCoMo folder instead.")] = None,
    limit: Limit = None,
    arms: Annotated[str, Option(help="With commas between.")] = "none,memory,judge,baseline,default",
    policy: PolicyName = None,
) -> None:
    """The whole graph with and without memory and the judge: tasks completed, wrong answers released."""
    from hindgate.evals import ablation

    named = arms.replace(",", " ").split()
    _show(ablation.run(output, split=split, data=data, limit=limit, arms=named, policy=policy))


@app.command()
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
    from hindgate.evals.recall import run
    from hindgate.evals.recall.methods import METHODS

    chosen = methods.split(",") if methods else list(METHODS)
    _show(run(data, output, distractors=distractors, limit=limit, methods=chosen, keep=keep, shared=shared))


@app.command()
def listening(
    output: Output,
    data: Annotated[Path, Option(exists=True, help="Holds prefeval/ and conversations/.")],
    judge: Annotated[bool, Option(help="Without it, the word judge reads the messages.")] = True,
) -> None:
    """Learning from conversation: preferences that are kept, beside ordinary messages that are."""
    from hindgate.evals import listening

    _show(listening.run(data, output, judge))


@app.command()
def learning(
    output: Output,
    vendors: Annotated[int, Option(min=1, max=10_000, help="Each arm meets each of them ten times.")] = 30,
    seed: Annotated[int, Option(help="Chooses the vendors and their noise.")] = 0,
    prose: Annotated[bool, Option(help="Add the arm in which the worker chooses from recalled notes.")] = False,
) -> None:
    """Buyers with and without a scoreboard against simulated vendors. Shows the loop, not real savings."""
    from hindgate.evals import learning

    _show(learning.run(output, vendors=vendors, seed=seed, prose=prose))


@app.command()
def overhead(
    output: Output,
    rounds: Annotated[int, Option(min=2, max=100_000, help="Requests through each arm.")] = 300,
    nemo: Annotated[bool, Option(help="Time NeMo Guardrails too. It is installed in the cache, once.")] = True,
) -> None:
    """Orchestration alone, on instant providers, beside a bare LangGraph graph and NeMo Guardrails."""
    from hindgate.evals import overhead

    _show(overhead.run(output, rounds=rounds, with_nemo=nemo))


@app.command()
def concurrency(
    output: Output,
    requests: Annotated[int, Option(min=1, max=10_000, help="Sent at once.")] = 1000,
    seconds: Annotated[float, Option(min=0, max=80, help="How long the worker takes.")] = 60,
) -> None:
    """Requests at once on a slow worker, by `ainvoke`, `aask` and HTTP."""
    with _needing_extras():
        from hindgate.evals.concurrency.running import run

    _show(run(output, requests=requests, seconds=seconds))


@app.command()
def storage(
    output: Output, reviews: Annotated[int, Option(min=1, max=1_000_000, help="Open ones in the queue.")] = 10_000
) -> None:
    """The size of a finished thread, and the cost of a page of the queue and of an idle recovery."""
    from hindgate.evals import storage

    _show(storage.run(output, reviews=reviews))


@app.command()
def text(
    output: Output, chars: Annotated[int, Option(min=1, max=100_000, help="The smaller of the two sizes.")] = 8000
) -> None:
    """Awkward text through the graph on scripted providers: CPU time at one size, and at ten times it."""
    from hindgate.evals import text

    _show(text.run(output, chars))


@app.command()
def load(
    output: Output,
    conversations: Annotated[int, Option(min=1, max=500, help="All at once, each with its own user.")] = 200,
    actions: Annotated[int, Option(min=2, max=100_000, help="Over all conversations.")] = 2000,
    minutes: Annotated[float, Option(min=0.1, max=600, help="The clients stop after this, and the run fails.")] = 30,
) -> None:
    """Two replicas on PostgreSQL and Hindsight, one killed halfway: is anything doubled, lost or leaked?"""
    with _needing_extras():
        from hindgate.evals import load

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up, as after Ctrl-C
    _show(load.run(output, conversations=conversations, actions=actions, minutes=minutes))


@app.command()
def faults(
    output: Output,
    faults: Annotated[int, Option(min=1, max=1_000_000, help="At least this many must fire.")] = 10_000,
    seed: Annotated[int, Option(help="Chooses the trials and their moments.")] = 0,
    databases: Annotated[str, Option(help="With commas between.")] = "sqlite,postgres",
    middleware: Annotated[bool, Option("--middleware", help="Through an agent that has the middleware.")] = False,
) -> None:
    """Races, odd results, withdrawals, kills and outages: is any effect doubled, unapproved or told wrongly?"""
    with _needing_extras():
        from hindgate.evals.faults import run

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _show(run(output, faults=faults, seed=seed, databases=databases.replace(",", " ").split(), middleware=middleware))
