from datetime import UTC, datetime

import pytest

from hindgate.graph import Agent, ScriptedWorker, build_graph


class Desk:
    """The real graph, with whatever memory and judge it is given, and drafts that a test supplies."""

    def __init__(self, policy, **options):
        self.worker, self.now = ScriptedWorker(), datetime(2026, 12, 1, 12, tzinfo=UTC)
        self.agent = Agent(build_graph(worker=self.worker, policy=policy, clock=lambda: self.now, **options))

    def state(self, message, draft, user, thread=None):
        """The worker will not revise."""
        self.worker.steps = [draft] * 2
        config = {"configurable": {"thread_id": thread or f"{user}-{len(self.worker.calls)}-{id(self)}"}}
        return self.agent.graph.invoke({"messages": [("user", message)]}, config, context={"user": user})

    def verdict(self, *args, **options):
        """The outcome, or the first reason for which the draft was withheld."""
        state = self.state(*args, **options)
        reasons = (each.partition(":")[0] for decision in state["decisions"][1:] for each in decision.reasons)
        return next(reasons) if state["outcome"] == "review" else state["outcome"]

    def texts(self, **whose):
        return [fact.text for fact in self.agent.memories(**whose).facts]


@pytest.fixture
def desk(tmp_path):
    def build(memory_table="", **options):
        (policy := tmp_path / "policy.toml").write_text(f"[memory]\n{memory_table}\n")
        return Desk(policy, **options)

    return build
