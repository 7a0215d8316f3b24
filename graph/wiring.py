"""The default wiring: whatever the caller did not bring comes from the settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from hindgate.adapters.ledger import SqlLedger
from hindgate.adapters.tools import Toolbox
from hindgate.core.errors import ConfigError
from hindgate.core.protocols import Memory, RecordLoader
from hindgate.graph import logs, providers
from hindgate.graph.outbox import Outbox
from hindgate.graph.policy_file import load_policy
from hindgate.graph.settings import Settings, secret
from hindgate.nodes.parts import Parts
from hindgate.policies.policy import Policy


@dataclass(frozen=True)
class Wiring(Parts):
    """The parts, with the whole ledger in place of the piece that nodes see."""

    ledger: SqlLedger
    settings: Settings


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


def wire(
    worker: BaseChatModel | None = None,
    memory: Memory | None = None,
    judge: providers.AnyJudge | None = None,
    tools: Sequence[BaseTool] = (),
    records: RecordLoader | None = None,
    policy: str | Path | Policy | None = None,
    ledger: str | SqlLedger | None = None,
    clock: Callable[[], datetime] | None = None,
) -> Wiring:
    settings = Settings.load()
    logs.set_up(settings.log_level)
    rules = load_policy(policy or settings.policy or "default")
    get_memory = providers.memory(memory, settings, rules.limits)
    get_worker = providers.worker(worker, settings, rules.limits)
    get_judge = providers.judge(judge, settings, rules.limits, get_worker)
    book = open_ledger(ledger, settings)
    return Wiring(
        policy=rules,
        memory=get_memory,
        worker=get_worker,
        judge=get_judge,
        tools=Toolbox(tools),
        records=records,
        ledger=book,
        deliver=Outbox(book, get_memory).deliver,
        recorded=lambda: None,
        clock=clock or now,
        settings=settings,
    )
