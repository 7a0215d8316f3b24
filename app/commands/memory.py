"""Writing to memory, and forgetting."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option, Typer

from hindgate.app import output
from hindgate.app.options import AsJson, Project, User

app = Typer()

Kind = StrEnum("Kind", ["fact", "constraint", "decision", "outcome"])
Status = StrEnum("Status", ["stated", "proposed", "approved", "executed", "failed"])


@app.command()
def remember(
    text: Annotated[str, Argument(help="What to remember.")],
    user: User,
    project: Project = "default",
    agent: Annotated[str, Option(help="Recorded as the source.")] = "user",
    document_id: Annotated[str | None, Option(help="Using an id again replaces its document.")] = None,
    kind: Annotated[Kind, Option(case_sensitive=False)] = Kind.fact,
    status: Annotated[Status | None, Option(help="A decision is approved unless it is proposed.")] = None,
    at: Annotated[str | None, Option(help="When it happened, as in 2026-03-14T09:00. Default: now.")] = None,
    supersedes: Annotated[str | None, Option(help="The document that this one outdates.")] = None,
    entity: Annotated[list[str] | None, Option(help="A name that links it to other memories.")] = None,
    as_json: AsJson = False,
) -> None:
    """Store a memory, and say what was stored."""
    from hindgate.core import Note
    from hindgate.core.values import parse
    from hindgate.graph import Agent

    fields = {"document_id": document_id, "kind": kind.value, "status": status and status.value, "at": at}
    more = {"source": agent, "supersedes": supersedes, "entities": entity or ()}
    notes = [parse(Note, {"text": text, **fields, **more}, "cannot remember it")]
    stored = Agent().remember(notes, user=user, project=project)
    if as_json:
        output.emit({"stored": stored})
        return
    for each in stored:
        facts = f"{each.facts} fact{'s' * (each.facts != 1)}"
        output.say(f"Stored {each.document_id}: {each.kind}, {facts}, at {each.at:%Y-%m-%d %H:%M} UTC.")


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
