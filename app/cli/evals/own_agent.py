"""The evals that a user runs on their own agent. Each imports its code only when it runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from hindgate.app.cli import output
from hindgate.app.cli.evals.summary import print_summary
from hindgate.app.cli.options import AsJson, Data, Limit, Output, PolicyName

_HEADING = "For your own agent"

app = Typer()


@app.command(rich_help_panel=_HEADING, short_help="Find out in a minute whether your judge is good enough.")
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


@app.command(rich_help_panel=_HEADING, short_help="Replay your logs: good replies withheld, and faults caught.")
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
    print_summary(summary)
    lines = [f"{name:<23}{count:>12}  {share}".rstrip() for name, count, share in table(summary)]
    output.note("\n".join(lines))
    output.note(f"Read the withheld replies, missed faults and stopped writes in {folder / 'report.html'}.")


@app.command(rich_help_panel=_HEADING, short_help="Measure the review stage on your labelled drafts.")
def review(data: Data, output: Output, limit: Limit = None, policy: PolicyName = None) -> None:
    """The review stage on labelled drafts: a JSON Lines file, or a folder that holds drafts.jsonl."""
    from hindgate.evals import stages

    print_summary(stages.run("review", data, output, limit, policy))


@app.command(rich_help_panel=_HEADING, short_help="Measure the preflight on your labelled questions.")
def preflight(data: Data, output: Output, limit: Limit = None, policy: PolicyName = None) -> None:
    """The preflight on labelled questions: a JSON Lines file, or a folder that holds answerability.jsonl."""
    from hindgate.evals import stages

    print_summary(stages.run("preflight", data, output, limit, policy))


@app.command(rich_help_panel=_HEADING, short_help="Time a customer's wait for the first and last words.")
def latency(
    output: Output,
    policy: PolicyName = None,
    rounds: Annotated[int, Option(min=1, max=1000, help="Replies through each arm, after one to warm up.")] = 5,
    local: Annotated[bool, Option(help="Time the local judge too. Its models are downloaded, once.")] = True,
    nemo: Annotated[bool, Option(help="Time NeMo Guardrails too. It is installed in the cache, once.")] = True,
) -> None:
    """The wait for a reply of 250 words from a loopback model: bare, behind the gate, and behind NeMo Guardrails.

    A round takes about a minute. Exits 1 if a reply was not released whole.
    """
    from hindgate.evals import latency

    print_summary(latency.run(output, policy, rounds=rounds, with_local=local, with_nemo=nemo))
