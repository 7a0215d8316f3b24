"""The calls in a user's logs, and which of them a drafted rule would have denied."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from hindgate.adapters.files.json_rows import parse_json_object
from hindgate.adapters.files.text import read_lines
from hindgate.core.actions import Call
from hindgate.core.record_reads import ReadResult
from hindgate.core.text import json_records
from hindgate.core.values import Json, Name, Scope, Time, parse
from hindgate.evals.conversations import logs
from hindgate.evals.conversations.turns import Conversation, LoggedCall
from hindgate.evals.drafting.agents import Outline
from hindgate.evals.drafting.draft import ToolDraft
from hindgate.policies.actions import record_reads
from hindgate.policies.policy import ActionRule, ToolPolicy
from hindgate.policies.results import records
from hindgate.policies.rules import readable

_UNKNOWN_USER = "unknown"


class _Circumstances(BaseModel):
    """Who held a logged conversation, and when, if its row says so."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True, hide_input_in_errors=True)

    user: Name | None = None
    project: Name = "default"
    today: Time | None = None


@dataclass(frozen=True)
class PastCall:
    """A logged call, with the calls of its conversation that succeeded before it."""

    conversation: Conversation
    circumstances: _Circumstances
    logged: LoggedCall
    earlier: Sequence[LoggedCall]

    @property
    def call(self) -> Call:
        return self.logged.call

    @property
    def scope(self) -> Scope:
        return Scope(user=self.circumstances.user or _UNKNOWN_USER, project=self.circumstances.project)


@dataclass
class Trial:
    """What one rule makes of the logged calls of its tools.

    Attributes:
        errors: The calls on which it could not be evaluated, each with the cause. The gate denies those.
        untried: For each call that it could not be tried on, what the log lacks.
    """

    allowed: int = 0
    denied: list[PastCall] = field(default_factory=list)
    errors: list[tuple[PastCall, str]] = field(default_factory=list)
    untried: list[str] = field(default_factory=list)


def read(path: Path, outline: Outline) -> list[PastCall]:
    """Return every call in a file of conversations, with its defaults. Raises `InputError` if a line is unusable."""
    conversations = logs.read(path)
    lines = dict(read_lines(path))
    past_calls = []
    for conversation in conversations:
        row = parse_json_object(lines[conversation.line], "the row")
        circumstances = parse(_Circumstances, row, f"{path} line {conversation.line}")
        calls = [replace(logged, call=outline.with_defaults(logged.call)) for logged in conversation.calls]
        for position, logged in enumerate(calls):
            earlier = [other for other in calls[:position] if other.done]
            past_calls.append(PastCall(conversation, circumstances, logged, earlier))
    return past_calls


def result_of(logged: LoggedCall) -> Any:
    """Return a logged result as parsed JSON, or else as text."""
    parsed = json_records.parsed(logged.result)
    return logged.result if parsed is None else parsed


def try_rule(
    rule: ActionRule, outline: Outline, tools: Mapping[str, ToolDraft], past_calls: Sequence[PastCall]
) -> Trial:
    """Evaluate a rule, alone, on each logged call of its tools."""
    trial = Trial()
    for past in past_calls:
        if past.call.name not in rule.tools:
            continue
        record = _logged_record(past, outline, tools) if rule.reads("record") else {}
        if lack := _what_the_log_lacks(rule, past, record):
            trial.untried.append(lack)
            continue
        try:
            if rule.holds(_variables(past, record, tools)):
                trial.allowed += 1
            else:
                trial.denied.append(past)
        except readable.Unevaluable as error:
            trial.errors.append((past, error.in_full))
    return trial


def _what_the_log_lacks(rule: ActionRule, past: PastCall, record: Json | None) -> str | None:
    """Return why a rule cannot be tried on a logged call, or None if it can."""
    if rule.reads("user") and past.circumstances.user is None:
        return "the row has no `user`"
    if rule.reads("now") and past.circumstances.today is None:
        return "the row has no `today`"
    if record is None:
        return "the log has no current result of the record's read"
    return None


def _variables(past: PastCall, record: Json | None, tools: Mapping[str, ToolDraft]) -> Json:
    """Return what a rule would have read of a logged call. In `actions`, lookups come before writes."""
    earlier = sorted(past.earlier, key=lambda logged: not _is_read(logged, tools))
    actions = [
        {"tool": logged.call.name, "args": logged.call.args, "status": "executed", "result": result_of(logged)}
        for logged in earlier
    ]
    values = readable.as_json(readable.faithful({"args": past.call.args, "record": record, "actions": actions}))
    now = past.circumstances.today or datetime.now(UTC)
    return {**values, "tool": past.call.name, "now": now, **dict(past.scope)}


def _is_read(logged: LoggedCall, tools: Mapping[str, ToolDraft]) -> bool:
    return logged.call.name in tools and tools[logged.call.name].kind == "read"


def _read_behind(call: Call, scope: Scope, tools: Mapping[str, ToolDraft]) -> Call | None:
    """Return the read that gives a call's record, or None if it has none or lacks an argument for it."""
    table = tools[call.name].record if call.name in tools else None
    if table is None:
        return None
    try:
        return record_reads.read_for(call, table, scope)
    except readable.Unevaluable:
        return None


def _logged_record(past: PastCall, outline: Outline, tools: Mapping[str, ToolDraft]) -> Json | None:
    """Return a call's record, which is the last logged result of its read.

    None means that the log has none, or that a write has changed the record since.
    """
    wanted = _read_behind(past.call, past.scope, tools)
    if wanted is None:
        return None
    for logged in _newest_first(past, tools):
        if logged.call == outline.with_defaults(wanted):
            record = records.record_in(ReadResult(logged.result), wanted, ToolPolicy(read_only=True))
            return None if isinstance(record, str) else record
        if not _is_read(logged, tools) and _read_behind(logged.call, past.scope, tools) == wanted:
            return None
    return None


def _newest_first(past: PastCall, tools: Mapping[str, ToolDraft]) -> Iterator[LoggedCall]:
    """Yield the calls whose results may hold a call's record. A read may be its own record's read."""
    if _is_read(past.logged, tools):
        yield past.logged
    yield from reversed(past.earlier)
