"""From settings to memory, worker and judge. Each is built on first use, and again if its server moved."""

import atexit
import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeVar

from langchain_core.runnables import Runnable

from hindgate.adapters.chat.invocation import Chat, is_chat
from hindgate.adapters.chat.models import named, openai_compatible
from hindgate.adapters.chat.worker import ChatWorker
from hindgate.adapters.embedded import Endpoint, Services
from hindgate.adapters.judges.chat import ChatJudge
from hindgate.adapters.judges.decision import DecisionJudge, jev
from hindgate.adapters.judges.local.judge import LocalJudge
from hindgate.adapters.judges.local.model_client import LocalModels, ModelClient
from hindgate.adapters.judges.words.judge import WithStandIns, WordJudge
from hindgate.core.errors import ConfigError
from hindgate.core.judging import QUESTION_KINDS
from hindgate.core.protocols import Judge, Memory
from hindgate.core.runtime.capacity import Capacity
from hindgate.policies.policy import Limits
from hindgate.wiring.default_judge import DefaultJudge, is_scripted
from hindgate.wiring.settings import LOCAL_WORKER, Settings, secret

if TYPE_CHECKING:
    from hindgate.adapters.memory.hindsight import HindsightMemory

T = TypeVar("T")
AnyJudge = Judge | Runnable[Any, Any] | Literal["local"]

_JEV = "jev-1.14.0"  # pinned, because thresholds belong to one version


def services(settings: Settings) -> Services:
    return Services(settings.home, settings.cache)


def capacity(settings: Settings) -> dict[str, Capacity]:
    """Each provider has its own, so that one which hangs holds up no other."""
    calls = {"memory": settings.memory_at_once, "judge": settings.judge_at_once}
    calls |= dict.fromkeys(("tool", "records"), settings.tools_at_once)
    limits = {name: Capacity(most, settings.threads) for name, most in calls.items()}
    return {**limits, "worker": Capacity(settings.worker_at_once, settings.worker_threads)}


def _embedded(
    settings: Settings, setting: str, start: Callable[[], Endpoint], build: Callable[[str, str], T]
) -> Callable[[], T]:
    if settings.profile == "production":
        raise ConfigError(f"the production profile runs no embedded service; set HINDGATE_{setting}")
    built = functools.lru_cache(maxsize=1)(build)

    def get() -> T:
        endpoint = start()
        return built(endpoint.url, endpoint.key)

    return get


@functools.cache
def _hindsight(url: str, key: str | None, prefix: str, bank: str | None, timeout: float) -> "HindsightMemory":
    from hindgate.adapters.memory.hindsight import HindsightMemory

    memory = HindsightMemory(url, key, prefix=prefix, timeout=timeout, bank=bank)
    atexit.register(memory.close)
    return memory


def memory(given: Memory | None, settings: Settings, limits: Limits) -> Callable[[], Memory]:
    if given is not None:
        return lambda: given
    connect = functools.partial(
        _hindsight, prefix=settings.memory_prefix, bank=settings.memory_bank, timeout=limits.memory_seconds
    )
    if settings.memory_url:
        return functools.partial(connect, settings.memory_url, secret(settings.memory_key))
    return _embedded(settings, "MEMORY_URL", functools.partial(services(settings).memory, settings.embedder), connect)


def worker(given: Chat | None, settings: Settings, limits: Limits) -> Callable[[], ChatWorker]:
    if given is not None:
        if not is_chat(given):
            raise ConfigError("worker must be a LangChain chat model, such as ChatOpenAI(...)")
        chosen = ChatWorker(given)
        return lambda: chosen
    name, seconds = settings.worker_model or LOCAL_WORKER, limits.worker_seconds
    url, key = settings.worker_url, secret(settings.worker_key)
    most, options = settings.worker_max_tokens, settings.worker_options
    if hosted := settings.worker:
        return functools.cache(lambda: ChatWorker(named("HINDGATE_WORKER", hosted, url, key, most, options)))
    if url:
        return functools.cache(lambda: ChatWorker(openai_compatible(url, key, name, most or 4096, seconds, **options)))

    def local(url: str, key: str) -> ChatWorker:
        model = openai_compatible(f"{url}/v1", key, name, most or 400, seconds, direct=True, **options)
        return ChatWorker(model, examples=True)

    return _embedded(settings, "WORKER_URL", functools.partial(services(settings).models, [name]), local)


