"""Finds the fields of JSON evidence that a sentence speaks of, as short lines for a small model.

Given a whole record, an NLI model misses that `"status": "cancelled"` goes against "it is still
pending". Given that one field, it does not. So code finds the fields at issue, and the model says
what the sentence means.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hindgate.core.evidence import Evidence
from hindgate.core.runtime.caching import recent
from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record, has_phrase, name_as_words
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import plain, sentences, terms

_MOST_STATE_WORDS = 4
_MOST_ITEM_WORDS = 2
_MOST_AT_ISSUE = 4
_STEM_LETTERS = 5  # so that "member" mentions "membership"
_YES_NO = {"true": "yes", "false": "no", "yes": "yes", "no": "no", "on": "on", "off": "off"}
_FLAG_VALUES = frozenset(_YES_NO.values())
_NEGATION = re.compile(r"\b(?:not|no|never|without)\b|n't")
_LIST_BREAK = re.compile(r"[,:;/()]|\b(?:or|and)\b")


@dataclass(frozen=True)
class Field:
    """One scalar of a JSON record. As text it reads like "order status: pending".

    Attributes:
        kind: What sort of thing it describes, such as "order".
        record_ids: The ids of the nearest record around it that has any.
        is_top_level: Whether it belongs to the outermost record.
        is_current: False if a later result gave the field another value.
        evidence_id: The id of the item of evidence that holds it.
    """

    kind: str
    name: str
    value: str
    record_ids: tuple[str, ...]
    is_top_level: bool
    is_current: bool = True
    evidence_id: str = ""

    @property
    def is_state(self) -> bool:
        """Whether the value is a status, tier, option or flag, and not a figure or free text."""
        return 0 < len(self.value.split()) <= _MOST_STATE_WORDS and not _has_digit(self.value)

    @property
    def label(self) -> str:
        """The field's name with its kind, such as "order status"."""
        return self.name if self.kind in self.name else f"{self.kind} {self.name}"

    def __str__(self) -> str:
        return f"{self.label}: {self.value}"


@recent
def of_text(text: str) -> tuple[Field, ...]:
    """Return every field of a JSON text, at any depth. A text that is no JSON record has none."""
    record = json_records.read(text)
    if not record:
        return ()
    return tuple(_walk_fields(record, kind="", record_ids=(), depth=0))


def of_evidence(evidence: Sequence[Evidence]) -> list[Field]:
    """Return the fields of all JSON evidence, each with its item's id and whether it is current."""
    outdated = json_records.outdated_fields(evidence)
    fields = []
    for item in evidence:
        for field in of_text(item.text):
            is_outdated = field.is_top_level and (item.id, field.name) in outdated
            fields.append(replace(field, evidence_id=item.id, is_current=not is_outdated))
    return fields


def _walk_fields(record: Record, kind: str, record_ids: tuple[str, ...], depth: int) -> Iterator[Field]:
    """Yield the fields of a record and of the records within it, leaving out nulls.

    `kind` and `record_ids` come from the enclosing record, and are replaced if this one has ids.
    A record with none gives its own key as the kind of its own fields, unless that key has a digit.
    """
    ids = record.ids if depth else record.ids[:1]
    if ids:
        id_name, _ = ids[0]
        kind = id_name.rpartition(" ")[0] or record.name  # "order id" gives "order"
        record_ids = tuple(name_as_words(str(value)) for _, value in ids)

    is_named_by_key = record.name and not ids and not _has_digit(record.name)
    field_kind = record.name if is_named_by_key else kind
    for name, value in record.fields:
        if value is not None:
            shown_name, shown_value = _readable_field(name, value)
            yield Field(field_kind, shown_name, shown_value, record_ids, is_top_level=depth == 0)

    is_bare_list = not record.name and not any(name for name, _ in record.fields)
    child_depth = depth if is_bare_list else depth + 1
    for child in record.children:
        yield from _walk_fields(child, kind, record_ids, child_depth)


def _readable_field(name: str, value: json_records.Scalar) -> tuple[str, str]:
    """Return a field's name and value as a person would write them.

    ("total cents", 450) gives ("total", "$4.50"), True gives "yes", and "in_transit" "in transit".
    """
    if name.endswith(" cents") and isinstance(value, int):
        return name.removesuffix(" cents"), f"${value / 100:.2f}"
    text = _YES_NO.get(str(value).lower(), str(value))
    if not _has_digit(text):
        text = text.replace("_", " ")
    return name, text


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def at_issue(sentence: str, context: Sequence[str], draft: str, evidence: Sequence[Evidence]) -> list[list[Field]]:
    """Return the current states that a sentence of a draft may go against, in groups to be checked.

    A state is at issue if the sentence names a rival value ("pending" where the record has
    "cancelled"), denies the true value, or names the field with no value. Each field with a rival
    is a group of its own, since the model overlooks one wrong state among right ones. The rest
    share the last group.

    Args:
        context: The lines that the sentence stands under in the draft, nearest first.
    """
    states = _states_by_name(evidence)
    instructions = [item.text for item in evidence if item.origin == "instructions"]
    option_sets = [options for text in instructions for options in _listed_options(text)]
    lines = [name_as_words(line) for line in (sentence, *context)]
    sentence_words = lines[0]
    sentence_terms = terms(sentence)
    draft_words = name_as_words(draft)

    groups_with_rival: list[list[Field]] = []
    flags: list[Field] = []
    doubted: list[Field] = []
    for name, namesakes in states.items():
        current = [field for field in namesakes if field.is_current]
        fields = _of_mentioned_kind(_of_named_records(current, lines, draft_words), sentence_terms)
        values = frozenset(name_as_words(field.value) for field in fields)
        has_one_value = len(values) == 1
        name_share = _share_mentioned(name, sentence_terms)
        if values <= _FLAG_VALUES:
            if has_one_value and name_share >= 0.5:
                flags += fields
            continue

        stated_values = {value for value in values if has_phrase(sentence_words, value)}
        rivals = _rival_values(values, namesakes, option_sets)
        if _names_a_rival(sentence_words, rivals, stated_values):
            # If another line gives the true state, the rival in this one is an option or a plan.
            true_lines = _lines_with_true_state(values, rivals, draft)
            is_stated_elsewhere = any(line not in sentence for line in true_lines)
            if (has_one_value or not stated_values) and not is_stated_elsewhere:
                groups_with_rival.append(fields)
        elif has_one_value:
            denies_value = stated_values and _NEGATION.search(sentence)
            names_field_only = not stated_values and name_share == 1
            if denies_value or names_field_only:
                doubted += fields

    groups = [*groups_with_rival, flags + doubted]
    return [group[:_MOST_AT_ISSUE] for group in groups if group][:_MOST_AT_ISSUE]


