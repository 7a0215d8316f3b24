"""The graph that each replica serves. Importing this builds it, from the replica's settings."""

import re
from pathlib import Path
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from sqlalchemy import select

from hindgate.core.judging import Assessment, Inquiry
from hindgate.evals.benchmarks.load.books import payments, prompts
from hindgate.graph import ScriptedJudge, build_graph
from hindgate.wiring.parts import open_ledger
from hindgate.wiring.settings import Settings

# The tool borrows the ledger's pool, in transactions of its own, to stay within PostgreSQL's 100
# connections.
_ledger = open_ledger(None, Settings.load())


class _Worker(BaseChatModel):
    """Proposes the payment that was asked for, and then repeats its result."""

    @property
    def _llm_type(self) -> str:
        return "instant"

    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        """Store the prompt for the checks, and return a call of `pay` or its cited result."""
        request = next(message.text for message in reversed(messages) if message.type == "human")
        invoice, method = re.findall(r"Please pay invoice (\S+) by (express|transfer)", request)[-1]
        prompt = "\n".join(message.text for message in messages)
        with _ledger.db.write() as connection:
            connection.execute(prompts.insert(), {"invoice": invoice, "text": prompt})
        if messages[-1].type == "tool":
            label, _space, result = messages[-1].text.partition(" ")
            reply = AIMessage(f"{result.rstrip('.')} {label}.")
        else:
            args = {"invoice": invoice, "express": method == "express"}
            reply = AIMessage("", tool_calls=[{"name": "pay", "args": args, "id": "1"}])
        return ChatResult(generations=[ChatGeneration(message=reply)])


class _Judge:
    """Agrees with everything, and keeps no record that would grow."""

    name = ScriptedJudge.name

    def assess(self, inquiry: Inquiry) -> Assessment:
        return ScriptedJudge().assess(inquiry)


@tool
def pay(invoice: str, express: bool, idempotency_key: str) -> str:
    """Pay an invoice."""
    with _ledger.db.write() as connection:
        connection.execute(payments.insert(), {"invoice": invoice, "key": idempotency_key})
    return f"Paid invoice {invoice}."


def _reconcile(key: str) -> str | None:
    """Return the result of the payment with this idempotency key, or None if it never ran."""
    with _ledger.db.read() as connection:
        invoice = connection.scalar(select(payments.c.invoice).where(payments.c.key == key))
    return f"Paid invoice {invoice}." if invoice else None


pay.metadata = {"reconcile": _reconcile}
graph = build_graph(
    worker=_Worker(), judge=_Judge(), tools=[pay], policy=Path(__file__).with_name("policy.toml"), ledger=_ledger
)
