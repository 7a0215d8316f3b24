"""Making a superseded note current when it is stored again.

A note's versions form a chain, in which each supersedes the one before: York, then Leeds. Storing York again moves it
to the end of that chain: Leeds, then York. Otherwise it would be stored under its old id, and be outdated at once.
"""

from collections.abc import Collection, Sequence

from hindgate.core.evidence import COMPANY, CUSTOMER, Fact, Note
from hindgate.core.note_keys import CORRECTS, SIDE
from hindgate.core.protocols import Memory
from hindgate.core.values import Scope, digest
from hindgate.nodes.memory import documents
from hindgate.policies.memory import snapshot


def placed(
    memory: Memory,
    scope: Scope,
    notes: Sequence[Note],
    whole_import: Sequence[Note] = (),
    unchanged: Collection[str] = (),
) -> list[Note]:
    """Return what to store for these prepared notes: each of them, and any stored note whose link has to change.

    Args:
        whole_import: All the notes of which these are a batch. Among them, the links are as they say.
        unchanged: The ids of the rows that an import only repeats. They stay where they are in their chains.
    """
    ids = [note.document_id for note in notes if note.document_id]
    if not ids:
        return list(notes)
    linked = memory.listing(scope, [tag for id in ids for tag in (snapshot.successor_tag(id), _restated_tag(id))])
    if not linked:
        return list(notes)
    imported = {note.document_id for note in whole_import}
    outdated = {note.supersedes for note in whole_import}
    others = [fact for fact in linked if fact.document_id not in imported]
    to_store: list[Note] = []
    for note in notes:
        successors = _successors(note.document_id or "", others)
        if note.document_id in outdated:
            to_store.append(note)
        elif successors and note.document_id not in unchanged:
            to_store += _moved_to_the_end(memory, scope, note, successors)
        else:
            earlier = next((fact for fact in linked if fact.document_id == note.document_id), None)
            to_store.append(_in_its_place(note, earlier))
    return to_store


def _restated_tag(document_id: str) -> str:
    return f"hindgate:restated:{digest(document_id)[:24]}"


def _successors(document_id: str, facts: Sequence[Fact]) -> list[Fact]:
    """Return one fact for each document that supersedes this one."""
    found = {fact.document_id: fact for fact in facts if fact.supersedes == document_id and fact.status != "proposed"}
    return list(found.values())


def _in_its_place(note: Note, earlier: Fact | None) -> Note:
    """A note that was moved goes on superseding what it did, however often it is stored."""
    tag = _restated_tag(note.document_id or "")
    if note.supersedes or earlier is None or tag not in earlier.tags:
        return note
    return _restating(note, earlier.supersedes, CORRECTS in earlier.data)


def _moved_to_the_end(memory: Memory, scope: Scope, note: Note, successors: list[Fact]) -> list[Note]:
    """Return the note as the latest version, and then its successors with their links to it removed."""
    assert note.document_id and note.at
    earlier = documents.first_fact(memory, scope, note.document_id)
    later = _chain_from(memory, scope, successors[0], note.document_id)
    latest = later[-1]
    is_old_news = latest.at is not None and note.at < latest.at
    is_a_replay = note.supersedes is not None and (earlier is None or note.supersedes == earlier.supersedes)
    closes_a_loop = note.supersedes in [fact.document_id for fact in later]
    if (is_old_news or is_a_replay or note.status == "proposed") and not closes_a_loop:
        return [_in_its_place(note, earlier)]

    is_the_companys = note.source != CUSTOMER and note.data.get(SIDE, COMPANY) == COMPANY
    may_outdate = is_the_companys or latest.is_hearsay
    if note.supersedes is None and may_outdate:
        note = _restating(note, latest.document_id, CORRECTS in latest.data)

    before, corrects = (earlier.supersedes, CORRECTS in earlier.data) if earlier else (None, False)
    if before in [fact.document_id for fact in later]:  # an earlier attempt stored the note, and got no further
        before = None
    relinked = [_linked(documents.as_note(memory, scope, fact), before, corrects) for fact in successors]
    return [note, *relinked]


def _chain_from(memory: Memory, scope: Scope, first: Fact, start_id: str) -> list[Fact]:
    """Return `first` and the versions after it, oldest first."""
    chain = [first]
    while True:
        last_id, seen = chain[-1].document_id, {start_id, *(fact.document_id for fact in chain)}
        following = _successors(last_id, memory.listing(scope, [snapshot.successor_tag(last_id)]))
        unseen = [fact for fact in following if fact.document_id not in seen]
        if not unseen:
            return chain
        chain.append(unseen[0])


def _restating(note: Note, supersedes: str | None, corrects: bool) -> Note:
    tags = (*note.tags, _restated_tag(note.document_id or ""))
    return _linked(note.model_copy(update={"tags": tags}), supersedes, corrects)


def _linked(note: Note, supersedes: str | None, corrects: bool) -> Note:
    """Return the note with another predecessor, or with none."""
    old_tag = snapshot.successor_tag(note.supersedes) if note.supersedes else None
    tags = [tag for tag in note.tags if tag != old_tag]
    data = {name: value for name, value in note.data.items() if name != CORRECTS}
    if supersedes:
        tags.append(snapshot.successor_tag(supersedes))
        if corrects:
            data[CORRECTS] = "yes"
    return note.model_copy(update={"supersedes": supersedes, "tags": tuple(tags), "data": data})
