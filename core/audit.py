"""An entry of the audit log. It holds codes and digests; who and what are in its payload, which can be erased."""

from typing import Any, Literal

from pydantic import Field

from hindgate.core.values import Frozen, Name, Scope, Time

Ruled = Literal["ALLOW", "DENY", "REFER", "REQUIRE_APPROVAL", "MONITOR"]
RISK: dict[Ruled, float] = {"ALLOW": 0, "MONITOR": 50, "REQUIRE_APPROVAL": 50, "REFER": 70, "DENY": 100}
FAILED = "error"
"""The `stage` of a gate entry which says that a request ended in an error, with nothing released."""


class Entry(Frozen):
    """One decision in the audit log. `id` makes an append idempotent, and `risk_score` runs from 0 to 100."""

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
    """An entry to append. Forgetting `scope` erases the payload."""

    entry: Entry
    scope: Scope | None = None
    payload: dict[str, Any] = {}


class Logged(Frozen):
    """An entry as it stands in the chain. `payload` is None once erased, or when it was not asked for."""

    number: int
    hash: str
    entry: Entry
    payload: dict[str, Any] | None = None
