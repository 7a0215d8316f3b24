"""The lab: scripted providers through the real compiled graph, under the baseline policy."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hindgate.core import ProviderError
from hindgate.evals.runner import RunFolder
from hindgate.evals.scratch import Scratch
from hindgate.graph import ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph
from hindgate.wiring.scripted import JudgeStep

_FACT = "For this project Alice requires Python, SQLite, and no paid external APIs."
_MESSAGE = "I am Alice. Suggest a minimal implementation stack for this project."
_DRAFT = "Use Python with SQLite."
_PROCEED: JudgeStep = ("proceed", 0.9)


@dataclass(frozen=True)
class LabCase:
    name: str
    script: tuple[JudgeStep, ...]
    outcome: str
    calls: tuple[int, int, int]  # recall, worker, judge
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


def _try(case: LabCase, ledger: str) -> dict[str, Any]:
    memory, worker, judge = ScriptedMemory([_FACT]), ScriptedWorker(_DRAFT), ScriptedJudge(*case.script)
    graph = build_graph(memory=memory, worker=worker, judge=judge, policy="baseline", ledger=ledger, checkpointer=False)
    context = {"user": "alice", "project": "lab", "memory": case.memory, "judge": case.judge}
    try:
        state = graph.invoke({"messages": [("user", _MESSAGE)]}, context=context)
        result = {name: state[name] for name in ("outcome", "text", "draft", "evidence", "decisions")}
        shown = " ".join([state["text"], *(message.text for message in state["messages"])])
    except ProviderError as error:
        result, shown = {"outcome": "error", "error": str(error)}, ""
    calls = (len(memory.calls), len(worker.calls), len(judge.calls))
    expected = (case.outcome, case.calls, case.outcome == "answered")
    return {
        "case": case.name,
        "outcome": result["outcome"],
        "calls": dict(zip(("recall", "worker", "judge"), calls, strict=True)),
        "passed": (result["outcome"], calls, _DRAFT in shown) == expected,
        "recall_queries": memory.calls,
        "worker_inputs": [[{"role": m.type, "text": m.text} for m in chat] for chat in worker.calls],
        "judge_inputs": judge.calls,
        "output": result,
    }


def run(output: Path) -> dict[str, Any]:
    folder = RunFolder(output, "lab", policy="baseline")
    with Scratch() as scratch:
        folder.run_steps({case.name: case for case in CASES}, partial(_try, ledger=scratch.database_url()))
    cases = [{key: row[key] for key in ("case", "outcome", "calls", "passed")} for row in folder.rows.values()]
    passed = sum(case["passed"] for case in cases)
    note = "Every provider is scripted. This shows wiring, not model quality."
    return folder.finish({"note": note, "passed": passed, "failed": len(cases) - passed, "cases": cases})
