"""Finds the ids and dates in the agent's summary that stand where one of a call's should."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from hindgate.core.actions import Action
from hindgate.core.evidence import Evidence
from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record
from hindgate.core.text.sentences import plain
from hindgate.policies.consent import agreement, comparisons, records
from hindgate.policies.values import Value, values


def values_in(text: str) -> list[Value]:
    """Return the values of a text that may have Markdown, or no spaces around its figures.

    A name such as `item_id` is left out.
    """
    in_text = values(plain(agreement.with_spaced_figures(re.sub(r"[*`]", "", text))))
    return [value for value in in_text if not (value.spelt_out and "_" in value.written)]


def sort_of(value: Value) -> str | None:
    """Return a label that ids, dates or times share if one could replace the other. None for the rest."""
    if value.kind in ("date", "time"):
        return value.kind
    sort = comparisons.sort_of(value)
    return sort if sort.startswith(("id of", "method", "email")) else None


def find(text: str, action: Action, evidence: Sequence[Evidence]) -> list[str]:
    """Return the ids, dates and times of a text that stand where one of the call's should.

    For a call about order W2, "Cancel W1" gives ["W1"]. "Cancel W1 and W2" and "Cancel it" give [].
    Where the text has none of an argument's values, any other of their kind replaces them. Where it
    has only some, as of a list of flights, one that is in no record does.
    """
    known = _Records(action, evidence)
    in_text = values_in(text)
    arguments = _values_by_argument(action)
    _, record_text = agreement.details(action, evidence)
    own_values = [value for group in arguments for value in group]
    own_values += [*values_in(action.description), *values_in(record_text)]
    strangers = [value for value in in_text if not comparisons.is_among(value, own_values)]

    replacements = set()
    for group in arguments:
        missing = [value for value in group if not known.is_shown(value, in_text)]
        rivals = [stranger for stranger in strangers if any(known.could_replace(stranger, own) for own in missing)]
        if len(missing) < len(group):
            rivals = [rival for rival in rivals if not comparisons.is_among(rival, known.all_values)]
        replacements |= {rival.written for rival in rivals}
    return sorted(replacements)


def _values_by_argument(action: Action) -> list[list[Value]]:
    """Return a call's ids in a group for each argument's name, its dates in one, and its times in one."""
    groups = defaultdict(list)
    for record in json_records.tree(action.call.args).walk():
        for name, argument in record.fields:
            if not isinstance(argument, str) and (name, argument) not in record.named_ids:
                continue
            for value in filter(sort_of, values_in(str(argument))):
                groups[value.kind if value.kind in ("date", "time") else name].append(value)
    return list(groups.values())


class _Records:
    """What a call, its record and the tools' results say of ids: their fields, and which card ends how."""

    def __init__(self, action: Action, evidence: Sequence[Evidence]) -> None:
        results = (json_records.read(item.text) for item in evidence if item.origin == "tool")
        trees = (json_records.tree(action.call.args), json_records.tree(action.record), *filter(None, results))
        self._records = [record for tree in trees for record in tree.walk()]
        self._named = records.of_call(action, evidence)
        self._alternatives = records.alternatives(action, evidence)
        self._field_names: dict[str, set[str]] = defaultdict(set)
        for record in self._records:
            for name, value in record.fields:
                self._field_names[_bare(value)].add(name.removesuffix("s"))

    @cached_property
    def all_values(self) -> list[Value]:
        """The values in all texts of the records."""
        texts = {value for record in self._records for _, value in record.fields if isinstance(value, str)}
        return [value for text in texts for value in values(text)]

    def is_shown(self, own: Value, in_text: Sequence[Value]) -> bool:
        """Return whether a text has a call's value, or for a card, the last digits in its record."""
        if any(comparisons.is_among(value, [own]) for value in in_text if sort_of(value)):
            return True
        own_records = [record for record in self._named if _has_id(record, own)]
        return not _texts_of(own_records).isdisjoint(_endings(in_text))

    def could_replace(self, stranger: Value, own: Value) -> bool:
        """Return whether a text's value is of one kind with a call's, as two flights' numbers are."""
        if sort_of(stranger) != sort_of(own):
            return False
        own_fields = self._field_names.get(_bare(own.written), set())
        if stranger.kind == "ending":
            same_kind = [record for record in self._alternatives if record.ids and record.ids[0][0] in own_fields]
            return stranger.written in _texts_of(same_kind)
        stranger_fields = self._field_names.get(_bare(stranger.written), set())
        if own.kind in ("date", "time") or not own_fields or not stranger_fields:
            return True
        return not own_fields.isdisjoint(stranger_fields)


def _bare(value: object) -> str:
    """Return an id as text, without the "#" that it is written with or without."""
    return str(value).removeprefix("#")


def _has_id(record: Record, own: Value) -> bool:
    return any(_bare(value) == _bare(own.written) for _, value in record.ids)


def _texts_of(some_records: Sequence[Record]) -> set[str]:
    return {text for record in some_records for text in records.texts(record)}


def _endings(in_text: Sequence[Value]) -> Iterator[str]:
    """Yield the digits of each phrase such as "ending in 4242"."""
    return (value.written for value in in_text if value.kind == "ending")
