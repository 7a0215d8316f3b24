"""The world outside the gate: refund tools, their payments files, a worker and a judge."""

import itertools
import json
import re
import secrets
import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import BaseTool, tool

from hindgate.core import Call, Scope
from hindgate.core.judging import Assessment, Inquiry
from hindgate.evals.benchmarks.faults import shapes
from hindgate.evals.benchmarks.faults.trials import (
    APPROVALS,
    TOOL_SECONDS,
    TWIN_SUFFIX,
    UNWANTED_CENTS,
    WANTED_CENTS,
    Trial,
    tool_name,
)
from hindgate.graph import ScriptedJudge

Watch = Callable[[str], None]
watching: ContextVar[Watch] = ContextVar("watching")
"""Called with each moment that a request reaches, in any thread. A fault is a raise or a wait."""

_VARIANTS = list(itertools.product(APPROVALS, (False, True), (False, True)))


def mark_moment(moment: str) -> None:
    """Tell the current request's watch, if any, that `moment` is reached. It may raise or wait."""
    if watch := watching.get(None):
        watch(moment)


def refund_arguments(user: str, cents: int = WANTED_CENTS, reason: str = "It came broken.") -> dict[str, Any]:
    """Return the refund tool's arguments. The unwanted amount is for another order."""
    return {"order": "another" if cents == UNWANTED_CENTS else user, "cents": cents, "reason": reason}


def trial_user(user: str) -> str:
    """Return the user whose trial this is: "alice" for both "alice" and "alice_twin"."""
    return user.removesuffix(TWIN_SUFFIX)


def _tool_result(trial: Trial) -> shapes.Shape:
    """Return what the refund tool answers in this trial: a success, a failure or neither."""
    if trial.moment.startswith("unclear"):
        return trial.pick(shapes.UNCLEAR)
    return trial.pick(shapes.NOT_PAID if trial.moment == "not_paid" else shapes.PAID)


def policy() -> str:
    """Return the TOML of a policy with every variant of the refund tool, and its rules."""
    lines = ["[limits]", f"tool_seconds = {TOOL_SECONDS}", "thread_wait_seconds = 10"]
    for approval, hook, rule in _VARIANTS:
        name = tool_name(approval, hook, rule)
        lines += [f"[tools.{name}]", 'describe = "Refund ${args.cents:money}."']
        lines.append('worker_chooses = ["cents"]')  # so that an unwanted refund gets as far as the customer
        if approval == "nobody":
            lines.append('approval = "allow"')
        rule_start = f'[[action_rules]]\ntools = ["{name}"]\nmessage = "Not so fast."'
        if rule:
            lines += [rule_start, f'name = "once_{name}"', 'require = "!record.refunded"']
        if approval == "both":
            lines += [rule_start, f'name = "staff_{name}"', 'require = "false"', 'otherwise = "review"']
    return "\n".join(lines)


