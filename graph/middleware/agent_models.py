"""Which of the agent's models judges a step, when no other judge was chosen."""

import threading
from collections import OrderedDict

from hindgate.adapters.chat.invocation import Chat, identity

_MOST_REQUESTS = 10_000


class AgentModels:
    """Middleware before ours may give each request another model. A request's text then goes to no other."""

    def __init__(self) -> None:
        self._by_request: OrderedDict[str, Chat] = OrderedDict()
        self._last: Chat | None = None
        self._varies = False
        self._lock = threading.Lock()

    def saw(self, model: Chat, request: str = "") -> None:
        with self._lock:
            if self._last is not None and self._last is not model and identity(self._last) != identity(model):
                self._varies = True
            self._last = self._by_request[request] = model
            if len(self._by_request) > _MOST_REQUESTS:
                self._by_request.popitem(last=False)

    def of(self, request: str | None = None) -> Chat | None:
        """The request's model. For other work, the agent's only one, or None if it has several or none has run."""
        with self._lock:
            if request and request in self._by_request:
                return self._by_request[request]
            return None if self._varies else self._last
