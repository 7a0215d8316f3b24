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
from hindgate.adapters.tools.reader import Reader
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
from hindgate.wiring.chosen_arguments import check_chosen_arguments
from hindgate.wiring.policy_file import load_policy
from hindgate.wiring.record_reads import check_record_reads
from hindgate.wiring.settings import Settings, secret


class Host(Protocol):
    """A user's own agent with the middleware, which runs requests in place of our graph. `agent` is its name."""

    agent: str

    @property
    def checkpointer(self) -> BaseCheckpointSaver[Any] | None: ...

    async def run(self, run: Run, progress: Callable[[str], object] | None) -> Json:
        """Run the agent to its reply, and return the fields of the case and the reply."""


@dataclass(frozen=True)
class Wiring(Parts):
    """The parts that nodes use, with those that only the entry points need, such as the whole ledger.

    Attributes:
        governance: The memory bank of decisions, or None if that is switched off.
        request_slots: Limits how many requests may run or wait at once.
        host: The user's own agent, when `Agent` serves one.
    """

    ledger: SqlLedger
    outbox: Outbox
    settings: Settings
    judges: providers.Judges
    governance: Bank | None
    request_slots: threading.Semaphore
    host: Host | None = None


def now() -> datetime:
    return datetime.now(UTC)


def ledger_url(settings: Settings) -> str:
    """Return the URL of the ledger in the settings, which by default is a SQLite file in hindgate's home."""
    return secret(settings.ledger_url) or f"sqlite:///{settings.home / 'ledger.db'}"


def open_ledger(ledger: str | SqlLedger | None, settings: Settings) -> SqlLedger:
    """Open the ledger at a URL, or with None the one in the settings. An open ledger is returned as it is.

    One that is opened here has its tables brought up to date, except in the production profile.

    Raises:
        ConfigError: The production profile has no PostgreSQL ledger, or the file cannot be written.
    """
    if isinstance(ledger, SqlLedger):
        return ledger
    url = ledger or ledger_url(settings)
    is_production = settings.profile == "production"
    if is_production and not url.startswith("postgres"):
        raise ConfigError("the production profile needs a shared ledger; set HINDGATE_LEDGER_URL to PostgreSQL")
    try:
        return SqlLedger(url, migrate=not is_production)
    except OSError as error:
        raise ConfigError(f"cannot write to {error.filename}: {error.strerror}; check HINDGATE_HOME") from None


def open_memory() -> Memory:
    """Return the memory that a graph gets when it is given none. An embedded one is started."""
    settings = Settings.load()
    policy = load_policy(settings.policy or "default")
    get_memory = providers.memory(None, settings, policy.limits)
    return get_memory()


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
    """Return a graph's parts, from the arguments of `build_graph`. What is left out comes from the settings.

    Args:
        hosts_model: Is given by the middleware, whose parts have no worker of their own. It returns the
            agent's model, which judges work outside a request.
    """
    settings = Settings.load()
    logs.set_up(settings.log_level)
    clock = clock or now
    policy = load_policy(policy or settings.policy or "default")
    toolbox = Toolbox(tools)
    check_record_reads(toolbox.arguments, toolbox.arguments, policy, in_host=False)
    check_chosen_arguments(toolbox.arguments, policy)
    get_memory = providers.memory(memory, settings, policy.limits)
    judges = providers.Judges(judge, settings, policy.limits, learns=policy.memory.learn)
    get_worker = (
        providers.no_worker
        if hosts_model
        else providers.worker(worker, settings, policy.limits, streams=policy.gate.stream)
    )
    get_judge = (lambda: judges.of_model(hosts_model())) if hosts_model else judges.of_worker(worker, get_worker)
    sql_ledger = open_ledger(ledger, settings)
    bank = None
    if settings.governance:
        bank = Bank(sql_ledger, get_memory, clock, importance or default_importance)
    judging = Judging(policy, get_judge, WordJudge(), providers.capacity(settings))

    def prepare_notes(scope: Scope, queued: Note) -> list[Note]:
        """Return the notes that memory is to store for one that the outbox delivers."""
        notes = blocking(learning.notes_to_store)(scope, queued, judging)
        if queued.kind == "outcome":
            return notes
        return restatements.with_restatements(get_memory(), scope, notes)

    def wake_governance() -> None:
        if bank:
            keeper.wake(bank)

    return Wiring(
        **vars(judging),
        memory=get_memory,
        worker=get_worker,
        tools=toolbox,
        records=records,
        reader=Reader(toolbox.arguments),
        recall=recall,
        checks=tuple(checks),
        is_non_answer=is_non_answer,
        could_be_a_name=could_be_a_name,
        ledger=sql_ledger,
        outbox=Outbox(sql_ledger, get_memory, prepare_notes),
        wake_governance=wake_governance,
        clock=clock,
        in_middleware=hosts_model is not None,
        editions={},
        settings=settings,
        judges=judges,
        governance=bank,
        request_slots=threading.Semaphore(settings.requests_at_once),
    )
