"""Seeing a scope's memories or some shared knowledge, and correcting or removing one. A name stands for knowledge.

With `by_customer`, the company's own notes are treated as if they were not there, so no error gives one away either.
"""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import takewhile

from hindgate.core.errors import ConflictError, InputError, NotFoundError
from hindgate.core.evidence import CUSTOMER, Fact, Note, Page, Stored
from hindgate.core.note_keys import CORRECTS
from hindgate.core.protocols import Memory
from hindgate.core.values import Scope, digest, parse
from hindgate.graph.compiled import GatedGraph, parts_of
from hindgate.graph.upkeep import editions, forget
from hindgate.graph.upkeep.remember import remember
from hindgate.nodes.memory import documents
from hindgate.policies.memory import learning, old_imports, snapshot
from hindgate.wiring.parts import Wiring


def _place(whose: Scope | str, parts: Wiring) -> Scope:
    if isinstance(whose, str):
        return editions.shelf(whose, parts)
    parts.outbox.deliver_all(whose)
    return whose


def _customer_may_see(fact: Fact) -> bool:
    """Whether the fact is something that the customer said, or the record of an action that was run for them."""
    return fact.by_customer or (fact.kind == "outcome" and fact.source.startswith("tool:"))


def _seen_by_customer(memory: Memory, scope: Scope, document_id: str | None) -> list[Fact]:
    """Return the facts that the customer may see, newest first: all of them, or those of one document."""
    facts = old_imports.with_sides(list(documents.every_fact(memory, scope)), scope.user)
    return [fact for fact in facts if _customer_may_see(fact) and document_id in (None, fact.document_id)]


def _check_customer_may_change(fact: Fact) -> None:
    if not fact.by_customer:
        raise InputError(f"{fact.document_id} records an action, which only an operator can change")


def _marked(memory: Memory, scope: Scope, facts: Sequence[Fact], by_customer: bool) -> list[Fact]:
    """Return the facts with `superseded_by` filled in."""
    if not facts:
        return []
    successors = memory.listing(scope, [snapshot.successor_tag(fact.document_id) for fact in facts])
    if by_customer:
        successors = [fact for fact in successors if _customer_may_see(fact)]
    return snapshot.superseded([*facts, *successors])[: len(facts)]


def page(
    whose: Scope | str, offset: int, limit: int, document_id: str | None, by_customer: bool, parts: Wiring
) -> Page:
    """Return a page of facts, newest first. A customer's `offset` counts only the facts that they may see."""
    memory, scope = parts.memory(), _place(whose, parts)
    if by_customer:
        found = _seen_by_customer(memory, scope, document_id)[offset : offset + limit + 1]
    else:
        found = documents.browse(memory, scope, offset, limit + 1, document_id)
    facts = _marked(memory, scope, found[:limit], by_customer)
    if isinstance(whose, str):
        facts = [fact.model_copy(update={"knowledge": whose}) for fact in facts]
    return Page(facts=tuple(facts), next=offset + limit if found[limit:] else None)


def correct(whose: Scope | str, document_id: str, text: str, by_customer: bool, parts: Wiring) -> Stored:
    """Store `text` as the document's successor. The same correction again changes nothing."""
    memory = parts.memory()
    with editions.alone(whose, parts) if isinstance(whose, str) else nullcontext():
        scope = _place(whose, parts)
        if by_customer:
            old = next(iter(_seen_by_customer(memory, scope, document_id)), None)
        else:
            old = documents.first_fact(memory, scope, document_id)
        if old is None:
            raise NotFoundError(f"there is no document {document_id!r}; `hindgate memories list` shows the ids")
        if by_customer:
            _check_customer_may_change(old)
        new = _correction(old, text, by_customer)
        [old] = _marked(memory, scope, [old], by_customer)
        if old.superseded_by not in (None, new.document_id):
            raise ConflictError(f"{document_id} is superseded already; correct {old.superseded_by}")
        return remember(memory, scope, [new], parts.clock())[0]


def _correction(old: Fact, text: str, by_customer: bool) -> Note:
    tags = [tag for tag in old.tags if not tag.startswith("hindgate:")]
    if by_customer:  # its id differs from that of an operator's correction in the same words
        source, identity = CUSTOMER, digest(old.document_id, text, CUSTOMER)
        tags.append(learning.LEARNED)
    else:
        source, identity = "user" if old.is_hearsay or not old.source else old.source, digest(old.document_id, text)
    fields = {
        "text": text,
        "document_id": f"doc-{identity[:16]}",
        "kind": old.kind,
        "source": source,
        "status": None if old.status == "proposed" else old.status,
        "supersedes": old.document_id,
        "tags": tags,
        "data": {CORRECTS: "yes"},
    }
    return parse(Note, fields, "cannot correct it")


def _versions(memory: Memory, scope: Scope, document_id: str) -> Iterator[Fact]:
    """A document, then those that it corrects, which would be current again without it."""
    seen: set[str] = set()
    while document_id not in seen and (fact := documents.first_fact(memory, scope, document_id)):
        yield fact
        seen.add(document_id)
        if fact.data.get(CORRECTS) and fact.supersedes:
            document_id = fact.supersedes


def remove(
    whose: Scope | str, document_id: str | None, by_customer: bool, erased_elsewhere: bool, graph: GatedGraph
) -> bool:
    parts = parts_of(graph)
    if isinstance(whose, str):
        if by_customer:
            return False
        found = _remove_knowledge(whose, document_id, parts)
        parts.ledger.drop_prompt_logs(None)  # any customer's worker may have read it
        return found
    if document_id is None and by_customer:
        said = [fact for fact in _seen_by_customer(parts.memory(), _place(whose, parts), None) if fact.by_customer]
        document_ids = list(dict.fromkeys(fact.document_id for fact in reversed(said)))
        return forget.forget_documents(whose, document_ids, graph, erased_elsewhere)
    if document_id is None:
        return forget.forget_scope(whose, graph, erased_elsewhere)
    versions = list(_versions(parts.memory(), whose, document_id))
    if by_customer:
        visible = {fact.document_id: fact for fact in _seen_by_customer(parts.memory(), whose, None)}
        if document_id not in visible:
            return False
        _check_customer_may_change(visible[document_id])
        their_words = {fact.document_id for fact in visible.values() if fact.by_customer}
        versions = list(takewhile(lambda fact: fact.document_id in their_words, versions))
    oldest_first = [*(each.document_id for each in versions[:0:-1]), document_id]
    return forget.forget_documents(whose, oldest_first, graph, erased_elsewhere)


def _remove_knowledge(name: str, document_id: str | None, parts: Wiring) -> bool:
    if document_id is None:
        return editions.forget(name, parts)
    with editions.alone(name, parts):
        shelf = editions.shelf(name, parts)
        versions = list(_versions(parts.memory(), shelf, document_id))
        return all(parts.memory().forget(shelf, each.document_id) for each in versions[::-1]) and bool(versions)
