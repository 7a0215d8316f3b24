"""What the demo's stories share: putting a message to a graph, and failing on a surprise."""

import textwrap
from typing import Any

from hindgate.app.cli import output
from hindgate.core import HindgateError
from hindgate.graph.compiled import GatedGraph


def send_message(graph: GatedGraph, message: str, thread_id: str, context: Any) -> dict[str, Any]:
    """Put a user's message to the graph, print it and the reply, and return the last state."""
    output.say(f"   > {message}")
    config: Any = {"configurable": {"thread_id": thread_id}}
    state: dict[str, Any] = graph.invoke({"messages": [("user", message)]}, config, context=context)
    output.say(textwrap.indent(state["text"], "   "))
    return state


def explain(*lines: str) -> None:
    """Print lines behind a bar, as the demo's commentary on a reply."""
    output.say(textwrap.indent("\n".join(lines), "     | "))


def expect(expectation: str, is_met: bool, actual: object = None) -> None:
    """Raise `HindgateError` if an expectation is not met, naming `actual` if given."""
    if is_met:
        return
    message = f"the demo expected {expectation} here"
    if actual is not None:
        message += f", and got {actual}"
    raise HindgateError(message)
