"""Memory on a Hindsight server. One scope is one bank."""

import asyncio
import functools
import itertools
import json
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, TypeVar, get_args

import stamina
import structlog
from hindsight_client import Hindsight

from hindgate.adapters.provider_errors import explained, status_of
from hindgate.core.errors import ProviderError
from hindgate.core.evidence import Fact, Kind, Note, Status, Stored
from hindgate.core.knowledge import BANK, OWNER, Shelf
from hindgate.core.runtime.waiting import schedule
from hindgate.core.values import Scope, digest

T = TypeVar("T")
log = structlog.get_logger()

METADATA_FORMAT = "1"
_PAGE = 500
_TYPES = ["world", "experience"]
_AS_WRITTEN = {"retain_extraction_mode": "chunks"}  # a server with an LLM would reword a note, or drop it
_LEAN = {"recall_budget_fixed_low": 32, "enable_temporal_retrieval": False, "enable_graph_retrieval": False}
_MOST_NAMES = 24  # each costs a request
_LEAST_SIMILARITY = 0.1  # the server's own floor drops "I have two cats" for "Suggest a houseplant"
_RECALL_TOKENS = 16_000
_BANK_ID_BYTES = 192
_STRATEGY = "hindgate"
_SCOPE_TAG = "hindgate:scope:"


