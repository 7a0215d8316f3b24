"""What the demo's stories share: putting a message to a graph, and failing on a surprise."""

import textwrap
from typing import Any

from hindgate.app.cli import output
from hindgate.core import HindgateError
from hindgate.graph.compiled import GatedGraph


def say(graph: GatedGraph, message: str, thread_id: str, context: Any) -> dict[str, Any]:
    """Prints the message and its reply, and gives the graph's last state."""
    output.say(f"   > {message}")
    config: Any = {"configurable": {"thread_id": thread_id}}
    state: dict[str, Any] = graph.invoke({"messages": [("user", message)]}, config, context=context)
    output.say(textwrap.indent(state["text"], "   "))
    return state


def explain(*lines: str) -> None:
    output.say(textwrap.indent("\n".join(lines), "     | "))


def expect(what: str, holds: bool, found: object = None) -> None:
    if not holds:
        raise HindgateError(f"the demo expected {what} here" + ("" if found is None else f", and got {found}"))
