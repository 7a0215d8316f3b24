"""Building the memory, the worker and the judge from the settings.

Most functions here return a getter, so that a part is built, and its service started, on first use.
Adapters that many callers never use are imported where they are chosen.
"""

import atexit
import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeVar

from langchain_core.runnables import Runnable

from hindgate.adapters.chat.invocation import Chat, is_chat
from hindgate.adapters.chat.models import hosted_model, openai_compatible
from hindgate.adapters.chat.worker import ChatWorker
from hindgate.adapters.judges.chat import ChatJudge
from hindgate.adapters.judges.decision import DecisionJudge, jev
from hindgate.adapters.judges.local.model_client import LocalModels, ModelClient
from hindgate.adapters.judges.words.judge import WordJudge
from hindgate.adapters.judges.words.stand_ins import WithStandIns
from hindgate.core.errors import ConfigError, ProviderError
from hindgate.core.judging import QUESTION_KINDS
from hindgate.core.protocols import Judge, Memory
from hindgate.core.runtime.capacity import Capacity
from hindgate.policies.policy import Limits
from hindgate.wiring.default_judge import DefaultJudge, is_scripted
from hindgate.wiring.settings import LOCAL_WORKER, Settings, secret

if TYPE_CHECKING:
    from hindgate.adapters.embedded import Endpoint, Services
    from hindgate.adapters.memory.hindsight import HindsightMemory

T = TypeVar("T")
AnyJudge = Judge | Runnable[Any, Any] | Literal["local"]

_JEV_MODEL = "jev-1.14.0"  # pinned, because thresholds belong to one version
_MAX_TOKENS = 4096
_LOCAL_WORKER_MAX_TOKENS = 400


def services(settings: Settings) -> "Services":
    """Return the embedded services, which keep their files in the settings' folders."""
    from hindgate.adapters.embedded import Services

    return Services(settings.home, settings.cache)


def capacity(settings: Settings) -> dict[str, Capacity]:
    """Return each provider's limit on calls at once, so that one which hangs holds up no other."""
    return {
        "memory": Capacity(settings.memory_at_once, settings.threads),
        "judge": Capacity(settings.judge_at_once, settings.threads),
        "tool": Capacity(settings.tools_at_once, settings.threads),
        "records": Capacity(settings.tools_at_once, settings.threads),
        "worker": Capacity(settings.worker_at_once, settings.worker_threads),
    }


def _embedded_getter(
    settings: Settings, setting_to_use: str, start: Callable[[], "Endpoint"], build: Callable[[str, str], T]
) -> Callable[[], T]:
    """Return a function that starts an embedded service if need be, and gives a client for it.

    Args:
        setting_to_use: The setting that replaces the service, such as "MEMORY_URL", for the error.
        start: Starts the service unless it is running, and gives its URL and key.
        build: Makes the client from those. It is called again only if the service has moved.

    Raises:
        ConfigError: The profile is production, which runs no embedded service.
    """
    if settings.profile == "production":
        raise ConfigError(f"the production profile runs no embedded service; set HINDGATE_{setting_to_use}")
    cached_build = functools.lru_cache(maxsize=1)(build)

    def get_client() -> T:
        endpoint = start()
        return cached_build(endpoint.url, endpoint.key)

    return get_client


@functools.cache
def _hindsight(url: str, key: str | None, prefix: str, bank: str | None, timeout: float) -> "HindsightMemory":
    """Return the process's one `HindsightMemory` with these arguments. It is closed at exit."""
    from hindgate.adapters.memory.hindsight import HindsightMemory

    memory = HindsightMemory(url, key, prefix=prefix, timeout=timeout, bank=bank)
    atexit.register(memory.close)
    return memory


def memory(given: Memory | None, settings: Settings, limits: Limits) -> Callable[[], Memory]:
    """Return a getter of the memory: the given one, the settings' server, or the embedded one."""
    if given is not None:
        return lambda: given
    connect = functools.partial(
        _hindsight, prefix=settings.memory_prefix, bank=settings.memory_bank, timeout=limits.memory_seconds
    )
    if settings.memory_url:
        return functools.partial(connect, settings.memory_url, secret(settings.memory_key))
    start = functools.partial(services(settings).memory, settings.embedder)
    return _embedded_getter(settings, "MEMORY_URL", start, connect)


