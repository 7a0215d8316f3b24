"""Finished requests and reviews as an operator sees them, drafts included."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hindgate.app.cli import output

if TYPE_CHECKING:
    from hindgate.core import Review

_STATE_FIELDS = ("outcome", "text", "draft", "review_id", "citations", "calls", "evidence", "rulings", "decisions")


def state_fields(state: Mapping[str, Any]) -> dict[str, Any]:
    """Return what `--json` prints of the graph's last state.

    Each action has its call's fields too.
    """
    request = state["request"]
    actions = [{**dict(action.call), **dict(action), "reasons": action.reasons} for action in state["actions"]]
    return {
        "request_id": request.id,
        "thread_id": request.thread_id,
        **{name: state[name] for name in _STATE_FIELDS},
        "actions": actions,
    }


def error_fields(error: Exception, request_id: str, thread_id: str) -> dict[str, Any]:
    """Return what `--json` prints for a failed request: the error, and the usual fields empty."""
    return {
        "request_id": request_id,
        "thread_id": thread_id,
        "outcome": "error",
        "text": "",
        "error": str(error),
        "draft": None,
        "review_id": None,
        "evidence": None,
        "citations": [],
        "calls": [],
        "rulings": [],
        "decisions": [],
        "actions": [],
    }


def describe(state: Mapping[str, Any]) -> list[str]:
    """Return the lines that explain the reply in the graph's last state.

    They give the memories that it cites, each stage's decision, any warnings, and last the outcome.
    """
    snapshot = state["evidence"]
    lines = _describe_citations(state)
    for decision in state["decisions"]:
        reasons = f" ({', '.join(decision.reasons)})" if decision.reasons else ""
        lines.append(f"{decision.stage}: {decision.choice} {decision.confidence:.2f}{reasons}")
    if state["failure"]:
        lines.append(f"a receipt was sent, after this failure: {state['failure']}")
    if snapshot.omitted:
        lines.append(f"{snapshot.omitted} standing constraints did not fit; raise recall.standing")
    if state["outcome"] == "review" and state["draft"]:
        lines.append(f"withheld draft: {state['draft']}")

    details = f"memory {snapshot.status}, thread {state['request'].thread_id}"
    if state["review_id"]:
        details += f", review {state['review_id']}"
    lines.append(f"{state['outcome']} ({details})")
    return lines


def _describe_citations(state: Mapping[str, Any]) -> list[str]:
    """Return a line for each memory that the reply cites, with its kind and where it came from."""
    facts_by_id = {fact.id: fact for fact in state["evidence"].facts}
    lines = []
    for citation in state["citations"]:
        if fact := facts_by_id.get(citation.id):
            origin = fact.source if fact.knowledge and fact.source else fact.document_id
            lines.append(f"[{fact.id}] {fact.text} ({fact.kind}, {origin})")
    return lines


def print_reply(state: Mapping[str, Any]) -> None:
    """Print the reply in the graph's last state, and its explanation on standard error."""
    output.say(state["text"])
    output.note("\n".join(f"  {line}" for line in describe(state)))


def review_fields(review: "Review") -> dict[str, Any]:
    """Return a review's main fields.

    Its `subject` is the held actions or draft, or else the message.
    """
    request = review.case.request
    draft_or_message = review.case.draft or request.message
    return {
        "id": review.id,
        "kind": review.kind,
        "status": review.status,
        **dict(review.scope),
        "thread_id": request.thread_id,
        "message": request.message,
        "subject": " ".join(action.description for action in review.actions) or draft_or_message,
        "reasons": review.reasons,
        "expires_at": review.expires_at,
    }
