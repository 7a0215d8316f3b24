"""The whole graph."""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

import structlog
from langchain_core.tools import BaseTool
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START

from hindgate.adapters.chat.invocation import Chat
from hindgate.adapters.ledger import SqlLedger, checkpoints
from hindgate.core.protocols import Check, Memory, Recall, RecordLoader
from hindgate.graph.compiled import GatedGraph
from hindgate.graph.langgraph_builder import Builder
from hindgate.graph.middleware.steps import Steps
from hindgate.nodes.actions.action_review import action_review
from hindgate.nodes.actions.execute import execute
from hindgate.nodes.actions.receipt import or_receipt, receipt
from hindgate.nodes.conversation.hold import hold
from hindgate.nodes.conversation.human_review import human_review
from hindgate.nodes.memory.recall import recall
from hindgate.nodes.progress import announced
from hindgate.nodes.replies.clarify import clarify
from hindgate.nodes.replies.invariants import invariants
from hindgate.nodes.replies.preflight import preflight
from hindgate.nodes.replies.release import release
from hindgate.nodes.replies.review import review
from hindgate.nodes.replies.worker import worker
from hindgate.policies import routes
from hindgate.policies.audit.decay import Importance
from hindgate.policies.policy import Policy
from hindgate.wiring.parts import Wiring, wire
from hindgate.wiring.providers import AnyJudge

log = structlog.get_logger()
D = TypeVar("D", Builder, Steps)


def draw(graph: D, policy: Policy) -> D:
    """Add every node and route to a LangGraph builder, or to the middleware's steps, and return that."""
    graph.add_intake()
    working_nodes = (recall, preflight, worker, review, invariants, action_review, execute)
    graph.add_nodes(*(or_receipt(announced(node)) for node in working_nodes))
    graph.add_nodes(release, clarify, receipt, announced(hold), human_review)

    graph.add_edge(START, "intake")
    graph.add_route("intake", routes.after_intake)
    graph.add_edge("recall", "preflight")
    graph.add_route("preflight", routes.after_preflight)
    graph.add_route("worker", routes.after_worker)
    graph.add_edge("review", "invariants")
    graph.add_route("invariants", routes.after_invariants, policy)
    graph.add_route("action_review", routes.after_action_review)
    graph.add_route("execute", routes.after_result)
    graph.add_edge("hold", "human_review")
    graph.add_route("human_review", routes.after_human_review)
    graph.add_edge("release", END)
    graph.add_edge("clarify", END)
    graph.add_edge("receipt", END)
    return graph


def graph_of(parts: Wiring, checkpointer: BaseCheckpointSaver[Any] | None = None) -> GatedGraph:
    """Compile the graph from parts that are wired already. With no checkpointer, it stores no state."""
    builder = draw(Builder(parts), parts.policy)
    return GatedGraph.of(builder.compile(checkpointer, name="hindgate"))


def build_graph(
    *,
    worker: Chat | None = None,
    memory: Memory | None = None,
    judge: AnyJudge | None = None,
    tools: Sequence[BaseTool] = (),
    records: RecordLoader | None = None,
    policy: str | Path | Policy | None = None,
    ledger: str | SqlLedger | None = None,
    checkpointer: BaseCheckpointSaver[Any] | Literal[False] | None = None,
    clock: Callable[[], datetime] | None = None,
    recall: Recall | None = None,
    checks: Sequence[Check] = (),
    importance: Importance | None = None,
) -> GatedGraph:
    """Compile the graph. Whatever is left out comes from HINDGATE_* settings, or else is embedded.

    Args:
        worker: The LangChain chat model that drafts, bare or in `with_fallbacks`, `with_retry` or `bind`.
        memory: Where facts are kept and searched.
        judge: A chat model, a decision model, a `Judge` or `"local"`. By default the worker's model judges, once it
            has passed a short trial. The embedded worker and a scripted one get the local judge.
        tools: LangChain tools. The worker is offered those that the policy lists.
        records: Loads the current records for a call and a scope, unless its tool's table has a `record`.
        policy: `default`, `baseline`, a policy file or a `Policy`.
        ledger: A SQLite or PostgreSQL URL. Checkpoints are kept beside it.
        checkpointer: A saver of your own instead, or False for none (the LangGraph server brings its own).
        clock: Gives the time, with its zone.
        recall: Gives a message's facts in place of the default search.
        checks: Your own invariants. Each says what is wrong with a draft.
        importance: Rates a decision from 0 to 1, which sets how long the governance bank recalls it.

    Raises:
        ConfigError: A setting, the policy or one of these parts cannot be used.
    """
    parts = wire(worker, memory, judge, tools, records, policy, ledger, clock, recall, checks, importance)
    if unlisted := [tool.name for tool in tools if tool.name not in parts.policy.tools]:
        log.warning("tools_not_offered", tools=unlisted, fix="add a [tools.NAME] table to the policy for each")
    if checkpointer is None:
        return graph_of(parts, checkpoints.checkpointer(parts.ledger.db))
    return graph_of(parts, checkpoints.adapt_saver(checkpointer) if checkpointer else None)
