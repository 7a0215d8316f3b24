"""The negotiation domain: record what happened, and be briefed before the next renewal."""

import shutil
import textwrap
from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option, Typer

from hindgate.app.cli import output
from hindgate.app.cli.options import AsJson, Project, User

if TYPE_CHECKING:
    from hindgate.domains.negotiation.desk import Brief, Desk
    from hindgate.domains.negotiation.playbooks import Source

app = Typer()
negotiation = Typer(help="Record negotiations with vendors, and read their playbooks.", no_args_is_help=True)
app.add_typer(negotiation, name="negotiation")

Vendor = Annotated[str, Argument(help="The vendor's name. Case does not matter.")]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, Option(help="How to read a date such as 01/02/2025.")]
WonAt = Annotated[str, Option(help="The least discount that is a win.  [default: 8%]")]
ProvenWins = Annotated[int | None, Option(min=1, help="The wins that prove a tactic.  [default: 2]")]
LeastAsk = Annotated[str, Option(help="A loss after a smaller ask is inconclusive.  [default: 10%]")]
Stretch = Annotated[str, Option(help="How far above the best proven discount to open.  [default: 10%]")]
Floor = Annotated[str, Option(help="The least opening ask.  [default: 18%]")]


def _desk(won_at: str, proven_wins: int | None, least_ask: str, stretch: str, floor: str, **parts: Any) -> "Desk":
    from hindgate.core import parse
    from hindgate.domains.negotiation.desk import Desk
    from hindgate.domains.negotiation.records import share
    from hindgate.domains.negotiation.tactics import Strategy

    def shares(**given: str) -> dict[str, float | None]:
        return {name: share(text, f"--{name.replace('_', '-')}") for name, text in given.items() if text}

    scoring = shares(won_at=won_at, least_ask=least_ask) | ({"proven_wins": proven_wins} if proven_wins else {})
    return Desk(parse(Strategy, {"scoring": scoring, **shares(stretch=stretch, floor=floor)}, "settings"), **parts)


@app.command()
def brief(
    vendor: Vendor = "",
    user: User = "",
    project: Project = "default",
    memory: Annotated[bool, Option(help="Read memory.")] = True,
    judge: Annotated[bool, Option(help="Consult the judge. The invariants run either way.")] = True,
    compare: Annotated[bool, Option("--compare", help="Memory on and off, side by side.")] = False,
    demo: Annotated[bool, Option("--demo", help="Load a fictional history, and compare on that.")] = False,
    worker: Annotated[bool, Option("--worker", help="Have the configured model write the draft, not code.")] = False,
    benchmarks: Annotated[Path | None, Option(help="A CSV of vendor, date, discount and source.")] = None,
    date_order: DateOrder = None,
    won_at: WonAt = "",
    proven_wins: ProvenWins = None,
    least_ask: LeastAsk = "",
    stretch: Stretch = "",
    floor: Floor = "",
    as_json: AsJson = False,
) -> None:
    """Brief a buyer before a renewal. Exits 0 answered, 4 withheld, 1 error, 2 bad input."""
    from hindgate.core import InputError
    from hindgate.domains.negotiation import records, sample

    scope = {"user": user, "project": project}
    if demo:
        vendor, scope, benchmarks = vendor or sample.VENDOR, sample.SCOPE, benchmarks or sample.BENCHMARKS
    elif not (vendor and user):
        raise InputError("name a vendor and --user, or try --demo")
    market = records.read_benchmarks(benchmarks, date_order, output.note) if benchmarks else []
    parts = {"worker": None} if worker else {}
    desk = _desk(won_at, proven_wins, least_ask, stretch, floor, benchmarks=market, **parts)
    if demo:
        output.note("Loading a fictional history, then checking two briefs.")
        desk.record(records.read_negotiations(sample.HISTORY), **scope)
    modes = (True, False) if compare or demo else (memory,)
    briefs = [desk.brief(vendor, **scope, memory=mode, judge=judge) for mode in modes]
    if as_json:
        output.emit(briefs[0] if len(briefs) == 1 else {"memory_on": briefs[0], "memory_off": briefs[1]})
    else:
        _show(briefs)
    if any(each.outcome != "answered" for each in briefs):
        raise Exit(4)


