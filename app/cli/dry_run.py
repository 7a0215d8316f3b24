"""`act --dry-run --file`: verdicts on rows of calls, each row on the records as they are now."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, StrictInt, StrictStr

from hindgate.adapters.files.json_rows import json_object
from hindgate.adapters.files.text import lines
from hindgate.app import agents
from hindgate.app.cli import output
from hindgate.core import Call, ConfigError, InputError
from hindgate.core.values import Name, parse
from hindgate.domains.retail import Rehearsal
from hindgate.wiring.settings import Settings


class _Call(BaseModel):
    name: str
    args: dict[str, Any] = {}


class _Row(BaseModel):
    id: StrictStr | StrictInt
    user: Name
    calls: list[_Call]


def run(file: Path, policy: str | None, project: str) -> bool:
    """Print a line for each row. False if a row was malformed; the others still run."""
    settings = Settings.load()
    rehearsal = Rehearsal(agents.shop(settings), policy=policy or settings.policy)
    sound = True
    for number, line in lines(file):
        where = f"{file}, line {number}"
        given: dict[str, Any] = {}
        try:
            given = json_object(line, where)
            row = parse(_Row, given, where)
            actions = rehearsal.play(row.user, [parse(Call, dict(call), where) for call in row.calls], project)
        except ConfigError:
            raise
        except InputError as error:
            sound = False
            output.note(f"hindgate: {where}: {str(error).removeprefix(f'{where}: ')}")
            if isinstance(row_id := given.get("id"), str | int) and str(row_id).isprintable():
                output.emit({"id": row_id, "verdicts": [], "reasons": [], "error": str(error)})
        else:
            output.emit(
                {"id": row.id, "verdicts": [a.verdict for a in actions], "reasons": [a.reasons for a in actions]}
            )
    return sound
