"""Reading and checking the audit log."""

import json
import re
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option, Typer

from hindgate.app.cli import output
from hindgate.app.cli.options import AsJson, Project

if TYPE_CHECKING:
    from hindgate.adapters.ledger.audit import AuditLog
    from hindgate.core.audit import Logged

app = Typer(help="Every decision on record.", no_args_is_help=True)

AgentId = Annotated[str | None, Option("--agent", help="Only this agent's.")]
Tool = Annotated[str | None, Option(help="Only this tool's.")]
Ruled = Annotated[Literal["ALLOW", "DENY", "REFER", "REQUIRE_APPROVAL", "MONITOR"] | None, Option(case_sensitive=False)]
Kind = Annotated[Literal["gate", "action", "human", "external", "erasure"] | None, Option()]
Request = Annotated[str | None, Option(help="Only this request or correlation id.")]
Whose = Annotated[str | None, Option(help="Only this user's, in --project.")]
Since = Annotated[str | None, Option(help="From this time on, as in 2026-03-14.")]
Until = Annotated[str | None, Option(help="Before this time.")]


def _log() -> "AuditLog":
    from hindgate.wiring.parts import open_ledger
    from hindgate.wiring.settings import Settings

    return open_ledger(None, Settings.load()).audit


def _entries(user: str | None, project: str, since: str | None, until: str | None, **more: Any) -> "Iterator[Logged]":
    from hindgate.adapters.files.dates import Dates
    from hindgate.core.values import Scope, parse

    scope = None if user is None else parse(Scope, {"user": user, "project": project}, "scope")
    start, end = (None if text is None else Dates().read(text) for text in (since, until))
    return _log().entries(scope=scope, since=start, until=end, **more)


def _row(logged: "Logged") -> tuple[object, ...]:
    entry = logged.entry
    what, reasons = entry.tool_name or entry.stage, " ".join(entry.reason_codes)
    return logged.number, f"{entry.at:%Y-%m-%d %H:%M}", entry.kind, entry.action, entry.agent_id, what, reasons


