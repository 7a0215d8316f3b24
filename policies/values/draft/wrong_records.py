"""Tells whether a value belongs to another record than the one that the words around it name.

A value's owners are the entries of the evidence that have it. A rival is an entry with another
value in the same sort of field.

A draft names a record by its id, its name, or two things that describe it ("the blue, large one").
For money, these may stand in the sentence, in the lines just above it, or in the headings over it.
For dates, times and measures only the sentence counts.
"""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hindgate.core.text.sentences import STOP_WORDS
from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.index import EvidenceIndex
from hindgate.policies.values.evidence.record_names import find_phrases, name_words, normalize_name
from hindgate.policies.values.parsers.text_values import values
from hindgate.policies.values.value import Value

_MOST_OWNERS = 20
_ADJACENT_WORDS = 3
_LINKING_WORDS = frozenset(["of", "is", "was", "at", "the", "your", "be", "will"])


@dataclass(frozen=True)
class MixUp:
    """The draft's words name the record of `rival`, but the value is that of `owner`."""

    owner: Entry
    rival: Entry

    def describe(self, written: str) -> str:
        """Return a message such as "$45 is the price of Basic, not Plus, which has 60"."""
        owner_title = _distinguishing_title(self.owner, self.rival)
        rival_title = _distinguishing_title(self.rival, self.owner)
        return (
            f"{written} is the {self.owner.label} of {owner_title}, "
            f"not {rival_title}, which has {self.rival.value.written}"
        )


def _distinguishing_title(entry: Entry, other: Entry) -> str:
    """Return the first title of an entry's record that the other's lacks, or "another record"."""
    return next((title for title in entry.titles if title not in other.titles), "another record")


def _value_keys(text: str) -> set[object]:
    """Return the comparison key of each value in a text."""
    return {value.key for value in values(text)}


def _identifying_words(entry: Entry) -> set[str]:
    """Return the words by which a sentence can point to an entry and not to another.

    They are those of its field, of its record's key and of its nearest title.
    """
    record_key = entry.record.name if entry.record else ""
    return set(name_words(" ".join([entry.label, record_key, *entry.titles[:1]])))


def _leading_content_words(words: Iterable[str]) -> Iterable[str]:
    """Return the first few words, up to the first stop word."""
    return itertools.takewhile(lambda word: word not in STOP_WORDS, itertools.islice(words, _ADJACENT_WORDS))


def adjacent_words_name_owner(value: Value, sentence: str, owner: Entry, rival: Entry) -> bool:
    """Return whether the words right next to a value name its owner and not the rival.

    The `owner` has the value, and the `rival` is the record that the draft seemed to name. "The $92
    plan price" names the plan, whatever else the sentence is about.
    """
    words_before = name_words(re.split(r"[,;.(|]", sentence[: value.start])[-1])
    words_after = name_words(re.split(r"[,;:.()|]", sentence[value.end :])[0])
    subject_backwards = itertools.dropwhile(lambda word: word in _LINKING_WORDS, reversed(words_before))
    adjacent_words = {*_leading_content_words(words_after), *_leading_content_words(subject_backwards)}

    owner_words = _identifying_words(owner)
    rival_words = _identifying_words(rival)
    rival_words.update(word for name in rival.names - owner.names for word in name.split())
    names_owner = any(word.isalpha() for word in adjacent_words & (owner_words - rival_words))
    names_rival = bool(adjacent_words & (rival_words - owner_words))
    return names_owner and not names_rival


def _id_shape(id: str) -> str:
    """Return what ids of one sort have in common: "#W123" and "W98" both give "w9"."""
    return re.sub(r"\d+", "9", id.lower().lstrip("#"))


def explain_absent_record(value: Value, owners: Sequence[Entry], sentence: str, index: EvidenceIndex) -> str | None:
    """Return a message if a sentence gives one record's value for an id that has none, else None.

    That happens when a list was cut before the record, or the record was never looked up.
    """
    owner_titles = [title for owner in owners for title in owner.titles]
    phrases = find_phrases(sentence)
    if any(normalize_name(title) in phrases for title in owner_titles):
        return None
    ids = [other.written for other in values(sentence) if other.kind == "id" and not other.spelt_out]
    for id in ids:
        owner_id = next((title for title in owner_titles if _id_shape(title) == _id_shape(id)), None)
        if owner_id and not any(normalize_name(id) in entry.names for entry in index.item_of):
            return f"{value.written} is the {owners[0].label} of {owner_id}, and the evidence has none for {id}"
    return None


