"""Writing to memory, seeing and correcting it, and forgetting."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from hindgate.app.cli import output
from hindgate.app.cli.options import AsJson, Project

app = Typer()
memories = Typer(help="See, correct and remove what is remembered.", no_args_is_help=True)

User = Annotated[str | None, Option(help="Whose memory.")]
Knowledge = Annotated[str | None, Option(help="In place of a user: the shared knowledge of this name.")]
DocumentId = Annotated[str, Argument(help="From `hindgate memories list`.")]

Kind = Literal["fact", "constraint", "decision", "outcome"]
Order = Literal["dmy", "mdy"]
Status = Literal["stated", "proposed", "approved", "executed", "failed"]


@app.command()
def remember(
    text: Annotated[str | None, Argument(help="What to remember.")] = None,
    file: Annotated[
        Path | None,
        Option(help="JSON, JSON Lines, CSV, Markdown, text, a chat or an export. Other options are defaults."),
    ] = None,
    user: User = None,
    project: Project = "default",
    knowledge: Knowledge = None,
    agent: Annotated[str | None, Option(help="Recorded as the source. For knowledge, the default is the file.")] = None,
    document_id: Annotated[str | None, Option(help="Using an id again replaces its document.")] = None,
    kind: Annotated[Kind, Option(case_sensitive=False)] = "fact",
    status: Annotated[Status | None, Option(help="A decision is approved unless it is proposed.")] = None,
    at: Annotated[str | None, Option(help="When it happened, as in 2026-03-14T09:00. Default: now.")] = None,
    date_order: Annotated[Order | None, Option(case_sensitive=False, help="How to read 01/02/2024.")] = None,
    text_column: Annotated[str | None, Option(help="The file's column that holds the note.")] = None,
    time_column: Annotated[str | None, Option(help="The file's column that says when.")] = None,
    speaker_column: Annotated[str | None, Option(help="The file's column that says who.")] = None,
    private_notes: Annotated[bool, Option("--private-notes", help="Take Zendesk's private notes too.")] = False,
    export_user: Annotated[
        str | None, Option(help="Whose notes to take from an export of many users. Default: those of --user.")
    ] = None,
    customer: Annotated[
        str | None, Option(help='The speaker who is the customer, in a chat that does not say. "" if all are staff.')
    ] = None,
    all_users: Annotated[
        bool, Option("--all-users", help="In place of --user: give each user of an export their own notes.")
    ] = False,
    supersedes: Annotated[str | None, Option(help="The document that this one outdates.")] = None,
    entity: Annotated[list[str] | None, Option(help="A name that links it to other memories.")] = None,
    as_json: AsJson = False,
) -> None:
    """Store a memory or a file of them, and say what was stored. A file of knowledge replaces its last edition."""
    from hindgate.adapters.files.columns import Columns
    from hindgate.adapters.files.dates import Dates
    from hindgate.adapters.files.exports import owners
    from hindgate.adapters.files.notes import read_owned_notes
    from hindgate.core import InputError, Note, Scope, Stored, speakers
    from hindgate.core.values import parse

    if (text is None) == (file is None):
        raise InputError("give either TEXT or --file F")
    if not all_users:
        _check_whose(user, knowledge)
    elif file is None or (user, knowledge, export_user) != (None, None, None):
        raise InputError("--all-users needs --file, and takes the place of --user, --knowledge and --export-user")
    try:
        when = None if at is None else Dates(date_order).read(at)
    except InputError as error:
        raise InputError(f"--at: {error}") from None
    source = agent or ("user" if knowledge is None else file.name if file else knowledge)
    fields = {"document_id": document_id, "kind": kind, "status": status, "at": when}
    defaults = {**fields, "source": source, "supersedes": supersedes, "entities": entity or ()}
    notes_by_user: dict[str | None, list[Note]]
    if file is None:
        notes_by_user = {user: [parse(Note, {"text": text, **defaults}, "cannot remember it")]}
    else:
        columns = Columns(text_column, time_column, speaker_column)
        owned = read_owned_notes(file, defaults, columns, date_order, private_notes, customer, output.note)
        if all_users:
            notes_by_user = {
                parse(Scope, {"user": owner}, f"a user of {file}").user: notes
                for owner, notes in owners.by_owner(file, owned, output.note).items()
            }
        else:
            if export_user is None and any(owner == user for owner, _ in owned):
                export_user = user
            notes_by_user = {user: owners.of_one(file, owned, export_user, output.note)}
    for name, notes in notes_by_user.items():
        if name and (unknown := speakers.unplaced(speakers.placed_by_name(notes, name))):
            output.note(
                f"Any of these speakers may be {name}, so their words prove no promise: "
                f"{', '.join(sorted(unknown))[:300]}. Say who is with --customer."
            )
    total = sum(map(len, notes_by_user.values()))
    if file:
        output.note(f"Notes to store: {total}. If this is interrupted, run it again.")

    from hindgate.graph import Agent  # slow to import, so bad input is refused first

    stored: list[Stored] = []

    def progress(done: int) -> None:
        output.note(f"{len(stored) + done} of {total}")

    store = Agent().remember
    for name, notes in notes_by_user.items():
        if file:
            stored += store(notes, user=name, project=project, knowledge=knowledge, progress=progress)
        else:
            stored += store(notes[0], user=name, project=project, knowledge=knowledge)
    if as_json:
        output.emit({"stored": stored})
    elif file:
        facts = _counted(sum(each.facts for each in stored), "fact")
        users = f", for {_counted(len(notes_by_user), 'user')}" if all_users else ""
        output.say(f"Stored {_counted(len(stored), 'note')} as {facts}{users}.")
    else:
        (one,) = stored
        output.say(
            f"Stored {one.document_id}: {one.kind}, {_counted(one.facts, 'fact')}, at {one.at:%Y-%m-%d %H:%M} UTC."
        )


def _check_whose(user: str | None, knowledge: str | None) -> None:
    from hindgate.core import InputError

    if (user is None) == (knowledge is None):
        raise InputError("give either --user NAME or --knowledge NAME")


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


@app.command()
def forget(
    user: User = None,
    project: Project = "default",
    knowledge: Knowledge = None,
    document_id: Annotated[str | None, Option(help="Only this document. Default: the whole scope.")] = None,
    as_json: AsJson = False,
    erased_elsewhere: Annotated[
        bool, Option("--erased-elsewhere", help="You have deleted the threads that an earlier run could not reach.")
    ] = False,
) -> None:
    """Remove a document, everything about a user in a project, or some shared knowledge."""
    from hindgate.app import agents
    from hindgate.core import NotFoundError
    from hindgate.graph import Agent
    from hindgate.wiring.settings import Settings

    def forget_through(agent: Agent) -> bool:
        return agent.forget(
            user=user, project=project, knowledge=knowledge, document_id=document_id, erased_elsewhere=erased_elsewhere
        )

    _check_whose(user, knowledge)
    found = False
    try:
        if user is not None and Settings.load().graph:  # it may have its own checkpointer, ledger or memory
            found = forget_through(agents.load())
    finally:
        found = forget_through(Agent()) or found
    whose, where = (user, f" in {project}") if knowledge is None else (knowledge, "")
    if document_id is not None and not found:
        raise NotFoundError(f"{whose} has no document {document_id!r}{where}; `hindgate memories list` shows ids")
    text = f"Forgot {document_id or whose}{where}." if found else f"Nothing is stored of {whose}{where}."
    output.result({"forgotten": found}, text, as_json)


@memories.command("list")
def listing(
    user: User = None,
    project: Project = "default",
    knowledge: Knowledge = None,
    offset: Annotated[int, Option(min=0, help="Leave out this many of the newest.")] = 0,
    limit: Annotated[int, Option(min=1, max=500, help="The size of the page.")] = 50,
    as_json: AsJson = False,
) -> None:
    """One page of memories, newest first."""
    from hindgate.graph import Agent

    _check_whose(user, knowledge)
    page = Agent().memories(user=user, project=project, knowledge=knowledge, offset=offset, limit=limit)
    if as_json:
        output.emit(page)
        return
    for fact in page.facts:
        marks = [fact.kind, f"{fact.at:%Y-%m-%d}" if fact.at else "", fact.source]
        marks.append(f"superseded by {fact.superseded_by}" if fact.superseded_by else "")
        output.say(f"{fact.document_id}  {' '.join(fact.text.split())}  ({', '.join(filter(None, marks))})")
    if page.next or not page.facts:
        output.note(f"There are more: add --offset {page.next}." if page.next else "Nothing is stored there.")


@memories.command()
def correct(
    document_id: DocumentId,
    text: Annotated[str, Argument(help="What it should say.")],
    user: User = None,
    project: Project = "default",
    knowledge: Knowledge = None,
    as_json: AsJson = False,
) -> None:
    """Store a new version. The old one stays as history, and supports no answer."""
    from hindgate.graph import Agent

    _check_whose(user, knowledge)
    stored = Agent().correct(document_id, text, user=user, project=project, knowledge=knowledge)
    output.result(stored, f"Stored {stored.document_id}, which supersedes {document_id}.", as_json)


@memories.command()
def remove(
    document_id: DocumentId,
    user: User = None,
    project: Project = "default",
    knowledge: Knowledge = None,
    as_json: AsJson = False,
) -> None:
    """Erase one memory, with the versions that it corrects."""
    forget(user, project, knowledge, document_id, as_json)
