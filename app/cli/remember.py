"""`hindgate remember`: storing one note, or a file of them."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from hindgate.app.cli import output
from hindgate.app.cli.memory import Knowledge, User, check_one_owner
from hindgate.app.cli.options import AsJson, Project

if TYPE_CHECKING:
    from hindgate.adapters.files.exports.owners import OwnedNote
    from hindgate.core import Note, Stored

app = Typer()

Kind = Literal["fact", "constraint", "decision", "outcome"]
Order = Literal["dmy", "mdy"]
Status = Literal["stated", "proposed", "approved", "executed", "failed"]
NotesByUser = dict[str | None, list["Note"]]
"""The notes to store for each user. Those of shared knowledge are under None."""

_MAX_SPEAKER_LIST_CHARS = 300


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
    from hindgate.adapters.files.notes import read_owned_notes
    from hindgate.core import InputError, Note
    from hindgate.core.values import parse

    if (text is None) == (file is None):
        raise InputError("give either TEXT or --file F")
    if not all_users:
        check_one_owner(user, knowledge)
    elif file is None or (user, knowledge, export_user) != (None, None, None):
        raise InputError("--all-users needs --file, and takes the place of --user, --knowledge and --export-user")

    defaults = {
        "document_id": document_id,
        "kind": kind,
        "status": status,
        "at": _read_time(at, date_order),
        "source": agent or _default_source(knowledge, file),
        "supersedes": supersedes,
        "entities": entity or (),
    }
    if file is None:
        note = parse(Note, {"text": text, **defaults}, "cannot remember it")
        _warn_of_unknown_speakers({user: [note]})
        _store_and_print_note(note, user, project, knowledge, as_json)
        return

    columns = Columns(text_column, time_column, speaker_column)
    owned_notes = read_owned_notes(file, defaults, columns, date_order, private_notes, customer, output.note)
    if all_users:
        notes_by_user = _group_by_user(file, owned_notes)
    else:
        notes_by_user = {user: _select_notes(file, owned_notes, user, export_user)}
    _warn_of_unknown_speakers(notes_by_user)
    stored = _store_notes(notes_by_user, project, knowledge)
    user_count = len(notes_by_user) if all_users else None
    output.result({"stored": stored}, _describe_import(stored, user_count), as_json)


def _read_time(text: str | None, date_order: Order | None) -> datetime | None:
    """Return the time that was typed for `--at`, or None if the option was left out."""
    from hindgate.adapters.files.dates import Dates
    from hindgate.core import InputError

    if text is None:
        return None
    try:
        return Dates(date_order).read(text)
    except InputError as error:
        raise InputError(f"--at: {error}") from None


def _default_source(knowledge: str | None, file: Path | None) -> str:
    """Return the source to record for a note when `--agent` is not given.

    It is "user" or, for shared knowledge, the name of the file or else of the knowledge.
    """
    if knowledge is None:
        return "user"
    return file.name if file else knowledge


def _group_by_user(file: Path, owned_notes: "Sequence[OwnedNote]") -> NotesByUser:
    """Return an export's notes for each of its users, whose names must be valid in a scope."""
    from hindgate.adapters.files.exports import owners
    from hindgate.core import Scope
    from hindgate.core.values import parse

    notes_by_user: NotesByUser = {}
    for owner, notes in owners.notes_by_owner(file, owned_notes, output.note).items():
        scope = parse(Scope, {"user": owner}, f"a user of {file}")
        notes_by_user[scope.user] = notes
    return notes_by_user


def _select_notes(
    file: Path, owned_notes: "Sequence[OwnedNote]", user: str | None, export_user: str | None
) -> "list[Note]":
    """Return the notes to take from a file that may hold those of many users.

    They are `export_user`'s, or else `user`'s if the file has that user. Otherwise they are all the
    notes, provided that the file does not have several users.
    """
    from hindgate.adapters.files.exports import owners

    if export_user is None and any(owner == user for owner, _ in owned_notes):
        export_user = user
    return owners.notes_of_user(file, owned_notes, export_user, output.note)


def _warn_of_unknown_speakers(notes_by_user: NotesByUser) -> None:
    """Print a warning for each user whose notes have speakers who could be either they or staff."""
    from hindgate.core import speakers

    for user, notes in notes_by_user.items():
        if not user:
            continue
        if unknown_speakers := speakers.unknown_speakers(speakers.assign_sides_by_name(notes, user)):
            names = ", ".join(sorted(unknown_speakers))[:_MAX_SPEAKER_LIST_CHARS]
            output.note(
                f"Any of these speakers may be {user}, so their words prove no promise: "
                f"{names}. Say who is with --customer."
            )


def _store_and_print_note(note: "Note", user: str | None, project: str, knowledge: str | None, as_json: bool) -> None:
    """Store one note for a user or in shared knowledge, and print what was stored."""
    from hindgate.graph import Agent  # slow to import, so bad input is refused first

    stored = Agent().remember(note, user=user, project=project, knowledge=knowledge)
    if as_json:
        output.emit({"stored": stored})
        return
    (document,) = stored
    facts = _with_count(document.facts, "fact")
    output.say(f"Stored {document.document_id}: {document.kind}, {facts}, at {document.at:%Y-%m-%d %H:%M} UTC.")


def _store_notes(notes_by_user: NotesByUser, project: str, knowledge: str | None) -> "list[Stored]":
    """Store each user's notes, printing the progress, and return all that was stored."""
    total = sum(len(notes) for notes in notes_by_user.values())
    output.note(f"Notes to store: {total}. If this is interrupted, run it again.")

    from hindgate.graph import Agent  # slow to import, so bad input is refused first

    stored: list[Stored] = []

    def print_progress(done_for_this_user: int) -> None:
        output.note(f"{len(stored) + done_for_this_user} of {total}")

    agent = Agent()
    for user, notes in notes_by_user.items():
        stored += agent.remember(notes, user=user, project=project, knowledge=knowledge, progress=print_progress)
    return stored


def _describe_import(stored: "Sequence[Stored]", user_count: int | None) -> str:
    """Return a line such as "Stored 3 notes as 5 facts, for 2 users." None leaves the users out."""
    notes = _with_count(len(stored), "note")
    facts = _with_count(sum(document.facts for document in stored), "fact")
    if user_count is None:
        return f"Stored {notes} as {facts}."
    return f"Stored {notes} as {facts}, for {_with_count(user_count, 'user')}."


def _with_count(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 fact" or "2 facts"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
