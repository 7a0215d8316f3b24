"""Decisions that another system made, in TealTiger's vocabulary, as audit entries."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from enum import Enum
from typing import Any, Literal

from pydantic import Field, field_validator

from hindgate.core import sensitive
from hindgate.core.audit import RISK, Entry, Ruled
from hindgate.core.errors import InputError
from hindgate.core.values import Frozen, Name, Time, digest, parse

# These let a request through in a changed form. We have no such action, so they count as MONITOR.
_ALTERING_ACTIONS = ("REDACT", "TRANSFORM", "DEGRADE")
_CLOCK_TOLERANCE = timedelta(days=1)


class _Decision(Frozen):
    """The fields of another system's decision that are kept."""

    action: Literal[Ruled, "REDACT", "TRANSFORM", "DEGRADE"]
    correlation_id: Name
    agent_id: Name
    tool_name: Name | None = None
    reason_codes: list[Name] = Field(default=[], max_length=100)
    risk_score: float | None = Field(default=None, ge=0, le=100, strict=True)
    mode: Name = "ENFORCE"
    policy_id: Name | None = None
    policy_version: Name | None = None
    timestamp: Time | None = None
    timestamp_ms: Time | None = None  # pydantic tells milliseconds from seconds

    @field_validator("action", "mode", mode="before")
    @classmethod
    def _in_capitals(cls, value: object) -> object:
        return value.upper() if isinstance(value, str) else value


def to_entry(decision: object, defaults: Mapping[str, str | None], now: datetime) -> Entry:
    """Return another system's decision as an audit entry, with sensitive values redacted.

    Unknown fields are dropped, since they may quote the request. The entry's id is a digest of the
    rest, so the same decision always gets the same id.

    Args:
        decision: A mapping, or an object with the fields as attributes.
        defaults: Values for the fields that it lacks.
        now: The entry's time, if the decision has none.

    Raises:
        InputError: A field is missing or wrong, or its time is over a day in the future.
    """
    parsed = _parse_decision(decision, defaults)
    decided_at = parsed.timestamp or parsed.timestamp_ms or now
    if decided_at > now + _CLOCK_TOLERANCE:
        field_name = "timestamp" if parsed.timestamp else "timestamp_ms"
        raise InputError(f"decision: {field_name}: is in the future; check the clock")

    action: Any = parsed.action
    reason_codes = list(parsed.reason_codes)
    if action in _ALTERING_ACTIONS:
        reason_codes.append(f"ACTION:{action}")
        action = "MONITOR"
    entry = {
        # Of the redacted fields, or the id could confirm a guess at a value.
        "id": digest(sensitive.redacted(parsed.model_dump(mode="json")))[:32],
        "at": decided_at,
        "kind": "external",
        "action": action,
        "reason_codes": reason_codes,
        "risk_score": RISK[action] if parsed.risk_score is None else parsed.risk_score,
        "policy_version": "@".join(filter(None, (parsed.policy_id, parsed.policy_version))),
        **parsed.model_dump(include={"agent_id", "correlation_id", "tool_name", "mode"}),
    }
    return parse(Entry, sensitive.redacted(entry), "decision")


def _parse_decision(decision: object, defaults: Mapping[str, str | None]) -> _Decision:
    """Return the checked fields of a mapping or an object, with `defaults` for missing ones."""
    if not (isinstance(decision, Mapping) or hasattr(decision, "action")):
        raise InputError("decision: must be a mapping with action, correlation_id and agent_id")
    fields: dict[str, object] = dict(defaults)
    for name in _Decision.model_fields:
        value = decision.get(name) if isinstance(decision, Mapping) else getattr(decision, name, None)
        if value is not None:
            fields[name] = _without_enums(value)
    present = {name: value for name, value in fields.items() if value is not None}
    return parse(_Decision, present, "decision")


def _without_enums(value: object) -> object:
    """Return an enum member's value, or a list with the values of its members.

    All else is unchanged.
    """
    if isinstance(value, list | tuple):
        return [item.value if isinstance(item, Enum) else item for item in value]
    return value.value if isinstance(value, Enum) else value
