"""The shop's records, and putting calls to the action gate."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from hindgate.app.cli import output, reports
from hindgate.app.cli.options import AsJson, GraphName, PolicyName, Project, Thread

app = Typer()
retail = Typer(help="The shop that `act` and `--graph retail` work on.", no_args_is_help=True)
app.add_typer(retail, name="retail")

_DENIED = 5


def _fill(folder: Path | None, replace: bool, as_json: bool) -> None:
    from hindgate.app import agents
    from hindgate.core import ConflictError
    from hindgate.domains.retail import files, sample
    from hindgate.wiring.settings import Settings

    rows, shop = sample.rows() if folder is None else files.read(folder), agents.shop(Settings.load())
    had_records = not shop.is_empty()
    if had_records and not replace:
        raise ConflictError("the shop already has records; pass --replace to lose them")
    counts = shop.load(rows)
    loaded = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    output.result(counts, f"Loaded {loaded}{', in place of the earlier records' * had_records}.", as_json)


@retail.command()
def load(folder: Annotated[Path, Argument(metavar="DIR")], as_json: AsJson = False) -> None:
    """Replace the shop's records with orders.json, users.json and products.json in tau-bench's format."""
    _fill(folder, True, as_json)


@retail.command()
def seed(
    replace: Annotated[bool, Option("--replace", help="Even if the shop has records.")] = False, as_json: AsJson = False
) -> None:
    """Fill the shop with a few fictional orders of the customers alice and bob."""
    _fill(None, replace, as_json)


@app.command()
def act(
    tool: Annotated[str | None, Argument(help="The tool to call.")] = None,
    args: Annotated[str, Option(help="Its arguments, as a JSON object.")] = "{}",
    user: Annotated[str | None, Option(help="The customer.")] = None,
    project: Project = "default",
    thread: Thread = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Give verdicts, and change nothing.")] = False,
    file: Annotated[Path | None, Option(help="With --dry-run: rows {id, user, calls: [{name, args}]}.")] = None,
    policy: PolicyName = None,
    graph: GraphName = None,
    as_json: AsJson = False,
) -> None:
    """Propose one call. Exits 0 ran, 3 confirm, 4 review, 5 denied, 1 error, 2 bad input."""
    from hindgate.adapters.files.json_rows import json_object
    from hindgate.app import agents
    from hindgate.core import InputError
    from hindgate.graph import inputs, runs
    from hindgate.wiring.settings import Settings

    name = graph or Settings.load().graph or "retail"
    if file is not None and dry_run and tool is None and name == "retail":
        from hindgate.app.cli.dry_run import run

        raise Exit(0 if run(file, policy, project) else 2)
    if file is not None or tool is None or user is None:
        raise InputError("give TOOL and --user, or else --dry-run --file F, which works on the retail graph")
    given = json_object(args, "--args")
    agent = agents.load(name, policy)
    if dry_run:
        action = agent.preview(tool, given, user=user, project=project)
        shown = {"verdict": action.verdict, "reasons": action.reasons, "description": action.description}
        text = "\n  ".join([f"{action.verdict} {action.description}".strip(), *action.reasons])
        output.result(shown, text, as_json)
        raise Exit({"allow": 0, "confirm": 3, "review": 4}.get(action.verdict or "", _DENIED))

    context = {"user": user, "project": project, "memory": False}
    state = runs.state_after(agent.graph, inputs.call(tool, given), context, thread)
    action = state["actions"][-1]
    if as_json:
        output.emit({**reports.of_state(state), "verdict": action.verdict, "reasons": action.reasons})
    else:
        reports.show(state)
        if state["outcome"] == "confirm":
            output.note(f"  to confirm: hindgate reviews approve {state['review_id']} --user {shlex.quote(user)}")
    raise Exit({"denied": _DENIED, "failed": 1}.get(action.status, reports.EXIT[str(state["outcome"])]))
