"""A proposed tool call, the verdict on it, and what became of it."""

from typing import Any, Literal

from hindgate.core.values import Frozen, Scope, digest

Verdict = Literal["allow", "confirm", "review", "deny"]
ActionStatus = Literal["proposed", "denied", "rejected", "executed", "failed", "unknown"]


class Call(Frozen):
    name: str
    args: dict[str, Any] = {}

    def hash(self, scope: Scope) -> str:
        """What an approval is bound to, beside the record's version."""
        return digest(scope.key, self.name, self.args)


class Result(Frozen):
    """What a call returned. `write` is None when no policy says whether the tool changes things."""

    call: Call
    text: str
    done: bool = True
    write: bool | None = None


class RuleResult(Frozen):
    """`verdict` is `allow` when the rule held."""

    rule: str
    verdict: Verdict
    message: str = ""
    monitored: Verdict | None = None  # the verdict that it would have given, outside monitor mode
    error: str = ""  # why it could not be evaluated, for the developer
    instead: str = ""  # what the worker might do instead; not for the customer

    @property
    def reason(self) -> str:
        return f"{self.rule}: " + (f"could not be evaluated: {self.error}" if self.error else self.message)


class Action(Frozen):
    """One call on its way through the gate. Any status but `proposed` is its one result."""

    call: Call
    status: ActionStatus = "proposed"
    verdict: Verdict | None = None
    rules: tuple[RuleResult, ...] = ()
    write: bool | None = True
    description: str = ""
    record: dict[str, Any] = {}
    version: str = ""
    waits_for: Literal["confirm", "action"] | None = None
    result: str = ""
    precedents: tuple[str, ...] = ()  # recent denials of this tool, for whoever reviews it

    @property
    def outcome(self) -> Result:
        return Result(call=self.call, text=self.result, done=self.status == "executed", write=self.write)

    @property
    def reasons(self) -> tuple[str, ...]:
        return tuple(r.reason for r in self.rules if r.verdict != "allow")