@app.command("list")
def list_(
    agent: AgentId = None,
    tool: Tool = None,
    action: Ruled = None,
    kind: Kind = None,
    request: Request = None,
    user: Whose = None,
    project: Project = "default",
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, Option(min=1, max=100_000, help="At most this many. `export` gives all.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List entries, newest first."""
    from hindgate.governance.export import flat

    equal = {"agent_id": agent, "tool_name": tool, "action": action, "kind": kind, "correlation_id": request}
    found = list(islice(_entries(user, project, since, until, newest_first=True, **equal), limit + 1))
    if as_json:
        output.emit([flat(logged) for logged in found[:limit]])
    elif found:
        rows = map(_row, found[:limit])
        output.table(rows, "entry", "at (UTC)", "kind", "decision", "agent", "what", "reasons")
    else:
        output.say("No entry matches.")
    if len(found) > limit:
        output.note("There are more: raise --limit, or use `hindgate audit export`.")


@app.command()
def show(entry: Annotated[str, Argument(help="Its number or id.")], as_json: AsJson = False) -> None:
    """Show an entry with its payload: who, what, and on which evidence."""
    from hindgate.core import NotFoundError
    from hindgate.governance.export import flat

    which: dict[str, Any] = {"number": int(entry)} if re.fullmatch(r"[0-9]{1,18}", entry) else {"id": entry}
    logged = next(_log().entries(with_payloads=True, **which), None)
    if logged is None:
        raise NotFoundError(f"no audit entry {entry!r}; see `hindgate audit list`")
    shown = flat(logged)
    if as_json:
        output.emit({**shown, "payload": logged.payload})
        return
    shown |= {"reason_codes": " ".join(logged.entry.reason_codes)}
    output.table((name, value) for name, value in shown.items() if name != "payload" and value not in (None, ""))
    output.say("The payload was erased." if logged.payload is None else json.dumps(logged.payload, indent=2))


@app.command()
def export(
    format: Annotated[Literal["csv", "jsonl"], Option()] = "jsonl",
    path: Annotated[Path | None, Option("--output", help="A new file. Default: standard output.")] = None,
    payloads: Annotated[bool, Option("--payloads", help="With users' text. Only for jsonl.")] = False,
    agent: AgentId = None,
    tool: Tool = None,
    action: Ruled = None,
    kind: Kind = None,
    request: Request = None,
    user: Whose = None,
    project: Project = "default",
    since: Since = None,
    until: Until = None,
) -> None:
    """Write every matching entry, oldest first."""
    from hindgate.core import InputError
    from hindgate.governance.export import write_csv, write_jsonl

    if payloads and format == "csv":
        raise InputError("a payload does not fit a cell; use --format jsonl")
    if path and path.exists():
        raise InputError(f"{path} exists; choose another --output")
    equal = {"agent_id": agent, "tool_name": tool, "action": action, "kind": kind, "correlation_id": request}
    entries = _entries(user, project, since, until, with_payloads=payloads, **equal)
    # Without the byte order mark, Excel reads a file in the local code page.
    write, encoding = (write_csv, "utf-8-sig") if format == "csv" else (write_jsonl, "utf-8")
    if path is None:
        write(entries, sys.stdout)
        return
    with path.open("x", encoding=encoding, newline="") as file:
        write(entries, file)


@app.command()
def verify(
    head: Annotated[str | None, Option(help="A head that an earlier check printed, as NUMBER:HASH.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check the chain, and name the first entry that was changed or removed. Exits 1 if there is one."""
    from hindgate.core import InputError

    saved = re.fullmatch(r"([1-9][0-9]{0,17}):([0-9a-f]{64})|0:", (head or "").strip())
    if head is not None and not saved:
        raise InputError("--head must be NUMBER:HASH, as `hindgate audit verify` printed it")
    found = _log().verify((int(saved[1]), saved[2]) if saved and saved[1] else None)
    if as_json:
        output.emit(found)
    elif found.problem:
        output.say(f"Broken: entry {found.broken_at} {found.problem}.")
    else:
        output.say(f"Intact: {found.entries} entries, {found.erased} with the payload erased.\nHead: {found.head}")
    if found.problem:
        raise Exit(1)


@app.command()
def anomalies(
    hours: Annotated[int, Option(min=1, max=100_000, help="The recent window.")] = 24,
    baseline_days: Annotated[int, Option(min=1, max=10_000, help="The time before it to compare with.")] = 30,
    alpha: Annotated[float, Option(min=0, max=0.5, help="The chance of any false alarm.")] = 0.01,
    agent: AgentId = None,
    tool: Tool = None,
    as_json: AsJson = False,
) -> None:
    """List agents and tools whose denial rate left its own baseline."""
    from hindgate.policies.audit.anomalies import find

    recent_from = datetime.now(UTC) - timedelta(hours=hours)
    entries = _log().entries(since=recent_from - timedelta(days=baseline_days), agent_id=agent, tool_name=tool)
    found = find((logged.entry for logged in entries), recent_from, alpha)
    if as_json:
        output.emit(found)
        return
    rows = [
        (a.agent_id, a.subject, *(f"{t.denied}/{t.total}" for t in (a.baseline, a.recent)), f"{a.p_value:.1g}")
        for a in found.anomalies
    ]
    if rows:
        output.table(rows, "agent", "what", "denied before", "denied now", "p")
    output.say(f"{len(rows)} of {found.tested} left their baseline. {found.without_baseline} have none yet.")


@app.command()
def verdicts(since: Since = None) -> None:
    """Print operators' verdicts on held drafts and questions, as rows for `calibrate`."""
    from hindgate.governance import replay

    for row in replay.operator_labels(_entries(None, "default", since, None, kind="human", with_payloads=True)):
        output.emit(row)
