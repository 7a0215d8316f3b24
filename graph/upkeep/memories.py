"""Listing, correcting and removing memories, for `Agent`.

`whose` is a user's scope, or the name of some shared knowledge. With `by_customer`, the company's
own notes are treated as if they were not there, so that no error gives one away either.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import takewhile

from hindgate.core.errors import ConflictError, InputError, NotFoundError
from hindgate.core.evidence import CUSTOMER, Fact, Note, Page, Stored
from hindgate.core.note_keys import CORRECTS
from hindgate.core.protocols import Memory
from hindgate.core.values import Scope, digest, parse
from hindgate.graph.compiled import GatedGraph, parts_of
from hindgate.graph.upkeep import editions, erasure
from hindgate.graph.upkeep.remember import remember
from hindgate.nodes.memory import documents
from hindgate.policies.memory import learning, old_imports, snapshot
from hindgate.wiring.parts import Wiring


def read_page(
    whose: Scope | str, offset: int, limit: int, document_id: str | None, by_customer: bool, parts: Wiring
) -> Page:
    """Return a page of a scope's or a named knowledge's facts, newest first.

    Superseded facts are marked. With `by_customer` the page has only the facts that the customer
    may see, and `offset` counts those.
    """
    memory = parts.memory()
    scope = _prepare_scope(whose, parts)
    # One more than the page shows whether another page follows.
    if by_customer:
        facts = _visible_to_customer(memory, scope, document_id)[offset : offset + limit + 1]
    else:
        facts = documents.browse(memory, scope, offset, limit + 1, document_id)
    next_offset = offset + limit if len(facts) > limit else None
    facts = _mark_superseded(memory, scope, facts[:limit], by_customer)
    if isinstance(whose, str):
        facts = [fact.model_copy(update={"knowledge": whose}) for fact in facts]
    return Page(facts=tuple(facts), next=next_offset)


def _prepare_scope(whose: Scope | str, parts: Wiring) -> Scope:
    """Return the scope to read: a named knowledge's current edition, or else the user's own.

    A user's queued notes are stored first.
    """
    if isinstance(whose, str):
        return editions.shelf(whose, parts)
    parts.outbox.deliver_all(whose)
    return whose


def _customer_may_see(fact: Fact) -> bool:
    """Return whether a fact is the customer's own words, or records an action run for them."""
    records_an_action = fact.kind == "outcome" and fact.source.startswith("tool:")
    return fact.by_customer or records_an_action


def _visible_to_customer(memory: Memory, scope: Scope, document_id: str | None = None) -> list[Fact]:
    """Return the facts that the customer may see, newest first: all, or those of one document."""
    facts = old_imports.with_sides(list(documents.every_fact(memory, scope)), scope.user)
    if document_id is not None:
        facts = [fact for fact in facts if fact.document_id == document_id]
    return [fact for fact in facts if _customer_may_see(fact)]


def _check_customer_may_change(fact: Fact) -> None:
    """Raise `InputError` unless a fact that the customer can see is their own words."""
    if not fact.by_customer:
        raise InputError(f"{fact.document_id} records an action, which only an operator can change")


def _mark_superseded(memory: Memory, scope: Scope, facts: Sequence[Fact], by_customer: bool) -> list[Fact]:
    """Return the facts with `superseded_by` filled in.

    For a customer, only what they may see counts.
    """
    if not facts:
        return []
    tags = [snapshot.successor_tag(fact.document_id) for fact in facts]
    successors = memory.listing(scope, tags)
    if by_customer:
        successors = [fact for fact in successors if _customer_may_see(fact)]
    return snapshot.mark_superseded([*facts, *successors])[: len(facts)]


def correct(whose: Scope | str, document_id: str, text: str, by_customer: bool, parts: Wiring) -> Stored:
    """Store `text` as a document's successor, in a scope or a named knowledge.

    The same correction again changes nothing.

    Raises:
        InputError: The document is missing, superseded already, or not the customer's to change.
    """
    memory = parts.memory()
    with ExitStack() as locks:
        if isinstance(whose, str):
            locks.enter_context(editions.write_lock(whose, parts))
        scope = _prepare_scope(whose, parts)
        if by_customer:
            original = next(iter(_visible_to_customer(memory, scope, document_id)), None)
        else:
            original = documents.first_fact(memory, scope, document_id)
        if original is None:
            raise NotFoundError(f"there is no document {document_id!r}; `hindgate memories list` shows the ids")
        if by_customer:
            _check_customer_may_change(original)

        correction = _make_correction(original, text, by_customer)
        [original] = _mark_superseded(memory, scope, [original], by_customer)
        if original.superseded_by not in (None, correction.document_id):
            raise ConflictError(f"{document_id} is superseded already; correct {original.superseded_by}")
        return remember(memory, scope, [correction], parts.clock())[0]


