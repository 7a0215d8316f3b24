"""`hindgate act`: putting one tool call to the action gate."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from hindgate.app.cli import exit_codes, output, reports, retail
from hindgate.app.cli.options import AsJson, GraphName, PolicyName, Project, Thread

if TYPE_CHECKING:
    from hindgate.core import Action

app = Typer()
app.add_typer(retail.app, name="retail")

_EXIT_CODE_BY_VERDICT = {
    "allow": exit_codes.OK,
    "confirm": exit_codes.NEEDS_CUSTOMER,
    "review": exit_codes.NEEDS_OPERATOR,
}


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
    from hindgate.adapters.files.json_rows import parse_json_object
    from hindgate.app import agents
    from hindgate.core import InputError
    from hindgate.graph import inputs, runs
    from hindgate.wiring.settings import Settings

    graph_name = graph or Settings.load().graph or "retail"
    can_check_file = dry_run and tool is None and graph_name == "retail"
    if file is not None and can_check_file:
        from hindgate.app.cli.dry_run import print_verdicts

        all_rows_valid = print_verdicts(file, policy, project)
        raise Exit(exit_codes.OK if all_rows_valid else exit_codes.BAD_INPUT)
    if file is not None or tool is None or user is None:
        raise InputError("give TOOL and --user, or else --dry-run --file F, which works on the retail graph")

    arguments = parse_json_object(args, "--args")
    agent = agents.load(graph_name, policy)
    if dry_run:
        action = agent.preview(tool, arguments, user=user, project=project)
        _print_preview(action, as_json)
        raise Exit(_EXIT_CODE_BY_VERDICT.get(action.verdict or "", exit_codes.DENIED))

    context = {"user": user, "project": project, "memory": False}
    state = runs.run_for_operator(agent.graph, inputs.call(tool, arguments), context, thread)
    _print_result(state, user, as_json)
    raise Exit(_exit_code(state))


def _print_preview(action: "Action", as_json: bool) -> None:
    """Print the verdict that a call would get, with its description and the reasons."""
    fields = {"verdict": action.verdict, "reasons": action.reasons, "description": action.description}
    heading = f"{action.verdict} {action.description}".strip()
    output.result(fields, "\n  ".join([heading, *action.reasons]), as_json)


def _print_result(state: Mapping[str, Any], user: str, as_json: bool) -> None:
    """Print a call's result from the graph's last state, and how to confirm it if it waits."""
    if as_json:
        action = state["actions"][-1]
        output.emit({**reports.state_fields(state), "verdict": action.verdict, "reasons": action.reasons})
        return
    reports.print_reply(state)
    if state["outcome"] == "confirm":
        output.note(f"  to confirm: hindgate reviews approve {state['review_id']} --user {shlex.quote(user)}")


def _exit_code(state: Mapping[str, Any]) -> int:
    """Return `act`'s exit code: by the last call's status if denied or failed, else by outcome."""
    status = state["actions"][-1].status
    if status == "denied":
        return exit_codes.DENIED
    if status == "failed":
        return exit_codes.ERROR
    return exit_codes.BY_OUTCOME[state["outcome"]]
