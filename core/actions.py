"""A proposed tool call, the verdict on it, and what became of it."""

import re
from collections.abc import Generator
from typing import Any, Literal

from pydantic import Field

from hindgate.core.values import Frozen, Json, Scope, digest

Verdict = Literal["allow", "confirm", "review", "deny"]
ActionStatus = Literal["proposed", "denied", "rejected", "executed", "failed", "unknown"]


class Call(Frozen):
    """A tool's name, and the arguments to call it with.

    Two calls are equal, and have the same `hash`, if they were written alike, even when the tool's
    schema fills in a default such as a new id or the time.

    Attributes:
        args: The arguments. Once the gate has checked the call, they are what the tool gets, after
            its schema's validators and defaults.
        written: The arguments as they were given, or None if the schema changed nothing.
    """

    name: str
    args: dict[str, Any] = {}
    written: dict[str, Any] | None = Field(default=None, exclude_if=lambda written: written is None)

    def __eq__(self, other: object) -> bool:
        """Return whether both call the same tool, with the same arguments as they were written."""
        if not isinstance(other, Call):
            return False
        return self.name == other.name and self.as_written.args == other.as_written.args

    def __iter__(self) -> Generator[tuple[str, Any], None, None]:
        """Yield each field's name and value for `dict(call)`, without an unset `written`."""
        yield from ((name, value) for name, value in super().__iter__() if value is not None)

    @property
    def as_written(self) -> "Call":
        """Return the call as it was before the tool's schema changed its arguments."""
        return self if self.written is None else Call(name=self.name, args=self.written)

    def repeats(self, other: "Call") -> bool:
        """Return whether both calls are written alike, or give the same tool the same `values`."""
        return self == other or (self.name, self.values) == (other.name, other.values)

    @property
    def values(self) -> dict[str, Any]:
        """Return the arguments in the form in which `repeats` compares two calls.

        Those that are None or "" are left out, and text such as "50.00" becomes a number.
        """
        filled = {name: value for name, value in self.args.items() if value not in (None, "")}
        return {name: _number_or_text(value) if isinstance(value, str) else value for name, value in filled.items()}

    def edited(self, args: Json) -> "Call":
        """Return the new call for a person's edit, which gives all of its arguments.

        An argument that they left alone goes back to how it was written, or is left out if it was a
        default, so that the tool's schema does not change it twice.
        """
        written = self.as_written.args
        untouched = {name for name in args if name in self.args and args[name] == self.args[name]}
        restored = {name: written[name] for name in args if name in untouched and name in written}
        changed = {name: args[name] for name in args if name not in untouched}
        return Call(name=self.name, args=restored | changed)

    def hash(self, scope: Scope) -> str:
        """Return a digest of this call as written, for this user and project.

        An approval holds only for this digest and the record's version.
        """
        return digest(scope.key, self.name, self.as_written.args)


def _number_or_text(text: str) -> str | float:
    """Return a text's value if it is a plain number, such as "50.00", or else the text.

    A long number, or one such as "007", is an id and stays text.
    """
    return float(text) if re.fullmatch(r"-?(?:0|[1-9]\d{0,11})(?:\.\d{1,4})?", text) else text


class Result(Frozen):
    """What a tool call returned.

    Attributes:
        done: Whether the call ran without failing.
        write: Whether the tool changes things. None when no policy says.
        unknown: It is not done, but may have run.
        unclear: It came back, and is evidence, but does not show that anything was done.
        unread: It comes from calling code, and `done` and `unclear` are yet to be set from its
            text.
    """

    call: Call
    text: str
    done: bool = True
    write: bool | None = None
    unknown: bool = False
    unclear: bool = False
    unread: bool = False


class RuleResult(Frozen):
    """What one rule of the policy said about a call.

    Attributes:
        rule: The rule's name.
        verdict: `allow` when the rule held, or is only monitored.
        monitored: In monitor mode, the verdict that it would otherwise have given.
        error: Why it could not be evaluated, for the developer.
        instead: What the worker might do instead. It is not for the customer.
        translation: The message in the customer's language, or "" if that reads the same.
    """

    rule: str
    verdict: Verdict
    message: str = ""
    monitored: Verdict | None = None
    error: str = ""
    instead: str = ""
    translation: str = Field(default="", exclude_if=lambda text: not text)

    @property
    def shown_message(self) -> str:
        """Return the message as the customer reads it."""
        return self.translation or self.message

    @property
    def reason(self) -> str:
        """Return the rule's name with its message, or with why it could not be evaluated."""
        if self.error:
            return f"{self.rule}: could not be evaluated: {self.error}"
        return f"{self.rule}: {self.message}"


