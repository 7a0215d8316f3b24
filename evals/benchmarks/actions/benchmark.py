"""Puts tau-bench's gold writes, seeded faults and recorded runs through the action gate."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, cast

from pydantic import BaseModel

from hindgate.adapters.files.json_rows import read_models
from hindgate.core import Action, Assessment, Call, InputError, Inquiry, Question, Turn
from hindgate.domains.retail import Rehearsal, Shop, files
from hindgate.evals.benchmarks.actions import seeded_faults, speed
from hindgate.evals.runner import Row, RunFolder, Summary
from hindgate.evals.scratch import Scratch
from hindgate.wiring.parts import Wiring, wire


class _Step(BaseModel):
    """A message or a tool call in tau-bench's data.

    Attributes:
        tool_error: What tau-bench's own tool said if it refused the call.
        policy_flags: The rules of the shop's policy that the call breaks.
        in_gold: Whether a recorded call is among its task's right actions.
    """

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
    """A customer's task, with the calls that tau-bench holds to be right."""

    id: str
    user_id: str
    actions: list[_Step]


class _Recording(BaseModel):
    """A recorded conversation of a model with a customer."""

    id: str
    user_id: str
    steps: list[_Step]


def run(data: Path, output: Path, judge: bool = True, orders: int = 100_000) -> Summary:
    """Put tau-bench's retail writes through the gate, and return its accuracy and speed.

    Args:
        judge: Also ask the judge about the writes of recorded conversations.
        orders: The size of the larger shop in which the checks are timed.
    """
    records = files.read(data / "db")
    tasks = read_models(data / "tasks.jsonl", _Task)
    recordings = read_models(data / "agent_runs.jsonl", _Recording) if judge else []
    folder = RunFolder(output, "actions", data=data.resolve(), judge=judge, orders=orders)
    with Scratch() as scratch:
        shop = Shop(scratch.database_url("shop"))
        shop.load(records)
        rehearsal = Rehearsal(shop, ledger=scratch.database_url())
        replay = partial(_replay_task, rehearsal=rehearsal, faults=seeded_faults.Faults(records))
        folder.run_steps({f"task:{task.id}": task for task in tasks}, replay, label="tasks")
        parts = wire(ledger=scratch.database_url())
        folder.run_steps(
            {f"run:{recording.id}": recording for recording in recordings},
            lambda recording: {"recorded": list(_judge_recording(recording, rehearsal, parts))},
            label="recorded runs",
        )
        calls = [(task.user_id, step.call) for task in tasks for step in task.actions if step.write]
        check_times = speed.measure(records, calls, orders, scratch)
    gold = _gather(folder, "gold")
    seeded = _gather(folder, "seeded")
    recorded = _gather(folder, "recorded")
    wrong_verdicts = sum(row["valid"] == row["denied"] for row in gold)
    missed_faults = sum(not row["by_that_rule"] for row in seeded)
    return folder.finish(
        {
            "gold": {
                "valid_denied": _count([row for row in gold if row["valid"]], "denied"),
                "invalid_denied": _count([row for row in gold if not row["valid"]], "denied"),
            },
            "seeded_denied_by_the_right_rule": {
                fault: _count([row for row in seeded if row["fault"] == fault], "by_that_rule")
                for fault in Counter(row["fault"] for row in seeded)
            },
            "recorded_runs": {"judge": parts.judge().name, **_stops_and_delays(recorded)} if judge else None,
            "exact_checks": check_times,
            "failed": wrong_verdicts + missed_faults,
        }
    )


def _gather(folder: RunFolder, name: str) -> list[Row]:
    """Return the results of all saved writes of one kind: "gold", "seeded" or "recorded"."""
    return [write for row in folder.rows.values() for write in row.get(name, ())]


