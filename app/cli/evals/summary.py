"""How an eval's command ends."""

import json
from typing import Any

from typer import Exit

from hindgate.app.cli import output


def print_summary(summary: dict[str, Any]) -> None:
    """Print an eval's summary as JSON, and exit 1 if it has a true value under `failed`."""
    output.say(json.dumps(summary, indent=2))
    if summary.get("failed"):
        raise Exit(1)
