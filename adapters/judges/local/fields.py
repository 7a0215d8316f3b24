"""The fields of JSON evidence that a sentence speaks of, as short lines that a small model can read.

Given a whole record, an NLI model misses that `"status": "cancelled"` goes against "it is still pending".
Given that one field, it does not. So code finds the fields at issue, and the model says what the sentence means.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hindgate.core.evidence import Evidence
from hindgate.core.runtime.caching import recent
from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record, has, words
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import plain, sentences, terms

_STATE_WORDS = 4
_MOST_AT_ISSUE = 4
_YES_NO = {"true": "yes", "false": "no", "yes": "yes", "no": "no", "on": "on", "off": "off"}
_NEGATION = re.compile(r"\b(?:not|no|never|without)\b|n't")
_LIST_BREAK = re.compile(r"[,:;/()]|\b(?:or|and)\b")


@dataclass(frozen=True)
class Field:
    """One scalar. `names` are the ids of the nearest record that has any, and `kind` says what sort of thing it is."""

    kind: str
    name: str
    value: str
    names: tuple[str, ...]
    on_top: bool
    current: bool = True
    source: str = ""  # the id of its evidence

    @property
    def is_state(self) -> bool:
        """A status, tier, option or flag, as opposed to a figure or free text."""
        return 0 < len(self.value.split()) <= _STATE_WORDS and not any(map(str.isdigit, self.value))

    @property
    def label(self) -> str:
        return self.name if self.kind in self.name else f"{self.kind} {self.name}"

    def __str__(self) -> str:
        return f"{self.label}: {self.value}"


def _fields(record: Record, kind: str, names: tuple[str, ...], depth: int) -> Iterator[Field]:
    if ids := record.ids if depth else record.ids[:1]:
        kind, names = ids[0][0].rpartition(" ")[0] or record.name, tuple(words(str(value)) for _, value in ids)
    label = "" if ids or any(map(str.isdigit, record.name)) else record.name
    for name, value in record.fields:
        text = _YES_NO.get(str(value).lower(), str(value))
        if name.endswith(" cents") and isinstance(value, int):
            name, text = name.removesuffix(" cents"), f"${value / 100:.2f}"
        if value is not None:
            spaced = text if any(map(str.isdigit, text)) else text.replace("_", " ")
            yield Field(label or kind, name, spaced, names, depth == 0)
    for child in record.children:
        yield from _fields(child, kind, names, depth + bool(record.name or any(name for name, _ in record.fields)))


@recent
def of_text(text: str) -> tuple[Field, ...]:
    record = json_records.read(text)
    return tuple(_fields(record, "", (), 0)) if record else ()


def of_evidence(evidence: Sequence[Evidence]) -> list[Field]:
    """Every field, marked where a later result gave it anew."""
    outdated = json_records.outdated(evidence)
    return [
        replace(field, source=item.id, current=not (field.on_top and (item.id, field.name) in outdated))
        for item in evidence
        for field in of_text(item.text)
    ]


@recent
def _lists(instructions: str) -> list[frozenset[str]]:
    """Short things that the instructions list side by side, or put before the same word: "gold tier", "basic tier"."""
    groups: dict[object, set[str]] = defaultdict(set)
    for unit in units(instructions):
        items = [words(item) for item in _LIST_BREAK.split(unit.text)]
        if len(items) > 2:  # a list's first and last items run into the sentence
            groups[unit] = {*items, *(item.rpartition(" ")[2] for item in items[:2])}
        groups[unit.block, unit.under].add(items[0])
        for before, word in (pair for item in items for pair in itertools.pairwise(item.split())):
            if terms(word) and before.isalpha():
                groups[terms(word)].add(before)
    return [frozenset(item for item in group if terms(item) and len(item.split()) <= 2) for group in groups.values()]


def _named(fields: Sequence[Field], lines: Sequence[str], draft: str) -> list[Field]:
    """The fields of the records that the nearest line names, or else the draft does, or else all of them."""
    for line in lines:
        if found := [field for field in fields if any(has(line, name) for name in field.names)]:
            return found
    if all(field.on_top for field in fields):
        return [field for field in fields if any(has(draft, name) for name in field.names)] or list(fields)
    return list(fields)


def _mentions(said: frozenset[str], name: str) -> float:
    """The share of a field's name that the sentence has. "Member" mentions "membership"."""
    wanted = terms(name)
    return sum(any(term[:5] == word[:5] for word in said) for term in wanted) / max(1, len(wanted))


@recent
def _stating(own: frozenset[str], rivals: frozenset[str], draft: str) -> list[str]:
    """The lines of the draft that give the true state. Beside one, a rival in another is an option or a plan."""
    return [
        line
        for line in map(plain, sentences(draft))
        for value in own
        if has(words(line), value) and not _NEGATION.search(line)
        if not any(has(words(line), rival) for rival in rivals if has(rival, value))
    ]


def at_issue(sentence: str, context: Sequence[str], draft: str, evidence: Sequence[Evidence]) -> list[list[Field]]:
    """The current states that the sentence may go against: it names a rival value, or the field with no value.

    Each field with a rival is a group of its own, since the model overlooks one wrong state among right ones.
    """
    by_name: dict[str, list[Field]] = defaultdict(list)
    for field in of_evidence(evidence):
        by_name[field.name].append(field)
    by_name = {name: every for name, every in by_name.items() if all(field.is_state for field in every)}
    lists = [group for item in evidence if item.origin == "instructions" for group in _lists(item.text)]
    lines, whole, said = [words(line) for line in (sentence, *context)], words(draft), terms(sentence)
    found: list[tuple[int, list[Field]]] = []
    for name, every in by_name.items():
        fields = _named([field for field in every if field.current], lines, whole)
        fields = list({str(f): f for f in [f for f in fields if _mentions(said, f.kind)] or fields}.values())
        own, mentioned = frozenset(words(field.value) for field in fields), _mentions(said, name)
        if own <= set(_YES_NO.values()):
            found += [(1, fields)] * (len(own) == 1 and mentioned >= 0.5)
            continue
        stated = {value for value in own if has(lines[0], value)}
        others = frozenset(words(f.value) for f in every).union(*(group for group in lists if group & own)) - own
        if any(terms(rival) and has(lines[0], rival) and not any(has(s, rival) for s in stated) for rival in others):
            elsewhere = any(line not in sentence for line in _stating(own, others, draft))
            found += [(0, fields)] * ((len(own) == 1 or not stated) and not elsewhere)
        elif len(own) == 1 and (_NEGATION.search(sentence) if stated else mentioned == 1):
            found.append((2, fields))
    lesser = [field for rank, fields in sorted(found, key=lambda each: each[0]) if rank for field in fields]
    groups = [*(fields for rank, fields in found if not rank), lesser]
    return [group[:_MOST_AT_ISSUE] for group in groups if group][:_MOST_AT_ISSUE]
