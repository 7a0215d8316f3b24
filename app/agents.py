"""Which graph a command works with."""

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
    """The named graph. Unnamed, a thread or review that began in the retail graph carries on there."""
    settings = Settings.load()
    name = name or settings.graph
    if name is None and (thread_id or review_id):
        ledger = open_ledger(None, settings)
        reviews = [ledger.review(review_id)] if review_id else ledger.thread_reviews(thread_id or "")
        name = "retail" if any(map(retail.owns, reviews)) else None
    if name is None:
        return Agent(build_graph(policy=policy))
    if name == "retail":
        return Agent(retail.build(shop(settings), policy=policy or settings.policy))
    if policy is not None:
        raise ConfigError(f"{name} is built with its own policy; leave --policy out")
    return Agent(_imported(name))


def shop(settings: Settings) -> retail.Shop:
    return retail.Shop(f"sqlite:///{settings.home / 'retail.db'}")


def _imported(name: str) -> CompiledStateGraph[Any, Any, Any, Any]:
    sys.path.append(str(Path.cwd()))
    try:
        graph = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"cannot load the graph {name!r} ({error}); name `retail` or MODULE:NAME") from None
    if not isinstance(graph, CompiledStateGraph):
        raise ConfigError(f"{name} is neither a graph from build_graph() nor an agent; name one as MODULE:NAME")
    return graph
