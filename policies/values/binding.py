"""Tells whether a value belongs to the record that the words around it name."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from hindgate.core.text.sentences import STOP_WORDS
from hindgate.policies.values.known import Known, fits
from hindgate.policies.values.names import phrases, spelling, tokens
from hindgate.policies.values.reading import values
from hindgate.policies.values.sources import Held
from hindgate.policies.values.value import Value

_MOST_HOLDERS = 20
_BESIDE = 3
_LINKS = frozenset(["of", "is", "was", "at", "the", "your", "be", "will"])


@dataclass(frozen=True)
class Crossing:
    """The words name `rival`'s record, but the value is `holder`'s."""

    holder: Held
    rival: Held

    def describe(self, written: str) -> str:
        ours, theirs = _title(self.holder, self.rival), _title(self.rival, self.holder)
        return f"{written} is the {self.holder.label} of {ours}, not {theirs}, which has {self.rival.value.written}"


def _title(held: Held, other: Held) -> str:
    """What tells one record from the other, as the evidence writes it."""
    return next((title for title in held.titles if title not in other.titles), "another record")


def _written(text: str) -> set[object]:
    return {value.key for value in values(text)}


def _beats(rival: Held, matched: frozenset[str], holder: Held, own: frozenset[str]) -> bool:
    """The words match more of the rival: its id or name, or, for the very same field, two things that describe it."""
    if not matched > own:
        return False
    more = {name for name in matched - own if not any(f" {name} " in f" {other} " for other in own)}
    if any(spelling(title) in more for title in rival.titles):
        return True
    return bool(more) and len(matched) > 1 and rival.label == holder.label


def _own_words(held: Held) -> set[str]:
    return set(tokens(" ".join([held.label, held.record.name if held.record else "", *held.titles[:1]])))


def is_called(value: Value, text: str, holder: Held, rival: Held) -> bool:
    """Whether the words right next to the value say that it is the holder's, as in "the $92 plan price"."""
    before = tokens(re.split(r"[,;.(|]", text[: value.start])[-1])
    after = tokens(re.split(r"[,;:.()|]", text[value.end :])[0])
    beside: set[str] = set()
    for run in (after, itertools.dropwhile(_LINKS.__contains__, reversed(before))):
        beside.update(itertools.takewhile(lambda word: word not in STOP_WORDS, itertools.islice(run, _BESIDE)))
    ours, theirs = _own_words(holder), _own_words(rival)
    theirs.update(word for name in rival.names - holder.names for word in name.split())
    return any(word.isalpha() for word in beside & (ours - theirs)) and not beside & (theirs - ours)


def _shape(id: str) -> str:
    return re.sub(r"\d+", "9", id.lower().lstrip("#"))


def of_absent_record(value: Value, holders: Sequence[Held], text: str, known: Known) -> str | None:
    """Says so if the sentence gives one record's value for another like it, of which the evidence has no values.

    That happens when a list was cut before the record, or the record was never looked up.
    """
    said = phrases(text)
    if any(spelling(title) in said for holder in holders for title in holder.titles):
        return None
    for id in (each.written for each in values(text) if each.kind == "id" and not each.spelt_out):
        owner = next((title for holder in holders for title in holder.titles if _shape(title) == _shape(id)), None)
        if owner and not any(spelling(id) in each.names for each in known.item):
            return f"{value.written} is the {holders[0].label} of {owner}, and the evidence has none for {id}"
    return None


def crossing(value: Value, holders: Sequence[Held], contexts: Sequence[str], known: Known) -> Crossing | None:
    """Read the contexts, nearest first, until one tells the value's records from the others that have such a field.

    A rival wins when the words match all that they match of each holder, and more. It is passed over when its own
    value is written too, since the words are then about that value.
    """
    fields, key = sorted({name for holder in holders for name in holder.fields}), value.key
    alike = (each for name in fields for each in known.by_field[value.kind, name])
    named = frozenset().union(*map(phrases, contexts))
    rivals = [
        each for each in alike if not named.isdisjoint(each.names) and each.value.key != key and fits(value, each)
    ]
    if not rivals:
        return None
    holders = list({(each.names, each.label): each for each in holders}.values())[:_MOST_HOLDERS]
    shared = {title for each in rivals for title in each.titles}
    written = _written(" ; ".join(contexts[:2]))
    for context in contexts:
        said = phrases(context)
        written |= _written(context)
        ours = [holder.names & said for holder in holders]
        matched = [(each, each.names & said) for each in rivals]
        spent = {names for each, names in matched if each.value.key in written and names not in ours}
        better = [
            (each, names)
            for each, names in matched
            if names and all(names > own for own in ours) and not any(names <= other for other in spent)
            if any(_beats(each, names, holder, own) for holder, own in zip(holders, ours, strict=True))
        ]
        if better:
            rival, _ = max(better, key=lambda pair: (len(pair[1]), pair[0].label == holders[0].label))
            return Crossing(holders[0], rival)
        if any(spelling(title) in said and title not in shared for holder in holders for title in holder.titles):
            return None
        rivals = [each for each, names in matched if all(names >= own for own in ours)]
    return None
