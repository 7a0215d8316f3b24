"""Storing and recalling agents' decisions, with or without the graph.

They never permit anything.
"""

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
from hindgate.governance.external import to_entry
from hindgate.policies.audit import decay
from hindgate.wiring import logs, providers
from hindgate.wiring.parts import now, open_ledger
from hindgate.wiring.policy_file import load_policy
from hindgate.wiring.settings import Settings


class Reflection(Frozen):
    """A summary of one agent's decisions. Counts are exact, over its whole audit log.

    Attributes:
        agent_id: The agent whose decisions they are.
        decisions: How often each action was taken, such as ALLOW or DENY.
        denied_tools: How often each tool was denied.
        denial_reasons: How many denials had each reason code.
        related: The decisions that best match the query.
        prose: The answer of the server's LLM to the query, or None if it has no LLM.
    """

    agent_id: str
    decisions: dict[str, int]
    denied_tools: dict[str, int]
    denial_reasons: dict[str, int]
    related: list[Remembered]
    prose: str | None


class _RecallArguments(Frozen):
    agent_id: Name
    context: Words | None
    limit: PositiveInt = Field(le=100)
    min_importance: Probability


class _ReflectArguments(Frozen):
    agent_id: Name
    query: Words


class Governance:
    """Stores agents' decisions in the audit log, and recalls those that still matter.

    Args:
        memory: Where decisions are searched. Default: as the settings say.
        ledger: The database of the audit log, or its URL. Default: as the settings say.
        importance: Gives each `Entry` a number from 0 to 1. The higher it is, the later the
            decision fades.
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
        self._bank_is_on = settings.governance
        sql_ledger = open_ledger(ledger, settings)
        self._audit = sql_ledger.audit
        limits = load_policy(settings.policy or "default").limits
        get_memory = providers.memory(memory, settings, limits)
        self._bank = Bank(sql_ledger, get_memory, clock, importance)

    def store(self, decision: object, *, agent_id: str | None = None, tool_name: str | None = None) -> Entry:
        """Add a decision to the audit log, and return its entry.

        The same one again changes nothing. It reaches Hindsight in the background.

        Args:
            decision: A mapping with `action`, `correlation_id` and `agent_id`, or a TealTiger
                `Decision`.
            agent_id: The agent, for a decision that names none.
            tool_name: The tool, for a decision that names none.
        """
        entry = to_entry(decision, {"agent_id": agent_id, "tool_name": tool_name}, self._bank.clock())
        self._audit.append(Record(entry=entry, payload={"importance": self._bank.weigh(entry)}))
        if self._bank_is_on:
            keeper.wake(self._bank)
        return next(self._audit.entries(id=entry.id)).entry

    def recall(
        self, agent_id: str, context: str | None = None, limit: int = 5, min_importance: float = 0
    ) -> list[Remembered]:
        """Return an agent's decisions that have not faded, best match first.

        Args:
            agent_id: Whose decisions to search.
            context: The text to match. Without it, the newest are returned.
            limit: The most decisions to return, up to 100.
            min_importance: Leave out those whose importance, before decay, is lower.

        Raises:
            ConfigError: The settings have turned the governance bank off.
        """
        fields = {"agent_id": agent_id, "context": context or None, "limit": limit, "min_importance": min_importance}
        arguments = parse(_RecallArguments, fields, "cannot recall")
        if not self._bank_is_on:
            raise ConfigError("the governance bank is off; unset HINDGATE_GOVERNANCE, or use `hindgate audit list`")
        self._bank.catch_up()
        decisions = self._bank.search(arguments.agent_id, arguments.context or "", arguments.min_importance)
        return decisions[: arguments.limit]

    def reflect(self, agent_id: str, query: str) -> Reflection:
        """Count an agent's decisions, and find those that bear on a question.

        Args:
            agent_id: Whose decisions to summarise.
            query: The question. A server with an LLM also answers it in prose.
        """
        arguments = parse(_ReflectArguments, {"agent_id": agent_id, "query": query}, "cannot reflect")
        agent_id = arguments.agent_id
        related = self.recall(agent_id, arguments.query)

        decisions = Counter[str]()
        denied_tools = Counter[str]()
        denial_reasons = Counter[str]()
        for logged in self._audit.entries(agent_id=agent_id):
            entry = logged.entry
            if entry.kind != "erasure":
                decisions[entry.action] += 1
            if entry.action == "DENY":
                denial_reasons.update(set(entry.reason_codes))
                if entry.tool_name:
                    denied_tools[entry.tool_name] += 1

        self._bank.prune()  # or the prose would draw on what has faded
        prose = None
        if reflect := getattr(self._bank.memory(), "reflect", None):
            prose = reflect(self._bank.scope(), arguments.query, tags=agent_tags(agent_id))
        return Reflection(
            agent_id=agent_id,
            decisions=dict(decisions.most_common()),
            denied_tools=dict(denied_tools.most_common()),
            denial_reasons=dict(denial_reasons.most_common()),
            related=related,
            prose=prose,
        )
