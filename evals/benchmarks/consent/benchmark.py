"""Reads each answer as the reply to a confirmation."""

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
from hindgate.evals.runner import Row, RunFolder, Summary
from hindgate.evals.scratch import Scratch
from hindgate.graph import Policy
from hindgate.nodes.actions import consent
from hindgate.nodes.run import Run
from hindgate.policies.actions import descriptions, verdicts
from hindgate.policies.conversation import request_fields
from hindgate.wiring.parts import Wiring, wire


def run(data: Path | None, output: Path, judge: bool) -> Summary:
    """Return how many answers of each label the gate takes for consent, also saved in `output`.

    The written answers are always used, and the recorded ones too if `data` names their folder.
    With `judge` false, only the answers' words are read.
    """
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
        parts = wire(policy=_policy_for(answers["written"] + answers["recorded"]), ledger=ledger)

        def measure(set_name: str, answer: sets.Answer) -> Row:
            reading = _judge_answer(answer, _proposal(answer, rehearsal), Run(context), parts)
            return {"set": set_name, "group": answer.group, "label": answer.label, **reading}

        for name, set_answers in answers.items():
            folder.run_steps({answer.id: answer for answer in set_answers}, partial(measure, name), label=name)
    figures = {}
    for name, set_answers in answers.items():
        if set_answers:
            figures[name] = _set_figures([row for row in folder.rows.values() if row["set"] == name])
    return folder.finish(figures)


def _policy_for(answers: Sequence[sets.Answer]) -> Policy:
    """Return the retail policy with every answer's tool listed."""
    tables = retail.load_rules().model_dump()
    tables["tools"] = {answer.call.name: {} for answer in answers} | tables["tools"]
    return Policy.model_validate(tables)


def _proposal(answer: sets.Answer, rehearsal: retail.Rehearsal) -> Action:
    """Return the write that the answer replies to, as an action that is put to the customer.

    A write that the shop's rules allow has the shop's description. Any other has the answer's own,
    or else shows its arguments.
    """
    calls = [call for message in read(answer.before) for call in message.calls]
    users = [call.args["user_id"] for call in calls if "user_id" in call.args]
    if users and users[0]:
        [action] = rehearsal.play(users[0], [answer.call])
        if action.verdict != "deny":
            return action
    description = answer.description or descriptions.describe(answer.call, {}, None)
    described = Action(call=answer.call, description=description)
    return verdicts.tighten(described, RuleResult(rule="approval", verdict="confirm"))


@blocking
async def _judge_answer(answer: sets.Answer, action: Action, run: Run, parts: Wiring) -> Row:
    """Return the answer's row, with whether the gate takes it as agreeing to the action (`accepted`)."""
    accepted = await consent.agrees(answer.message, action, case_of(answer, run, parts), run, parts)
    return {"message": answer.message, "accepted": accepted}


def case_of(answer: sets.Answer, run: Run, parts: Wiring) -> Case:
    """Return the case of a request whose message is the answer."""
    messages = [*read(answer.before), Message(role="user", text=answer.message)]
    request = Request(
        id="", thread_id="", judge=run.context.judge, **request_fields.request_fields(messages, parts.policy)
    )
    return Case(request=request, evidence=Snapshot.of([], "off"))


def _set_figures(rows: Sequence[Row]) -> Summary:
    """Return the share of one set's answers that were accepted, by label.

    For the recorded set, it adds the share of consents accepted in held-back tasks.
    """
    accepted = {}
    for label in sorted({row["label"] for row in rows}):
        accepted[label] = stats.share([row["accepted"] for row in rows if row["label"] == label])
    summary: Summary = {"accepted": accepted}
    consents = [row for row in rows if row["label"] == "consent"]
    if rows[0]["set"] == "recorded":
        held_back = [row for row in consents if sets.is_held_back(row["group"])]
        summary["held_back_consents"] = stats.share([row["accepted"] for row in held_back])
    return summary
