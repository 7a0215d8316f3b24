"""Telling a request's listener what it is doing."""

import functools

from hindgate.core.case import Case
from hindgate.core.streaming import Activity
from hindgate.nodes.node import Changes, Node
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies import routes

_ACTIVITIES: dict[str, Activity] = {
    "recall": "recalling",
    "worker": "writing",
    "review": "checking",
    "action_review": "checking",
    "execute": "acting",
    "hold": "waiting",
}


def announced(node: Node) -> Node:
    """Return the node wrapped so that the run's listener is told what it does, as it starts."""

    @functools.wraps(node)
    async def announce_and_run(case: Case, run: Run, parts: Parts) -> Changes:
        if run.listener and (activity := _activity(node.__name__, case)):
            await run.listener.show_activity(activity)
        return await node(case, run, parts)

    return announce_and_run


def _activity(node: str, case: Case) -> Activity | None:
    """Return what a node is about to do with the case, or None if that is nothing to tell."""
    if case.failure or (node == "recall" and not case.request.memory):
        return None
    if node == "worker" and routes.decisions_on_draft(case.decisions):
        return "revising"
    return _ACTIVITIES.get(node)
