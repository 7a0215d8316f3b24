"""`hindgate retail`: filling the shop with records."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from hindgate.app.cli import output
from hindgate.app.cli.options import AsJson

app = Typer(help="The shop that `act` and `--graph retail` work on.", no_args_is_help=True)


@app.command()
def load(folder: Annotated[Path, Argument(metavar="DIR")], as_json: AsJson = False) -> None:
    """Replace the shop's records with orders.json, users.json and products.json in tau-bench's format."""
    _fill_shop(folder, replace=True, as_json=as_json)


@app.command()
def seed(
    replace: Annotated[bool, Option("--replace", help="Even if the shop has records.")] = False, as_json: AsJson = False
) -> None:
    """Fill the shop with a few fictional orders of the customers alice and bob."""
    _fill_shop(None, replace=replace, as_json=as_json)


def _fill_shop(folder: Path | None, replace: bool, as_json: bool) -> None:
    """Load a folder's records into the shop, or the sample's if it is None, and print the counts.

    Raises:
        ConflictError: The shop already has records, and `replace` is not set.
    """
    from hindgate.app import agents
    from hindgate.core import ConflictError
    from hindgate.domains.retail import files, sample
    from hindgate.wiring.settings import Settings

    rows = sample.rows() if folder is None else files.read(folder)
    shop = agents.open_shop(Settings.load())
    had_records = not shop.is_empty()
    if had_records and not replace:
        raise ConflictError("the shop already has records; pass --replace to lose them")
    counts = shop.load(rows)
    summary = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    if had_records:
        summary += ", in place of the earlier records"
    output.result(counts, f"Loaded {summary}.", as_json)