def _show(briefs: "list[Brief]") -> None:
    width = (max(80, shutil.get_terminal_size((120, 0)).columns) + 3) // len(briefs) - 3
    columns = []
    for each in briefs:
        lines = [f"{each.vendor}, memory {'on' if each.memory else 'off'}", "=" * width, *each.text.splitlines()]
        lines += [f"Reasons: {', '.join(each.reasons)}"] if each.reasons else []
        columns.append([row for line in lines for row in textwrap.wrap(line, width, subsequent_indent="   ") or [""]])
    for row in zip_longest(*columns, fillvalue=""):
        output.say(" | ".join(cell.ljust(width) for cell in row).rstrip())
    for each in briefs:
        if remembered := [citation for citation in each.citations if citation.source != "prior"]:
            output.say(f"\nSources, memory {'on' if each.memory else 'off'}:")
        for citation in remembered:
            output.say(f"[{citation.id}] {_day(citation.at)} ({citation.source}) {citation.text}")
            if citation.source in ("scoreboard", "negotiation") and not citation.text.startswith("History"):
                _open(citation.memories)


def _day(at: datetime | None) -> str:
    return f"{at:%Y-%m-%d}" if at else "undated"


def _open(memories: "list[Source]") -> None:
    for memory in memories:
        output.say(f"      {_day(memory.at)}  {memory.text}")


@negotiation.command()
def record(
    vendor: Vendor,
    user: User,
    tactic: Annotated[str, Option(help="Such as multi-year, competitor-quote, or a name of your own.")],
    achieved: Annotated[str, Option(help="The discount off list, as 12% or 0.12. Negative if the price rose.")] = "",
    asked: Annotated[str, Option(help="The opening ask.")] = "",
    result: Annotated[str, Option(help="won, lost or backfired, to overrule the scoring.")] = "",
    approver: Annotated[str, Option(help="Who signed off the discount.")] = "",
    notes: Annotated[str, Option(help="What to watch for next time.")] = "",
    date: Annotated[datetime | None, Option(formats=["%Y-%m-%d"], help="Today, if left out.")] = None,
    id: Annotated[str, Option(help="Tells apart two uses of one tactic on one day.")] = "",
    project: Project = "default",
) -> None:
    """Record one negotiation. The same vendor, tactic and day replace the earlier record."""
    from hindgate.domains.negotiation.desk import Desk
    from hindgate.domains.negotiation.records import negotiation

    cells = {"id": id, "vendor": vendor, "tactic": tactic, "asked": asked, "achieved": achieved, "result": result}
    episode = negotiation({**cells, "approver": approver, "notes": notes}, date or datetime.now(UTC))
    Desk().record([episode], user=user, project=project)
    output.say(f"Recorded {episode.id}: {episode.text}")


@negotiation.command("import")
def import_(
    file: Annotated[Path, Argument(help="A CSV of vendor, date, tactic and achieved.")],
    user: User,
    project: Project = "default",
    date_order: DateOrder = None,
) -> None:
    """Record a spreadsheet's negotiations. Importing it again adds nothing."""
    from hindgate.domains.negotiation.desk import Desk
    from hindgate.domains.negotiation.records import read_negotiations

    episodes = read_negotiations(file, date_order, output.note)
    Desk().record(episodes, user=user, project=project)
    output.say(f"Negotiations recorded: {len(episodes)}")


@negotiation.command()
def note(vendor: Vendor, text: str, user: User, project: Project = "default") -> None:
    """Remember something to watch for with a vendor."""
    from hindgate.domains.negotiation.desk import Desk

    Desk().note(vendor, text, user=user, project=project)
    output.say("Noted.")


@negotiation.command()
def playbook(
    vendor: Vendor,
    user: User,
    project: Project = "default",
    won_at: WonAt = "",
    proven_wins: ProvenWins = None,
    least_ask: LeastAsk = "",
    stretch: Stretch = "",
    floor: Floor = "",
    as_json: AsJson = False,
) -> None:
    """A vendor's playbook, newest version first, with the memories behind each."""
    book = _desk(won_at, proven_wins, least_ask, stretch, floor).playbook(vendor, user=user, project=project)
    if as_json:
        output.emit(book)
        return
    if not book.versions:
        output.say(f"No history with {book.vendor}. Record a negotiation first.")
    if book.stale:
        output.note("The server has yet to write the latest outcomes into this playbook.")
    for number, version in reversed(list(enumerate(book.versions, 1))):
        output.say(f"Version {number}, {_day(version.at)}, from the {book.origin.replace('_', ' ')}\n{version.text}")
        _open(version.memories)
        output.say()
