"""Entries of the audit log. Each holds codes and digests, and has a payload that can be erased."""

from typing import Any, Literal

from pydantic import Field

from hindgate.core.values import Frozen, Name, Scope, Time

Ruled = Literal["ALLOW", "DENY", "REFER", "REQUIRE_APPROVAL", "MONITOR"]
RISK: dict[Ruled, float] = {"ALLOW": 0, "MONITOR": 50, "REQUIRE_APPROVAL": 50, "REFER": 70, "DENY": 100}
FAILED = "error"
"""The `stage` of a gate entry for a request that ended in an error, with nothing released."""


class Entry(Frozen):
    """One decision in the audit log. Who and what it was about are in its payload.

    Attributes:
        id: Appending an entry with the same id again changes nothing.
        kind: What decided: the gate on a reply, the gate on an action, a person, another system, or
            an erasure of data.
        action: What was decided.
        correlation_id: Shared by the entries of one request.
        risk_score: From 0 to 100.
        evidence_digest: The digest of the request's snapshot of memory.
    """

    id: str
    at: Time
    kind: Literal["gate", "action", "human", "external", "erasure"]
    action: Ruled
    agent_id: Name
    correlation_id: Name
    stage: str = ""
    tool_name: Name | None = None
    reason_codes: tuple[str, ...] = ()
    risk_score: float = Field(default=0, ge=0, le=100)
    mode: str = "ENFORCE"
    policy_version: str = ""
    evidence_digest: str = ""


class Record(Frozen):
    """An entry to append to the audit log.

    Attributes:
        scope: The user and project whose erasure removes the payload.
        payload: Who and what the entry is about.
    """

    entry: Entry
    scope: Scope | None = None
    payload: dict[str, Any] = {}


class Logged(Frozen):
    """An entry as it stands in the audit log's hash chain.

    Attributes:
        number: Its position in the chain.
        payload: None once erased, or when it was not asked for.
    """

    number: int
    hash: str
    entry: Entry
    payload: dict[str, Any] | None = None
