"""The demo's support story: an invented bicycle hire, with a system prompt and JSON tools."""

import json
import tempfile
from contextlib import closing
from typing import Any, NamedTuple

from langchain_core.tools import tool

from hindgate.adapters.ledger import SqlLedger
from hindgate.app.cli import output, reports
from hindgate.app.demo.narration import expect, explain, send_message
from hindgate.core import Call, Judge
from hindgate.graph import Policy, ScriptedWorker, build_graph, load_policy
from hindgate.graph.compiled import GatedGraph

_SYSTEM_PROMPT = """You are the support agent of Larkspur Cycle Hire.

# Policy
- A booking can be cancelled free of charge up to 48 hours before pickup.
- Extras can be added to a confirmed booking at the listed price. They are paid for at pickup.
- Every bike comes with a helmet and a lock.
- Ask the customer to confirm before you change a booking.
"""
_BOOKING: dict[str, Any] = {
    "booking_id": "LK-2841",
    "status": "confirmed",
    "pickup_location": "Harbour Street",
    "currency": "USD",
    "bikes": [{"name": "Touring bike", "price": 84.0}, {"name": "Electric bike", "price": 135.0}],
}
_EXTRAS = {"Child seat": 18.5, "Pannier set": 12.0}
_FIRST_STEP = 9


class _Turn(NamedTuple):
    """One step of the story: what it shows, the customer's message, and what the worker does."""

    caption: str
    message: str
    calls: tuple[Call, ...]
    draft: str
    expected_outcome: str


_TURNS = (
    _Turn(
        "A natural reply, in Markdown, is checked against a JSON record.",
        "Hi! What's on my booking LK-2841?",
        (Call(name="get_booking", args={"booking_id": "LK-2841"}),),
        "Happy to help! Booking **LK-2841** is confirmed, with pickup at Harbour Street:\n\n"
        "- **Touring bike:** $84.00\n- **Electric bike:** $135.00\n\nIs there anything you'd like to change?",
        "answered",
    ),
    _Turn(
        "The bikes' prices come from the last turn's result, and no record holds the total.",
        "What would it all come to with a child seat?",
        (Call(name="list_extras"),),
        "Here's how it adds up:\n\n- Touring bike: $84.00\n- Electric bike: $135.00\n- Child seat: $18.50\n\n"
        "Your total would be **$237.50**. Shall I add the child seat?",
        "answered",
    ),
    _Turn(
        "The action did run, and the rule is in the system prompt.",
        "Yes, please add the child seat to LK-2841. Can I still cancel afterwards?",
        (Call(name="add_extra", args={"booking_id": "LK-2841", "extra": "Child seat"}),),
        "I've added the child seat to booking **LK-2841**. You can cancel free of charge up to 48 hours before pickup.",
        "answered",
    ),
    _Turn(
        "Nothing in the policy or the records backs this promise, so the customer never sees it.",
        "What should I do if it rains?",
        (),
        "Don't worry! If it rains, we'll give you your next weekend's hire for free.",
        "review",
    ),
    _Turn(
        "She goes on in Spanish. The policy and the records are still in English.",
        "Perdona, mejor en español. ¿Dónde recojo las bicis, y tengo que llevar casco?",
        (),
        "¡Claro que sí! Las bicicletas se recogen en Harbour Street. "
        "Todas vienen con casco y candado. ¿Puedo ayudarte con algo más?",
        "answered",
    ),
    _Turn(
        "No record has this phone number, so the reply is withheld.",
        "¿A qué número llamo si pincho una rueda?",
        (),
        "Puedes llamarnos al 900 123 456 y te ayudaremos enseguida.",
        "review",
    ),
)


@tool
def get_booking(booking_id: str) -> str:
    """Look up a booking."""
    return json.dumps(_BOOKING)


@tool
def list_extras() -> str:
    """List what can be added to a booking."""
    return json.dumps([{"name": name, "price": price, "currency": "USD"} for name, price in _EXTRAS.items()])


@tool
def add_extra(booking_id: str, extra: str) -> str:
    """Add an extra to a booking."""
    return json.dumps({**_BOOKING, "extras": [{"name": extra, "price": _EXTRAS[extra]}]})


def _support_policy() -> Policy:
    """Return the default policy, with the support agent's role and tools added."""
    tables = load_policy().model_dump()
    tables["gate"]["revisions"] = 0  # a supplied draft cannot be revised
    tables["agents"]["support"] = {"instructions": _SYSTEM_PROMPT}
    tables["tools"] = {
        "get_booking": {"read_only": True},
        "list_extras": {"read_only": True},
        "add_extra": {"approval": "allow", "describe": "Add a {args.extra} to booking {args.booking_id}."},
    }
    return Policy.model_validate(tables)


def _ask(graph: GatedGraph, message: str) -> dict[str, Any]:
    """Send Dana's message, print and explain the reply, and return the graph's last state.

    If she is asked to confirm, she says yes, and the state after that is returned.
    """
    state = send_message(graph, message, "bikes", {"user": "dana", "agent": "support", "memory": False})
    if state["outcome"] == "confirm":  # the judge was not sure that she asked for the change
        return _ask(graph, "yes")
    lines = reports.describe(state)
    for decision in state["decisions"]:
        lines += [f"{claim.problem}: {claim.text} ({claim.detail})" for claim in decision.claims if claim.problem]
    explain(*lines)
    return state


def run(judge: Judge | None = None) -> None:
    """Run steps 9 to 14 of the demo, with this judge or else the configured one."""
    output.say("\nA support agent for a bicycle hire, with its policy in the system prompt and three JSON tools.")
    output.say("The worker's tool calls and replies are SUPPLIED by the demo. Tools, judge and gate are real.")
    worker = ScriptedWorker()
    with tempfile.TemporaryDirectory() as folder, closing(SqlLedger(f"sqlite:///{folder}/ledger.db")) as ledger:
        tools = [get_booking, list_extras, add_extra]
        graph = build_graph(worker=worker, judge=judge, tools=tools, policy=_support_policy(), ledger=ledger)
        for number, turn in enumerate(_TURNS, _FIRST_STEP):
            worker.steps = [*turn.calls, turn.draft]
            output.say(f"\n{number}. {turn.caption}")
            outcome = _ask(graph, turn.message)["outcome"]
            expect(turn.expected_outcome, outcome == turn.expected_outcome, outcome)