def worker(
    given: Chat | None, settings: Settings, limits: Limits, *, streams: bool = False
) -> Callable[[], ChatWorker]:
    """Return a getter of the worker: the given model, the settings' model, or the embedded one.

    A server that is known only by its URL is asked for a stream only if the policy `streams`.

    Raises:
        ConfigError: `given` is not a chat model.
    """
    if given is not None:
        if not is_chat(given):
            raise ConfigError("worker must be a LangChain chat model, such as ChatOpenAI(...)")
        given_worker = ChatWorker(given)
        return lambda: given_worker

    name = settings.worker_model or LOCAL_WORKER
    url = settings.worker_url
    key = secret(settings.worker_key)
    max_tokens = settings.worker_max_tokens
    options = settings.worker_options
    seconds = limits.worker_seconds
    if hosted := settings.worker:
        return functools.cache(
            lambda: ChatWorker(hosted_model("HINDGATE_WORKER", hosted, url, key, max_tokens, options))
        )
    if url:
        tokens = max_tokens or _MAX_TOKENS
        if streams:
            options = {"disable_streaming": False, "stream_usage": True, **options}
        return functools.cache(lambda: ChatWorker(openai_compatible(url, key, name, tokens, seconds, **options)))

    def connect_to_embedded(url: str, key: str) -> ChatWorker:
        tokens = max_tokens or _LOCAL_WORKER_MAX_TOKENS
        model = openai_compatible(f"{url}/v1", key, name, tokens, seconds, direct=True, **options)
        return ChatWorker(model, examples=True)

    start = functools.partial(services(settings).models, [name])
    return _embedded_getter(settings, "WORKER_URL", start, connect_to_embedded)


def no_worker() -> NoReturn:
    """Raise `ConfigError`, as the middleware's getter of the worker.

    Its worker is its agent's model, which it has only while the agent runs a step.
    """
    raise ConfigError("only the agent itself can call its model; invoke the agent")


class Judges:
    """Gives the judge that the caller or the settings name, or else a worker model's default."""

    def __init__(self, given: AnyJudge | None, settings: Settings, limits: Limits, learns: bool = False) -> None:
        """Prepare to choose a judge, without starting a service or calling a model.

        `given` is the caller's `judge=`, which overrides the settings. If neither names a judge, it
        is chosen later by the worker's model. Raises `ConfigError` if the named one is unusable.
        `learns` says that memory learns from conversation.
        """
        self._settings = settings
        self._limits = limits
        self._get_named_judge = _named_judge(given, settings, limits, learns)
        # Gives the local judge's getter. Making that raises in the production profile, which runs
        # no embedded service, so it is put off until the local judge is really chosen.
        self._prepare_local_judge = functools.cache(lambda: _local_judge(settings, limits, learns))
        self._default_judge = DefaultJudge(
            settings.home / "judge-trials", limits.judge_seconds, self._start_local_judge
        )
        self._last_chat_judge: ChatJudge | None = None  # reused while the model stays the same

    def _start_local_judge(self) -> Judge:
        """Return the local judge, and start its model server if that is not running."""
        get_judge = self._prepare_local_judge()
        return get_judge()

    def of_model(self, model: Chat | None) -> Judge:
        """Return the judge for an agent with this model.

        That is the one that the caller or the settings name. Failing that, it is the model itself
        if the settings say `chat` or it passes a trial, and otherwise the local judge. While the
        model is not known (None), the word judge stands in, which permits no call.
        """
        if self._get_named_judge:
            return self._get_named_judge()
        if model is None:
            return WordJudge()
        judge = self._last_chat_judge
        if judge is None or judge.model is not model:
            judge = ChatJudge(model)
            self._last_chat_judge = judge
        if self._settings.judge == "chat":
            return judge
        return self._default_judge.choose(judge)

    def of_worker(self, given: Chat | None, get_worker: Callable[[], ChatWorker] | None = None) -> Callable[[], Judge]:
        """Return a getter of the judge for our own graph.

        A judge that the caller or the settings name comes first. Otherwise `of_model` chooses by
        the worker's model. The embedded worker is too small to judge, and a scripted one cannot, so
        those get the local judge, unless the settings say `chat`.

        Args:
            given: The caller's worker model, or None for the one in the settings.
            get_worker: The getter of that worker, if one has been made already.
        """
        settings = self._settings
        if self._get_named_judge:
            return self._get_named_judge
        if settings.judge != "chat":
            is_embedded = given is None and not (settings.worker or settings.worker_url)
            if is_embedded or (given is not None and is_scripted(given)):
                return self._prepare_local_judge()
        get_the_worker = get_worker or worker(given, settings, self._limits)
        return lambda: self.of_model(get_the_worker().model)


