"""Hindsight's mental models: a text about one tag's memories, which the server's LLM rewrites."""

from typing import Any

from hindgate.adapters.memory.hindsight import HindsightMemory
from hindgate.core.protocols import Memory
from hindgate.core.values import Frozen, Scope, Time, digest


class Revision(Frozen):
    """One version of a mental model.

    Attributes:
        based_on: The texts of the memories that it was written from.
        stale: It has been replaced, or the server says that it is out of date.
    """

    text: str
    at: Time | None
    based_on: tuple[str, ...]
    stale: bool


class MentalModels:
    """Summaries of the memories under one tag, which a Hindsight server's LLM writes and versions.

    Args:
        memory: A `HindsightMemory`. With any other memory, or a server without an LLM, there are
            no summaries and nothing is written.
    """

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def _memory_with_llm(self) -> HindsightMemory | None:
        """Return the memory if it is on a Hindsight server with an LLM, and otherwise None.

        The server is asked first, since a create that fails would leave a row behind.
        """
        if not isinstance(self._memory, HindsightMemory):
            return None
        version = self._memory._connection.call(lambda client: client.aget_version())
        has_llm = version and version.features.observations  # without an LLM, these are off
        return self._memory if has_llm else None

    def refresh(self, scope: Scope, tag: str, name: str, question: str) -> None:
        """Have a tag's summary rewritten in the background, or written if there is none.

        Args:
            scope: Whose memories it summarises.
            tag: The tag that those memories have.
            name: What a new summary is called.
            question: What a new summary is to answer.
        """
        memory = self._memory_with_llm()
        if not memory:
            return
        bank = memory.bank(scope)
        id = _model_id(tag)
        if _find_model(memory, bank, tag):
            memory._connection.call(lambda client: client.arefresh_mental_model(bank, id))
        else:
            trigger = {"tags_match": "all_strict", "exclude_mental_models": True}
            memory._connection.call(
                lambda client: client.acreate_mental_model(bank, name, question, [tag], trigger=trigger, id=id)
            )

    def revisions(self, scope: Scope, tag: str) -> list[Revision]:
        """Return the versions of a tag's summary, oldest first. Empty until the first is written.

        Args:
            scope: Whose memories it summarises.
            tag: The tag that those memories have.
        """
        memory = self._memory_with_llm()
        if not memory:
            return []
        bank = memory.bank(scope)
        model = _find_model(memory, bank, tag)
        if not model:
            return []
        changes = memory._connection.call(lambda client: client.aget_mental_model_history(bank, model.id))

        revisions = []
        written_at = model.created_at
        # A change holds the text that it replaced, and the time at which the next one was written.
        for change in reversed(changes or []):
            if change.get("kind") != "refresh_failed":
                response = change["previous_reflect_response"]
                revisions.append(_to_revision(change["previous_content"], written_at, response, stale=True))
                written_at = change["changed_at"]
        current = _to_revision(model.content, model.last_refreshed_at, model.reflect_response, bool(model.is_stale))
        return [revision for revision in [*revisions, current] if revision.text]


def _model_id(tag: str) -> str:
    return f"hindgate-{digest(tag)[:24]}"


def _find_model(memory: HindsightMemory, bank: str, tag: str) -> Any:
    """Return the server's mental model for a tag, or None if there is none or no such bank."""
    page = memory._connection.call(
        lambda client: client.alist_mental_models(bank, [tag], "exact", "full"),
        absent=[f"Bank '{bank}' not found"],
    )
    if not page:
        return None
    return next((model for model in page.items if model.id == _model_id(tag)), None)


def _to_revision(text: str | None, at: str | None, response: dict[str, Any] | None, stale: bool) -> Revision:
    """Return one version of a mental model.

    `response` is the server's record of how it was written.
    """
    memories_by_type = (response or {}).get("based_on") or {}
    based_on = tuple(memory["text"] for memories in memories_by_type.values() for memory in memories)
    return Revision(text=(text or "").strip(), at=at, based_on=based_on, stale=stale)