class Judges:
    """The judge that the caller or the settings name, or else the default one for the worker's model."""

    def __init__(self, given: AnyJudge | None, settings: Settings, limits: Limits) -> None:
        self._settings, self._limits = settings, limits
        self._named = _named_judge(given, settings, limits)
        self._local = functools.cache(lambda: _local_judge(settings, limits))
        self._default = DefaultJudge(settings.home / "judge-trials", limits.judge_seconds, lambda: self._local()())
        self._last: ChatJudge | None = None

    def of_model(self, model: Chat | None) -> Judge:
        """For an agent whose model this is. Until that is known, the word judge stands in, which permits no call."""
        if self._named:
            return self._named()
        if model is None:
            return WordJudge()
        if (judge := self._last) is None or judge.model is not model:
            judge = self._last = ChatJudge(model)
        return judge if self._settings.judge == "chat" else self._default.of(judge)

    def of_worker(self, given: Chat | None, get: Callable[[], ChatWorker] | None = None) -> Callable[[], Judge]:
        """For our own graph. The embedded worker is too small to judge, unless the settings insist."""
        settings = self._settings
        if self._named:
            return self._named
        is_embedded = given is None and not (settings.worker or settings.worker_url)
        if settings.judge != "chat" and (is_embedded or (given is not None and is_scripted(given))):
            return self._local()
        get_worker = get or worker(given, settings, self._limits)
        return lambda: self.of_model(get_worker().model)


def _named_judge(given: AnyJudge | None, settings: Settings, limits: Limits) -> Callable[[], Judge] | None:
    """None when the judge is to be the worker's own model."""
    if given is not None and given != "local":
        chosen = _adapted(given)
        return lambda: chosen
    url, key, seconds = settings.judge_url, secret(settings.judge_key), limits.judge_seconds
    kind, name = settings.judge, settings.judge_model or ""
    if given == "local" or kind == "local" or (kind is None and name):
        return _local_judge(settings, limits)
    if kind == "jev":
        return functools.cache(lambda: jev(url, key or "", name or _JEV, seconds))
    most, options = settings.judge_max_tokens, settings.judge_options
    if kind and ":" in kind:
        return functools.cache(lambda: ChatJudge(named("HINDGATE_JUDGE", kind, url, key, most, options)))
    if url:
        return functools.cache(lambda: ChatJudge(openai_compatible(url, key, name, most or 4096, seconds, **options)))
    return None


def _local_judge(settings: Settings, limits: Limits) -> Callable[[], Judge]:
    own_nli = settings.judge_model if settings.judge in (None, "local") else None
    models, seconds = LocalModels(nli=own_nli) if own_nli else LocalModels(), limits.judge_seconds
    start = functools.partial(services(settings).models, list(vars(models).values()))
    return _embedded(settings, "JUDGE", start, lambda url, key: LocalJudge(ModelClient(url, key, models, seconds)))


def no_worker() -> NoReturn:
    """The middleware's worker is its agent's model, which it is handed at each step."""
    raise ConfigError("only the agent itself can call its model; invoke the agent")


def _adapted(given: AnyJudge) -> Judge:
    if isinstance(given, Runnable):
        return ChatJudge(given) if is_chat(given) else DecisionJudge(given)
    if isinstance(given, str) or not (hasattr(given, "assess") and hasattr(given, "name")):
        raise ConfigError('judge must be "local", a chat model, a decision model, or have `name` and `assess`')
    listed = _listed_kinds(given)
    return given if listed == set(QUESTION_KINDS) else WithStandIns(given, listed)


def _listed_kinds(judge: Judge) -> set[str]:
    """Return the kinds of question in a judge's `kinds`, or raise ConfigError if one of them does not exist."""
    kinds = getattr(judge, "kinds", ())
    if isinstance(kinds, str) or not isinstance(kinds, Iterable):
        raise ConfigError(f'the judge {judge.name!r} has `kinds = {kinds!r}`; give a list, such as ["role", "holds"]')
    listed = list(kinds)
    if unknown := [repr(kind) for kind in listed if kind not in QUESTION_KINDS]:
        raise ConfigError(
            f"the judge {judge.name!r} lists {', '.join(unknown)} in `kinds`; choose from {', '.join(QUESTION_KINDS)}"
        )
    return set(listed)
