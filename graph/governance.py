"""Governance memory, with or without the graph. What it holds is evidence, and never permits anything."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime

from pydantic import Field, PositiveInt

from hindgate.adapters.ledger import SqlLedger
from hindgate.core.audit import Entry, Record
from hindgate.core.errors import ConfigError
from hindgate.core.protocols import Memory
from hindgate.core.values import Frozen, Name, Probability, Words, parse
from hindgate.governance import keeper
from hindgate.governance.bank import Bank, Remembered, agent_tags
from hindgate.governance.external import entry_of
from hindgate.policies.audit import decay
from hindgate.wiring import logs, providers
from hindgate.wiring.parts import now, open_ledger
from hindgate.wiring.policy_file import load_policy
from hindgate.wiring.settings import Settings


class Reflection(Frozen):
    """A summary of one agent's decisions. Counts are exact, over its whole audit log.

    `related` are those that best match the query. `prose` is None when the server has no LLM.
    """

    agent_id: str
    decisions: dict[str, int]
    denied_tools: dict[str, int]
    denial_reasons: dict[str, int]
    related: list[Remembered]
    prose: str | None


class _Recalling(Frozen):
    agent_id: Name
    context: Words | None
    limit: PositiveInt = Field(le=100)
    min_importance: Probability


class _Reflecting(Frozen):
    agent_id: Name
    query: Words


class Governance:
    """Stores agents' decisions in the audit log, and recalls those that still matter.

    Args:
        memory: Where decisions are searched. Default: as the settings say.
        ledger: The database of the audit log, or its URL. Default: as the settings say.
        importance: Gives each `Entry` a number from 0 to 1. The higher it is, the later the decision fades.
        clock: Gives the current time.
    """

    def __init__(
        self,
        *,
        memory: Memory | None = None,
        ledger: str | SqlLedger | None = None,
        importance: decay.Importance = decay.default_importance,
        clock: Callable[[], datetime] = now,
    ) -> None:
        settings = Settings.load()
        logs.set_up(settings.log_level)
        self._on = settings.governance
        book = open_ledger(ledger, settings)
        self._audit = book.audit
        limits = load_policy(settings.policy or "default").limits
        self._bank = Bank(book, providers.memory(memory, settings, limits), clock, importance)

    def store(self, decision: object, *, agent_id: str | None = None, tool_name: str | None = None) -> Entry:
        """Put a mapping, or a TealTiger `Decision`, on record. The same one again changes nothing.

        Hindsight is not waited for. `agent_id` and `tool_name` serve a decision that names none.
        """
        entry = entry_of(decision, {"agent_id": agent_id, "tool_name": tool_name}, self._bank.clock())
        self._audit.append(Record(entry=entry, payload={"importance": self._bank.weigh(entry)}))
        if self._on:
            keeper.wake(self._bank)
        return next(self._audit.entries(id=entry.id)).entry

    def recall(
        self, agent_id: str, context: str | None = None, limit: int = 5, min_importance: float = 0
    ) -> list[Remembered]:
        """The agent's unfaded decisions that best match `context`, or else its newest.

        `min_importance` compares importance before decay.
        """
        given = {"agent_id": agent_id, "context": context or None, "limit": limit, "min_importance": min_importance}
        asked = parse(_Recalling, given, "cannot recall")
        if not self._on:
            raise ConfigError("the governance bank is off; unset HINDGATE_GOVERNANCE, or use `hindgate audit list`")
        self._bank.catch_up()
        return self._bank.search(asked.agent_id, asked.context or "", asked.min_importance)[: asked.limit]

    def reflect(self, agent_id: str, query: str) -> Reflection:
        """Count the agent's decisions, and find those that bear on `query`. A server with an LLM also answers it."""
        asked = parse(_Reflecting, {"agent_id": agent_id, "query": query}, "cannot reflect")
        related = self.recall(asked.agent_id, asked.query)
        decisions, tools, reasons = Counter[str](), Counter[str](), Counter[str]()
        for logged in self._audit.entries(agent_id=asked.agent_id):
            entry = logged.entry
            if entry.kind != "erasure":
                decisions[entry.action] += 1
            if entry.action == "DENY":
                tools.update(filter(None, [entry.tool_name]))
                reasons.update(set(entry.reason_codes))
        self._bank.prune()  # or the prose would draw on what has faded
        reflect = getattr(self._bank.memory(), "reflect", None)
        return Reflection(
            agent_id=asked.agent_id,
            decisions=dict(decisions.most_common()),
            denied_tools=dict(tools.most_common()),
            denial_reasons=dict(reasons.most_common()),
            related=related,
            prose=reflect(self._bank.scope(), asked.query, tags=agent_tags(asked.agent_id)) if reflect else None,
        )
