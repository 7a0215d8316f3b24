"""`hindgate recall`: reading memory as `ask` would."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from hindgate.app.cli import exit_codes, output
from hindgate.app.cli.options import AsJson, Limit, PolicyName, Project, User

if TYPE_CHECKING:
    from hindgate.core import Fact, Snapshot
    from hindgate.graph import Agent

app = Typer()

_USER_ROLES = ("user", "human", "customer")
_STEP_CHARS = 70
_DIGEST_CHARS = 12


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
    from hindgate.adapters.files.dates import Dates
    from hindgate.core import InputError
    from hindgate.graph import Agent, build_graph

    if (text is None) == (file is None):
        raise InputError("give either a message or --file")
    moment = None if as_of is None else Dates(None).read(as_of)
    agent = Agent(build_graph(policy=policy, checkpointer=False))
    options: dict[str, Any] = {"user": user, "project": project, "walk": walk, "as_of": moment, "limit": limit}
    if file is not None:
        raise Exit(_recall_rows(agent, file, options))
    snapshot = agent.recall(text or "", **options)
    output.result(snapshot, "\n".join(drawn(snapshot)), as_json)


def _recall_rows(agent: "Agent", file: Path, options: dict[str, Any]) -> int:
    """Run `Agent.recall` with these options for each row of a file, and print a line of JSON.

    Returns:
        The exit code for the first row that failed, or 0 if none did. Later rows still run.
    """
    from hindgate.adapters.files.json_rows import parse_json_object
    from hindgate.adapters.files.text import read_lines
    from hindgate.core import HindgateError

    exit_code = exit_codes.OK
    for line_number, line in read_lines(file):
        row_id = None
        try:
            row = parse_json_object(line, "cannot recall")
            row_id = row.get("id", line_number)
            history = _normalize_history(row.get("history") or [])
            snapshot = agent.recall(row.get("question", ""), history=history, **options)
            output.emit({"id": row_id, "facts": snapshot.facts})
        except HindgateError as error:
            if exit_code == exit_codes.OK:
                exit_code = exit_codes.for_error(error)
            output.note(f"hindgate: {file}, line {line_number}: {error}")
            output.emit({"id": row_id, "line": line_number, "facts": [], "error": str(error)})
    return exit_code


def _normalize_history(turns: Any) -> Any:
    """Return a transcript's turns as {role, text}, where each role is "user" or "assistant".

    Transcripts have many names for the assistant, so every role that is not the user's is taken for
    it. Anything but a list of dicts is returned as it is, for validation to say what is wrong.
    """
    if not isinstance(turns, list) or not all(isinstance(turn, dict) for turn in turns):
        return turns
    history = []
    for turn in turns:
        role = "user" if str(turn.get("role")).lower() in _USER_ROLES else "assistant"
        history.append({"role": role, "text": turn.get("text", turn.get("content"))})
    return history


def drawn(snapshot: "Snapshot") -> Iterator[str]:
    """Yield the lines that show a snapshot: each fact and how it was reached, then a summary."""
    for fact in snapshot.facts:
        yield _describe_fact(fact)
        for line in _describe_path(fact):
            yield f"     {line}"
    omitted = f", {snapshot.omitted} standing constraints left out" if snapshot.omitted else ""
    yield f"{snapshot.status}: {len(snapshot.facts)} facts{omitted}, digest {snapshot.digest[:_DIGEST_CHARS]}"


def _describe_fact(fact: "Fact") -> str:
    """Return a line such as "[m1] Port 8443 is staging's.  (fact, 2026-03-14, doc-1)"."""
    day = f"{fact.at:%Y-%m-%d}" if fact.at else "undated"
    details = [fact.kind, day, fact.document_id]
    if fact.knowledge:
        details.append(f"from {fact.knowledge}")
    if fact.superseded_by:
        details.append(f"superseded by {fact.superseded_by}")
    return f"[{fact.id}] {output.one_line(fact.text)}  ({', '.join(details)})"


def _describe_path(fact: "Fact") -> Iterator[str]:
    """Yield how recall reached a fact: one line, or a tree of the steps if a walk led to it."""
    score_names = [name for name in ("semantic", "judge") if name in fact.scores]
    scores = ", ".join(f"{name} {fact.scores[name]:.2f}" for name in score_names)
    if fact.path:
        for depth, step in enumerate(fact.path):
            branch = _tree_branch(depth) if depth else "search:"
            yield f"{branch} {step.text[:_STEP_CHARS]} ({step.score:.2f}) via {step.entity}"
        yield f"{_tree_branch(len(fact.path))} {fact.id}: {scores}"
    elif fact.scores:
        yield f"found by search: {scores}"
    else:
        yield "a standing constraint or a successor"


def _tree_branch(depth: int) -> str:
    """Return the indented mark that starts a line at this depth of a tree drawn in text."""
    return "   " * depth + "`-"
