"""Reading a scope's memory and the shared knowledge as they were at one time. Nothing later leaks in past here."""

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
log = structlog.get_logger()
_LONGEST_CHAIN = 20
_MOST_STANDING = 500
_EDITION_SECONDS = 60


@dataclass(frozen=True)
class Reader:
    """`places` has where each knowledge is, by its name, and the request's own scope under None."""

    memory: Memory
    run: Run
    parts: Parts
    as_of: datetime | None
    places: dict[str | None, Scope]
    _seen: dict[str | None, list[Fact]] = field(default_factory=dict)

    @classmethod
    async def of(cls, run: Run, parts: Parts, as_of: datetime | None = None) -> Self:
        reader = cls(await run.provider(parts.memory), run, parts, as_of, {None: run.scope})
        await reader._locate(parts.policy.memory.knowledge)
        return reader

    async def _locate(self, names: Sequence[str]) -> None:
        """Put each knowledge's edition in `places`."""
        seen = {name: self.parts.editions.get(name, ("", 0.0)) for name in names}
        editions = {name: edition for name, (edition, until) in seen.items() if until > time.monotonic()}
        editions |= {name: name for name in names if name.startswith(knowledge.BANK)}
        if tags := {knowledge.tag(name): name for name in names if name not in editions}:
            listing = functools.partial(self.memory.listing, knowledge.EDITIONS, list(tags))
            for pointer in await self.parts.call("memory", self.run, listing):
                name, edition = tags[pointer.document_id], pointer.data["edition"]
                if edition:
                    editions[name], self.parts.editions[name] = edition, (edition, time.monotonic() + _EDITION_SECONDS)
        for name in names:
            if name in editions:
                self.places[name] = Shelf.of(editions[name])
            else:
                self.places.pop(name, None)
                log.warning("knowledge_missing", knowledge=name, fix="import it with `hindgate remember --knowledge`")

    async def _each(self, read: Callable[[Scope, str | None], T], names: Iterable[str | None]) -> dict[str | None, T]:
        """Read several places at once."""

        async def call(name: str | None) -> T:
            return await self.parts.call("memory", self.run, functools.partial(read, self.places[name], name))

        first, *others = dict.fromkeys(names)
        async with AsyncExitStack() as started:
            later: list[Callable[[], Awaitable[T]]] = [
                await started.enter_async_context(ahead(call(n))) for n in others
            ]
            return {first: await call(first), **{n: await result() for n, result in zip(others, later, strict=True)}}

    def _known(self, facts: Iterable[Fact], name: str | None) -> list[Fact]:
        """A fact that another program wrote has no source, and gets the names that we would have given it."""
        found = snapshot.known(facts, self.as_of)
        found = [
            f if f.source or f.entities else f.model_copy(update={"entities": (*entities.names(f.text),)})
            for f in found
        ]
        if name:
            found = [fact.model_copy(update={"knowledge": name}) for fact in found]
        seen = self._seen.setdefault(name, [])
        with_sides = old_imports.with_sides(found, "" if name else self.run.scope.user, seen)
        seen += found
        return with_sides

    async def search(self, query: str) -> list[Fact] | None:
        tags = snapshot.days_until(self.as_of) if self.as_of else ()

        def recall(scope: Scope, _: str | None) -> Sequence[Fact] | None:
            return self.memory.recall(scope, query, tags=tags)

        found, searched = await self._each(recall, self.places), dict(self.places)
        # An import ends by removing the old edition, so a search that finds nothing is the sign of a new one.
        doubted = [name for name, facts in found.items() if name and not facts]
        for name in doubted:
            self.parts.editions.pop(name, None)
        await self._locate(doubted)
        if moved := [name for name, place in self.places.items() if place != searched[name]]:
            found |= await self._each(recall, moved)
        rankings = [snapshot.once(self._known(facts, name)) for name, facts in found.items() if facts is not None]
        return snapshot.merged(rankings) if rankings else None

    async def standing(self) -> list[Fact]:
        return await self._tagged({name: [snapshot.STANDING] for name in self.places}, _MOST_STANDING)

    async def _tagged(self, tags: Mapping[str | None, Sequence[str]], limit: int | None = None) -> list[Fact]:
        found = await self._each(lambda scope, name: self.memory.listing(scope, tags[name], limit=limit), tags)
        return [fact for name, facts in found.items() for fact in self._known(facts, name)]

    async def neighbours(self, facts: Sequence[Fact]) -> Mapping[str, Sequence[Fact]]:
        if not facts:
            return {}
        most, by_place = self.parts.policy.walk.commonest_name, _by_place(facts)
        found = await self._each(lambda s, name: self.memory.neighbours(s, by_place[name], most, self.as_of), by_place)
        linked: dict[str, list[Fact]] = {}
        for name, entities_there in found.items():
            for entity, near in entities_there.items():
                linked.setdefault(entity, []).extend(self._known(near, name))
        return linked

    async def with_successors(self, facts: list[Fact]) -> list[Fact]:
        """Add whatever supersedes these facts, though it may share no word with the question."""
        fresh = facts
        for _ in range(_LONGEST_CHAIN):
            if not fresh:
                break
            tags = {n: [snapshot.successor_tag(f.document_id) for f in each] for n, each in _by_place(fresh).items()}
            before, facts = len(facts), snapshot.distinct([*facts, *await self._tagged(tags)])
            fresh = facts[before:]
        return snapshot.superseded(facts)


def _by_place(facts: Sequence[Fact]) -> dict[str | None, list[Fact]]:
    return {name: [f for f in facts if f.knowledge == name] for name in dict.fromkeys(f.knowledge for f in facts)}