def _make_correction(original: Fact, text: str, by_customer: bool) -> Note:
    """Return the note in which the customer or an operator replaces `original` with `text`."""
    tags = [tag for tag in original.tags if not tag.startswith("hindgate:")]
    if by_customer:
        source = CUSTOMER
        # Its id differs from that of an operator's correction in the same words.
        identity = digest(original.document_id, text, CUSTOMER)
        tags.append(learning.LEARNED)
    else:
        keeps_source = original.source and not original.is_hearsay
        source = original.source if keeps_source else "user"
        identity = digest(original.document_id, text)
    fields = {
        "text": text,
        "document_id": f"doc-{identity[:16]}",
        "kind": original.kind,
        "source": source,
        "status": None if original.status == "proposed" else original.status,
        "supersedes": original.document_id,
        "tags": tags,
        "data": {CORRECTS: "yes"},
    }
    return parse(Note, fields, "cannot correct it")


def remove(
    whose: Scope | str, document_id: str | None, by_customer: bool, erased_elsewhere: bool, graph: GatedGraph
) -> bool:
    """Erase a document with the versions that it corrects, and return whether there was anything.

    Args:
        whose: A user's scope, or the name of some shared knowledge.
        document_id: None erases all of `whose`.
        by_customer: The customer asks, and can erase only their own words.
        erased_elsewhere: The caller has deleted the threads that cannot be reached from here.
    """
    parts = parts_of(graph)
    if isinstance(whose, str):
        if by_customer:
            return False
        removed = _remove_knowledge(whose, document_id, parts)
        parts.ledger.drop_prompt_logs(None)  # any customer's worker may have read it
        return removed

    if document_id is None and not by_customer:
        return erasure.forget_scope(whose, graph, erased_elsewhere)
    if document_id is None:
        visible = _visible_to_customer(parts.memory(), _prepare_scope(whose, parts))
        own_words = (fact.document_id for fact in reversed(visible) if fact.by_customer)
        return erasure.forget_documents(whose, list(dict.fromkeys(own_words)), graph, erased_elsewhere)

    versions = list(_versions(parts.memory(), whose, document_id))
    if by_customer:
        by_id = {fact.document_id: fact for fact in _visible_to_customer(parts.memory(), whose)}
        if document_id not in by_id:
            return False
        _check_customer_may_change(by_id[document_id])
        own_ids = {id for id, fact in by_id.items() if fact.by_customer}
        versions = list(takewhile(lambda fact: fact.document_id in own_ids, versions))
    earlier_ids = [fact.document_id for fact in reversed(versions[1:])]
    return erasure.forget_documents(whose, [*earlier_ids, document_id], graph, erased_elsewhere)


def _versions(memory: Memory, scope: Scope, document_id: str) -> Iterator[Fact]:
    """Yield one fact of a document, and then one of each earlier version that it corrects.

    Those versions would be current again if the document alone were removed.
    """
    seen_ids: set[str] = set()
    while document_id not in seen_ids:
        fact = documents.first_fact(memory, scope, document_id)
        if fact is None:
            return
        yield fact
        seen_ids.add(document_id)
        if not (fact.data.get(CORRECTS) and fact.supersedes):
            return
        document_id = fact.supersedes


def _remove_knowledge(name: str, document_id: str | None, parts: Wiring) -> bool:
    """Remove some shared knowledge, or one document of it with the versions that it corrects.

    Returns False if there was nothing to remove.
    """
    if document_id is None:
        return editions.forget(name, parts)
    with editions.write_lock(name, parts):
        shelf = editions.shelf(name, parts)
        versions = list(_versions(parts.memory(), shelf, document_id))
        if not versions:
            return False
        return all(parts.memory().forget(shelf, fact.document_id) for fact in reversed(versions))
