"""`make demo`. Nothing is canned except where a step says so, and a surprise fails the demo."""

import uuid
from typing import Any

from hindgate.app.cli import output, reports
from hindgate.app.demo import cafe, shop, support
from hindgate.app.demo.narration import expect, explain, send_message
from hindgate.core import Note
from hindgate.graph import Agent, ScriptedWorker, build_graph

_PROJECT = "hindgate-demo"
_CONSTRAINT = "For this project Alice requires Python, SQLite, and no paid external APIs."
_REQUEST = "I am Alice. Suggest a minimal implementation stack for this project."
_CONFLICTING = "Use a paid hosted database such as Amazon Aurora."


def _ask(agent: Agent, message: str, expected_outcome: str, /, **context: str) -> dict[str, Any]:
    """Ask on a new thread, as Alice unless `context` says otherwise, and return the last state.

    The reply is printed and explained. Any outcome but the expected one stops the demo.
    """
    full_context = {"user": "alice", "project": _PROJECT, **context}
    state = send_message(agent.graph, message, uuid.uuid4().hex, full_context)
    explain(*reports.describe(state))
    expect(expected_outcome, state["outcome"] == expected_outcome, state["outcome"])
    return state


def run() -> None:
    """Run the whole demo: steps 1 to 5 on memory and the gate, and then the other three stories."""
    agent = Agent()
    for user in ("alice", "bob"):
        agent.forget(user=user, project=_PROJECT)

    output.say(f"1. The planner records a constraint.\n   {_CONSTRAINT}")
    agent.remember(Note(text=_CONSTRAINT, kind="constraint", source="planner"), user="alice", project=_PROJECT)

    output.say("\n2. The coder asks for advice. The answer respects the constraint, and cites it.")
    state = _ask(agent, _REQUEST, "answered", agent="coder")
    expect("a citation", bool(state["citations"]))

    output.say("\n3. Memory cannot answer this, so the agent asks.")
    _ask(agent, "What is the release date?", "clarify")

    output.say("\n4. A conflicting draft, SUPPLIED by the demo in the worker's place, meets the real judge.")
    worker = ScriptedWorker(_CONFLICTING, _CONFLICTING)
    _ask(Agent(build_graph(worker=worker)), _REQUEST, "review")

    output.say("\n5. Bob, in the same project, recalls nothing of Alice's.")
    _ask(agent, "Which database does Alice require?", "clarify", user="bob")

    shop.run()
    support.run()
    cafe.run()

    output.say("\nThe services stay warm for your own questions. `hindgate down` stops them.")
