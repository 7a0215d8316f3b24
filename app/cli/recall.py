"""Reading memory as `ask` would."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from hindgate.app.cli import output
from hindgate.app.cli.options import AsJson, Limit, PolicyName, Project, User

if TYPE_CHECKING:
    from hindgate.core import Snapshot

app = Typer()


@app.command()
def recall(
    user: User,
    text: Annotated[str | None, Argument(help="The message.")] = None,
    file: Annotated[Path | None, Option(help="JSON Lines of {id, question, history: [{role, text}]}.")] = None,
    project: Project = "default",
    walk: Annotated[bool | None, Option(help="Default: as the policy says for the judge.")] = None,
    as_of: Annotated[str | None, Option(help="Memory as it was at this time. A date means its start, in UTC.")] = None,
    limit: Limit = None,
    policy: PolicyName = None,
    as_json: AsJson = False,
) -> None:
    """Print the snapshot that `ask` would use, and how each fact was reached."""
    from hindgate.adapters.files import json_rows
    from hindgate.adapters.files.dates import Dates
    from hindgate.adapters.files.text import lines
    from hindgate.core import HindgateError, InputError
    from hindgate.graph import Agent, build_graph

    if (text is None) == (file is None):
        raise InputError("give either a message or --file")
    moment = None if as_of is None else Dates(None).read(as_of)
    agent = Agent(build_graph(policy=policy, checkpointer=False))
    asked: dict[str, Any] = {"user": user, "project": project, "walk": walk, "as_of": moment, "limit": limit}
    if file is None:
        snapshot = agent.recall(text or "", **asked)
        output.result(snapshot, "\n".join(drawn(snapshot)), as_json)
        return
    code = 0
    for number, line in lines(file):
        id = None
        try:
            row = json_rows.json_object(line, "cannot recall")
            id = row.get("id", number)
            snapshot = agent.recall(row.get("question", ""), history=_history(row.get("history") or []), **asked)
            output.emit({"id": id, "facts": snapshot.facts})
        except HindgateError as error:
            code = code or (2 if isinstance(error, InputError) else 1)
            output.note(f"hindgate: {file}, line {number}: {error}")
            output.emit({"id": id, "line": number, "facts": [], "error": str(error)})
    raise Exit(code)


def _history(turns: Any) -> Any:
    """Transcripts have many names for the assistant. Anything malformed is left for validation to name."""
    if not isinstance(turns, list) or not all(isinstance(turn, dict) for turn in turns):
        return turns
    roles = (
        "user" if str(turn.get("role")).lower() in ("user", "human", "customer") else "assistant" for turn in turns
    )
    return [
        {"role": role, "text": turn.get("text", turn.get("content"))} for role, turn in zip(roles, turns, strict=True)
    ]


def drawn(snapshot: "Snapshot") -> Iterator[str]:
    for fact in snapshot.facts:
        marks = [fact.kind, f"{fact.at:%Y-%m-%d}" if fact.at else "undated", fact.document_id]
        marks += [f"from {fact.knowledge}"] if fact.knowledge else []
        marks += [f"superseded by {fact.superseded_by}"] if fact.superseded_by else []
        scores = [f"{name} {fact.scores[name]:.2f}" for name in ("semantic", "judge") if name in fact.scores]
        yield f"[{fact.id}] {' '.join(fact.text.split())}  ({', '.join(marks)})"
        if not fact.path:
            yield (
                f"     found by search: {', '.join(scores)}"
                if fact.scores
                else "     a standing constraint or a successor"
            )
            continue
        for depth, step in enumerate(fact.path):
            branch = "   " * depth + "`-" if depth else "search:"
            yield f"     {branch} {step.text[:70]} ({step.score:.2f}) via {step.entity}"
        yield f"     {'   ' * len(fact.path)}`- {fact.id}: {', '.join(scores)}"
    omitted = f", {snapshot.omitted} standing constraints left out" if snapshot.omitted else ""
    yield f"{snapshot.status}: {len(snapshot.facts)} facts{omitted}, digest {snapshot.digest[:12]}"