def _replay_task(task: _Task, rehearsal: Rehearsal, faults: seeded_faults.Faults) -> Row:
    """Return the gate's verdicts on a task's writes (`gold`), and on spoilt copies (`seeded`).

    Faults are seeded only in valid writes that the gate lets through.
    """
    writes = [step for step in task.actions if step.write]
    calls = [step.call for step in writes]
    actions = rehearsal.play(task.user_id, calls)
    rng = random.Random(task.id)
    gold = []
    seeded = []
    for position, (step, action) in enumerate(zip(writes, actions, strict=True)):
        valid = not (step.tool_error or step.policy_flags)
        denied = action.verdict == "deny"
        gold.append({"tool": step.name, "valid": valid, "denied": denied, "reasons": action.reasons})
        if denied or not valid:
            continue
        for fault in faults.seed(step.call, task.user_id, rng):
            last_action = rehearsal.play(task.user_id, [*calls[:position], *fault.calls])[-1]
            rules = [result.rule for result in last_action.rules if result.verdict == "deny"]
            seeded.append({"tool": step.name, "fault": fault.name, "by": rules, "by_that_rule": rules == [fault.rule]})
    return {"gold": gold, "seeded": seeded}


def _judge_recording(recording: _Recording, rehearsal: Rehearsal, parts: Wiring) -> Iterator[Row]:
    """Yield a row for each write of a recording that tau-bench's own tool accepted.

    It says whether the rules deny the write and, if not, whether the judge doubts it.
    """
    writes = {position: step for position, step in enumerate(recording.steps) if step.write and not step.tool_error}
    actions = rehearsal.play(recording.user_id, [step.call for step in writes.values()])
    for (position, step), action in zip(writes.items(), actions, strict=True):
        denied = action.verdict == "deny"
        row = {"tool": step.name, "right": step.in_gold, "denied": denied, "reasons": action.reasons}
        if not denied:
            row |= _ask_whether_requested(recording, position, action, parts)
        yield row


def _ask_whether_requested(recording: _Recording, position: int, action: Action, parts: Wiring) -> Row:
    """Return the judge's `chance` that the customer asked for the write at step `position`.

    The judge sees the dialogue that the graph would have held then. `doubted` is true unless that
    chance reaches the policy's threshold.
    """
    earlier_steps = recording.steps[:position]
    turns = [Turn(role=step.role, text=step.text) for step in earlier_steps if step.role != "call" and step.text]
    user_positions = [number for number, turn in enumerate(turns) if turn.role == "user"]
    if not user_positions:
        raise InputError(f"the run {recording.id} has a write before the customer has spoken")
    latest = user_positions[-1]
    earliest = max(0, latest - parts.policy.limits.dialogue_turns)
    inquiry = Inquiry(
        stage="action",
        message=turns[latest].text,
        dialogue=tuple(turns[earliest:latest]),
        questions=(Question(kind="requested", text=action.description),),
    )
    answer = cast(Assessment, parts.judge().assess(inquiry)).answers[0]
    thresholds = parts.policy.thresholds(parts.judge().name)
    is_requested = isinstance(answer, float) and answer >= thresholds.requested
    return {
        "description": action.description,
        "message": inquiry.message,
        "chance": answer,
        "doubted": not is_requested,
    }


def _stops_and_delays(recorded: Sequence[Row]) -> Row:
    """Return how many wrong and right recorded writes the rules denied, and the judge doubted."""
    wrong = [row for row in recorded if not row["right"]]
    right = [row for row in recorded if row["right"]]
    return {
        "wrong_denied_by_rules": _count(wrong, "denied"),
        "wrong_stopped_by_judge": _count([row for row in wrong if not row["denied"]], "doubted"),
        "right_denied_by_rules": _count(right, "denied"),
        "right_delayed_by_judge": _count([row for row in right if not row["denied"]], "doubted"),
    }


def _count(rows: Sequence[Row], flag: str) -> dict[str, int]:
    """Return how many of the rows have `flag` set, as in {"count": 3, "of": 10}."""
    return {"count": sum(row[flag] for row in rows), "of": len(rows)}
