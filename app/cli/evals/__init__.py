"""`hindgate eval`: the commands for a user's own agent first, then the benchmarks by subject."""

import os
from typing import Any

from typer import Typer
from typer.core import TyperGroup

from hindgate.app.cli.evals import benchmarks, own_agent


class _CommandsUnderHeadings(TyperGroup):
    """A group whose help lists each command under its `rich_help_panel`.

    Typer does that by itself only in Rich's help, which `hindgate` does not use.
    """

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Write each heading with its commands' names and short help, in their own order."""
        name_width = max(map(len, self.commands))
        rows_by_heading: dict[str, list[tuple[str, str]]] = {}
        for name, command in self.commands.items():
            heading = getattr(command, "rich_help_panel", None) or "Commands"
            row = (name.ljust(name_width), command.get_short_help_str())
            rows_by_heading.setdefault(heading, []).append(row)
        for heading, rows in rows_by_heading.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


app = Typer(
    cls=_CommandsUnderHeadings,
    help="Measure the gate on your own agent, or run hindgate's benchmarks. Each eval writes summary.json in its "
    "--output. To choose thresholds, see `hindgate calibrate`.",
    no_args_is_help=True,
)
app.add_typer(own_agent.app)
app.add_typer(benchmarks.app)


@app.callback()
def _turn_off_the_governance_bank() -> None:
    os.environ["HINDGATE_GOVERNANCE"] = "false"  # an eval's decisions are not worth remembering
