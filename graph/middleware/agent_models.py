"""Remembering the host's chat models, which judge when no other judge was chosen."""

import threading
from collections import OrderedDict

from hindgate.adapters.chat.invocation import Chat, identity

_MOST_REQUESTS = 10_000


class AgentModels:
    """The chat model that each recent request of the host used.

    Middleware before ours may give each request another model. A request's text must then go to no
    other model than its own.
    """

    def __init__(self) -> None:
        self._by_request: OrderedDict[str, Chat] = OrderedDict()
        self._last_model: Chat | None = None
        self._has_several = False
        self._lock = threading.Lock()

    def remember(self, model: Chat, request_name: str = "") -> None:
        """Note that the host uses this model, for the named request if there is one."""
        with self._lock:
            last = self._last_model
            if last is not None and last is not model and identity(last) != identity(model):
                self._has_several = True
            self._last_model = model
            self._by_request[request_name] = model
            if len(self._by_request) > _MOST_REQUESTS:
                self._by_request.popitem(last=False)

    def model_for(self, request_name: str | None = None) -> Chat | None:
        """Return the request's model, or for other work the host's only model.

        Return None if the request is not known, and the host has several models or has used none yet.
        """
        with self._lock:
            if request_name and request_name in self._by_request:
                return self._by_request[request_name]
            return None if self._has_several else self._last_model