def _named_judge(
    given: AnyJudge | None, settings: Settings, limits: Limits, learns: bool
) -> Callable[[], Judge] | None:
    """Return a getter of the judge that the caller or the settings name.

    None means that the judge depends on the worker's model: none is named, or `chat` has no URL.
    """
    if given is not None and given != "local":
        given_judge = _to_judge(given)
        return lambda: given_judge
    kind = settings.judge
    name = settings.judge_model or ""
    names_only_a_model = kind is None and bool(name)
    if given == "local" or kind == "local" or names_only_a_model:
        return _local_judge(settings, limits, learns)

    url = settings.judge_url
    key = secret(settings.judge_key)
    max_tokens = settings.judge_max_tokens
    options = settings.judge_options
    seconds = limits.judge_seconds
    if kind == "jev":
        return functools.cache(lambda: jev(url, key or "", name or _JEV_MODEL, seconds))
    if kind and ":" in kind:  # PROVIDER:MODEL
        return functools.cache(lambda: ChatJudge(hosted_model("HINDGATE_JUDGE", kind, url, key, max_tokens, options)))
    if url:
        tokens = max_tokens or _MAX_TOKENS
        return functools.cache(lambda: ChatJudge(openai_compatible(url, key, name, tokens, seconds, **options)))
    return None


def _local_models(settings: Settings) -> LocalModels:
    """Return the local judge's models, with the settings' own NLI model if they name one."""
    if settings.judge_model and settings.judge in (None, "local"):
        return LocalModels(nli=settings.judge_model)
    return LocalModels()


def _local_judge(settings: Settings, limits: Limits, learns: bool) -> Callable[[], Judge]:
    """Return a getter of the local judge, which starts the embedded model server if need be.

    Each model is downloaded when the judge first needs it. If memory `learns`, the getter itself
    downloads the model for that, since messages are read within the deadline of a call to memory.
    """
    from hindgate.adapters.judges.local.judge import LocalJudge

    models = _local_models(settings)
    embedded = services(settings)

    def fetch(name: str) -> None:
        try:
            embedded.models([name])
        except ProviderError as error:  # a request that is under way treats a judge's failure apart
            raise ProviderError("judge", error.problem) from error

    def connect(url: str, key: str) -> Judge:
        return LocalJudge(ModelClient(url, key, models, limits.judge_seconds, fetch))

    start = functools.partial(embedded.models, [models.lasting] if learns else [])
    return _embedded_getter(settings, "JUDGE", start, connect)


def download_all_models(judge: Judge, settings: Settings) -> None:
    """Download every model of the local judge that is missing. For any other judge, do nothing."""
    from hindgate.adapters.judges.local.judge import LocalJudge

    if isinstance(judge, LocalJudge):
        services(settings).models(list(vars(_local_models(settings)).values()))


def _to_judge(given: AnyJudge) -> Judge:
    """Return a chat model, a decision model or a user's own judge as a complete `Judge`.

    Built-in stand-ins answer the optional kinds that a user's judge does not list.

    Raises:
        ConfigError: It is none of those.
    """
    if isinstance(given, Runnable):
        return ChatJudge(given) if is_chat(given) else DecisionJudge(given)
    if isinstance(given, str) or not (hasattr(given, "assess") and hasattr(given, "name")):
        raise ConfigError('judge must be "local", a chat model, a decision model, or have `name` and `assess`')
    kinds = _listed_kinds(given)
    return given if kinds == set(QUESTION_KINDS) else WithStandIns(given, kinds)


def _listed_kinds(judge: Judge) -> set[str]:
    """Return the kinds of question in a judge's `kinds`.

    Raises `ConfigError` for an unknown one.
    """
    kinds = getattr(judge, "kinds", ())
    if isinstance(kinds, str) or not isinstance(kinds, Iterable):
        raise ConfigError(f'the judge {judge.name!r} has `kinds = {kinds!r}`; give a list, such as ["role", "holds"]')
    listed = list(kinds)
    if unknown := [repr(kind) for kind in listed if kind not in QUESTION_KINDS]:
        problem = f"the judge {judge.name!r} lists {', '.join(unknown)} in `kinds`"
        raise ConfigError(f"{problem}; choose from {', '.join(QUESTION_KINDS)}")
    return set(listed)
