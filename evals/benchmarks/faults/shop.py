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
from hindgate.evals.benchmarks.faults.trials import APPROVALS, TOOL_SECONDS, TWIN, UNWANTED, WANTED, Trial, tool_name
from hindgate.graph import ScriptedJudge

Watch = Callable[[str], None]
watching: ContextVar[Watch] = ContextVar("watching")
"""Told of each moment that a request reaches, in whatever thread. It injects a fault by raising or by waiting."""

_VARIANTS = list(itertools.product(APPROVALS, (False, True), (False, True)))


def reach(moment: str) -> None:
    if watch := watching.get(None):
        watch(moment)


def arguments(user: str, cents: int = WANTED, reason: str = "It came broken.") -> dict[str, Any]:
    return {"order": user if cents == WANTED else "another", "cents": cents, "reason": reason}


def owner(user: str) -> str:
    """The user whose trial this is."""
    return user.removesuffix(TWIN)


def _result(trial: Trial) -> shapes.Shape:
    if trial.moment.startswith("unclear"):
        return trial.one_of(shapes.UNCLEAR)
    return trial.one_of(shapes.NOT_PAID if trial.moment == "not_paid" else shapes.PAID)


def policy() -> str:
    lines = ["[limits]", f"tool_seconds = {TOOL_SECONDS}", "thread_wait_seconds = 10"]
    for approval, hook, rule in _VARIANTS:
        name = tool_name(approval, hook, rule)
        lines += [f"[tools.{name}]", 'describe = "Refund ${args.cents:money}."']
        lines += ['approval = "allow"'] * (approval == "nobody")
        each = f'[[action_rules]]\ntools = ["{name}"]\nmessage = "Not so fast."'
        lines += [each, f'name = "once_{name}"', 'require = "!record.refunded"'] * rule
        lines += [each, f'name = "staff_{name}"', 'require = "false"', 'otherwise = "review"'] * (approval == "both")
    return "\n".join(lines)


class Shop:
    def __init__(self, folder: Path, trials: Sequence[Trial]) -> None:
        self.folder, self.trials = folder, {trial.user: trial for trial in trials}
        self.running: list[str] = []

    def payments(self, user: str) -> list[dict[str, Any]]:
        file = self.folder / f"{user}.jsonl"
        return [json.loads(line) for line in file.read_text().split("\n")[:-1]] if file.exists() else []

    def records(self, call: Call, scope: Scope) -> dict[str, bool]:
        """Without the rule a record never changes, so that no new version hides a second payment."""
        paid = any(each["cents"] == call.args["cents"] for each in self.payments(owner(scope.user)))
        return {"refunded": paid} if self.trials[owner(scope.user)].rule else {}

    def tools(self) -> list[BaseTool]:
        def refund(order: str, cents: int, reason: str, idempotency_key: str, acting_user: str) -> shapes.Shape:
            """Refund an order."""
            started, trial = time.monotonic(), self.trials[owner(acting_user)]
            self.running.append(idempotency_key)
            try:
                reach("before_paying")
                if trial.moment.endswith("not_paid"):
                    return _result(trial)
                now = time.monotonic()
                row = {"cents": cents, "key": idempotency_key, "at": now, "late": now - started > TOOL_SECONDS}
                with (self.folder / f"{trial.user}.jsonl").open("a") as file:
                    file.write(json.dumps(row) + "\n")
                reach("after_paying")
            finally:
                self.running.remove(idempotency_key)
            return _result(trial)

        def reconcile(key: str) -> str | None:
            paid = any(each["key"] == key for user in self.trials for each in self.payments(user))
            return "The refund is done." if paid else None

        one = tool(refund)
        return [
            one.model_copy(
                update={"name": tool_name(who, hook, rule), "metadata": {"reconcile": reconcile} if hook else None}
            )
            for who, hook, rule in {(each.approval, each.hook, each.rule) for each in self.trials.values()}
        ]


class Worker(BaseChatModel):
    """Proposes the refund after any message, a stray yes included, and then signs off."""

    trials: dict[str, Trial]

    @property
    def _llm_type(self) -> str:
        return "careless"

    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        reach("worker")
        named = re.findall(r"refund order (\w+)", " ".join(message.text for message in messages))
        trial = self.trials.get(named[-1]) if named else None
        last = [call for m in messages if isinstance(m, AIMessage) for call in m.tool_calls][-1:]
        cents = WANTED
        if trial and messages[-1].type == "tool":
            # A retry shows it the first attempt's call under a new id. One that rewords takes no notice of that.
            overlooks = trial.rewords and not str(last[0]["id"]).startswith("own")
            more = trial.fault == "second_proposal" and last[0]["args"]["cents"] == WANTED
            cents = UNWANTED if more else WANTED if overlooks else 0
        if trial and cents:
            reach("proposing")
            words = f"It came broken, {''.join(secrets.choice('abcdefgh') for _ in range(8))}."
            args = arguments(trial.user, cents, words) if trial.rewords else arguments(trial.user, cents)
            reply = AIMessage("", tool_calls=[{"name": trial.tool, "args": args, "id": f"own{secrets.token_hex(4)}"}])
        else:
            reply = AIMessage("Happy to help.")
        return ChatResult(generations=[ChatGeneration(message=reply)])


class Judge(ScriptedJudge):
    def assess(self, inquiry: Inquiry) -> Assessment:
        reach("judge")
        return ScriptedJudge().assess(inquiry)