class HindsightMemory:
    """Keeps memories on a Hindsight server. `hindgate.core.Memory` describes the methods that all memories have.

    Args:
        url: The server's address.
        key: Its API key, if it needs one.
        prefix: Starts each bank's id, which keeps two deployments on one server apart.
        timeout: The seconds that a read may take. Writes and `reflect` get several times as long.
        bank: Names each scope's existing bank, with `{user}` and `{project}` in it, in place of banks of our own.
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
        self._url, self._key, self._prefix, self._timeout, self._template = url, key, prefix, timeout, bank
        self._client: Any = None

    def bank(self, scope: Scope) -> str:
        """The id of the bank that holds this scope's memories on the server."""
        return self._theirs(scope) or f"{self._prefix}-{scope.key}"

    def _theirs(self, scope: Scope) -> str | None:
        """The bank's id, if other programs write to it too. Our own kinds of scope have banks of our own."""
        if isinstance(scope, Shelf) and scope.project.startswith(BANK):
            return scope.project.removeprefix(BANK)
        is_a_customers = type(scope) is Scope and scope.user != OWNER
        if not (self._template and is_a_customers):
            return None
        bank = self._template.format(**dict(scope))
        if "/" in bank or len(bank.encode()) > _BANK_ID_BYTES:  # no bank can have this id, so nobody else has one
            return None
        return bank

    def _call(self, request: Callable[[Any], Awaitable[T]], absent: Sequence[str] = (), seconds: float = 0) -> T | None:
        """None only when the server says, in one of these ways, that the thing is `absent`."""

        async def on_the_shared_loop() -> T:
            # The client belongs to the loop that first uses it.
            self._client = self._client or Hindsight(self._url, self._key, timeout=3600, max_attempts=2)
            return await request(self._client)

        retrying = stamina.AsyncRetryingCaller(attempts=5, timeout=None, wait_jitter=0.5).on(
            _passes if seconds else _deadlocked
        )
        try:
            return schedule(retrying(on_the_shared_loop), seconds or self._timeout).result()
        except Exception as error:
            if status_of(error) == 404 and _detail(error) in absent:
                return None
            raise explained("memory", error, self._url) from error

    def close(self) -> None:
        """Close the connections. A later call opens new ones."""
        if self._client is not None:
            client, self._client = self._client, None
            schedule(client.aclose(), self._timeout).result()

    def recall(self, scope: Scope, query: str, *, tags: Sequence[str] = ()) -> list[Fact] | None:
        bank = self.bank(scope)
        only: dict[str, Any] = {"min_scores": {"semantic": _LEAST_SIMILARITY}, "max_tokens": _RECALL_TOKENS}
        if isinstance(scope, Shelf):  # it is large, and only its best few facts are used
            only |= {"budget": "low", "max_tokens": _RECALL_TOKENS // 4}
        types = ["world"] if isinstance(scope, Shelf) and not self._theirs(scope) else _TYPES
        if tags:
            only |= {"tags": list(tags), "tags_match": "any_strict"}
        response = self._call(
            lambda client: client.arecall(bank, query, types=types, include_entities=True, **only),
            _absent(bank),
        )
        if response is None:
            return None
        facts = [
            _fact(result, {**(result.scores.to_dict() if result.scores else {}), "server_rank": rank})
            for rank, result in enumerate(response.results, 1)
        ]
        # Without a reranker the server's order is rank fusion, which one shared word can dominate.
        reranked = any("reranker" in fact.scores for fact in facts)
        return facts if reranked else sorted(facts, key=lambda fact: -fact.scores.get("semantic", -1))

    def listing(self, scope: Scope, tags: Sequence[str], *, limit: int | None = None) -> list[Fact]:
        if not tags:  # the server would take an empty list for "everything"
            return []
        return self._list(scope, limit, tags=list(tags), tags_match="any_strict")

    def browse(self, scope: Scope, *, offset: int, limit: int, document_id: str | None = None) -> list[Fact]:
        """A page of the scope's facts, or of one document's, newest first."""
        if self._theirs(scope):  # the server counts the observations that it has made of them
            pages = (self._list(scope, offset + limit, document_id=document_id, type=each) for each in _TYPES)
            found = sorted(
                itertools.chain(*pages), key=lambda fact: fact.at.timestamp() if fact.at else 0, reverse=True
            )
            return found[offset : offset + limit]
        return self._list(scope, offset + limit, offset, document_id=document_id, type="world")

    def _list(self, scope: Scope, limit: int | None, offset: int = 0, **filters: Any) -> list[Fact]:
        bank = self.bank(scope)
        found: dict[str, Any] = {}  # by id, because paging during writes repeats rows
        while limit is None or offset < limit:
            size = _PAGE if limit is None else min(_PAGE, limit - offset)
            asked = {"limit": size, "offset": offset, **filters}  # a `time_field` would drop the facts with no time
            page = self._call(
                lambda client: client.alist_memories(bank, **asked),  # noqa: B023 (called at once)
                _absent(bank),
            )
            if page is None:
                break
            found |= {item.id: item for item in page.items if item.fact_type != "observation"}
            offset += size
            if offset >= page.total:
                break
        items = list(found.values())
        if filters.get("document_id"):  # the pieces of a long note have one time, so the server's order is chance
            items.sort(key=_piece_number, reverse=True)
        return [_fact(item, {}) for item in items]

    def retain(self, scope: Scope, notes: Sequence[Note]) -> list[Stored]:
        bank = self.bank(scope)
        items = list({note.document_id: _item(note) for note in notes}.values())

        async def store_in_our_bank(client: Any) -> None:
            await client.acreate_bank(bank, enable_observations=False, **_AS_WRITTEN)
            if isinstance(scope, Shelf):
                await _make_lean(client, bank)
            await client.aretain_batch(bank, items)

        async def store_in_their_bank(client: Any) -> None:
            await client.acreate_bank(bank)
            options = {"observation_scopes": "shared"}
            if await _add_strategy(client, bank):
                options["strategy"] = _STRATEGY
            tagged = [{**item, **options, "tags": [*item["tags"], _scope_tag(scope)]} for item in items]
            await client.aretain_batch(bank, tagged)

        store = store_in_their_bank if self._theirs(scope) else store_in_our_bank
        self._call(store, seconds=3 * self._timeout + len(items))
        listed = self.listing(scope, [_document_tag(item["document_id"]) for item in items])
        facts = Counter(fact.document_id for fact in listed)
        return [
            Stored(document_id=n.document_id, kind=n.kind, at=n.at, facts=facts[n.document_id or ""]) for n in notes
        ]

    def neighbours(
        self, scope: Scope, facts: Sequence[Fact], most: int, until: datetime | None
    ) -> dict[str, list[Fact]]:
        bank, tags = self.bank(scope), [_document_tag(fact.document_id) for fact in facts]
        asked: dict[str, Any] = {"limit": most}
        if until:
            asked |= {"time_field": "mentioned_at", "end_date": (until + timedelta(microseconds=1)).isoformat()}

        # Other programs' facts have no tag of ours, and may have no entities, so their banks are searched by name.
        names = list(dict.fromkeys(name for fact in facts for name in fact.entities))[:_MOST_NAMES]

        async def hop(client: Any) -> dict[str, list[Fact]]:
            if self._theirs(scope):
                filters = {name: {"search_query": name} for name in names}
            else:
                named = await client.entities.list_entities(bank, tags=tags, tags_match="any_strict", limit=_MOST_NAMES)
                filters = {entity.canonical_name: {"entity_id": entity.id} for entity in named.items}
            pages = await asyncio.gather(*(client.alist_memories(bank, **asked, **each) for each in filters.values()))
            return {
                name: [_fact(item, {}) for item in page.items if item.fact_type != "observation"]
                for name, page in zip(filters, pages, strict=True)
                if 1 < page.total <= most
            }

        return (self._call(hop, _absent(bank)) or {}) if tags else {}

    def reflect(self, scope: Scope, query: str, *, tags: Sequence[str]) -> str | None:
        """Have the server's LLM answer `query` from the facts with one of the tags. None: no LLM, or no such bank."""
        bank = self.bank(scope)

        async def ask(client: Any) -> str | None:
            try:
                return str((await client.areflect(bank, query, tags=list(tags), tags_match="any_strict")).text)
            except Exception as error:
                if status_of(error) == 400 and "LLM" in _detail(error):
                    return None
                raise

        return self._call(ask, _absent(bank), seconds=6 * self._timeout)

    def forget(self, scope: Scope, document_id: str | None = None) -> bool:
        """Remove a document, or all that the scope has stored. A shared bank stays, with what others wrote."""
        bank = self.bank(scope)
        if document_id is not None:
            gone = self._call(lambda client: client.documents.delete_document(bank, document_id), _absent(bank))
            return gone is not None
        if self._theirs(scope):
            deleted = [self.forget(scope, each) for each in self._documents_written_by(scope)]
            return any(deleted)
        if self._call(lambda client: client.alist_memories(bank, limit=1), _absent(bank)) is None:
            return False
        self._call(lambda client: client.adelete_bank(bank), _absent(bank), seconds=6 * self._timeout)
        return True

    def _documents_written_by(self, scope: Scope) -> list[str]:
        """The ids of the scope's own notes in a shared bank, also of those in which the server found no fact."""
        bank, ids = self.bank(scope), []
        for offset in itertools.count(0, _PAGE):
            page = self._call(
                lambda client: client.documents.list_documents(bank, limit=_PAGE, offset=offset),  # noqa: B023
                _absent(bank),
            )
            if page is None:
                break
            ids += [document.id for document in page.items if _is_written_by(scope, document)]
            if offset + _PAGE >= page.total:
                break
        return ids


async def _add_strategy(client: Any, bank: str) -> bool:
    """Give a shared bank a retain strategy that keeps our notes as written. False: the server does not let us."""
    try:
        strategies = (await client.aget_bank_config(bank))["config"].get("retain_strategies") or {}
        if strategies.get(_STRATEGY) != _AS_WRITTEN:
            await client.aupdate_bank_config(bank, retain_strategies={**strategies, _STRATEGY: _AS_WRITTEN})
    except Exception as error:
        if status_of(error) not in (403, 404):
            raise
        _warn_of_rewording()
        return False
    return True


@functools.cache
def _warn_of_rewording() -> None:
    fix = "the server's LLM may reword notes; set HINDSIGHT_API_ENABLE_BANK_CONFIG_API=true there"
    log.warning("bank_not_configurable", fix=fix)


async def _make_lean(client: Any, bank: str) -> None:
    """Every request searches shared knowledge, uses its best few facts, and follows their links by the walk."""
    try:
        await client.aupdate_bank_config(bank, **_LEAN)
    except Exception as error:
        if status_of(error) not in (403, 404):  # a server that lets nobody configure a bank is only slower
            raise


def _document_tag(document_id: str) -> str:
    """Hindsight filters several documents at once only by tag."""
    return f"hindgate:doc:{digest(document_id)[:16]}"


def _piece_number(row: Any) -> int:
    """Where a fact stands in its document. A chunk's id ends with that number."""
    number = (row.chunk_id or "").rpartition("_")[2]
    return int(number) if number.isdecimal() else 0


def _scope_tag(scope: Scope) -> str:
    """Says which scope wrote a note, in a bank that a user's projects may share."""
    return f"{_SCOPE_TAG}{scope.key}"


def _is_written_by(scope: Scope, document: Any) -> bool:
    """Whether hindgate stored the document for this scope. One with no scope's tag counts for each that reads it."""
    scopes = [tag for tag in document.tags if tag.startswith(_SCOPE_TAG)]
    return _document_tag(document.id) in document.tags and (not scopes or _scope_tag(scope) in scopes)


def _absent(bank: str) -> tuple[str, ...]:
    return f"Bank '{bank}' not found", "Document not found"


def _deadlocked(error: BaseException) -> bool:
    """A write can deadlock with the server's own background work. All of ours are safe to repeat."""
    return status_of(error) == 500 and "deadlock" in _detail(error).lower()


def _passes(error: BaseException) -> bool:
    """A call that may take long can also wait for a server that is busy."""
    return status_of(error) in (429, 503) or _deadlocked(error)


def _detail(error: BaseException) -> str:
    try:
        return str(json.loads(getattr(error, "body", ""))["detail"])
    except (ValueError, KeyError, TypeError):
        return ""


def _item(note: Note) -> dict[str, Any]:
    metadata = {
        "hindgate": METADATA_FORMAT,
        "kind": note.kind,
        "at": note.at.isoformat() if note.at else "",
        "source": note.source,
        "status": note.status or "stated",
        "supersedes": note.supersedes or "",
        "data": json.dumps(note.data),
    }
    return {
        "content": note.text,
        "document_id": note.document_id,
        "timestamp": note.at,
        "metadata": metadata,
        "tags": [*note.tags, _document_tag(note.document_id or "")],
        "entities": [{"text": name} for name in note.entities],
        "resolve_entities": False,  # or the server merges Alice Chan into Alice Chen
    }


def _fact(row: Any, scores: dict[str, float | None]) -> Fact:
    """Memories that other programs stored carry none of our metadata, and are plain facts."""
    metadata = row.metadata if row.metadata and "hindgate" in row.metadata else {}
    if metadata.get("hindgate", METADATA_FORMAT) != METADATA_FORMAT:
        raise ProviderError("memory", "a later release of hindgate wrote this bank; upgrade hindgate")
    return Fact(
        text=row.text,
        document_id=row.document_id or row.id,
        kind=metadata["kind"] if metadata.get("kind") in get_args(Kind) else "fact",
        at=metadata.get("at") or row.mentioned_at or None,
        source=metadata.get("source", ""),
        status=metadata["status"] if metadata.get("status") in get_args(Status) else "stated",
        supersedes=metadata.get("supersedes") or None,
        entities=tuple(filter(None, row.entities.split(", ") if isinstance(row.entities, str) else row.entities or ())),
        tags=tuple(tag for tag in row.tags or () if not tag.startswith(("hindgate:doc:", "hindgate:at:", _SCOPE_TAG))),
        data=json.loads(metadata.get("data", "{}")),
        scores={name: score for name, score in scores.items() if score is not None},
    )
