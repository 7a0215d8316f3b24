"""The graph that the servers under test load: scripted providers that never run out."""

from hindgate.graph import ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph
from support.scripts import BAD, FACT, GOOD


class Worker(ScriptedWorker):
    """Asked for something risky, it writes the draft that the judge stops."""

    def _generate(self, messages, *args, **kwargs):
        self.steps = [BAD if "risky" in messages[-1].text else GOOD]
        return super()._generate(messages, *args, **kwargs)


class Judge(ScriptedJudge):
    def assess(self, inquiry):
        return ScriptedJudge(("review" if BAD in repr(inquiry) else "proceed", 0.9)).assess(inquiry)


graph = build_graph(worker=Worker(), memory=ScriptedMemory([FACT]), judge=Judge(), policy="baseline")
