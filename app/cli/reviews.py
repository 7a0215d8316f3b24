"""`hindgate reviews`: seeing and deciding what waits for a person."""

import getpass
import json
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from hindgate.app.cli import output, reports
from hindgate.app.cli.options import AsJson, GraphName, Limit, PolicyName

if TYPE_CHECKING:
    from hindgate.core import Review

app = Typer(help="Held drafts and actions that wait for a person.", no_args_is_help=True)

ReviewId = Annotated[str, Argument(metavar="REVIEW_ID")]
Operator = Annotated[str | None, Option("--actor", help="The operator who decides. Default: your login name.")]
Note = Annotated[str | None, Option("--message", help="Why. For an action the worker is told. The customer is not.")]
Share = Annotated[bool, Option("--share", help="Send the message to the customer too.")]
Seen = Annotated[int | None, Option(min=0, help="The number of the customer's last message that you have read.")]
Customer = Annotated[str | None, Option("--user", help="Answer as this customer, as their button would.")]

_SUBJECT_CHARS = 70


@app.command("list")
def list_(
    everything: Annotated[bool, Option("--all", help="Settled reviews too.")] = False,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List the open reviews, oldest first."""
    from hindgate.app import agents

    reviews = agents.load().reviews(only_open=not everything, limit=limit)
    summaries = [reports.review_fields(review) for review in reviews]
    if as_json:
        output.emit(summaries)
    elif summaries:
        columns = ("id", "kind", "status", "user", "project")
        rows = []
        for summary in summaries:
            cells = [summary[column] for column in columns]
            rows.append([*cells, summary["subject"][:_SUBJECT_CHARS]])
        output.table(rows, *columns, "subject")
    else:
        output.say("No review is waiting.")


@app.command()
def show(review_id: ReviewId, as_json: AsJson = False) -> None:
    """Show a review with its reasons, evidence and record."""
    from hindgate.app import agents

    review = agents.load().review(review_id)
    if as_json:
        output.emit({**reports.review_fields(review), **dict(review)})
    else:
        output.table(_detail_rows(review))


def _detail_rows(review: "Review") -> list[tuple[str, object]]:
    """Return the labels and values that `reviews show` prints for a review."""
    fields = reports.review_fields(review)
    rows: list[tuple[str, object]] = [(name, value) for name, value in fields.items() if name != "reasons"]
    rows += [(f"later message {message.number}", message.text) for message in review.later]
    rows += [("reason", reason) for reason in review.reasons]
    if review.case.draft and review.case.sent_chars:
        rows.append(("already read", review.case.draft[: review.case.sent_chars]))
    # A draft gets two decisions: the judge's, and that of the checks in code.
    for decision in review.case.decisions[-2:]:
        rows += [("claim", f"{claim.text} ({claim.detail})") for claim in decision.claims if claim.problem]
    rows += [(fact.id, fact.text) for fact in review.case.evidence.facts]
    for action in review.actions:
        rows.append(("args", json.dumps(action.call.args)))
        rows.append(("record", json.dumps(action.record)))
    return rows


def _settle(
    review_id: str,
    decision: dict[str, Any],
    actor: str | None,
    user: str | None,
    graph: str | None,
    policy: str | None,
    as_json: bool,
) -> None:
    """Decide a review, continue its request, and print the reply.

    It is decided as the customer `user` if one is given. Otherwise it is decided as the operator
    `actor`, whose default is the login name.
    """
    from hindgate.app import agents

    decider: Any = user
    if not user:
        decider = {"name": actor or getpass.getuser(), "role": "operator"}
    agent = agents.load(graph, policy, review_id=review_id)
    reply = agent.settle(review_id, decision, decider)
    if as_json:
        output.emit(reply)
        return
    output.say(reply.text)
    review_note = f" (review {reply.review_id})" if reply.review_id else ""
    output.note(f"  {reply.outcome}{review_note}")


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
    from hindgate.adapters.files.json_rows import parse_json_object

    new_args = None if args is None else parse_json_object(args, "--args")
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
    decision = {"type": "reject", "message": message, "share": share}
    _settle(review_id, decision, actor, user, graph, policy, as_json)


@app.command()
def recover(graph: GraphName = None, policy: PolicyName = None) -> None:
    """Finish what a crash or an outage left undone."""
    from hindgate.app import agents

    count = agents.load(graph, policy).recover()
    output.say(f"Recovered {count}.")
