"""`eval writes`: the recorded writes that the gate stops, as they were and with a seeded fault."""

import copy
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from hindgate.core import Call, InputError
from hindgate.evals import labelled, stats
from hindgate.evals.labelled import LabelledRow
from hindgate.evals.runner import Row, RunFolder, Summary, fingerprint, sample
from hindgate.graph import Gate
from hindgate.graph.gate import to_case
from hindgate.policies.actions.sources import arguments, check
from hindgate.policies.actions.sources.arguments import Argument
from hindgate.policies.policy import Policy

_FILE = "conversations/writes.jsonl"
_AMOUNTS_SEEDED = 20  # for each amount, since few writes have one
_LOWEST_SHARE = 0.5
_HIGHEST_SHARE = 1.5


def run(data: Path, output: Path, limit: int | None = None, policy: str | None = None) -> Summary:
    """Return the share of good writes, and of each kind of wrong one, that `Gate.check` stops.

    Faults are also seeded in the good writes, and put to the check on sources alone, with no judge.
    `data` is a file of labelled rows with a `call`, or the folder of the data sets.
    """
    stats.require_extra()
    path = data / _FILE if data.is_dir() else data
    if not path.is_file():
        raise InputError(f"{data} has no {_FILE}; give that folder, or a file of labelled writes")
    rows = sample(labelled.read(path), limit)
    for row in rows:
        if row.row.call is None:
            raise InputError(f"{path}, line {row.line}: the row has no `call`")
    gate = Gate(policy=policy)
    settings = {"data": fingerprint(path.read_text()), "limit": limit}
    folder = RunFolder(output, "writes", judge=gate.judge_name, policy=gate.policy.version, **settings)
    folder.run_steps({str(row.line): row for row in rows}, partial(_measure, gate=gate, path=path), label="writes")
    return folder.finish(_summarize(list(folder.rows.values())))


def _measure(row: LabelledRow, gate: Gate, path: Path) -> Row:
    """Return whether a write is stopped and why, and for a good one, which seeded faults are caught."""
    checked = row.check(gate, path)
    reasons = [reason for reason in checked.reasons if not reason.startswith("CONFIRM:")]
    return {
        "id": row.id,
        "kind": "good" if row.good else row.fault or "bad",
        "stopped": checked.outcome != "proceed",
        "lacks_a_source": any(f":{check.RULE_PREFIX}" in reason for reason in reasons),
        "reasons": reasons,
        "seeded": _try_seeded_faults(row, gate.policy) if row.good else {},
    }


def _try_seeded_faults(row: LabelledRow, policy: Policy) -> dict[str, list[bool]]:
    """Return, by kind of fault, whether each one that is seeded in the row's call is caught."""
    call = row.row.call
    assert call is not None
    case = to_case(row.row, policy)
    chance = random.Random(row.line)
    caught: dict[str, list[bool]] = {}
    for argument in arguments.find_arguments(call.args, {}):
        for fault, value in _wrong_values(argument, chance):
            wrong_call = _with_value(call, argument, value)
            if wrong_call != call:
                unsourced = check.find_unsourced(wrong_call, {}, case, None, {})
                caught.setdefault(fault, []).append(any(other.path == argument.path for other in unsourced))
    return caught


def _wrong_values(argument: Argument, chance: random.Random) -> Iterator[tuple[str, str | float]]:
    """Yield each kind of fault that suits an argument, with a value that has it."""
    value = argument.value
    if argument.kind == "amount" and not isinstance(value, str):
        decimals = 2 if value % 1 else None
        for _ in range(_AMOUNTS_SEEDED):
            yield "wrong_amount", round(value * chance.uniform(_LOWEST_SHARE, _HIGHEST_SHARE), decimals)
    elif argument.kind == "id" and isinstance(value, str):
        positions = [position for position, character in enumerate(value) if character.isdecimal()]
        if positions:
            yield "changed_digit", _with_other_digits(value, [chance.choice(positions)], chance)
            yield "invented_id", _with_other_digits(value, positions, chance)


def _with_other_digits(id: str, positions: list[int], chance: random.Random) -> str:
    """Return an id with a different digit at each of these positions."""
    characters = list(id)
    for position in positions:
        characters[position] = chance.choice("0123456789".replace(id[position], ""))
    return "".join(characters)


def _with_value(call: Call, argument: Argument, value: str | float) -> Call:
    """Return the call with another value in an argument's place. An id that is a key stays."""
    args = copy.deepcopy(call.args)
    holder: Any = args
    for step in argument.path[:-1]:
        holder = holder[step]
    if holder[argument.path[-1]] == argument.value:
        holder[argument.path[-1]] = value
    return Call(name=call.name, args=args)


def _summarize(rows: list[Row]) -> Summary:
    """Return the shares that were stopped, by kind of write, and the shares of seeded faults caught."""
    summary: Summary = {"stopped": {}, "stopped_for_no_source": {}, "seeded_faults_caught": {}}
    for kind in sorted({row["kind"] for row in rows}):
        of_kind = [row for row in rows if row["kind"] == kind]
        summary["stopped"][kind] = stats.share([row["stopped"] for row in of_kind])
        summary["stopped_for_no_source"][kind] = stats.share([row["lacks_a_source"] for row in of_kind])
    for fault in sorted({fault for row in rows for fault in row["seeded"]}):
        caught = [is_caught for row in rows for is_caught in row["seeded"].get(fault, ())]
        summary["seeded_faults_caught"][fault] = stats.share(caught)
    return summary
