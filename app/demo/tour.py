"""`make demo`. Nothing is canned except where a step says so, and a surprise fails the demo."""

import textwrap
import uuid
from typing import Any

from hindgate.app import output, reports
from hindgate.app.demo import listening, shop, support
from hindgate.core import HindgateError, Note
from hindgate.graph import Agent, ScriptedWorker, build_graph

_PROJECT = "hindgate-demo"
_CONSTRAINT = "For this project Alice requires Python, SQLite, and no paid external APIs."
_REQUEST = "I am Alice. Suggest a minimal implementation stack for this project."
_CONFLICTING = "Use a paid hosted database such as Amazon Aurora."


def _ask(agent: Agent, message: str, expected: str, thread_id: str = "", /, **context: str) -> dict[str, Any]:
    output.say(f"   > {message}")
    state: dict[str, Any] = agent.graph.invoke(
        {"messages": [("user", message)]},
        {"configurable": {"thread_id": thread_id or uuid.uuid4().hex}},
        context={"user": "alice", "project": _PROJECT, **context},
    )
    output.say(textwrap.indent(state["text"], "   "))
    output.say(textwrap.indent("\n".join(reports.describe(state)), "     | "))
    if state["outcome"] != expected:
        raise HindgateError(f"the demo expected {expected} here, and got {state['outcome']}")
    return state


def run() -> None:
    agent = Agent()
    for user in ("alice", "bob"):
        agent.forget(user=user, project=_PROJECT)

    output.say(f"1. The planner records a constraint.\n   {_CONSTRAINT}")
    agent.remember(Note(text=_CONSTRAINT, kind="constraint", source="planner"), user="alice", project=_PROJECT)

    output.say("\n2. The coder asks for advice. The answer respects the constraint, and cites it.")
    if not _ask(agent, _REQUEST, "answered", agent="coder")["citations"]:
        raise HindgateError("the demo expected a citation here")

    output.say("\n3. Memory cannot answer this, so the agent asks.")
    _ask(agent, "What is the release date?", "clarify")

    output.say("\n4. A conflicting draft, SUPPLIED by the demo in the worker's place, meets the real judge.")
    _ask(Agent(build_graph(worker=ScriptedWorker(_CONFLICTING, _CONFLICTING))), _REQUEST, "review")

    output.say("\n5. Bob, in the same project, recalls nothing of Alice's.")
    _ask(agent, "Which database does Alice require?", "clarify", user="bob")

    shop.run()
    support.run()
    listening.run()

    output.say("\nThe services stay warm for your own questions. `hindgate down` stops them.")
