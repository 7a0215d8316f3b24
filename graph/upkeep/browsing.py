"""Seeing a scope's memories or some shared knowledge, and correcting or removing one. A name stands for knowledge."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext

from hindgate.core.errors import ConflictError, InputError, NotFoundError
from hindgate.core.evidence import CUSTOMER, Fact, Note, Page, Stored
from hindgate.core.protocols import Memory
from hindgate.core.values import Scope, digest, parse
from hindgate.graph.compiled import GatedGraph, parts_of
from hindgate.graph.upkeep import editions, forgetting
from hindgate.graph.upkeep.remembering import remember
from hindgate.policies.memory import learning, snapshot
from hindgate.wiring.parts import Wiring

_CORRECTS = "corrects"


def _place(whose: Scope | str, parts: Wiring) -> Scope:
    if isinstance(whose, str):
        return editions.shelf(whose, parts)
    parts.outbox.deliver_all(whose)
    return whose


def _browse(memory: Memory, scope: Scope, offset: int, limit: int, document_id: str | None = None) -> Sequence[Fact]:
    """A memory with no `browse` is asked for every year's tag, of which each note has one."""
    if browse := getattr(memory, "browse", None):
        return list(browse(scope, offset=offset, limit=limit, document_id=document_id))
    found = memory.listing(scope, snapshot.EVERY_YEAR, limit=None if document_id else offset + limit)
    return [fact for fact in found if document_id in (None, fact.document_id)][offset : offset + limit]


def _marked(memory: Memory, scope: Scope, facts: Sequence[Fact]) -> list[Fact]:
    successors = memory.listing(scope, [snapshot.successor_tag(fact.document_id) for fact in facts]) if facts else ()
    return snapshot.superseded([*facts, *successors])[: len(facts)]


def page(whose: Scope | str, offset: int, limit: int, document_id: str | None, parts: Wiring) -> Page:
    memory, scope = parts.memory(), _place(whose, parts)
    found, name = _browse(memory, scope, offset, limit + 1, document_id), whose if isinstance(whose, str) else None
    facts = (fact.model_copy(update={"knowledge": name}) for fact in _marked(memory, scope, found[:limit]))
    return Page(facts=tuple(facts), next=offset + limit if found[limit:] else None)


def _check_theirs(fact: Fact) -> None:
    """Otherwise a customer could rewrite what was done, or what the team has decided."""
    is_the_teams = fact.kind in ("decision", "outcome") or (fact.kind == "fact" and fact.status == "approved")
    if is_the_teams and fact.source != CUSTOMER:
        raise InputError(f"{fact.document_id} records a decision or an action, which only an operator can change")


def correct(whose: Scope | str, document_id: str, text: str, by_customer: bool, parts: Wiring) -> Stored:
    """The same correction again changes nothing."""
    memory, id = parts.memory(), f"doc-{digest(document_id, text)[:16]}"
    with editions.alone(whose, parts) if isinstance(whose, str) else nullcontext():
        scope = _place(whose, parts)
        if (old := next(iter(_marked(memory, scope, _browse(memory, scope, 0, 1, document_id))), None)) is None:
            raise NotFoundError(f"there is no document {document_id!r}; `hindgate memories list` shows the ids")
        if by_customer:
            _check_theirs(old)
        if old.superseded_by not in (None, id):
            raise ConflictError(f"{document_id} is superseded already; correct {old.superseded_by}")
        source = CUSTOMER if by_customer else old.source if old.source not in ("", CUSTOMER) else "user"
        tags = [tag for tag in old.tags if not tag.startswith("hindgate:")] + [learning.LEARNED] * by_customer
        kept = {"kind": old.kind, "status": old.status if old.status != "proposed" else None, "tags": tags}
        new = {"text": text, "document_id": id, "supersedes": document_id, "source": source, "data": {_CORRECTS: "yes"}}
        return remember(memory, scope, [parse(Note, kept | new, "cannot correct it")], parts.clock())[0]


def _versions(memory: Memory, scope: Scope, document_id: str) -> Iterator[Fact]:
    """A document, then those that it corrects, which would be current again without it."""
    seen: set[str] = set()
    while document_id not in seen and (found := _browse(memory, scope, 0, 1, document_id)):
        yield found[0]
        seen.add(document_id)
        document_id = (found[0].data.get(_CORRECTS) and found[0].supersedes) or document_id


def remove(whose: Scope | str, document_id: str | None, by_customer: bool, graph: GatedGraph) -> bool:
    parts = parts_of(graph)
    if document_id is None:
        return editions.forget(whose, parts) if isinstance(whose, str) else forgetting.forget(whose, None, graph)
    if isinstance(whose, str):
        with editions.alone(whose, parts):
            shelf = editions.shelf(whose, parts)
            versions = list(_versions(parts.memory(), shelf, document_id))
            return all(parts.memory().forget(shelf, each.document_id) for each in versions[::-1]) and bool(versions)
    versions = list(_versions(parts.memory(), whose, document_id))
    if by_customer and not versions:
        return False
    for each in versions if by_customer else ():
        _check_theirs(each)
    for each in versions[:0:-1]:
        forgetting.forget(whose, each.document_id, graph)
    return forgetting.forget(whose, document_id, graph)