def find_mix_up(value: Value, owners: Sequence[Entry], texts: Sequence[str], index: EvidenceIndex) -> MixUp | None:
    """Return the mix-up if the texts around a value name a record that lacks it, or else None.

    `owners` are the entries that have the value, and a rival has another in the same sort of field.
    The `texts` are read nearest first, until one names a rival better than every owner, or names an
    owner by a title that no rival has.
    """
    rivals = _find_rivals(value, owners, texts, index)
    if not rivals:
        return None
    distinct_owners = {(owner.names, owner.label): owner for owner in owners}
    owners = list(distinct_owners.values())[:_MOST_OWNERS]
    rival_titles = {title for rival in rivals for title in rival.titles}
    owner_only_titles = [title for owner in owners for title in owner.titles if title not in rival_titles]
    written_keys = _value_keys(" ; ".join(texts[:2]))
    for text in texts:
        phrases = find_phrases(text)
        written_keys |= _value_keys(text)
        if rival := _find_better_named_rival(rivals, owners, phrases, written_keys):
            return MixUp(owners[0], rival)
        if any(normalize_name(title) in phrases for title in owner_only_titles):
            return None
        # A rival that this text fits worse than an owner cannot win by a text further away.
        owner_mentions = [owner.names & phrases for owner in owners]
        rivals = [rival for rival in rivals if all(names <= rival.names for names in owner_mentions)]
    return None


def _find_rivals(value: Value, owners: Sequence[Entry], texts: Sequence[str], index: EvidenceIndex) -> list[Entry]:
    """Return the entries that a draft may have confused with the value's `owners`, which have it.

    Each has another value in the same sort of field, in a record that one of the `texts` names.
    """
    field_types = sorted({field_type for owner in owners for field_type in owner.field_types})
    phrases = frozenset().union(*map(find_phrases, texts))
    key = value.key
    return [
        entry
        for field_type in field_types
        for entry in index.by_field_type[value.kind, field_type]
        if not phrases.isdisjoint(entry.names) and entry.value.key != key and entry.fits_units_of(value)
    ]


def _find_better_named_rival(
    rivals: Sequence[Entry], owners: Sequence[Entry], phrases: frozenset[str], written_keys: set[object]
) -> Entry | None:
    """Return the rival that a text's phrases name best, if they name it better than every owner.

    They must have all the names that they have of each owner, and more. Names are passed over when
    their own record's value is written too (`written_keys`), since they are then about that value.
    """
    owner_mentions = [owner.names & phrases for owner in owners]
    rival_mentions = {rival: rival.names & phrases for rival in rivals}
    explained_mentions = {
        names
        for rival, names in rival_mentions.items()
        if rival.value.key in written_keys and names not in owner_mentions
    }
    candidates = []
    for rival, names in rival_mentions.items():
        if not names or not all(names > owner_names for owner_names in owner_mentions):
            continue
        if any(names <= explained_names for explained_names in explained_mentions):
            continue
        if any(_is_clearly_better_named(rival, owner, phrases) for owner in owners):
            candidates.append(rival)
    owner_field = owners[0].label
    return max(candidates, key=lambda rival: (len(rival_mentions[rival]), rival.label == owner_field), default=None)


def _is_clearly_better_named(rival: Entry, owner: Entry, phrases: frozenset[str]) -> bool:
    """Return whether the names that a text has of the rival, beyond the owner's, settle the matter.

    One must be the rival's id or title. For the very same field, two names in all are enough.
    """
    rival_names = rival.names & phrases
    owner_names = owner.names & phrases
    extra_names = {
        name
        for name in rival_names - owner_names
        if not any(f" {name} " in f" {owner_name} " for owner_name in owner_names)
    }
    if any(normalize_name(title) in extra_names for title in rival.titles):
        return True
    return bool(extra_names) and len(rival_names) > 1 and rival.label == owner.label
