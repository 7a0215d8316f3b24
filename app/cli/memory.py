"""`hindgate memories` and `hindgate forget`: listing, correcting and erasing what is remembered."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from hindgate.app.cli import output
from hindgate.app.cli.options import AsJson, Project

if TYPE_CHECKING:
    from hindgate.core import Fact

app = Typer()
memories = Typer(help="See, correct and remove what is remembered.", no_args_is_help=True)

User = Annotated[str | None, Option(help="Whose memory.")]
Knowledge = Annotated[str | None, Option(help="In place of a user: the shared knowledge of this name.")]
DocumentId = Annotated[str, Argument(help="From `hindgate memories list`.")]


def check_one_owner(user: str | None, knowledge: str | None) -> None:
    """Raise `InputError` unless exactly one of `--user` and `--knowledge` was given."""
    from hindgate.core import InputError

    if (user is None) == (knowledge is None):
        raise InputError("give either --user NAME or --knowledge NAME")


def _describe_fact(fact: "Fact") -> str:
    """Return a fact's line in a listing: its document's id, text, kind, day and source."""
    details: list[str] = [fact.kind]
    if fact.at:
        details.append(f"{fact.at:%Y-%m-%d}")
    if fact.source:
        details.append(fact.source)
    if fact.superseded_by:
        details.append(f"superseded by {fact.superseded_by}")
    return f"{fact.document_id}  {output.one_line(fact.text)}  ({', '.join(details)})"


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
        """Erase what the command names from this agent's stores. Return whether they had any."""
        return agent.forget(
            user=user, project=project, knowledge=knowledge, document_id=document_id, erased_elsewhere=erased_elsewhere
        )

    check_one_owner(user, knowledge)
    was_stored = False
    try:
        # A graph of the user's own may have its own checkpointer, ledger or memory.
        if user is not None and Settings.load().graph:
            was_stored = forget_through(agents.load())
    finally:
        if forget_through(Agent()):
            was_stored = True

    owner = user if knowledge is None else knowledge
    in_project = f" in {project}" if knowledge is None else ""
    if was_stored:
        text = f"Forgot {document_id or owner}{in_project}."
    elif document_id is None:
        text = f"Nothing is stored of {owner}{in_project}."
    else:
        raise NotFoundError(f"{owner} has no document {document_id!r}{in_project}; `hindgate memories list` shows ids")
    output.result({"forgotten": was_stored}, text, as_json)


@memories.command("list")
def list_(
    user: User = None,
    project: Project = "default",
    knowledge: Knowledge = None,
    offset: Annotated[int, Option(min=0, help="Leave out this many of the newest.")] = 0,
    limit: Annotated[int, Option(min=1, max=500, help="The size of the page.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List one page of memories, newest first."""
    from hindgate.graph import Agent

    check_one_owner(user, knowledge)
    page = Agent().memories(user=user, project=project, knowledge=knowledge, offset=offset, limit=limit)
    if as_json:
        output.emit(page)
        return
    for fact in page.facts:
        output.say(_describe_fact(fact))
    if page.next:
        output.note(f"There are more: add --offset {page.next}.")
    elif not page.facts:
        output.note("Nothing is stored there.")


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

    check_one_owner(user, knowledge)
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
