"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

User = Annotated[str, Option(help="Whose memory and records.")]
Project = Annotated[str, Option(help="With the user, names the scope.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON, and nothing else.")]
PolicyName = Annotated[str | None, Option("--policy", help="default, baseline, or a TOML file.")]
GraphName = Annotated[str | None, Option("--graph", help="retail, or your own compiled graph as MODULE:NAME.")]
Thread = Annotated[str | None, Option(help="Carry on this thread's dialogue.")]
Output = Annotated[Path, Option(help="The folder for this run. A finished run is never overwritten.")]
Data = Annotated[Path, Option(exists=True, help="The data set.")]
Limit = Annotated[int | None, Option(min=1, help="At most this many.")]
