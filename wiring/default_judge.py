"""The default judge: the agent's own model if it passes a trial, or else the local judge."""

import threading
from collections.abc import Callable
from pathlib import Path

import structlog
from filelock import FileLock
from pydantic import ValidationError

from hindgate.adapters.chat.invocation import Chat, identity, innermost_model, is_chat
from hindgate.adapters.judges.chat import ChatJudge, trial
from hindgate.core.protocols import Judge
from hindgate.core.values import digest

log = structlog.get_logger()
_FIX = 'pass judge= or set HINDGATE_JUDGE; "local" chooses the local judge and ends this warning'
# These are named and not imported, since only tests need them.
_MODULES_OF_STAND_INS = ("hindgate.wiring.scripted", "langchain_core.language_models.fake_chat_models")


class DefaultJudge:
    """Chooses the judge for a worker's model, by giving each model a trial once.

    Args:
        folder: Where the trials' verdicts are kept.
        seconds: The time limit to hold a trial to.
        local: Gives the local judge, and may start it.
    """

    def __init__(self, folder: Path, seconds: float, local: Callable[[], Judge]) -> None:
        """Keep verdicts in `folder`, and hold each trial to `seconds`.

        `local` gives the local judge, which takes the place of a model that fails.
        """
        self._folder = folder
        self._seconds = seconds
        self._local_judge = local
        self._passed: dict[tuple[str, ...], bool] = {}
        self._lock = threading.Lock()

    def choose(self, judge: ChatJudge) -> Judge:
        """Return this judge if its model passes the trial, and otherwise the local judge.

        A model's verdict is reused. A test's stand-in gets no trial, and so the local judge. Raises
        `ProviderError` if the trial cannot reach the model.
        """
        if is_scripted(judge.model):
            return self._local_judge()
        model_id = identity(judge.model)
        if model_id not in self._passed:
            with self._lock:
                if model_id not in self._passed:
                    self._passed[model_id] = self._passes_trial(judge, model_id)
        return judge if self._passed[model_id] else self._local_judge()

    def _passes_trial(self, judge: ChatJudge, model_id: tuple[str, ...]) -> bool:
        """Return and log whether a judge passes, by the verdict on file or else by a new trial.

        Args:
            model_id: The class, name and address of the judge's model.
        """
        path = self._folder / f"{digest(model_id, trial.version())[:32]}.json"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):  # replicas that share a home share one trial
                verdict = _read_verdict(path) or trial.run(judge, self._seconds)
                if verdict.final:
                    path.write_text(verdict.model_dump_json())
        except OSError:  # with no home to write to, each process holds its own trial
            verdict = trial.run(judge, self._seconds)
        name = model_id[1]
        if verdict.passed:
            log.info("judge_trial_passed", model=name, result=verdict.why)
        else:
            log.warning("judge_trial_failed", model=name, why=verdict.why, judge="local", kept_in=str(path), fix=_FIX)
        return verdict.passed


def _read_verdict(path: Path) -> trial.Verdict | None:
    """Return the trial's verdict in a file, or None if the file is missing or damaged."""
    try:
        return trial.Verdict.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def is_scripted(model: Chat) -> bool:
    """Return whether a model is a test's stand-in, or no chat model at all, and so gets no trial.

    A stand-in gives its replies in order, and a trial would use them up.
    """
    inner = innermost_model(model)
    is_stand_in = any(cls.__module__ in _MODULES_OF_STAND_INS for cls in type(inner).__mro__)
    return is_stand_in or not is_chat(model)
