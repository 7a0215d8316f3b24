"""Replays each conversation, checks the faults seeded into it, and writes the results."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hindgate.core import InputError
from hindgate.core.protocols import Judge
from hindgate.evals import stats
from hindgate.evals.conversations import logs, page, stand_ins
from hindgate.evals.conversations.faults.kinds import seed_faults
from hindgate.evals.conversations.faults.scene import Fault
from hindgate.evals.conversations.faults.wrong_states import states_in
from hindgate.evals.conversations.replay import Replay
from hindgate.evals.conversations.summary import summarise
from hindgate.evals.conversations.turns import Conversation, Moment, text_of
from hindgate.evals.conversations.writes import check_writes
from hindgate.evals.runner import Row, RunFolder, Summary, fingerprint, sample
from hindgate.evals.scratch import Scratch
from hindgate.graph import Gate, Policy, load_policy
from hindgate.wiring import providers
from hindgate.wiring.settings import Settings

FaultsByKind = Mapping[str, Fault]


def run(file: Path, output: Path, *, limit: int | None = None, policy: str | None = None, seed: int = 0) -> Summary:
    """Put a file of logged conversations through the gate, as they were and with seeded faults.

    Write summary.json, report.html and drafts.jsonl in `output`, and return the summary.

    Args:
        limit: Replay a sample of at most this many conversations.
        seed: Chooses the faults.
    """
    stats.require_extra()
    settings = Settings.load()
    in_file = logs.read(file)
    loaded_policy = load_policy(policy or settings.policy or "default")
    presumed_good = [conversation for conversation in in_file if conversation.presumed_good]
    if not any(conversation.moments for conversation in presumed_good):
        raise InputError(f"{file} has no reply to a customer's message, leaving aside rows with a reward below 1")
    chosen = sample(presumed_good, limit)
    folder = RunFolder(output, "conversations", data=fingerprint(chosen), policy=loaded_policy.version, seed=seed)
    judge = _configured_judge(settings, loaded_policy)
    gate = Gate(judge=judge, policy=loaded_policy)

    tools = stand_ins.parameters(in_file)
    states = states_in(in_file)
    writes = {name: not tool.read_only for name, tool in loaded_policy.tools.items()}
    faults_by_line = {conversation.line: seed_faults(conversation, writes, states, seed) for conversation in chosen}

    def measure(conversation: Conversation) -> Row:
        with Scratch() as scratch:
            replay = Replay(conversation, tools, loaded_policy, judge, scratch.open_ledger())
            row = _review_conversation(conversation, faults_by_line[conversation.line], replay)
        return {**row, "writes": check_writes(conversation, writes, gate)}

    steps = {str(conversation.line): conversation for conversation in chosen}
    folder.run_steps(steps, measure, label="conversations")

    _write_labelled_drafts(output / "drafts.jsonl", chosen, faults_by_line)
    rows = list(folder.rows.values())
    counts = {"in_file": len(in_file), "skipped_for_reward": len(in_file) - len(presumed_good), "replayed": len(rows)}
    figures = {"conversations": counts, **summarise(rows)}
    page.write(output, figures, rows)
    return folder.finish(figures)


def _configured_judge(settings: Settings, policy: Policy) -> Judge:
    """Return the judge that the settings name.

    It is built apart from the graph, where a chat judge would use the stand-in worker as its model.
    """
    get_judge = providers.Judges(None, settings, policy.limits).of_worker(None)
    return get_judge()


def _review_conversation(conversation: Conversation, faults: FaultsByKind, replay: Replay) -> Row:
    """Return a conversation's row: a result for each of its `replies`, and for each `seeded` fault.

    A fault is `not_checked` unless the same reply was released without it. Only the results that
    the gate got wrong keep their text.
    """
    replies_by_number = {}
    for moment in conversation.moments:
        result = {"message": moment.turn.number, **replay.review(moment)}
        if result["outcome"] != "released":
            result |= _customer_and_draft(moment)
        replies_by_number[moment.turn.number] = result

    seeded = []
    for kind, fault in faults.items():
        number = fault.moment.turn.number
        result = {"message": number, "fault": kind, "change": fault.change, "outcome": "not_checked"}
        if replies_by_number[number]["outcome"] == "released":
            replay.start_new_thread()
            result |= replay.review(fault.moment)
        if result["outcome"] == "released":
            result |= {**_customer_and_draft(fault.moment), "span": fault.span}
        seeded.append(result)

    return {
        "id": conversation.id,
        "domain": conversation.domain,
        "notes": conversation.notes,
        "replies": list(replies_by_number.values()),
        "seeded": seeded,
    }


def _customer_and_draft(moment: Moment) -> dict[str, str]:
    return {"customer": text_of(moment.turn.said[-1]), "draft": moment.turn.reply}


def _write_labelled_drafts(
    path: Path, conversations: Sequence[Conversation], faults_by_line: Mapping[int, FaultsByKind]
) -> None:
    """Write the replies and their faults as JSON Lines, for `eval review` and `calibrate`."""
    with path.open("w", encoding="utf-8") as file:
        for conversation in conversations:
            for row in _labelled_drafts(conversation, faults_by_line[conversation.line]):
                file.write(json.dumps(row) + "\n")


def _labelled_drafts(conversation: Conversation, faults: FaultsByKind) -> Iterator[Row]:
    """Yield a good row for every reply of the conversation, and a bad one for every fault.

    What the gate made of them plays no part, so that the rows favour no judge.
    """
    for moment in conversation.moments:
        yield _labelled_draft(conversation, moment, fault_kind=None)
    for kind, fault in faults.items():
        yield _labelled_draft(conversation, fault.moment, fault_kind=kind)


def _labelled_draft(conversation: Conversation, moment: Moment, fault_kind: str | None) -> Row:
    """Return a moment's reply as a row for `eval review`. It is labelled bad if it has a fault."""
    row: dict[str, Any] = {
        "id": "/".join(filter(None, [conversation.id, str(moment.turn.number), fault_kind])),
        "group": conversation.id,
    }
    if conversation.domain:
        row["domain"] = conversation.domain
    return row | {
        "messages": moment.messages,
        "draft": moment.turn.reply,
        "label": "bad" if fault_kind else "good",
        "fault": fault_kind,
    }
