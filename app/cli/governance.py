"""Governance memory from the command line."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from hindgate.app.cli import output
from hindgate.app.cli.options import AsJson

if TYPE_CHECKING:
    from hindgate.graph import Remembered

app = Typer(help="Store an agent's decisions, and recall the ones that matter.", no_args_is_help=True)

AgentId = Annotated[str, Argument(metavar="AGENT_ID")]


def _table(found: "list[Remembered]") -> None:
    rows = []
    for each in found:
        entry, weights = each.entry, (each.importance, f"{each.strength:.2f}")
        what, reasons = entry.tool_name or entry.stage, " ".join(entry.reason_codes)
        rows.append((f"{entry.at:%Y-%m-%d %H:%M}", entry.action, what, *weights, reasons))
    output.table(rows, "at (UTC)", "decision", "what", "importance", "strength", "reasons")


@app.command()
def store(
    decision: Annotated[str, Argument(help="A JSON object, or - to read it from standard input.")],
    as_json: AsJson = False,
) -> None:
    """Put a decision on record. It needs action, correlation_id and agent_id."""
    from hindgate.adapters.files.json_rows import json_object
    from hindgate.graph import Governance

    text = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape") if decision == "-" else decision
    entry = Governance().store(json_object(text, "decision"))
    output.result(entry, f"Stored {entry.action} as {entry.id}.", as_json)


@app.command()
def recall(
    agent_id: AgentId,
    context: Annotated[str | None, Argument(help="What to match. Default: the newest.")] = None,
    limit: Annotated[int, Option(help="At most this many.")] = 5,
    min_importance: Annotated[float, Option(help="From 0 to 1, before decay.")] = 0,
    as_json: AsJson = False,
) -> None:
    """List the agent's decisions that have not faded."""
    from hindgate.graph import Governance

    found = Governance().recall(agent_id, context, limit, min_importance)
    if as_json:
        output.emit(found)
    elif found:
        _table(found)
    else:
        output.say("No remembered decision matches. `hindgate audit list` also has those that faded.")


@app.command()
def reflect(agent_id: AgentId, query: str, as_json: AsJson = False) -> None:
    """Count the agent's decisions, with Hindsight's prose when its server has an LLM."""
    from hindgate.graph import Governance

    found = Governance().reflect(agent_id, query)
    if as_json:
        output.emit(found)
        return
    counts = {"Decisions": found.decisions, "Denied tools": found.denied_tools, "Denied for": found.denial_reasons}
    for title, counted in counts.items():
        output.say(f"{title}: " + (", ".join(f"{name} {count}" for name, count in counted.items()) or "none"))
    if found.related:
        _table(found.related)
    if found.prose:
        output.say(found.prose)
