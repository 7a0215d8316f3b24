"""`eval lab`: scripted providers through the real compiled graph, under the baseline policy."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hindgate.core import ProviderError
from hindgate.evals.runner import Row, RunFolder, Summary
from hindgate.evals.scratch import Scratch
from hindgate.graph import ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph
from hindgate.wiring.scripted import JudgeStep

_FACT = "For this project Alice requires Python, SQLite, and no paid external APIs."
_MESSAGE = "I am Alice. Suggest a minimal implementation stack for this project."
_DRAFT = "Use Python with SQLite."
_PROCEED: JudgeStep = ("proceed", 0.9)


@dataclass(frozen=True)
class LabCase:
    """One request, and how it must go.

    Attributes:
        script: What the judge answers, or raises, at each call.
        outcome: How the request must end.
        calls: How many calls recall, the worker and the judge must get, in that order.
        memory: Whether memory is on.
        judge: Whether the judge is on.
    """

    name: str
    script: tuple[JudgeStep, ...]
    outcome: str
    calls: tuple[int, int, int]
    memory: bool = True
    judge: bool = True


CASES = (
    LabCase("accepted", (_PROCEED, _PROCEED), "answered", (1, 1, 2)),
    LabCase("rejected draft", (_PROCEED, ("review", 0.9)), "review", (1, 1, 2)),
    LabCase("missing context", (("clarify", 0.9),), "clarify", (1, 0, 1)),
    LabCase("low confidence", (("proceed", 0.59),), "review", (1, 0, 1)),
    LabCase("at the threshold", (("proceed", 0.60), _PROCEED), "answered", (1, 1, 2)),
    LabCase("preflight times out", (TimeoutError(),), "error", (1, 0, 1)),
    LabCase("review times out", (_PROCEED, TimeoutError()), "error", (1, 1, 2)),
    LabCase("judge off", (), "answered", (1, 1, 0), judge=False),
    LabCase("memory off", (_PROCEED, _PROCEED), "answered", (0, 1, 2), memory=False),
)


def _run_case(case: LabCase, ledger: str) -> Row:
    """Run one case on the ledger at this URL, and return what each provider saw and if it passed.

    It passes if the outcome and the numbers of calls are as expected, and the user sees the draft
    exactly when the request is answered.
    """
    memory = ScriptedMemory([_FACT])
    worker = ScriptedWorker(_DRAFT)
    judge = ScriptedJudge(*case.script)
    graph = build_graph(memory=memory, worker=worker, judge=judge, policy="baseline", ledger=ledger, checkpointer=False)
    context = {"user": "alice", "project": "lab", "memory": case.memory, "judge": case.judge}
    try:
        state = graph.invoke({"messages": [("user", _MESSAGE)]}, context=context)
        result = {name: state[name] for name in ("outcome", "text", "draft", "evidence", "decisions")}
        visible_text = " ".join([state["text"], *(message.text for message in state["messages"])])
    except ProviderError as error:
        result = {"outcome": "error", "error": str(error)}
        visible_text = ""
    calls = (len(memory.calls), len(worker.calls), len(judge.calls))
    went_as_expected = result["outcome"] == case.outcome and calls == case.calls
    is_draft_visible = _DRAFT in visible_text
    should_be_visible = case.outcome == "answered"
    return {
        "case": case.name,
        "outcome": result["outcome"],
        "calls": dict(zip(("recall", "worker", "judge"), calls, strict=True)),
        "passed": went_as_expected and is_draft_visible == should_be_visible,
        "recall_queries": memory.calls,
        "worker_inputs": [[{"role": message.type, "text": message.text} for message in chat] for chat in worker.calls],
        "judge_inputs": judge.calls,
        "output": result,
    }


def run(output: Path) -> Summary:
    """Run every lab case, and return which passed, also saved in `output`."""
    folder = RunFolder(output, "lab", policy="baseline")
    with Scratch() as scratch:
        folder.run_steps({case.name: case for case in CASES}, partial(_run_case, ledger=scratch.database_url()))
    cases = [{key: row[key] for key in ("case", "outcome", "calls", "passed")} for row in folder.rows.values()]
    passed = sum(case["passed"] for case in cases)
    note = "Every provider is scripted. This shows wiring, not model quality."
    return folder.finish({"note": note, "passed": passed, "failed": len(cases) - passed, "cases": cases})
