"""Hindsight's mental models: a text about one tag's memories, which the server's LLM rewrites."""

from typing import Any

from hindgate.adapters.memory.hindsight import HindsightMemory
from hindgate.core.protocols import Memory
from hindgate.core.values import Frozen, Scope, Time, digest


class Revision(Frozen):
    """One version of a mental model. `based_on` holds the texts of the memories that it was written from."""

    text: str
    at: Time | None
    based_on: tuple[str, ...]
    stale: bool


class MentalModels:
    """Summaries of the memories under one tag, which a Hindsight server's LLM writes and keeps versions of.

    With any other `memory`, or a server without an LLM, there are none and nothing is written.
    """

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def _server(self) -> HindsightMemory | None:
        """Without an LLM a server turns observations off, and a failed create would leave a row behind."""
        if not isinstance(self._memory, HindsightMemory):
            return None
        version = self._memory._call(lambda client: client.aget_version())
        return self._memory if version and version.features.observations else None

    def refresh(self, scope: Scope, tag: str, name: str, question: str) -> None:
        """Have the tag's summary rewritten in the background. A new one is called `name` and answers `question`."""
        if not (server := self._server()):
            return
        bank, id = server.bank(scope), _id(tag)
        if _find(server, bank, tag):
            server._call(lambda client: client.arefresh_mental_model(bank, id))
        else:
            only = {"tags_match": "all_strict", "exclude_mental_models": True}
            server._call(lambda client: client.acreate_mental_model(bank, name, question, [tag], trigger=only, id=id))

    def revisions(self, scope: Scope, tag: str) -> list[Revision]:
        """The versions of the tag's summary, oldest first. Empty until the server has written the first."""
        server = self._server()
        if not server or not (model := _find(server, bank := server.bank(scope), tag)):
            return []
        changes = server._call(lambda client: client.aget_mental_model_history(bank, model.id)) or []
        found, written = [], model.created_at
        # A change holds the text that it replaced, and the time at which the next one was written.
        for change in reversed(changes):
            if change.get("kind") != "refresh_failed":
                found.append(_revision(change["previous_content"], written, change["previous_reflect_response"], True))
                written = change["changed_at"]
        found.append(_revision(model.content, model.last_refreshed_at, model.reflect_response, bool(model.is_stale)))
        return [revision for revision in found if revision.text]


def _id(tag: str) -> str:
    return f"hindgate-{digest(tag)[:24]}"


def _find(server: HindsightMemory, bank: str, tag: str) -> Any:
    listed = server._call(
        lambda client: client.alist_mental_models(bank, [tag], "exact", "full"), absent=f"Bank '{bank}' not found"
    )
    return next((model for model in listed.items if model.id == _id(tag)), None) if listed else None


def _revision(text: str | None, at: str | None, response: dict[str, Any] | None, stale: bool) -> Revision:
    groups = ((response or {}).get("based_on") or {}).values()
    based_on = tuple(memory["text"] for group in groups for memory in group)
    return Revision(text=(text or "").strip(), at=at, based_on=based_on, stale=stale)
