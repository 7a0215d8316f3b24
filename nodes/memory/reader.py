"""Reading a scope's memory and the shared knowledge together, as they were at one time."""

import functools
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self, TypeVar

import structlog

from hindgate.core import knowledge
from hindgate.core.evidence import Fact
from hindgate.core.knowledge import Shelf
from hindgate.core.protocols import Memory
from hindgate.core.runtime.waiting import ahead
from hindgate.core.values import Scope
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.memory import entities, old_imports, snapshot

T = TypeVar("T")
BankName = str | None
"""The name of some shared knowledge, or None for the request's own scope."""

log = structlog.get_logger()
_LONGEST_CHAIN = 20
_MOST_CONSTRAINTS = 500
_EDITION_CACHE_SECONDS = 60


@dataclass(frozen=True)
class Reader:
    """Reads all the banks of one request. No method returns a fact that is later than `as_of`.

    Attributes:
        as_of: None reads memory as it is now.
        banks: The scope to read for each bank's name.
    """

    memory: Memory
    run: Run
    parts: Parts
    as_of: datetime | None
    banks: dict[BankName, Scope]
    _facts_read: dict[BankName, list[Fact]] = field(default_factory=dict)

    @classmethod
    async def of(cls, run: Run, parts: Parts, as_of: datetime | None = None) -> Self:
        """Return a reader of the run's own memory and the policy's shared knowledge."""
        memory = await run.provider(parts.memory)
        reader = cls(memory, run, parts, as_of, banks={None: run.scope})
        await reader._locate_knowledge(parts.policy.memory.knowledge)
        return reader

    async def search(self, query: str) -> list[Fact] | None:
        """Return all banks' facts that match the query, best first, or None if no bank exists."""
        tags = snapshot.tags_until(self.as_of) if self.as_of else ()

        def search_bank(name: BankName) -> Sequence[Fact] | None:
            return self.memory.recall(self.banks[name], query, tags=tags)

        results = await self._read_banks(search_bank, self.banks)
        # An import ends by removing the old edition, so an empty result is the sign of a new one.
        empty_knowledge = [name for name, facts in results.items() if name and not facts]
        if replaced := await self._relocate_knowledge(empty_knowledge):
            results |= await self._read_banks(search_bank, replaced)
        rankings = [
            snapshot.without_copies(self._prepare_facts(facts, name))
            for name, facts in results.items()
            if facts is not None
        ]
        return snapshot.merged(rankings) if rankings else None

    async def standing_constraints(self) -> list[Fact]:
        """Return the facts that are recalled whatever the message, up to 500 from each bank."""
        tags = {name: [snapshot.STANDING] for name in self.banks}
        return await self._list_tagged(tags, _MOST_CONSTRAINTS)

    async def neighbours(self, facts: Sequence[Fact]) -> Mapping[str, Sequence[Fact]]:
        """Return, for each entity of these facts, the facts in the same banks that name it."""
        if not facts:
            return {}
        most = self.parts.policy.walk.commonest_name
        by_bank = _group_by_bank(facts)

        def read_neighbours(name: BankName) -> Mapping[str, Sequence[Fact]]:
            return self.memory.neighbours(self.banks[name], by_bank[name], most, self.as_of)

        results = await self._read_banks(read_neighbours, by_bank)
        by_entity: dict[str, list[Fact]] = {}
        for name, bank_neighbours in results.items():
            for entity, linked in bank_neighbours.items():
                by_entity.setdefault(entity, []).extend(self._prepare_facts(linked, name))
        return by_entity

    async def with_successors(self, facts: list[Fact]) -> list[Fact]:
        """Return the facts and up to 20 later versions in turn, with the superseded ones marked.

        A successor is read by its tag, since it may share no word with the question.
        """
        unchecked = facts
        for _ in range(_LONGEST_CHAIN):
            if not unchecked:
                break
            tags = {
                name: [snapshot.successor_tag(fact.document_id) for fact in bank_facts]
                for name, bank_facts in _group_by_bank(unchecked).items()
            }
            checked_count = len(facts)
            facts = snapshot.distinct([*facts, *await self._list_tagged(tags)])
            unchecked = facts[checked_count:]
        return snapshot.mark_superseded(facts)

    async def _list_tagged(self, tags: Mapping[BankName, Sequence[str]], limit: int | None = None) -> list[Fact]:
        """Return the facts with one of the tags given for their bank, up to `limit` from each."""

        def list_bank(name: BankName) -> Sequence[Fact]:
            return self.memory.listing(self.banks[name], tags[name], limit=limit)

        results = await self._read_banks(list_bank, tags)
        return [fact for name, facts in results.items() for fact in self._prepare_facts(facts, name)]

    async def _read_banks(self, read: Callable[[BankName], T], names: Iterable[BankName]) -> dict[BankName, T]:
        """Call `read` for all the named banks at once, and return the results by bank name."""

        async def read_in_time(name: BankName) -> T:
            return await self.parts.call("memory", self.run, functools.partial(read, name))

        first, *others = dict.fromkeys(names)
        async with AsyncExitStack() as stack:
            pending: dict[BankName, Callable[[], Awaitable[T]]] = {}
            for name in others:
                pending[name] = await stack.enter_async_context(ahead(read_in_time(name)))
            results = {first: await read_in_time(first)}
            for name, wait_for_result in pending.items():
                results[name] = await wait_for_result()
            return results

    def _prepare_facts(self, facts: Iterable[Fact], name: BankName) -> list[Fact]:
        """Return one bank's facts up to `as_of`, with entities, knowledge and side filled in."""
        known = [_with_entities(fact) for fact in snapshot.known_by(facts, self.as_of)]
        if name:
            known = [fact.model_copy(update={"knowledge": name}) for fact in known]
        user = "" if name else self.run.scope.user
        read_before = self._facts_read.setdefault(name, [])
        prepared = old_imports.with_sides(known, user, read_before)
        read_before.extend(known)
        return prepared

    async def _locate_knowledge(self, names: Sequence[str]) -> None:
        """Put the current edition of each named knowledge in `banks`.

        One with none is logged and left out.
        """
        editions = {}
        for name in names:
            cached_edition, trusted_until = self.parts.editions.get(name, ("", 0.0))
            if name.startswith(knowledge.BANK):
                editions[name] = name
            elif trusted_until > time.monotonic():
                editions[name] = cached_edition
        editions |= await self._read_editions([name for name in names if name not in editions])
        for name in names:
            if name in editions:
                self.banks[name] = Shelf.of(editions[name])
            else:
                self.banks.pop(name, None)
                fix = "import it with `hindgate remember --knowledge`"
                log.warning("knowledge_missing", knowledge=name, fix=fix)

    async def _read_editions(self, names: Sequence[str]) -> dict[str, str]:
        """Return the current edition of each named knowledge that has one, and cache it."""
        if not names:
            return {}
        names_by_tag = {knowledge.tag(name): name for name in names}
        list_pointers = functools.partial(self.memory.listing, knowledge.EDITIONS, list(names_by_tag))
        editions = {}
        for pointer in await self.parts.call("memory", self.run, list_pointers):
            name = names_by_tag[pointer.document_id]
            if edition := pointer.data["edition"]:
                editions[name] = edition
                self.parts.editions[name] = (edition, time.monotonic() + _EDITION_CACHE_SECONDS)
        return editions

    async def _relocate_knowledge(self, names: Sequence[str]) -> list[BankName]:
        """Look up each named knowledge's edition afresh, and return the names that have moved."""
        old_banks = dict(self.banks)
        for name in names:
            self.parts.editions.pop(name, None)
        await self._locate_knowledge(names)
        return [name for name, scope in self.banks.items() if scope != old_banks[name]]


def _with_entities(fact: Fact) -> Fact:
    """Return the fact, with entities found in its text if another program stored it with none."""
    if fact.source or fact.entities:  # only other programs' facts have no source
        return fact
    return fact.model_copy(update={"entities": entities.names(fact.text)})


def _group_by_bank(facts: Sequence[Fact]) -> dict[BankName, list[Fact]]:
    """Group facts by the name of their shared knowledge, with the scope's own under None."""
    by_bank: dict[BankName, list[Fact]] = {}
    for fact in facts:
        by_bank.setdefault(fact.knowledge, []).append(fact)
    return by_bank