class ToolQuestion(Frozen):
    """What a tool asked in the middle of a call.

    Attributes:
        value: What the tool gave to LangGraph's `interrupt`, as JSON.
    """

    value: Any


class Action(Frozen):
    """One tool call on its way through the gate.

    Attributes:
        status: `proposed` until the call has its one result.
        verdict: The strictest verdict of `rules`, or None if the call has not been checked.
        rules: What each rule said about the call.
        write: Whether the tool changes things. None when no policy says.
        description: The call in the words that a person approves.
        record: The current record that the rules read.
        version: That record's version, or the write's key while its result is in doubt.
        waits_for: Whose approval it needs: the customer's (`confirm`) or an operator's (`action`).
        result: What the tool returned, or why it did not run.
        precedents: Recent denials of this tool, for whoever reviews the call.
        key: The idempotency key of a write that ran, or may have.
        error: The kind of error that left its fate unknown. `result` has the error's own words.
        unclear: It ran outside the ledger, and its result does not show that anything was done.
        edited: An operator gave these arguments.
        note: From the operator who decided on it, for the worker alone.
        question: What its tool has stopped to ask. The call starts again once that is answered.
        answers: The answers to the tool's earlier questions, in order.
        agreed_as: The words in which the customer agreed to it, in a list or after a summary, or "".
        translation: The description in the customer's language, or "" if that reads the same.
            Approvals and repeats compare `description`, which is the same for every customer.
    """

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
    precedents: tuple[str, ...] = ()
    key: str = ""
    error: str = ""
    unclear: bool = False
    edited: bool = False
    note: str = ""
    question: ToolQuestion | None = None
    answers: tuple[Any, ...] = ()
    agreed_as: str = Field(default="", exclude_if=lambda text: not text)
    translation: str = Field(default="", exclude_if=lambda text: not text)

    @property
    def shown_description(self) -> str:
        """Return the description as the customer reads it."""
        return self.translation or self.description

    def without_verdict(self) -> "Action":
        """Return the action with no verdict or result, to be checked again.

        What people said stays.
        """
        return self.carry_over_to(Action(call=self.call))

    def carry_over_to(self, later: "Action") -> "Action":
        """Return `later`, a newer state of this call, with what people have said of it.

        That is this action's `edited`, `note`, `answers` and, unless `later` has its own, `agreed_as`.
        """
        agreed_as = later.agreed_as or self.agreed_as
        said = {"edited": self.edited, "note": self.note, "answers": self.answers, "agreed_as": agreed_as}
        return later.model_copy(update=said)

    @property
    def outcome(self) -> Result:
        """Return the action's result as the worker and the gate read it.

        A denial includes what to do instead, and an unknown result says that the call may have run.
        """
        alternatives = [rule.instead for rule in self.rules if rule.verdict == "deny" and rule.instead]
        text = " ".join([self.result, *alternatives])
        if self.status == "unknown":
            text = f"This may have run (idempotency key {self.key or self.version}). {text}"
        return Result(
            call=self.call,
            text=text.strip(),
            done=self.status == "executed",
            write=self.write,
            unknown=self.status == "unknown",
            unclear=self.unclear,
        )

    @property
    def reasons(self) -> tuple[str, ...]:
        """Return the reason of each rule that did not allow the call."""
        return tuple(rule.reason for rule in self.rules if rule.verdict != "allow")


class CallReport(Frozen):
    """What a customer may know of one tool call.

    Attributes:
        status: What became of it.
            `executed`: it ran.
            `failed`: it ran, and changed nothing.
            `unknown`: it may have run. See `key` and `error`.
            `denied`: a rule or a check stopped it.
            `rejected`: a person said no.
            `waiting`: it waits for a person, or for an earlier call.
            `dropped`: it will not run. Its review expired or was voided, or the request failed
                first.
        description: A write in the customer's language. It is empty for any other call.
        key: The idempotency key of a write that ran, or may have.
        error: The kind of error that left its status unknown.
    """

    tool: str
    status: Literal["executed", "failed", "unknown", "denied", "rejected", "waiting", "dropped"]
    description: str = ""
    key: str = ""
    error: str = ""
