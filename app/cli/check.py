"""The gate alone, and choosing its thresholds."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from hindgate.app.cli import output
from hindgate.app.cli.options import AsJson, PolicyName

app = Typer()


@app.command()
def check(
    file: Annotated[
        Path,
        Argument(help="JSON Lines of {id, messages, draft} or {id, question, facts, draft}, or - for standard input."),
    ],
    policy: PolicyName = None,
    as_json: Annotated[bool, Option("--json", hidden=True)] = True,
) -> None:
    """Run the gate on your own drafts, and print a line of JSON for each. Without a draft, the preflight."""
    from hindgate.adapters.files.json_rows import json_object
    from hindgate.adapters.files.text import lines
    from hindgate.core import HindgateError, InputError
    from hindgate.core.values import parse
    from hindgate.graph import Gate
    from hindgate.graph.gate import Row

    gate, code = Gate(policy=policy), 0
    for number, line in lines(file):
        id = None
        try:
            fields = json_object(line, "cannot check it")
            id = fields.get("id", number)
            result = gate.check_row(parse(Row, fields, "cannot check it"))
            output.emit({"id": id, **result.model_dump(exclude={"decisions"})})
        except HindgateError as error:
            code = code or (2 if isinstance(error, InputError) else 1)
            output.note(f"hindgate: {file}, line {number}: {error}")
            output.emit({"id": id, "line": number, "outcome": "error", "score": 0.0, "reasons": [str(error)]})
    raise Exit(code)


@app.command()
def calibrate(
    files: Annotated[list[Path], Argument(help="Rows as for `check`, with `label` (good or bad) or `answerable`.")],
    output_file: Annotated[Path, Option("--output", help="The policy file to write.")],
    risk: Annotated[float, Option(help="The most that bad rows may be of those let through.")] = 0.1,
    confidence: Annotated[float, Option(help="How sure that bound must be.")] = 0.95,
    policy: PolicyName = None,
    as_json: AsJson = False,
) -> None:
    """Choose the thresholds that block least while bounding bad releases. Exits 1 if the data cannot."""
    from hindgate.evals import calibration

    found = calibration.run(files, output_file, risk, confidence, policy)
    output.result(found, "\n".join(stage.summary for stage in found), as_json)
    if any(stage.threshold is not None for stage in found):
        output.note(f"Wrote {output_file}.")
    raise Exit(any(stage.threshold is None for stage in found))
