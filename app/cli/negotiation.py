"""`hindgate negotiation` and `hindgate brief`: recording what happened, and preparing a renewal."""

import shutil
import textwrap
from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option, Typer

from hindgate.app.cli import exit_codes, output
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

_COLUMN_SEPARATOR = " | "
_MIN_TERMINAL_WIDTH = 80
_DEFAULT_TERMINAL_WIDTH = 120


def _build_desk(
    won_at: str, proven_wins: int | None, least_ask: str, stretch: str, floor: str, **desk_options: Any
) -> "Desk":
    """Return a negotiation desk with the strategy that the command's options give.

    The texts are shares as typed, such as "8%". An empty one, or None, keeps the default.
    """
    from hindgate.core import parse
    from hindgate.domains.negotiation.desk import Desk
    from hindgate.domains.negotiation.tactics import Strategy

    scoring = _read_shares(won_at=won_at, least_ask=least_ask)
    if proven_wins:
        scoring["proven_wins"] = proven_wins
    fields = {"scoring": scoring, **_read_shares(stretch=stretch, floor=floor)}
    return Desk(parse(Strategy, fields, "settings"), **desk_options)


def _read_shares(**options: str) -> dict[str, float | None]:
    """Return the options that are not empty as fractions: `won_at="8%"` gives {"won_at": 0.08}."""
    from hindgate.domains.negotiation.records import share

    shares = {}
    for name, text in options.items():
        if text:
            flag = "--" + name.replace("_", "-")
            shares[name] = share(text, flag)
    return shares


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
        vendor = vendor or sample.VENDOR
        scope = sample.SCOPE
        benchmarks = benchmarks or sample.BENCHMARKS
    elif not (vendor and user):
        raise InputError("name a vendor and --user, or try --demo")
    market = records.read_benchmarks(benchmarks, date_order, output.note) if benchmarks else []
    desk_options: dict[str, Any] = {"benchmarks": market}
    if worker:
        desk_options["worker"] = None  # which means the configured model
    desk = _build_desk(won_at, proven_wins, least_ask, stretch, floor, **desk_options)
    if demo:
        output.note("Loading a fictional history, then checking two briefs.")
        desk.record(records.read_negotiations(sample.HISTORY), **scope)

    side_by_side = compare or demo
    memory_settings = (True, False) if side_by_side else (memory,)
    briefs = [desk.brief(vendor, **scope, memory=use_memory, judge=judge) for use_memory in memory_settings]
    if not as_json:
        _print_briefs(briefs)
    elif side_by_side:
        output.emit({"memory_on": briefs[0], "memory_off": briefs[1]})
    else:
        output.emit(briefs[0])
    if any(brief.outcome != "answered" for brief in briefs):
        raise Exit(exit_codes.NEEDS_OPERATOR)


def _print_briefs(briefs: "list[Brief]") -> None:
    """Print briefs side by side across the terminal, and then the sources of each."""
    terminal_width = shutil.get_terminal_size((_DEFAULT_TERMINAL_WIDTH, 0)).columns
    separators_width = len(_COLUMN_SEPARATOR) * (len(briefs) - 1)
    width = (max(_MIN_TERMINAL_WIDTH, terminal_width) - separators_width) // len(briefs)
    columns = [_wrap_brief(brief, width) for brief in briefs]
    for row in zip_longest(*columns, fillvalue=""):
        output.say(_COLUMN_SEPARATOR.join(cell.ljust(width) for cell in row).rstrip())
    for brief in briefs:
        _print_sources(brief)


def _wrap_brief(brief: "Brief", width: int) -> list[str]:
    """Return a brief's heading, text and reasons as lines of at most this width."""
    lines = [f"{brief.vendor}, {_memory_label(brief)}", "=" * width, *brief.text.splitlines()]
    if brief.reasons:
        lines.append(f"Reasons: {', '.join(brief.reasons)}")
    wrapped_lines = []
    for line in lines:
        pieces = textwrap.wrap(line, width, subsequent_indent="   ")
        wrapped_lines += pieces or [""]
    return wrapped_lines


def _print_sources(brief: "Brief") -> None:
    """Print what a brief cites, apart from the built-in priors.

    A citation drawn from outcomes has its memories under it, except the "History" count.
    """
    citations = [citation for citation in brief.citations if citation.source != "prior"]
    if citations:
        output.say(f"\nSources, {_memory_label(brief)}:")
    for citation in citations:
        output.say(f"[{citation.id}] {_format_day(citation.at)} ({citation.source}) {citation.text}")
        is_from_outcomes = citation.source in ("scoreboard", "negotiation")
        if is_from_outcomes and not citation.text.startswith("History"):
            _print_memories(citation.memories)


def _memory_label(brief: "Brief") -> str:
    return "memory on" if brief.memory else "memory off"


def _format_day(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d}" if time else "undated"


def _print_memories(memories: "list[Source]") -> None:
    """Print each memory's day and text on an indented line."""
    for memory in memories:
        output.say(f"      {_format_day(memory.at)}  {memory.text}")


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

    cells = {
        "id": id,
        "vendor": vendor,
        "tactic": tactic,
        "asked": asked,
        "achieved": achieved,
        "result": result,
        "approver": approver,
        "notes": notes,
    }
    episode = negotiation(cells, date or datetime.now(UTC))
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
    """Show a vendor's playbook, newest version first, with the memories behind each."""
    desk = _build_desk(won_at, proven_wins, least_ask, stretch, floor)
    book = desk.playbook(vendor, user=user, project=project)
    if as_json:
        output.emit(book)
        return
    if not book.versions:
        output.say(f"No history with {book.vendor}. Record a negotiation first.")
    if book.stale:
        output.note("The server has yet to write the latest outcomes into this playbook.")
    origin = book.origin.replace("_", " ")
    for number, version in reversed(list(enumerate(book.versions, 1))):
        output.say(f"Version {number}, {_format_day(version.at)}, from the {origin}\n{version.text}")
        _print_memories(version.memories)
        output.say()
