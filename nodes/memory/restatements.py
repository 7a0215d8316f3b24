"""Making a superseded note current when it is stored again.

A note's versions form a chain, in which each supersedes the one before: York, then Leeds. Storing
York again moves it to the end of that chain: Leeds, then York. Otherwise it would be stored under
its old id, and be outdated at once.
"""

from collections.abc import Collection, Sequence

from hindgate.core.evidence import COMPANY, CUSTOMER, Fact, Note
from hindgate.core.note_keys import CORRECTS, SIDE
from hindgate.core.protocols import Memory
from hindgate.core.values import Scope, digest
from hindgate.nodes.memory import documents
from hindgate.policies.memory import snapshot


def with_restatements(
    memory: Memory,
    scope: Scope,
    notes: Sequence[Note],
    whole_import: Sequence[Note] = (),
    unchanged: Collection[str] = (),
) -> list[Note]:
    """Return what to store for these prepared notes, so that a superseded one is current again.

    That is each of the notes, and any stored note whose `supersedes` link has to change.

    Args:
        whole_import: All the notes of which these are a batch. Links among them stay as given.
        unchanged: The ids of the rows that an import only repeats. They keep their place in their
            chain of versions.
    """
    ids = [note.document_id for note in notes if note.document_id]
    if not ids:
        return list(notes)
    tags = [tag for id in ids for tag in (snapshot.successor_tag(id), _restated_tag(id))]
    linked = memory.listing(scope, tags)
    if not linked:
        return list(notes)

    imported_ids = {note.document_id for note in whole_import}
    superseded_in_import = {note.supersedes for note in whole_import}
    outside_import = [fact for fact in linked if fact.document_id not in imported_ids]
    to_store: list[Note] = []
    for note in notes:
        successors = _successors(note.document_id or "", outside_import)
        if note.document_id in superseded_in_import:
            to_store.append(note)
        elif successors and note.document_id not in unchanged:
            to_store += _move_to_end_of_chain(memory, scope, note, successors)
        else:
            stored = next((fact for fact in linked if fact.document_id == note.document_id), None)
            to_store.append(_keep_place_in_chain(note, stored))
    return to_store


def _restated_tag(document_id: str) -> str:
    """Return the tag of a document that has been moved to the end of its chain of versions.

    It lets a later import find the note, and leave it there.
    """
    return f"hindgate:restated:{digest(document_id)[:24]}"


def _successors(document_id: str, facts: Sequence[Fact]) -> list[Fact]:
    """Return one of the facts for each document that supersedes this one.

    Proposals do not count.
    """
    by_document = {
        fact.document_id: fact for fact in facts if fact.supersedes == document_id and fact.status != "proposed"
    }
    return list(by_document.values())


def _keep_place_in_chain(note: Note, stored: Fact | None) -> Note:
    """Return the note, still superseding what its `stored` copy does if that was once moved there.

    Otherwise, or if the note names a predecessor itself, it is returned unchanged.
    """
    if note.supersedes or stored is None:
        return note
    if _restated_tag(note.document_id or "") not in stored.tags:
        return note
    return _restate(note, stored.supersedes, is_correction=CORRECTS in stored.data)


def _move_to_end_of_chain(memory: Memory, scope: Scope, note: Note, successors: list[Fact]) -> list[Note]:
    """Return a superseded note as the latest version, and its successors linked to its predecessor.

    A note that is no news stays where it is, and is returned alone. That is one that is older than
    the latest version, only repeats its stored link, or is a proposal.
    """
    assert note.document_id and note.at
    stored = documents.first_fact(memory, scope, note.document_id)
    later_versions = _read_chain(memory, scope, successors[0], note.document_id)
    later_ids = [fact.document_id for fact in later_versions]
    latest = later_versions[-1]

    is_older = latest.at is not None and note.at < latest.at
    is_a_replay = note.supersedes is not None and (stored is None or note.supersedes == stored.supersedes)
    is_no_news = is_older or is_a_replay or note.status == "proposed"
    closes_a_loop = note.supersedes in later_ids
    if is_no_news and not closes_a_loop:
        return [_keep_place_in_chain(note, stored)]

    is_the_companys = note.source != CUSTOMER and note.data.get(SIDE, COMPANY) == COMPANY
    may_supersede_latest = is_the_companys or latest.is_hearsay
    if note.supersedes is None and may_supersede_latest:
        note = _restate(note, latest.document_id, is_correction=CORRECTS in latest.data)

    predecessor_id = stored.supersedes if stored else None
    if predecessor_id in later_ids:  # an earlier attempt stored the note, and got no further
        predecessor_id = None
    was_correction = stored is not None and CORRECTS in stored.data
    relinked = [
        _with_predecessor(documents.as_note(memory, scope, fact), predecessor_id, was_correction) for fact in successors
    ]
    return [note, *relinked]


def _read_chain(memory: Memory, scope: Scope, first: Fact, start_id: str) -> list[Fact]:
    """Return `first` and the versions that supersede it in turn, oldest first.

    `start_id` is the document that `first` supersedes. The chain ends before it would loop.
    """
    chain = [first]
    seen_ids = {start_id, first.document_id}
    while True:
        last_id = chain[-1].document_id
        linked = memory.listing(scope, [snapshot.successor_tag(last_id)])
        unseen = [fact for fact in _successors(last_id, linked) if fact.document_id not in seen_ids]
        if not unseen:
            return chain
        chain.append(unseen[0])
        seen_ids.add(unseen[0].document_id)


def _restate(note: Note, predecessor_id: str | None, is_correction: bool) -> Note:
    """Return the note superseding `predecessor_id`, and tagged as moved among its versions."""
    tags = (*note.tags, _restated_tag(note.document_id or ""))
    return _with_predecessor(note.model_copy(update={"tags": tags}), predecessor_id, is_correction)


def _with_predecessor(note: Note, predecessor_id: str | None, is_correction: bool) -> Note:
    """Return the note superseding another document or none, with its tag and data to match."""
    old_tag = snapshot.successor_tag(note.supersedes) if note.supersedes else None
    tags = [tag for tag in note.tags if tag != old_tag]
    data = {name: value for name, value in note.data.items() if name != CORRECTS}
    if predecessor_id:
        tags.append(snapshot.successor_tag(predecessor_id))
        if is_correction:
            data[CORRECTS] = "yes"
    return note.model_copy(update={"supersedes": predecessor_id, "tags": tuple(tags), "data": data})
