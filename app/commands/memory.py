"""Writing to memory, and forgetting."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from hindgate.app import output
from hindgate.app.commands.options import AsJson, Project, User

app = Typer()

Kind = Literal["fact", "constraint", "decision", "outcome"]
Order = Literal["dmy", "mdy"]
Status = Literal["stated", "proposed", "approved", "executed", "failed"]


@app.command()
def remember(
    user: User,
    text: Annotated[str | None, Argument(help="What to remember.")] = None,
    file: Annotated[
        Path | None,
        Option(help="JSON, JSON Lines, CSV, Markdown, text, a chat or an export. Other options are defaults."),
    ] = None,
    project: Project = "default",
    agent: Annotated[str, Option(help="Recorded as the source.")] = "user",
    document_id: Annotated[str | None, Option(help="Using an id again replaces its document.")] = None,
    kind: Annotated[Kind, Option(case_sensitive=False)] = "fact",
    status: Annotated[Status | None, Option(help="A decision is approved unless it is proposed.")] = None,
    at: Annotated[str | None, Option(help="When it happened, as in 2026-03-14T09:00. Default: now.")] = None,
    date_order: Annotated[Order | None, Option(case_sensitive=False, help="How to read 01/02/2024.")] = None,
    text_column: Annotated[str | None, Option(help="The file's column that holds the note.")] = None,
    time_column: Annotated[str | None, Option(help="The file's column that says when.")] = None,
    speaker_column: Annotated[str | None, Option(help="The file's column that says who.")] = None,
    private_notes: Annotated[bool, Option("--private-notes", help="Take Zendesk's private notes too.")] = False,
    supersedes: Annotated[str | None, Option(help="The document that this one outdates.")] = None,
    entity: Annotated[list[str] | None, Option(help="A name that links it to other memories.")] = None,
    as_json: AsJson = False,
) -> None:
    """Store a memory or a file of them, and say what was stored."""
    from hindgate.adapters.files.dates import Dates
    from hindgate.core import InputError, Note
    from hindgate.core.values import parse
    from hindgate.graph import read_notes

    if (text is None) == (file is None):
        raise InputError("give either TEXT or --file F")
    try:
        when = None if at is None else Dates(date_order).read(at)
    except InputError as error:
        raise InputError(f"--at: {error}") from None
    fields = {"document_id": document_id, "kind": kind, "status": status, "at": when}
    defaults = {**fields, "source": agent, "supersedes": supersedes, "entities": entity or ()}
    if file is None:
        notes = [parse(Note, {"text": text, **defaults}, "cannot remember it")]
    else:
        notes = read_notes(
            file,
            defaults=defaults,
            date_order=date_order,
            notice=output.note,
            text_column=text_column,
            time_column=time_column,
            speaker_column=speaker_column,
            private_notes=private_notes,
        )
        output.note(f"Notes to store: {len(notes)}. If this is interrupted, run it again.")

    from hindgate.graph import Agent  # slow to import, so bad input is refused first

    def progress(done: int) -> None:
        output.note(f"{done} of {len(notes)}")

    stored = Agent().remember(notes, user=user, project=project, progress=progress if file else None)
    if as_json:
        output.emit({"stored": stored})
    elif file:
        output.say(f"Stored {_counted(len(stored), 'note')} as {_counted(sum(s.facts for s in stored), 'fact')}.")
    else:
        (one,) = stored
        output.say(
            f"Stored {one.document_id}: {one.kind}, {_counted(one.facts, 'fact')}, at {one.at:%Y-%m-%d %H:%M} UTC."
        )


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


@app.command()
def forget(
    user: User,
    project: Project = "default",
    document_id: Annotated[str | None, Option(help="Only this document. Default: the whole scope.")] = None,
    as_json: AsJson = False,
) -> None:
    """Remove a document, or everything about a user in a project."""
    from hindgate.core import NotFoundError
    from hindgate.graph import Agent

    found = Agent().forget(user=user, project=project, document_id=document_id)
    if document_id is not None and not found:
        raise NotFoundError(f"{user} has no document {document_id!r} in {project}; `hindgate recall` shows ids")
    if as_json:
        output.emit({"forgotten": found})
    else:
        output.say(
            f"Forgot {document_id or user} in {project}." if found else f"Nothing is stored of {user} in {project}."
        )
