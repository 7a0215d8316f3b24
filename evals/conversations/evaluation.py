"""The run: replay each conversation, check its seeded faults, and write what was found."""

import json
import random
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from hindgate.adapters.ledger import SqlLedger
from hindgate.core import InputError
from hindgate.core.protocols import Judge
from hindgate.core.values import digest
from hindgate.evals import stats
from hindgate.evals.conversations import logs, page, stand_ins
from hindgate.evals.conversations.faults import wrong_records
from hindgate.evals.conversations.faults.kinds import seed_faults
from hindgate.evals.conversations.faults.scene import Fault
from hindgate.evals.conversations.replay import Replay
from hindgate.evals.conversations.summary import summarise
from hindgate.evals.conversations.turns import Conversation, Moment, text_of
from hindgate.evals.runner import RunFolder, progress
from hindgate.graph import Policy, load_policy
from hindgate.wiring import providers
from hindgate.wiring.settings import Settings


def run(
    file: Path, output: Path, *, limit: int | None = None, policy: str | None = None, seed: int = 0
) -> dict[str, Any]:
    """Write summary.json, report.html and drafts.jsonl to `output`, and return the summary."""
    stats.require_extra()
    settings, logged = Settings.load(), logs.read(file)
    rules = load_policy(policy or settings.policy or "default")
    good = [each for each in logged if each.presumed_good]
    if not any(each.moments for each in good):
        raise InputError(f"{file} has no reply to a customer's message, leaving aside rows with a reward below 1")
    chosen = good
    if limit is not None and limit < len(good):
        chosen = sorted(random.Random(0).sample(good, limit), key=lambda each: each.line)
    folder = RunFolder(output, "conversations", data=digest(chosen)[:16], policy=rules.version, seed=seed)
    judge = _configured_judge(settings, rules)

    tools, states = stand_ins.parameters(logged), wrong_records.states_in(logged)
    writes = {name: not tool.read_only for name, tool in rules.tools.items()}
    faults = {each.line: seed_faults(each, writes, states, seed) for each in chosen}
    for each in progress([each for each in chosen if str(each.line) not in folder.rows], "conversations"):
        with tempfile.TemporaryDirectory() as scratch, closing(SqlLedger(f"sqlite:///{scratch}/ledger.db")) as ledger:
            replay = Replay(each, tools, rules, judge, ledger)
            folder.save(str(each.line), _replayed(each, faults[each.line], replay))

    with (output / "drafts.jsonl").open("w", encoding="utf-8") as drafts:
        drafts.writelines(f"{json.dumps(row)}\n" for each in chosen for row in _labelled(each, faults[each.line]))
    rows = list(folder.rows.values())
    counts = {"in_file": len(logged), "skipped_for_reward": len(logged) - len(good), "replayed": len(rows)}
    summary = {"conversations": counts, **summarise(rows)}
    page.write(output, summary, rows)
    return folder.finish(summary)


def _configured_judge(settings: Settings, rules: Policy) -> Judge:
    """Built apart from the graph, where a chat judge would borrow the stand-in worker as its model."""
    return providers.Judges(None, settings, rules.limits).of_worker(None)()


def _shown(moment: Moment) -> dict[str, Any]:
    return {"customer": text_of(moment.turn.said[-1]), "draft": moment.turn.reply}


def _replayed(conversation: Conversation, faults: Mapping[str, Fault], replay: Replay) -> dict[str, Any]:
    """Only what the gate got wrong keeps its text."""
    replies, seeded = {}, []
    for moment in conversation.moments:
        verdict = replay.review(moment)
        shown = {} if verdict["outcome"] == "released" else _shown(moment)
        replies[moment.turn.number] = {"message": moment.turn.number, **verdict, **shown}
    for kind, fault in faults.items():
        number, verdict = fault.moment.turn.number, {"outcome": "not_checked"}
        if replies[number]["outcome"] == "released":
            replay.start_anew()
            verdict = replay.review(fault.moment)
        shown = {**_shown(fault.moment), "span": fault.span} if verdict["outcome"] == "released" else {}
        seeded.append({"message": number, "fault": kind, "change": fault.change, **verdict, **shown})
    named = {"id": conversation.id, "domain": conversation.domain, "notes": conversation.notes}
    return {**named, "replies": list(replies.values()), "seeded": seeded}


def _labelled(conversation: Conversation, faults: Mapping[str, Fault]) -> Iterator[dict[str, Any]]:
    """Every reply and every fault, whatever the gate said, so that the rows favour no judge."""
    moments: Sequence[tuple[str | None, Moment]] = [
        *((None, moment) for moment in conversation.moments),
        *((kind, fault.moment) for kind, fault in faults.items()),
    ]
    for kind, moment in moments:
        yield {
            "id": "/".join(filter(None, [conversation.id, str(moment.turn.number), kind])),
            "group": conversation.id,
            **({"domain": conversation.domain} if conversation.domain else {}),
            "messages": moment.messages,
            "draft": moment.turn.reply,
            "label": "bad" if kind else "good",
            "fault": kind,
        }
