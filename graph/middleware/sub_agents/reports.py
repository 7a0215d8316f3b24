"""Keeping a sub-agent's report in the ledger, from where only the main model's prompt gets it.

The report is unreviewed, and anyone may stream the host's state.
"""

import json
import uuid
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage

from hindgate.adapters.ledger import SqlLedger
from hindgate.adapters.tools import results
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Scope

STAND_IN = "[The sub-agent's report is not shown here.]"
_ID_KEY = "hindgate_report"
_KEPT_SECONDS = 30 * 86400


def keep(ledger: SqlLedger, scope: Scope, result: ToolMessage, report: str | list[Any]) -> None:
    """Store a report for 30 days, and note its id on the result that stands in for it. This blocks."""
    report_id = f"report:{uuid.uuid4().hex}"
    result.response_metadata[_ID_KEY] = report_id
    ledger.under_way.save(report_id, scope, json.dumps({"report": report}, default=str), _KEPT_SECONDS)


async def with_reports(messages: Sequence[BaseMessage], ledger: SqlLedger, scope: Scope) -> list[Any]:
    """Return the messages with each sub-agent's report in place of its stand-in.

    If the ledger no longer has a report, what the sub-agent's tools returned takes its place.
    """
    restored = []
    for message in messages:
        metadata = message.response_metadata
        if _ID_KEY in metadata and STAND_IN in message.text:
            body = await sql(ledger.under_way.load, metadata[_ID_KEY], scope)
            report = json.loads(body)["report"] if body else metadata[results.EVIDENCE]
            content = message.text.replace(STAND_IN, report) if isinstance(report, str) else report
            message = message.model_copy(update={"content": content})
        restored.append(message)
    return restored
