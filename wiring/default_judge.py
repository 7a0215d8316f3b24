"""The judge when nobody has chosen one: the agent's own model if it passes a trial, and otherwise the local judge."""

import threading
from collections.abc import Callable
from pathlib import Path

import structlog
from filelock import FileLock
from langchain_core.language_models import fake_chat_models
from pydantic import ValidationError

from hindgate.adapters.chat.invocation import Chat, identity, innermost, is_chat
from hindgate.adapters.judges.chat import ChatJudge, trial
from hindgate.core.protocols import Judge
from hindgate.core.values import digest
from hindgate.wiring.scripted import ScriptedWorker

log = structlog.get_logger()
_FIX = 'pass judge= or set HINDGATE_JUDGE; "local" chooses the local judge and ends this warning'


class DefaultJudge:
    """Gives the judge for a worker's model. Each model has its trial once, and the verdict is kept in `folder`."""

    def __init__(self, folder: Path, seconds: float, local: Callable[[], Judge]) -> None:
        self._folder, self._seconds, self._local = folder, seconds, local
        self._passed: dict[tuple[str, ...], bool] = {}
        self._lock = threading.Lock()

    def of(self, judge: ChatJudge) -> Judge:
        """The model's own judge, or the local one. Raises `ProviderError` if a trial cannot reach the model."""
        if is_scripted(judge.model):
            return self._local()
        model = identity(judge.model)
        if model not in self._passed:
            with self._lock:
                if model not in self._passed:
                    self._passed[model] = self._passes(judge, model)
        return judge if self._passed[model] else self._local()

    def _passes(self, judge: ChatJudge, model: tuple[str, ...]) -> bool:
        path = self._folder / f"{digest(model, trial.version())[:32]}.json"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):  # replicas that share a home share one trial
                verdict = _stored(path) or trial.run(judge, self._seconds)
                if verdict.final:
                    path.write_text(verdict.model_dump_json())
        except OSError:  # with no home to write to, each process holds its own trial
            verdict = trial.run(judge, self._seconds)
        if verdict.passed:
            log.info("judge_trial_passed", model=model[1], result=verdict.why)
        else:
            log.warning(
                "judge_trial_failed", model=model[1], why=verdict.why, judge="local", kept_in=str(path), fix=_FIX
            )
        return verdict.passed


def _stored(path: Path) -> trial.Verdict | None:
    try:
        return trial.Verdict.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def is_scripted(model: Chat) -> bool:
    """A test's model gives its replies in order, and a trial would use them up."""
    inner = innermost(model)
    is_fake = any(cls.__module__ == fake_chat_models.__name__ for cls in type(inner).__mro__)
    return isinstance(inner, ScriptedWorker) or is_fake or not is_chat(model)
