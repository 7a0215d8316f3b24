"""The real compiled graph on scripted providers."""

from hindgate.graph import Agent, ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph, load_policy

FACT = "For this project Alice requires Python, SQLite, and no paid external APIs."
ASK = "Suggest a minimal stack for this project."
GOOD = "Use Python with SQLite [m1]."
BAD = "Use a paid Oracle database."
ALICE = {"user": "alice", "project": "demo"}
PASS, STOP = ("proceed", 0.9), ("review", 0.9)


def policy(name="baseline", **limits):
    rules = load_policy(name)
    return rules.model_copy(update={"limits": rules.limits.model_copy(update=limits)})


def said(text=ASK):
    return {"messages": [("user", text)]}


def on(thread):
    return {"configurable": {"thread_id": thread}}


class Rig:
    """With no `verdicts` the judge agrees with everything."""

    def __init__(self, *drafts, verdicts=(), **options):
        self.memory, self.worker, self.judge = ScriptedMemory([FACT]), ScriptedWorker(*drafts), ScriptedJudge(*verdicts)
        defaults = {"memory": self.memory, "worker": self.worker, "judge": self.judge, "policy": "baseline"}
        self.graph = build_graph(**defaults | options)
        self.agent = Agent(self.graph)

    def ask(self, text=ASK, thread="t", **context):
        return self.graph.invoke(said(text), on(thread), context=ALICE | context)

    def prompt(self, call=-1):
        return "\n".join(message.text for message in self.worker.calls[call])

    @property
    def calls(self):
        return len(self.memory.calls), len(self.worker.calls), len(self.judge.calls)