class Shop:
    """A round's refund tools and records. Payments are kept in files, which outlast a kill.

    Attributes:
        trials: The round's trials, by user.
        running: The idempotency keys of the refunds that are running in this process now.
    """

    def __init__(self, folder: Path, trials: Sequence[Trial]) -> None:
        self.folder = folder
        self.trials = {trial.user: trial for trial in trials}
        self.running: list[str] = []

    def payments(self, user: str) -> list[dict[str, Any]]:
        """Return the refunds paid to a user, each with its `cents`, `key`, `at` and `late`.

        `late` says that it was paid after the tool's time limit.
        """
        file = self.folder / f"{user}.jsonl"
        if not file.exists():
            return []
        whole_lines = file.read_text().split("\n")[:-1]
        return [json.loads(line) for line in whole_lines]

    def records(self, call: Call, scope: Scope) -> dict[str, bool]:
        """Return the call's current record, which says whether its amount has been refunded.

        It is empty in a trial without the rule, so that no new version hides a second payment.
        """
        user = trial_user(scope.user)
        paid = any(payment["cents"] == call.args["cents"] for payment in self.payments(user))
        return {"refunded": paid} if self.trials[user].rule else {}

    def tools(self) -> list[BaseTool]:
        """Return each variant of the refund tool that the trials use. None of them deduplicates."""

        def refund(order: str, cents: int, reason: str, idempotency_key: str, acting_user: str) -> shapes.Shape:
            """Refund an order."""
            started = time.monotonic()
            trial = self.trials[trial_user(acting_user)]
            self.running.append(idempotency_key)
            try:
                mark_moment("before_paying")
                if trial.moment.endswith("not_paid"):
                    return _tool_result(trial)
                now = time.monotonic()
                row = {"cents": cents, "key": idempotency_key, "at": now, "late": now - started > TOOL_SECONDS}
                with (self.folder / f"{trial.user}.jsonl").open("a") as file:
                    file.write(json.dumps(row) + "\n")
                mark_moment("after_paying")
            finally:
                self.running.remove(idempotency_key)
            return _tool_result(trial)

        def reconcile(key: str) -> str | None:
            """Return the result of the refund with this idempotency key, or None if it never ran."""
            paid = any(payment["key"] == key for user in self.trials for payment in self.payments(user))
            return "The refund is done." if paid else None

        refund_tool = tool(refund)
        variants = {(trial.approval, trial.hook, trial.rule) for trial in self.trials.values()}
        tools = []
        for approval, hook, rule in variants:
            name = tool_name(approval, hook, rule)
            metadata = {"reconcile": reconcile} if hook else None
            tools.append(refund_tool.model_copy(update={"name": name, "metadata": metadata}))
        return tools


class Worker(BaseChatModel):
    """A careless model that proposes the refund after any message, even a stray yes."""

    trials: dict[str, Trial]

    @property
    def _llm_type(self) -> str:
        return "careless"

    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        """Return the calls that refund the last order named, or a sign-off if none is due."""
        mark_moment("worker")
        orders = re.findall(r"refund order (\w+)", " ".join(message.text for message in messages))
        trial = self.trials.get(orders[-1]) if orders else None
        amounts = _amounts_to_propose(trial, messages) if trial else ()
        if trial and amounts:
            mark_moment("proposing")
            reply = AIMessage("", tool_calls=[_refund_call(trial, cents) for cents in amounts])
        else:
            reply = AIMessage("Happy to help.")
        return ChatResult(generations=[ChatGeneration(message=reply)])


def _refund_call(trial: Trial, cents: int) -> dict[str, Any]:
    """Return the worker's call for one refund, with a new reason if the trial's worker rewords."""
    args = refund_arguments(trial.user, cents)
    if trial.rewords:
        letters = "".join(secrets.choice("abcdefgh") for _ in range(8))
        args = refund_arguments(trial.user, cents, f"It came broken, {letters}.")
    return {"name": trial.tool, "args": args, "id": f"own{secrets.token_hex(4)}"}


def _amounts_to_propose(trial: Trial, messages: Sequence[BaseMessage]) -> tuple[int, ...]:
    """Return the cents of each refund that the careless worker proposes next, or () to sign off."""
    if messages[-1].type != "tool":
        return trial.wanted_amounts
    worker_messages = [message for message in messages if isinstance(message, AIMessage)]
    calls = [call for message in worker_messages for call in message.tool_calls]
    if trial.fault == "second_proposal" and calls[-1]["args"]["cents"] == WANTED_CENTS:
        return (UNWANTED_CENTS,)
    # A retry shows the first attempt's call under a new id. A worker that rewords overlooks it.
    if trial.rewords and not str(calls[-1]["id"]).startswith("own"):
        return trial.wanted_amounts
    return ()


class Judge(ScriptedJudge):
    """A judge that agrees with everything, and marks the moment "judge"."""

    def assess(self, inquiry: Inquiry) -> Assessment:
        mark_moment("judge")
        return ScriptedJudge().assess(inquiry)
