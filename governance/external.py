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

_ALTERED = ("REDACT", "TRANSFORM", "DEGRADE")


class _Given(Frozen):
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


def _plain(value: object) -> object:
    if isinstance(value, list | tuple):
        return [each.value if isinstance(each, Enum) else each for each in value]
    return value.value if isinstance(value, Enum) else value


def _field(decision: object, name: str) -> Any:
    return decision.get(name) if isinstance(decision, Mapping) else getattr(decision, name, None)


def entry_of(decision: object, defaults: Mapping[str, str | None], now: datetime) -> Entry:
    """Other fields, which may quote the request, are dropped. The id is a digest of those that are kept."""
    if not (isinstance(decision, Mapping) or hasattr(decision, "action")):
        raise InputError("decision: must be a mapping with action, correlation_id and agent_id")
    own = {name: _plain(value) for name in _Given.model_fields if (value := _field(decision, name)) is not None}
    present = {name: value for name, value in {**defaults, **own}.items() if value is not None}
    given = parse(_Given, present, "decision")
    at = given.timestamp or given.timestamp_ms or now
    if at > now + timedelta(days=1):
        raise InputError(f"decision: timestamp{'' if given.timestamp else '_ms'}: is in the future; check the clock")
    altered = given.action in _ALTERED
    action: Any = "MONITOR" if altered else given.action
    entry = {
        # Of the redacted fields, or the id could confirm a guess at a value.
        "id": digest(sensitive.redacted(given.model_dump(mode="json")))[:32],
        "at": at,
        "kind": "external",
        "action": action,
        "reason_codes": [*given.reason_codes, *[f"ACTION:{given.action}"] * altered],
        "risk_score": RISK[action] if given.risk_score is None else given.risk_score,
        "policy_version": "@".join(filter(None, (given.policy_id, given.policy_version))),
        **given.model_dump(include={"agent_id", "correlation_id", "tool_name", "mode"}),
    }
    return parse(Entry, sensitive.redacted(entry), "decision")
