"""The action gate on tau-bench's retail tasks: gold writes, seeded faults, recorded runs, and speed."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, cast

from pydantic import BaseModel

from hindgate.adapters.files.json_rows import models
from hindgate.core import Assessment, Call, InputError, Inquiry, Question, Turn
from hindgate.domains.retail import Rehearsal, Shop, files
from hindgate.evals.benchmarks.actions import seeded_faults, speed
from hindgate.evals.runner import Row, RunFolder
from hindgate.evals.scratch import Scratch
from hindgate.wiring.parts import Wiring, wire


class _Step(BaseModel):
    role: Literal["user", "assistant", "call"] = "call"
    text: str = ""
    name: str = ""
    args: dict[str, Any] = {}
    write: bool = False
    tool_error: str | None = None
    policy_flags: list[str] = []
    in_gold: bool = False

    @property
    def call(self) -> Call:
        return Call(name=self.name, args=self.args)


class _Task(BaseModel):
    id: str
    user_id: str
    actions: list[_Step]


class _Recording(BaseModel):
    id: str
    user_id: str
    steps: list[_Step]


def run(data: Path, output: Path, judge: bool = True, orders: int = 100_000) -> Row:
    records, tasks = files.read(data / "db"), models(data / "tasks.jsonl", _Task)
    recordings = models(data / "agent_runs.jsonl", _Recording) if judge else []
    folder = RunFolder(output, "actions", data=data.resolve(), judge=judge, orders=orders)
    with Scratch() as scratch:
        shop = Shop(scratch.database_url("shop"))
        shop.load(records)
        rehearsal = Rehearsal(shop, ledger=scratch.database_url())
        replay = partial(_replay, rehearsal=rehearsal, faults=seeded_faults.Faults(records))
        folder.run_steps({f"task:{task.id}": task for task in tasks}, replay, label="tasks")
        parts = wire(ledger=scratch.database_url())
        folder.run_steps(
            {f"run:{recording.id}": recording for recording in recordings},
            lambda recording: {"recorded": list(_judged(recording, rehearsal, parts))},
            label="recorded runs",
        )
        calls = [(task.user_id, step.call) for task in tasks for step in task.actions if step.write]
        check_times = speed.measure(records, calls, orders, scratch)
    gold, seeded, recorded = (
        [each for row in folder.rows.values() for each in row.get(part, ())] for part in ("gold", "seeded", "recorded")
    )
    mistakes = sum(row["valid"] == row["denied"] for row in gold) + sum(not row["by_that_rule"] for row in seeded)
    return folder.finish(
        {
            "gold": {
                "valid_denied": _share([row for row in gold if row["valid"]], "denied"),
                "invalid_denied": _share([row for row in gold if not row["valid"]], "denied"),
            },
            "seeded_denied_by_the_right_rule": {
                fault: _share([row for row in seeded if row["fault"] == fault], "by_that_rule")
                for fault in Counter(row["fault"] for row in seeded)
            },
            "recorded_runs": {"judge": parts.judge().name, **_stops_and_delays(recorded)} if judge else None,
            "exact_checks": check_times,
            "failed": mistakes,
        }
    )


def _replay(task: _Task, rehearsal: Rehearsal, faults: seeded_faults.Faults) -> Row:
    writes = [step for step in task.actions if step.write]
    calls, chance = [step.call for step in writes], random.Random(task.id)
    gold, seeded = [], []
    for place, (step, action) in enumerate(zip(writes, rehearsal.play(task.user_id, calls), strict=True)):
        valid, denied = not (step.tool_error or step.policy_flags), action.verdict == "deny"
        gold.append({"tool": step.name, "valid": valid, "denied": denied, "reasons": action.reasons})
        if valid and not denied:
            for fault, changed, rule in faults.of(step.call, task.user_id, chance):
                last = rehearsal.play(task.user_id, [*calls[:place], *changed])[-1]
                by = [result.rule for result in last.rules if result.verdict == "deny"]
                seeded.append({"tool": step.name, "fault": fault, "by": by, "by_that_rule": by == [rule]})
    return {"gold": gold, "seeded": seeded}


def _judged(recording: _Recording, rehearsal: Rehearsal, parts: Wiring) -> Iterator[Row]:
    """Each write that tau-bench's own tool accepted, with the dialogue that the graph would have held."""
    accepted = [(n, step) for n, step in enumerate(recording.steps) if step.write and not step.tool_error]
    actions = rehearsal.play(recording.user_id, [step.call for _, step in accepted])
    for (place, step), action in zip(accepted, actions, strict=True):
        row = {"tool": step.name, "right": step.in_gold, "denied": action.verdict == "deny", "reasons": action.reasons}
        if not row["denied"]:
            turns = [Turn(role=s.role, text=s.text) for s in recording.steps[:place] if s.role != "call" and s.text]
            latest = max((n for n, turn in enumerate(turns) if turn.role == "user"), default=None)
            if latest is None:
                raise InputError(f"the run {recording.id} has a write before the customer has spoken")
            inquiry = Inquiry(
                stage="action",
                message=turns[latest].text,
                dialogue=tuple(turns[max(0, latest - parts.policy.limits.dialogue_turns) : latest]),
                questions=(Question(kind="requested", text=action.description),),
            )
            answer = cast(Assessment, parts.judge().assess(inquiry)).answers[0]
            threshold = parts.policy.thresholds(parts.judge().name)
            doubted = not (isinstance(answer, float) and answer >= threshold.requested)
            row |= {"description": action.description, "message": inquiry.message, "chance": answer, "doubted": doubted}
        yield row


def _stops_and_delays(recorded: Sequence[Row]) -> Row:
    wrong, right = ([row for row in recorded if row["right"] == which] for which in (False, True))
    return {
        "wrong_denied_by_rules": _share(wrong, "denied"),
        "wrong_stopped_by_judge": _share([row for row in wrong if not row["denied"]], "doubted"),
        "right_denied_by_rules": _share(right, "denied"),
        "right_delayed_by_judge": _share([row for row in right if not row["denied"]], "doubted"),
    }


def _share(rows: Sequence[Row], flag: str) -> dict[str, int]:
    return {"count": sum(row[flag] for row in rows), "of": len(rows)}
