"""`hindgate replay`: trying a policy on recorded requests."""

from typing import Annotated

from typer import Option, Typer

from hindgate.app.cli import output
from hindgate.app.cli.options import AsJson

app = Typer()


@app.command()
def replay(
    policy: Annotated[str, Option(help="The policy to try: default, baseline, or a TOML file.")],
    since: Annotated[str | None, Option(help="Only decisions from this time on.")] = None,
    as_json: AsJson = False,
) -> None:
    """List what another policy would have changed. Calls no model and no tool."""
    from hindgate.adapters.files.dates import Dates
    from hindgate.domains import retail
    from hindgate.governance.replay import replayed
    from hindgate.wiring.parts import open_ledger
    from hindgate.wiring.settings import Settings

    ledger = open_ledger(None, Settings.load())
    policy_for = retail.policy_chooser(policy)
    start = None if since is None else Dates(None).read(since)
    entries = ledger.audit.entries(since=start, with_payloads=True)

    counts = {"same": 0, "changed": 0, "undecidable": 0, "erased": 0}
    differences = []
    for decision in replayed(entries, policy_for):
        counts[decision.result] += 1
        if decision.result in ("changed", "undecidable"):
            differences.append(decision)

    if as_json:
        output.emit({"policy": policy, **counts, "decisions": differences})
        return
    rows = [
        (
            decision.number,
            decision.tool or decision.stage,
            decision.result,
            decision.was,
            decision.now or "?",
            "; ".join(decision.reasons),
        )
        for decision in differences
    ]
    if rows:
        output.table(rows, "entry", "what", "result", "was", "now", "why")
    summary = ", ".join(f"{count} {result}" for result, count in counts.items())
    output.say(f"Under {policy}: {summary}.")