def _states_by_name(evidence: Sequence[Evidence]) -> dict[str, list[Field]]:
    """Return the evidence's fields by name, for the names whose every value is a state."""
    by_name: dict[str, list[Field]] = defaultdict(list)
    for field in of_evidence(evidence):
        by_name[field.name].append(field)
    return {name: fields for name, fields in by_name.items() if all(field.is_state for field in fields)}


@recent
def _listed_options(instructions: str) -> list[frozenset[str]]:
    """Return the sets of short phrases that instructions give as alternatives to one another.

    They are listed in one sentence, start the lines of one list, or stand before the same word:
    "gold tier" and "basic tier" give {"gold", "basic"}.
    """
    groups: dict[object, set[str]] = defaultdict(set)
    for unit in units(instructions):
        items = [name_as_words(item) for item in _LIST_BREAK.split(unit.text)]
        if len(items) > 2:
            # A list's first items run into the sentence, so their last words count too.
            last_words = [item.rpartition(" ")[2] for item in items[:2]]
            groups[unit] = {*items, *last_words}
        groups[unit.block, unit.under].add(items[0])
        for item in items:
            for previous_word, word in itertools.pairwise(item.split()):
                if terms(word) and previous_word.isalpha():
                    groups[terms(word)].add(previous_word)

    def is_option(item: str) -> bool:
        return bool(terms(item)) and len(item.split()) <= _MOST_ITEM_WORDS

    return [frozenset(filter(is_option, group)) for group in groups.values()]


def _of_named_records(fields: Sequence[Field], lines: Sequence[str], draft: str) -> list[Field]:
    """Return the fields of the records that a sentence is about, going by their ids.

    `lines` are the sentence and the lines that it stands under, and the first with such an id
    decides. If none has one and all the fields are top-level, the whole draft is searched. Failing
    that, all the fields are returned.
    """

    def named_in(text: str) -> list[Field]:
        return [field for field in fields if any(has_phrase(text, id) for id in field.record_ids)]

    for line in lines:
        if named := named_in(line):
            return named
    if all(field.is_top_level for field in fields):
        return named_in(draft) or list(fields)
    return list(fields)


def _of_mentioned_kind(fields: list[Field], sentence_terms: frozenset[str]) -> list[Field]:
    """Return the fields whose kind the sentence mentions, or else all of them, without repeats."""
    mentioned = [field for field in fields if _share_mentioned(field.kind, sentence_terms)]
    by_text = {str(field): field for field in mentioned or fields}
    return list(by_text.values())


def _share_mentioned(name: str, sentence_terms: frozenset[str]) -> float:
    """Return the share of a name's terms that a sentence has. "Member" mentions "membership"."""
    stems = [term[:_STEM_LETTERS] for term in terms(name)]
    mentions = sum(any(term[:_STEM_LETTERS] == stem for term in sentence_terms) for stem in stems)
    return mentions / max(1, len(stems))


def _rival_values(
    values: frozenset[str], namesakes: Sequence[Field], option_sets: Sequence[frozenset[str]]
) -> frozenset[str]:
    """Return what a field could hold in place of its true `values`.

    Those are the values of other fields of its name, and the options listed beside a true value.
    """
    seen_values = frozenset(name_as_words(field.value) for field in namesakes)
    related_options = [options for options in option_sets if options & values]
    return seen_values.union(*related_options) - values


def _names_a_rival(sentence: str, rivals: frozenset[str], stated_values: set[str]) -> bool:
    """Return whether a sentence has a rival value, other than as part of a true value in it."""
    named_rivals = (rival for rival in rivals if terms(rival) and has_phrase(sentence, rival))
    return any(not any(has_phrase(value, rival) for value in stated_values) for rival in named_rivals)


@recent
def _lines_with_true_state(values: frozenset[str], rivals: frozenset[str], draft: str) -> list[str]:
    """Return the draft's sentences that give one of a field's true `values`, with no negation.

    A value that is only there as part of a longer rival does not count.
    """
    lines = []
    for line in map(plain, sentences(draft)):
        for value in values:
            if has_phrase(name_as_words(line), value) and not _NEGATION.search(line):
                longer_rivals = (rival for rival in rivals if has_phrase(rival, value))
                if not any(has_phrase(name_as_words(line), rival) for rival in longer_rivals):
                    lines.append(line)
    return lines
