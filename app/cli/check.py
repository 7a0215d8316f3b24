"""`hindgate check` and `hindgate calibrate`: the gate alone, and choosing its thresholds."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from hindgate.app.cli import exit_codes, output
from hindgate.app.cli.options import AsJson, PolicyName

app = Typer()


@app.command()
def check(
    file: Annotated[
        Path,
        Argument(
            help="JSON Lines of {id, messages, draft}, {id, question, facts, draft} or {id, messages, call}, "
            "or - for standard input."
        ),
    ],
    policy: PolicyName = None,
    as_json: Annotated[bool, Option("--json", hidden=True)] = True,
) -> None:
    """Run the gate on your own drafts or writes, and print a line of JSON for each. With neither, the preflight."""
    from hindgate.adapters.files.check_rows import Row
    from hindgate.adapters.files.json_rows import parse_json_object
    from hindgate.adapters.files.text import read_lines
    from hindgate.core import HindgateError
    from hindgate.core.values import parse
    from hindgate.graph import Gate

    gate = Gate(policy=policy)
    exit_code = exit_codes.OK
    for line_number, line in read_lines(file):
        row_id = None
        try:
            fields = parse_json_object(line, "cannot check it")
            row_id = fields.get("id", line_number)
            result = gate.check_row(parse(Row, fields, "cannot check it"))
            output.emit({"id": row_id, **result.model_dump(exclude={"decisions"})})
        except HindgateError as error:
            if exit_code == exit_codes.OK:
                exit_code = exit_codes.for_error(error)
            output.note(f"hindgate: {file}, line {line_number}: {error}")
            output.emit({"id": row_id, "line": line_number, "outcome": "error", "score": 0.0, "reasons": [str(error)]})
    raise Exit(exit_code)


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

    stages = calibration.run(files, output_file, risk, confidence, policy)
    output.result(stages, "\n".join(stage.summary for stage in stages), as_json)
    if any(stage.threshold is not None for stage in stages):
        output.note(f"Wrote {output_file}.")
    if any(stage.threshold is None for stage in stages):
        raise Exit(exit_codes.ERROR)
