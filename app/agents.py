"""Loading the agent that a command or a server works with."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from langgraph.graph.state import CompiledStateGraph

from hindgate.core import ConfigError
from hindgate.domains import retail
from hindgate.graph import Agent, build_graph
from hindgate.wiring.parts import open_ledger
from hindgate.wiring.settings import Settings


def load(
    name: str | None = None, policy: str | None = None, *, thread_id: str | None = None, review_id: str | None = None
) -> Agent:
    """Return an agent for the named graph, else for the configured one, else for the default.

    Args:
        name: `retail`, or your own compiled graph as MODULE:NAME.
        policy: A policy's name or file. A graph of your own brings its policy, and takes none.
        thread_id: If no graph is named or configured, and this thread has a review from the
            retail graph, that graph is used.
        review_id: The same, for one review.
    """
    settings = Settings.load()
    name = name or settings.graph
    if name is None and _began_in_retail(settings, thread_id, review_id):
        name = "retail"
    if name is None:
        return Agent(build_graph(policy=policy))
    if name == "retail":
        return Agent(retail.build(open_shop(settings), policy=policy or settings.policy))
    if policy is not None:
        raise ConfigError(f"{name} is built with its own policy; leave --policy out")
    return Agent(_import_graph(name))


def open_shop(settings: Settings) -> retail.Shop:
    """Return the retail shop whose records are in hindgate's home folder."""
    return retail.Shop(f"sqlite:///{settings.home / 'retail.db'}")


def _began_in_retail(settings: Settings, thread_id: str | None, review_id: str | None) -> bool:
    """Return whether the retail graph opened this review or, without one, any on this thread."""
    if review_id:
        return retail.owns(open_ledger(None, settings).review(review_id))
    if thread_id:
        reviews = open_ledger(None, settings).thread_reviews(thread_id)
        return any(retail.owns(review) for review in reviews)
    return False


def _import_graph(name: str) -> CompiledStateGraph[Any, Any, Any, Any]:
    """Import the compiled graph MODULE:NAME, looking in the current folder too.

    Raises:
        ConfigError: It cannot be imported, or is not a compiled graph.
    """
    sys.path.append(str(Path.cwd()))
    try:
        graph = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"cannot load the graph {name!r} ({error}); name `retail` or MODULE:NAME") from None
    if not isinstance(graph, CompiledStateGraph):
        raise ConfigError(f"{name} is neither a graph from build_graph() nor an agent; name one as MODULE:NAME")
    return graph
