"""`hindgate governance`: storing an agent's decisions, and recalling them."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from hindgate.app.cli import output
from hindgate.app.cli.options import AsJson

if TYPE_CHECKING:
    from hindgate.graph import Remembered

app = Typer(help="Store an agent's decisions, and recall the ones that matter.", no_args_is_help=True)

AgentId = Annotated[str, Argument(metavar="AGENT_ID")]


def _print_decisions(decisions: "list[Remembered]") -> None:
    """Print remembered decisions as a table."""
    rows = [
        (
            f"{decision.entry.at:%Y-%m-%d %H:%M}",
            decision.entry.action,
            decision.entry.tool_name or decision.entry.stage,
            decision.importance,
            f"{decision.strength:.2f}",
            " ".join(decision.entry.reason_codes),
        )
        for decision in decisions
    ]
    output.table(rows, "at (UTC)", "decision", "what", "importance", "strength", "reasons")


@app.command()
def store(
    decision: Annotated[str, Argument(help="A JSON object, or - to read it from standard input.")],
    as_json: AsJson = False,
) -> None:
    """Put a decision on record. It needs action, correlation_id and agent_id."""
    from hindgate.adapters.files.json_rows import parse_json_object
    from hindgate.graph import Governance

    text = decision
    if decision == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    entry = Governance().store(parse_json_object(text, "decision"))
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

    decisions = Governance().recall(agent_id, context, limit, min_importance)
    if as_json:
        output.emit(decisions)
    elif decisions:
        _print_decisions(decisions)
    else:
        output.say("No remembered decision matches. `hindgate audit list` also has those that faded.")


@app.command()
def reflect(agent_id: AgentId, query: str, as_json: AsJson = False) -> None:
    """Count the agent's decisions, with Hindsight's prose when its server has an LLM."""
    from hindgate.graph import Governance

    reflection = Governance().reflect(agent_id, query)
    if as_json:
        output.emit(reflection)
        return
    counts_by_title = {
        "Decisions": reflection.decisions,
        "Denied tools": reflection.denied_tools,
        "Denied for": reflection.denial_reasons,
    }
    for title, counts in counts_by_title.items():
        summary = ", ".join(f"{name} {count}" for name, count in counts.items())
        output.say(f"{title}: {summary or 'none'}")
    if reflection.related:
        _print_decisions(reflection.related)
    if reflection.prose:
        output.say(reflection.prose)
