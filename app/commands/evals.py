"""The evals. Each writes summary.json, and prints it."""

import json
from typing import Any

from typer import Exit, Typer

from hindgate.app import output
from hindgate.app.options import Output

app = Typer(help="Measure the product. Every eval writes summary.json.", no_args_is_help=True)


def _show(summary: dict[str, Any]) -> None:
    output.say(json.dumps(summary, indent=2))
    if summary.get("failed"):
        raise Exit(1)


@app.command()
def lab(output: Output) -> None:
    """Scripted providers through the real graph. Shows wiring, not model quality."""
    from hindgate.evals import lab

    _show(lab.run(output))
