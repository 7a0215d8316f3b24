"""Trying a policy on recorded requests."""

from collections import Counter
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

    ledger, policy_for = open_ledger(None, Settings.load()), retail.policy_chooser(policy)
    entries = ledger.audit.entries(since=None if since is None else Dates(None).read(since), with_payloads=True)
    counts, differing = Counter(dict.fromkeys(("same", "changed", "undecidable", "erased"), 0)), []
    for each in replayed(entries, policy_for):
        counts[each.result] += 1
        differing += [each] if each.result in ("changed", "undecidable") else []
    if as_json:
        output.emit({"policy": policy, **counts, "decisions": differing})
        return
    rows = [(d.number, d.tool or d.stage, d.result, d.was, d.now or "?", "; ".join(d.reasons)) for d in differing]
    if rows:
        output.table(rows, "entry", "what", "result", "was", "now", "why")
    output.say(f"Under {policy}: " + ", ".join(f"{count} {result}" for result, count in counts.items()) + ".")
