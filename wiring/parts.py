"""The default wiring: whatever the caller did not bring comes from the settings."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

from langchain_core.tools import BaseTool
from langgraph.checkpoint.base import BaseCheckpointSaver

from hindgate.adapters.chat.invocation import Chat
from hindgate.adapters.judges.words.consent import could_be_a_name
from hindgate.adapters.judges.words.judge import WordJudge
from hindgate.adapters.judges.words.non_answers import is_non_answer
from hindgate.adapters.ledger import SqlLedger
from hindgate.adapters.ledger.outbox import Outbox
from hindgate.adapters.tools.toolbox import Toolbox
from hindgate.core.errors import ConfigError
from hindgate.core.evidence import Note
from hindgate.core.protocols import Check, Memory, Recall, RecordLoader
from hindgate.core.runtime.waiting import blocking
from hindgate.core.values import Json, Scope
from hindgate.governance import keeper
from hindgate.governance.bank import Bank
from hindgate.nodes.memory import learning, restatements
from hindgate.nodes.parts import Judging, Parts
from hindgate.nodes.run import Run
from hindgate.policies.audit.decay import Importance, default_importance
from hindgate.policies.policy import Policy
from hindgate.wiring import logs, providers
from hindgate.wiring.policy_file import load_policy
from hindgate.wiring.settings import Settings, secret


class Host(Protocol):
    """Someone else's agent, with the middleware, which runs requests in place of our graph."""

    agent: str

    @property
    def checkpointer(self) -> BaseCheckpointSaver[Any] | None: ...

    async def run(self, run: Run, progress: Callable[[str], object] | None) -> Json: ...


@dataclass(frozen=True)
class Wiring(Parts):
    """The parts, with the whole ledger in place of the piece that nodes see."""

    ledger: SqlLedger
    outbox: Outbox
    settings: Settings
    judges: providers.Judges
    governance: Bank | None
    room: threading.Semaphore  # for more requests
    host: Host | None = None


def now() -> datetime:
    return datetime.now(UTC)


def ledger_url(settings: Settings) -> str:
    return secret(settings.ledger_url) or f"sqlite:///{settings.home / 'ledger.db'}"


def open_ledger(given: str | SqlLedger | None, settings: Settings) -> SqlLedger:
    if isinstance(given, SqlLedger):
        return given
    url, production = given or ledger_url(settings), settings.profile == "production"
    if production and not url.startswith("postgres"):
        raise ConfigError("the production profile needs a shared ledger; set HINDGATE_LEDGER_URL to PostgreSQL")
    try:
        return SqlLedger(url, migrate=not production)
    except OSError as error:
        raise ConfigError(f"cannot write to {error.filename}: {error.strerror}; check HINDGATE_HOME") from None


def open_memory() -> Memory:
    """The memory that a graph gets when it is given none. An embedded one is started."""
    settings = Settings.load()
    return providers.memory(None, settings, load_policy(settings.policy or "default").limits)()


def wire(
    worker: Chat | None = None,
    memory: Memory | None = None,
    judge: providers.AnyJudge | None = None,
    tools: Sequence[BaseTool] = (),
    records: RecordLoader | None = None,
    policy: str | Path | Policy | None = None,
    ledger: str | SqlLedger | None = None,
    clock: Callable[[], datetime] | None = None,
    recall: Recall | None = None,
    checks: Sequence[Check] = (),
    importance: Importance | None = None,
    hosts_model: Callable[[], Chat | None] | None = None,
) -> Wiring:
    """With `hosts_model` they are the middleware's. It gives the agent's model, for work outside a request."""
    settings = Settings.load()
    logs.set_up(settings.log_level)
    rules = load_policy(policy or settings.policy or "default")
    get_memory = providers.memory(memory, settings, rules.limits)
    judges = providers.Judges(judge, settings, rules.limits)
    get_worker = providers.no_worker if hosts_model else providers.worker(worker, settings, rules.limits)
    get_judge = (lambda: judges.of_model(hosts_model())) if hosts_model else judges.of_worker(worker, get_worker)
    book = open_ledger(ledger, settings)
    bank = Bank(book, get_memory, clock or now, importance or default_importance) if settings.governance else None
    judging = Judging(rules, get_judge, WordJudge(), providers.capacity(settings))

    def notes_to_store(scope: Scope, queued: Note) -> list[Note]:
        notes = blocking(learning.lasting)(scope, queued, judging)
        return notes if queued.kind == "outcome" else restatements.placed(get_memory(), scope, notes)

    return Wiring(
        **vars(judging),
        memory=get_memory,
        worker=get_worker,
        tools=Toolbox(tools),
        records=records,
        recall=recall,
        checks=tuple(checks),
        is_non_answer=is_non_answer,
        could_be_a_name=could_be_a_name,
        ledger=book,
        outbox=Outbox(book, get_memory, notes_to_store),
        wake_governance=lambda: keeper.wake(bank) if bank else None,
        clock=clock or now,
        in_middleware=hosts_model is not None,
        editions={},
        settings=settings,
        judges=judges,
        governance=bank,
        room=threading.Semaphore(settings.requests_at_once),
    )
