"""A finished request as an operator sees it, draft included."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hindgate.app.cli import output

if TYPE_CHECKING:
    from hindgate.core import Review

EXIT = {"answered": 0, "clarify": 3, "confirm": 3, "review": 4}


def of_state(state: Mapping[str, Any]) -> dict[str, Any]:
    request = state["request"]
    shown = ("outcome", "text", "draft", "review_id", "citations", "calls", "evidence", "rulings", "decisions")
    return {
        "request_id": request.id,
        "thread_id": request.thread_id,
        **{name: state[name] for name in shown},
        "actions": [{**dict(action.call), **dict(action), "reasons": action.reasons} for action in state["actions"]],
    }


def of_error(error: Exception, request_id: str, thread_id: str) -> dict[str, Any]:
    return {
        "request_id": request_id,
        "thread_id": thread_id,
        "outcome": "error",
        "text": "",
        "error": str(error),
        **dict.fromkeys(("draft", "review_id", "evidence")),
        **{name: [] for name in ("citations", "calls", "rulings", "decisions", "actions")},
    }


def describe(state: Mapping[str, Any]) -> list[str]:
    """The lines that explain a reply."""
    facts = {fact.id: fact for fact in state["evidence"].facts}
    lines = [
        f"[{fact.id}] {fact.text} ({fact.kind}, {(fact.knowledge and fact.source) or fact.document_id})"
        for citation in state["citations"]
        if (fact := facts.get(citation.id))
    ]
    for decision in state["decisions"]:
        why = f" ({', '.join(decision.reasons)})" if decision.reasons else ""
        lines.append(f"{decision.stage}: {decision.choice} {decision.confidence:.2f}{why}")
    if state["failure"]:
        lines.append(f"a receipt was sent, after this failure: {state['failure']}")
    if state["evidence"].omitted:
        lines.append(f"{state['evidence'].omitted} standing constraints did not fit; raise recall.standing")
    if state["outcome"] == "review" and state["draft"]:
        lines.append(f"withheld draft: {state['draft']}")
    waits = f", review {state['review_id']}" if state["review_id"] else ""
    return [
        *lines,
        f"{state['outcome']} (memory {state['evidence'].status}, thread {state['request'].thread_id}{waits})",
    ]


def show(state: Mapping[str, Any]) -> None:
    output.say(state["text"])
    output.note("\n".join(f"  {line}" for line in describe(state)))


def of_review(review: "Review") -> dict[str, Any]:
    request = review.case.request
    return {
        "id": review.id,
        "kind": review.kind,
        "status": review.status,
        **dict(review.scope),
        "thread_id": request.thread_id,
        "message": request.message,
        "subject": review.action.description if review.action else review.case.draft or request.message,
        "reasons": review.reasons,
        "expires_at": review.expires_at,
    }
