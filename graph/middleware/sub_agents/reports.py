"""A sub-agent's report is unreviewed, and anyone may stream state. So the ledger keeps it, for the model's prompt."""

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
_ID = "hindgate_report"
_KEPT_SECONDS = 30 * 86400


def keep(ledger: SqlLedger, scope: Scope, result: ToolMessage, report: str | list[Any]) -> None:
    """Store a report, and note on the result that stands in for it where it is. This blocks."""
    id = result.response_metadata[_ID] = f"report:{uuid.uuid4().hex}"
    ledger.under_way.save(id, scope, json.dumps({"report": report}, default=str), _KEPT_SECONDS)


async def restored(messages: Sequence[BaseMessage], ledger: SqlLedger, scope: Scope) -> list[Any]:
    """Return the messages with each report in its place. For one that is gone: what the sub-agent's tools returned."""
    found = []
    for message in messages:
        if _ID in message.response_metadata and STAND_IN in message.text:
            body = await sql(ledger.under_way.load, message.response_metadata[_ID], scope)
            report = json.loads(body)["report"] if body else message.response_metadata[results.EVIDENCE]
            content = message.text.replace(STAND_IN, report) if isinstance(report, str) else report
            found.append(message.model_copy(update={"content": content}))
        else:
            found.append(message)
    return found
