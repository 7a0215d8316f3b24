"""Each answer is read as the reply to a confirmation of its write, and as consent given before one."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from hindgate.adapters.chat.messages import read
from hindgate.core import Action, Context, RuleResult, Snapshot
from hindgate.core.case import Case, Request
from hindgate.core.conversation import Message
from hindgate.core.runtime.waiting import blocking
from hindgate.domains import retail
from hindgate.domains.retail import files
from hindgate.evals import stats
from hindgate.evals.benchmarks.consent import sets
from hindgate.evals.runner import Row, RunFolder
from hindgate.evals.scratch import Scratch
from hindgate.graph import Policy
from hindgate.nodes.actions import consent as consenting
from hindgate.nodes.actions.verdicts import ask_judge
from hindgate.nodes.run import Run
from hindgate.policies.actions import verdicts
from hindgate.policies.consent import agreement
from hindgate.policies.conversation import request_fields
from hindgate.wiring.parts import Wiring, wire


def run(data: Path | None, output: Path, judge: bool) -> Row:
    stats.require_extra()
    answers = {"written": list(sets.written()), "recorded": list(sets.recorded(data)) if data else []}
    folder = RunFolder(output, "consent", data=data and data.resolve(), judge=judge)
    context = Context(user="eval", judge=judge)
    with Scratch() as scratch:
        ledger = scratch.database_url()
        shop = retail.Shop(scratch.database_url("shop"))
        if data:
            shop.load(files.read(data / "tau_retail/db"))
        rehearsal = retail.Rehearsal(shop, ledger=ledger)
        parts = wire(policy=_policy([answer for each in answers.values() for answer in each]), ledger=ledger)

        def measure(set_name: str, answer: sets.Answer) -> Row:
            reading = _read(answer, _proposal(answer, rehearsal), Run(context), parts)
            return {"set": set_name, "group": answer.group, "label": answer.label, **reading}

        for name, these in answers.items():
            folder.run_steps({answer.id: answer for answer in these}, partial(measure, name), label=name)
    rows = list(folder.rows.values())
    return folder.finish({name: _summary([r for r in rows if r["set"] == name]) for name in answers if answers[name]})


def _policy(answers: Sequence[sets.Answer]) -> Policy:
    tables = retail.load_rules().model_dump()
    tables["gate"]["consent_already_given"] = True
    return Policy.model_validate(tables | {"tools": {answer.call.name: {} for answer in answers} | tables["tools"]})


def _proposal(answer: sets.Answer, rehearsal: retail.Rehearsal) -> Action:
    """A write that the shop's rules allow has the shop's description. Any other shows its arguments."""
    calls = [call for message in read(answer.before) for call in message.calls]
    if user := next((call.args["user_id"] for call in calls if "user_id" in call.args), None):
        [action] = rehearsal.play(user, [answer.call])
        if action.verdict != "deny":
            return action
    described = Action(call=answer.call, description=answer.description or verdicts.describe(answer.call, {}, None))
    return verdicts.tighten(described, RuleResult(rule="approval", verdict="confirm"))


@blocking
async def _read(answer: sets.Answer, action: Action, run: Run, parts: Wiring) -> Row:
    said = [*read(answer.before), Message(role="user", text=answer.message)]
    request = Request(id="", thread_id="", judge=run.context.judge, **request_fields.request_fields(said, parts.policy))
    case = Case(request=request, evidence=Snapshot.of([], "off"))
    accepted = await consenting.agrees(answer.message, action, case, run, parts)
    given = False
    if accepted and request.judge and action.record:
        questions = verdicts.questions(action, True, parts.policy)
        judged, _ = await ask_judge(questions, action, case, run, parts)
        given = agreement.was_shown(judged.model_copy(update={"waits_for": "confirm"}), request, (), parts.policy)
    return {"message": answer.message, "accepted": accepted, "in_shop": bool(action.record), "no_prompt": given}


def _summary(rows: Sequence[Row]) -> Row:
    by_label = {label: [row for row in rows if row["label"] == label] for label in sorted({r["label"] for r in rows})}
    summary: Row = {"accepted": {label: stats.share([r["accepted"] for r in each]) for label, each in by_label.items()}}
    if in_shop := [row for row in by_label.get("consent", ()) if row["in_shop"]]:
        held_back = [row for row in by_label["consent"] if sets.is_held_back(row["group"])]
        summary["held_back_consents"] = stats.share([row["accepted"] for row in held_back])
        summary["prompts_saved"] = stats.share([row["no_prompt"] for row in in_shop])
    return summary
