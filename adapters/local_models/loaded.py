"""Load each model on its first use. Adapters share the session and the tokenizer of their base."""

import functools
import threading
from pathlib import Path
from typing import Any

from . import adapters, store
from .chat import Chat
from .encoder import Encoder
from .errors import Refused


class LoadedModels:
    """The models of a cache that have been asked for. They stay loaded."""

    def __init__(self, cache: Path) -> None:
        self._load_source = functools.cache(functools.partial(store.load, cache))
        self._models: dict[tuple[str, str], Chat | Encoder] = {}
        self._loading_lock = threading.Lock()

    def get(self, name: str, task: str) -> Any:
        """Return the `Chat` for the task "chat", and otherwise the `Encoder`, of a model or adapter.

        A loaded model is given at once, even while another loads. Raises `Refused` if the model is
        not prepared, or is for another task.
        """
        key = (name, task)
        if key not in self._models:
            with self._loading_lock:
                if key not in self._models:
                    self._models[key] = self._load(name, task)
        return self._models[key]

    def _load(self, name: str, task: str) -> Chat | Encoder:
        """Return a new runner of the model, after loading its source unless that is loaded."""
        model = self._load_source(store.source_of(name))
        adapter = adapters.shipped().get(name)
        own_task = "classify" if adapter else model.manifest["task"]
        if own_task != task:
            raise Refused(f"{name} is a model for {own_task}; name one for {task}.")
        return Chat(model) if task == "chat" else Encoder(model, adapter)
