"""The operator's queue."""

import getpass
import json
from typing import Annotated, Any

from typer import Argument, Option, Typer

from hindgate.app.cli import output
from hindgate.app.cli.options import AsJson, GraphName, Limit, PolicyName

app = Typer(help="Held drafts and actions that wait for a person.", no_args_is_help=True)

ReviewId = Annotated[str, Argument(metavar="REVIEW_ID")]
Operator = Annotated[str | None, Option("--actor", help="The operator who decides. Default: your login name.")]
Note = Annotated[str | None, Option("--message", help="Why. For an action the worker is told. The customer is not.")]
Share = Annotated[bool, Option("--share", help="Send the message to the customer too.")]
Seen = Annotated[int | None, Option(min=0, help="The number of the customer's last message that you have read.")]
Customer = Annotated[str | None, Option("--user", help="Answer as this customer, as their button would.")]


@app.command("list")
def list_(
    everything: Annotated[bool, Option("--all", help="Settled reviews too.")] = False,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List the open reviews, oldest first."""
    from hindgate.app import agents
    from hindgate.app.cli import reports

    found = [reports.of_review(review) for review in agents.load().reviews(only_open=not everything, limit=limit)]
    if as_json:
        output.emit(found)
    elif found:
        rows = [(r["id"], r["kind"], r["status"], r["user"], r["project"], r["subject"][:70]) for r in found]
        output.table(rows, "id", "kind", "status", "user", "project", "subject")
    else:
        output.say("No review is waiting.")


@app.command()
def show(review_id: ReviewId, as_json: AsJson = False) -> None:
    """Show a review with its reasons, evidence and record."""
    from hindgate.app import agents
    from hindgate.app.cli import reports

    review = agents.load().review(review_id)
    shown = reports.of_review(review)
    if as_json:
        output.emit({**shown, **dict(review)})
        return
    rows: list[tuple[str, object]] = [(name, value) for name, value in shown.items() if name != "reasons"]
    rows += [(f"later message {message.number}", message.text) for message in review.later]
    rows += [("reason", reason) for reason in review.reasons]
    rows += [("claim", f"{c.text} ({c.detail})") for d in review.case.decisions[-2:] for c in d.claims if c.problem]
    rows += [(fact.id, fact.text) for fact in review.case.evidence.facts]
    if review.action:
        rows += [("args", json.dumps(review.action.call.args)), ("record", json.dumps(review.action.record))]
    output.table(rows)


def _settle(
    review_id: str,
    decision: dict[str, Any],
    actor: str | None,
    user: str | None,
    graph: str | None,
    policy: str | None,
    as_json: bool,
) -> None:
    from hindgate.app import agents

    who: Any = user or {"name": actor or getpass.getuser(), "role": "operator"}
    reply = agents.load(graph, policy, review_id=review_id).settle(review_id, decision, who)
    if as_json:
        output.emit(reply)
    else:
        output.say(reply.text)
        output.note(f"  {reply.outcome}" + (f" (review {reply.review_id})" if reply.review_id else ""))


@app.command()
def approve(
    review_id: ReviewId,
    seen: Seen = None,
    actor: Operator = None,
    user: Customer = None,
    graph: GraphName = None,
    policy: PolicyName = None,
    as_json: AsJson = False,
) -> None:
    """Release the draft, or let the action be checked again and run."""
    _settle(review_id, {"type": "approve", "seen": seen}, actor, user, graph, policy, as_json)


@app.command()
def edit(
    review_id: ReviewId,
    text: Annotated[str | None, Option(help="What to release in the draft's place.")] = None,
    args: Annotated[str | None, Option(help="The action's new arguments, as a JSON object.")] = None,
    seen: Seen = None,
    message: Note = None,
    share: Share = False,
    actor: Operator = None,
    user: Customer = None,
    graph: GraphName = None,
    policy: PolicyName = None,
    as_json: AsJson = False,
) -> None:
    """Release your own text, or propose the same tool with other arguments."""
    from hindgate.adapters.files.json_rows import json_object

    new_args = None if args is None else json_object(args, "--args")
    decision = {"type": "edit", "text": text, "args": new_args, "message": message, "share": share, "seen": seen}
    _settle(review_id, decision, actor, user, graph, policy, as_json)


@app.command()
def reject(
    review_id: ReviewId,
    message: Note = None,
    share: Share = False,
    actor: Operator = None,
    user: Customer = None,
    graph: GraphName = None,
    policy: PolicyName = None,
    as_json: AsJson = False,
) -> None:
    """Keep the draft withheld, or refuse the action."""
    _settle(review_id, {"type": "reject", "message": message, "share": share}, actor, user, graph, policy, as_json)


@app.command()
def recover(graph: GraphName = None, policy: PolicyName = None) -> None:
    """Finish what a crash or an outage left undone."""
    from hindgate.app import agents

    output.say(f"Recovered {agents.load(graph, policy).recover()}.")
