"""Memory on a Hindsight server. One scope is one bank."""

import asyncio
import itertools
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, TypeVar

from hindgate.adapters.memory import banks, note_format
from hindgate.adapters.memory.connection import Connection, error_detail
from hindgate.adapters.provider_errors import status_of
from hindgate.core.evidence import Fact, Note, Stored
from hindgate.core.knowledge import BANK, OWNER, Shelf
from hindgate.core.values import Scope

T = TypeVar("T")

_PAGE_SIZE = 500
_FACT_TYPES = ["world", "experience"]  # all but the server's own observations
_MOST_NAMES = 24  # each costs a request
_LEAST_SIMILARITY = 0.1  # the server's own floor drops "I have two cats" for "Suggest a houseplant"
_RECALL_TOKENS = 16_000
_BANK_ID_BYTES = 192


class HindsightMemory:
    """Keeps memories on a Hindsight server. `hindgate.core.Memory` describes what all memories do.

    Args:
        url: The server's address.
        key: Its API key, if it needs one.
        prefix: Starts each bank's id, which keeps two deployments on one server apart.
        timeout: The seconds that a read may take. Writes and `reflect` get several times as long.
        bank: Names each scope's existing bank, with `{user}` and `{project}` in it, in place of
            banks of our own.
    """

    def __init__(
        self,
        url: str,
        key: str | None = None,
        *,
        prefix: str = "hindgate",
        timeout: float = 20,
        bank: str | None = None,
    ) -> None:
        self._connection = Connection(url, key, timeout)
        self._prefix = prefix
        self._bank_template = bank

    def close(self) -> None:
        """Close the connections. A later call opens new ones."""
        self._connection.close()

    def bank(self, scope: Scope) -> str:
        """Return the id of the bank that holds a scope's memories on the server.

        Args:
            scope: Whose memories they are.
        """
        return self._shared_bank(scope) or f"{self._prefix}-{scope.key}"

    def _shared_bank(self, scope: Scope) -> str | None:
        """Return the id of the scope's bank if other programs write to it too, or else None."""
        if isinstance(scope, Shelf) and scope.project.startswith(BANK):
            return scope.project.removeprefix(BANK)
        is_a_customers = type(scope) is Scope and scope.user != OWNER
        if not (self._bank_template and is_a_customers):
            return None
        bank = self._bank_template.format(**dict(scope))
        if "/" in bank or len(bank.encode()) > _BANK_ID_BYTES:
            return None  # no bank can have this id, so no other program has made one
        return bank

    def _call_bank(self, bank: str, request: Callable[[Any], Awaitable[T]], seconds: float = 0) -> T | None:
        """Call `request` with the client. Returns None if the bank or the document does not exist.

        `seconds` replaces the usual time limit.
        """
        absent = (f"Bank '{bank}' not found", "Document not found")
        return self._connection.call(request, absent, seconds)

    def recall(self, scope: Scope, query: str, *, tags: Sequence[str] = ()) -> list[Fact] | None:
        """Return the facts that match a query, best first, or None if the scope has no bank.

        Args:
            scope: Whose memories to search.
            query: The text to search for.
            tags: If there are any, only facts with one of them are returned.
        """
        bank = self.bank(scope)
        options: dict[str, Any] = {
            "types": _FACT_TYPES,
            "include_entities": True,
            "min_scores": {"semantic": _LEAST_SIMILARITY},
            "max_tokens": _RECALL_TOKENS,
        }
        if isinstance(scope, Shelf):  # shared knowledge is large, and few of its facts are used
            options |= {"budget": "low", "max_tokens": _RECALL_TOKENS // 4}
            if not self._shared_bank(scope):
                options["types"] = ["world"]
        if tags:
            options |= {"tags": list(tags), "tags_match": "any_strict"}
        response = self._call_bank(bank, lambda client: client.arecall(bank, query, **options))
        if response is None:
            return None

        facts = []
        for rank, row in enumerate(response.results, 1):
            scores = row.scores.to_dict() if row.scores else {}
            facts.append(note_format.to_fact(row, {**scores, "server_rank": rank}))
        if any("reranker" in fact.scores for fact in facts):
            return facts
        # Without a reranker the server's order is rank fusion, which one shared word can dominate.
        return sorted(facts, key=lambda fact: -fact.scores.get("semantic", -1))

    def listing(self, scope: Scope, tags: Sequence[str], *, limit: int | None = None) -> list[Fact]:
        """Return the facts that have one of the tags, newest first.

        Args:
            scope: Whose memories to list.
            tags: The tags to look for. With none, nothing is returned.
            limit: The most facts to return. By default, all.
        """
        if not tags:  # the server would take an empty list for "everything"
            return []
        return self._list(scope, limit, tags=list(tags), tags_match="any_strict")

    def browse(self, scope: Scope, *, offset: int, limit: int, document_id: str | None = None) -> list[Fact]:
        """Return a page of the scope's facts, newest first.

        Args:
            scope: Whose memories to list.
            offset: How many facts to skip.
            limit: The most facts to return.
            document_id: Keep only the facts of that document.
        """
        end = offset + limit
        if not self._shared_bank(scope):
            return self._list(scope, end, offset, document_id=document_id, type="world")
        # The server's own offsets would count its observations, so the page is cut here.
        facts = []
        for fact_type in _FACT_TYPES:
            facts += self._list(scope, end, document_id=document_id, type=fact_type)
        facts.sort(key=lambda fact: fact.at.timestamp() if fact.at else 0, reverse=True)
        return facts[offset:end]

    def _list(self, scope: Scope, end: int | None, offset: int = 0, **filters: Any) -> list[Fact]:
        """Return the facts that pass the server's `filters`, newest first, from `offset` to `end`.

        With None for `end`, every page is read. A scope with no bank has no facts.
        """
        bank = self.bank(scope)
        rows_by_id: dict[str, Any] = {}  # paging during writes repeats rows
        while end is None or offset < end:
            size = _PAGE_SIZE if end is None else min(_PAGE_SIZE, end - offset)
            # No `time_field` is given, since that would drop the facts with no time.
            page = self._read_page(bank, limit=size, offset=offset, **filters)
            if page is None:
                break
            rows_by_id |= {row.id: row for row in _fact_rows(page)}
            offset += size
            if offset >= page.total:
                break
        rows = list(rows_by_id.values())
        if filters.get("document_id"):
            # The pieces of a long note have one time, so the server's order is chance.
            rows.sort(key=note_format.piece_number, reverse=True)
        return [note_format.to_fact(row, {}) for row in rows]

    def _read_page(self, bank: str, **options: Any) -> Any:
        """Return one page of the server's list of a bank's memories, or None with no such bank."""
        return self._call_bank(bank, lambda client: client.alist_memories(bank, **options))

    def retain(self, scope: Scope, notes: Sequence[Note]) -> list[Stored]:
        """Store notes, and return for each how many facts it became.

        Args:
            scope: Whose memory to store them in. Its bank is created if need be.
            notes: Each has a `document_id` and a time. A known id replaces that document.
        """
        bank = self.bank(scope)
        items_by_id = {note.document_id: note_format.to_item(note) for note in notes}
        items = list(items_by_id.values())
        store = banks.store_in_shared_bank if self._shared_bank(scope) else banks.store_in_own_bank
        seconds = 3 * self._connection.timeout + len(items)
        self._connection.call(lambda client: store(client, bank, scope, items), seconds=seconds)

        tags = [note_format.document_tag(item["document_id"]) for item in items]
        fact_counts = Counter(fact.document_id for fact in self.listing(scope, tags))
        return [
            Stored(
                document_id=note.document_id,
                kind=note.kind,
                at=note.at,
                facts=fact_counts[note.document_id or ""],
            )
            for note in notes
        ]

    def neighbours(
        self, scope: Scope, facts: Sequence[Fact], most: int, until: datetime | None
    ) -> dict[str, list[Fact]]:
        """Return the facts that name each entity of these facts, if more than one does.

        At most 24 entities are looked up.

        Args:
            scope: Whose memories to read.
            facts: The facts to start from.
            most: An entity that is in more facts than this is left out.
            until: Leave out the facts that are later than this.
        """
        bank = self.bank(scope)
        if not facts:
            return {}
        options: dict[str, Any] = {"limit": most}
        if until:
            just_after = until + timedelta(microseconds=1)
            options |= {"time_field": "mentioned_at", "end_date": just_after.isoformat()}

        async def read_neighbours(client: Any) -> dict[str, list[Fact]]:
            """List the facts of all the entities at once, and return them by entity."""
            filters = await self._entity_filters(client, scope, facts)
            listings = (client.alist_memories(bank, **options, **only) for only in filters.values())
            pages = await asyncio.gather(*listings)
            return {
                name: [note_format.to_fact(row, {}) for row in _fact_rows(page)]
                for name, page in zip(filters, pages, strict=True)
                if 1 < page.total <= most
            }

        return self._call_bank(bank, read_neighbours) or {}

    async def _entity_filters(self, client: Any, scope: Scope, facts: Sequence[Fact]) -> dict[str, dict[str, str]]:
        """Return, by name, the server's filter for the facts that share an entity with these.

        At most `_MOST_NAMES` entities are taken.
        """
        if self._shared_bank(scope):
            # Other programs' facts have no tag of ours, and may have no entities on the server.
            names = list(dict.fromkeys(name for fact in facts for name in fact.entities))
            return {name: {"search_query": name} for name in names[:_MOST_NAMES]}
        tags = [note_format.document_tag(fact.document_id) for fact in facts]
        entities = await client.entities.list_entities(
            self.bank(scope), tags=tags, tags_match="any_strict", limit=_MOST_NAMES
        )
        return {entity.canonical_name: {"entity_id": entity.id} for entity in entities.items}

    def reflect(self, scope: Scope, query: str, *, tags: Sequence[str]) -> str | None:
        """Return the answer of the server's LLM to a question, or None with no LLM or no such bank.

        Args:
            scope: Whose memories it answers from.
            query: The question.
            tags: It reads only the facts that have one of these.
        """
        bank = self.bank(scope)

        async def ask(client: Any) -> str | None:
            """Return the server's answer, or None if it has no LLM."""
            try:
                response = await client.areflect(bank, query, tags=list(tags), tags_match="any_strict")
                return str(response.text)
            except Exception as error:
                if status_of(error) == 400 and "LLM" in error_detail(error):
                    return None
                raise

        return self._call_bank(bank, ask, seconds=6 * self._connection.timeout)

    def forget(self, scope: Scope, document_id: str | None = None) -> bool:
        """Remove a document, or all that a scope has stored, and return whether there was anything.

        Args:
            scope: Whose memories to remove. A shared bank stays, with what other programs wrote.
            document_id: The document to remove. By default, all.
        """
        bank = self.bank(scope)
        if document_id is not None:
            response = self._call_bank(bank, lambda client: client.documents.delete_document(bank, document_id))
            return response is not None
        if self._shared_bank(scope):
            deleted = [self.forget(scope, id) for id in self._documents_written_by(scope)]
            return any(deleted)
        if self._read_page(bank, limit=1) is None:
            return False
        self._call_bank(bank, lambda client: client.adelete_bank(bank), seconds=6 * self._connection.timeout)
        return True

    def _documents_written_by(self, scope: Scope) -> list[str]:
        """Return the ids of the scope's own notes in a shared bank, even those with no fact."""
        bank = self.bank(scope)

        def read_documents(offset: int) -> Any:
            return self._call_bank(
                bank, lambda client: client.documents.list_documents(bank, limit=_PAGE_SIZE, offset=offset)
            )

        ids = []
        for offset in itertools.count(0, _PAGE_SIZE):
            page = read_documents(offset)
            if page is None:
                break
            ids += [document.id for document in page.items if note_format.is_written_by(scope, document)]
            if offset + _PAGE_SIZE >= page.total:
                break
        return ids


def _fact_rows(page: Any) -> list[Any]:
    """Return a listed page's memories, without the server's own observations."""
    return [row for row in page.items if row.fact_type != "observation"]
