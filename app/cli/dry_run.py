"""`act --dry-run --file`: verdicts on rows of calls, each row on the records as they are now."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, StrictInt, StrictStr

from hindgate.adapters.files.json_rows import parse_json_object
from hindgate.adapters.files.text import read_lines
from hindgate.app import agents
from hindgate.app.cli import output
from hindgate.core import Call, ConfigError, InputError
from hindgate.core.values import Name, parse
from hindgate.domains.retail import Rehearsal
from hindgate.wiring.settings import Settings


class _Call(BaseModel):
    """A tool call in a row. Any other fields are ignored."""

    name: str
    args: dict[str, Any] = {}


class _Row(BaseModel):
    """One line of the file: the calls that one user makes, in order."""

    id: StrictStr | StrictInt
    user: Name
    calls: list[_Call]


def print_verdicts(file: Path, policy: str | None, project: str) -> bool:
    """Print a line of JSON for each row of a file, with the shop's verdicts on the row's calls.

    Returns:
        False if any row was malformed. The other rows are still checked.
    """
    settings = Settings.load()
    rehearsal = Rehearsal(agents.open_shop(settings), policy=policy or settings.policy)
    all_rows_valid = True
    for line_number, line in read_lines(file):
        location = f"{file}, line {line_number}"
        fields: dict[str, Any] = {}
        try:
            fields = parse_json_object(line, location)
            row = parse(_Row, fields, location)
            calls = [parse(Call, dict(call), location) for call in row.calls]
            actions = rehearsal.play(row.user, calls, project)
        except ConfigError:
            raise
        except InputError as error:
            all_rows_valid = False
            _report_bad_row(fields.get("id"), location, error)
        else:
            verdicts = [action.verdict for action in actions]
            reasons = [action.reasons for action in actions]
            output.emit({"id": row.id, "verdicts": verdicts, "reasons": reasons})
    return all_rows_valid


def _report_bad_row(row_id: object, location: str, error: InputError) -> None:
    """Print a row's error on standard error, and as a line of JSON too if its id is usable."""
    problem = str(error).removeprefix(f"{location}: ")
    output.note(f"hindgate: {location}: {problem}")
    if isinstance(row_id, str | int) and str(row_id).isprintable():
        output.emit({"id": row_id, "verdicts": [], "reasons": [], "error": str(error)})
