"""Tells whether a value belongs to the record that the words around it name."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from hindgate.core.text import terms
from hindgate.policies.values.reading import values
from hindgate.policies.values.sources import LONGEST_NAME, Held, Known, fits, tokens
from hindgate.policies.values.value import Value


@functools.lru_cache(maxsize=1024)
def phrases(text: str) -> frozenset[str]:
    """Every run of words in the text that could be a name."""
    words = tokens(text)
    return frozenset(
        " ".join(words[start : start + length]) for start in range(len(words)) for length in range(1, LONGEST_NAME + 1)
    )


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


def _is_named(held: Held, matched: frozenset[str]) -> bool:
    """One ordinary word, such as a status, names no record."""
    return len(matched) > 1 or any(" ".join(tokens(title)) in matched for title in held.titles)


def _kind(held: Held) -> frozenset[str]:
    """`price`, and `economy` under `prices`, are one kind of field."""
    record = held.record
    return terms(f"{record.name} {held.label}" if record and not record.ids and len(held.names) else held.label)


def _sizes(text: str) -> set[Decimal]:
    return {value.size for value in values(text) if value.kind == "number"}


def crossing(
    value: Value, holders: Sequence[Held], contexts: Sequence[str], unit: str, known: Known
) -> Crossing | None:
    """Read the contexts, nearest first, until one tells the value's records from the others that have such a field.

    A rival wins when the words match all that they match of each holder, and more. It is passed over when its own
    amount is written too, since the words are then about that amount.
    """
    kinds = frozenset().union(*map(_kind, holders))
    labels = {holder.label for holder in holders}
    rivals = [
        each
        for each in known.by_kind["number"]
        if each.record and each.value.size != value.size and fits(value, each) and each.amount_like
        if each.label in labels or not kinds.isdisjoint(_kind(each))
    ]
    for context in contexts:
        said, written = phrases(context), _sizes(context) | _sizes(unit)
        ours = [holder.names & said for holder in holders]
        matched = [(each, each.names & said) for each in rivals]
        spent = {names for each, names in matched if each.value.size in written and names not in ours}
        better = [
            (each, names)
            for each, names in matched
            if all(names > own for own in ours) and _is_named(each, names)
            if not any(names <= other for other in spent)
        ]
        if better:
            rival, _ = max(better, key=lambda pair: (len(pair[1]), pair[0].label in labels))
            return Crossing(holders[0], rival)
        if any(ours):
            rivals = [each for each, names in matched if all(names >= own for own in ours)]
    return None
