"""`hindgate audit`: reading, exporting and checking the audit log."""

import json
import re
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option, Typer

from hindgate.app.cli import exit_codes, output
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

_ENTRY_NUMBER = re.compile(r"[0-9]{1,18}")
# An entry's number and its SHA-256, as in "42:9f86…0a08". The head of an empty log is "0:".
_HEAD = re.compile(r"(?P<number>[1-9][0-9]{0,17}):(?P<hash>[0-9a-f]{64})|0:")


def _open_audit_log() -> "AuditLog":
    """Return the audit log of the ledger that the settings name."""
    from hindgate.wiring.parts import open_ledger
    from hindgate.wiring.settings import Settings

    return open_ledger(None, Settings.load()).audit


def _find_entries(
    user: str | None, project: str, since: str | None, until: str | None, **options: Any
) -> "Iterator[Logged]":
    """Return the audit entries of a user in a project, between two times as they were typed.

    A `user`, `since` or `until` of None sets no filter. `options` go to `AuditLog.entries`.
    """
    from hindgate.adapters.files.dates import Dates
    from hindgate.core.values import Scope, parse

    scope = None if user is None else parse(Scope, {"user": user, "project": project}, "scope")
    start = None if since is None else Dates().read(since)
    end = None if until is None else Dates().read(until)
    return _open_audit_log().entries(scope=scope, since=start, until=end, **options)


def _table_row(logged: "Logged") -> tuple[object, ...]:
    """Return an audit entry's cells in the table that `audit list` prints."""
    entry = logged.entry
    return (
        logged.number,
        f"{entry.at:%Y-%m-%d %H:%M}",
        entry.kind,
        entry.action,
        entry.agent_id,
        entry.tool_name or entry.stage,
        " ".join(entry.reason_codes),
    )


def _parse_head(text: str) -> tuple[int, str] | None:
    """Return the entry number and hash in "NUMBER:HASH", or None for an empty log's head, "0:".

    A head is the log's last entry as `audit verify` printed it. Other text raises `InputError`.
    """
    from hindgate.core import InputError

    match = _HEAD.fullmatch(text.strip())
    if not match:
        raise InputError("--head must be NUMBER:HASH, as `hindgate audit verify` printed it")
    if match["number"] is None:
        return None
    return int(match["number"]), match["hash"]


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
    from hindgate.governance.export import to_row

    filters = {"agent_id": agent, "tool_name": tool, "action": action, "kind": kind, "correlation_id": request}
    matches = _find_entries(user, project, since, until, newest_first=True, **filters)
    entries = list(islice(matches, limit + 1))  # one more than is shown, to learn if there are more
    if as_json:
        output.emit([to_row(logged) for logged in entries[:limit]])
    elif entries:
        rows = map(_table_row, entries[:limit])
        output.table(rows, "entry", "at (UTC)", "kind", "decision", "agent", "what", "reasons")
    else:
        output.say("No entry matches.")
    if len(entries) > limit:
        output.note("There are more: raise --limit, or use `hindgate audit export`.")


@app.command()
def show(entry: Annotated[str, Argument(help="Its number or id.")], as_json: AsJson = False) -> None:
    """Show an entry with its payload: who, what, and on which evidence."""
    from hindgate.core import NotFoundError
    from hindgate.governance.export import to_row

    selector: dict[str, Any] = {"number": int(entry)} if _ENTRY_NUMBER.fullmatch(entry) else {"id": entry}
    logged = next(_open_audit_log().entries(with_payloads=True, **selector), None)
    if logged is None:
        raise NotFoundError(f"no audit entry {entry!r}; see `hindgate audit list`")
    fields = to_row(logged)
    if as_json:
        output.emit({**fields, "payload": logged.payload})
        return
    fields["reason_codes"] = " ".join(logged.entry.reason_codes)
    output.table((name, value) for name, value in fields.items() if name != "payload" and value not in (None, ""))
    if logged.payload is None:
        output.say("The payload was erased.")
    else:
        output.say(json.dumps(logged.payload, indent=2))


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
    filters = {"agent_id": agent, "tool_name": tool, "action": action, "kind": kind, "correlation_id": request}
    entries = _find_entries(user, project, since, until, with_payloads=payloads, **filters)
    write = write_csv if format == "csv" else write_jsonl
    if path is None:
        write(entries, sys.stdout)
        return
    # Without the byte order mark, Excel reads a file in the local code page.
    encoding = "utf-8-sig" if format == "csv" else "utf-8"
    with path.open("x", encoding=encoding, newline="") as file:
        write(entries, file)


@app.command()
def verify(
    head: Annotated[str | None, Option(help="A head that an earlier check printed, as NUMBER:HASH.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check the chain, and name the first entry that was changed or removed. Exits 1 if there is one."""
    saved_head = None if head is None else _parse_head(head)
    result = _open_audit_log().verify(saved_head)
    if as_json:
        output.emit(result)
    elif result.problem:
        output.say(f"Broken: entry {result.broken_at} {result.problem}.")
    else:
        output.say(f"Intact: {result.entries} entries, {result.erased} with the payload erased.")
        output.say(f"Head: {result.head}")
    if result.problem:
        raise Exit(exit_codes.ERROR)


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
    baseline_from = recent_from - timedelta(days=baseline_days)
    entries = _open_audit_log().entries(since=baseline_from, agent_id=agent, tool_name=tool)
    report = find((logged.entry for logged in entries), recent_from, alpha)
    if as_json:
        output.emit(report)
        return
    rows = []
    for anomaly in report.anomalies:
        denied_before = f"{anomaly.baseline.denied}/{anomaly.baseline.total}"
        denied_now = f"{anomaly.recent.denied}/{anomaly.recent.total}"
        rows.append((anomaly.agent_id, anomaly.subject, denied_before, denied_now, f"{anomaly.p_value:.1g}"))
    if rows:
        output.table(rows, "agent", "what", "denied before", "denied now", "p")
    output.say(f"{len(rows)} of {report.tested} left their baseline. {report.without_baseline} have none yet.")


@app.command()
def verdicts(since: Since = None) -> None:
    """Print operators' verdicts on held drafts and questions, as rows for `calibrate`."""
    from hindgate.governance import replay

    entries = _find_entries(user=None, project="default", since=since, until=None, kind="human", with_payloads=True)
    for row in replay.operator_labels(entries):
        output.emit(row)
