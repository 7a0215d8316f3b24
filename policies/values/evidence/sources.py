"""Reads all the values of one text of the evidence, whether it is JSON or prose."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hindgate.core.runtime.caching import recent
from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record, Scalar
from hindgate.core.text.sentences import terms
from hindgate.policies.values import minor_units
from hindgate.policies.values.evidence import fields, record_names
from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.prose import CONTEXT_CHARS, read_prose, read_sentences
from hindgate.policies.values.measures import Units
from hindgate.policies.values.minor_units import Scale
from hindgate.policies.values.parsers import dates
from hindgate.policies.values.parsers.text_values import PERIODS, with_plain_punctuation
from hindgate.policies.values.time_zones import Zones

# "/month", "a month" or "per_month"
_RATE = re.compile(rf"(?:/ ?|(?<![a-z])(?:an?|each|every|per)[ _])({PERIODS})")
_PERIOD_BY_RATE_WORD = {
    "hourly": "hour",
    "daily": "day",
    "weekly": "week",
    "monthly": "month",
    "/mo": "month",
    "yearly": "year",
    "annual": "year",
}
_SHORT_WEEKDAY = re.compile(r"\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:s|rs?)?\b")
# A key such as "1.5 kg", whose point is lost when keys are read as words.
_DECIMAL_KEY = re.compile(r'"([\w ]{0,20}\d\.\d[\w ]{0,20})":')
_FEWEST_ID_DIGITS = 5


@dataclass
class Source:
    """All that one text of the evidence holds.

    Attributes:
        entries: Its values.
        forms: The forms that it establishes (see `Value`), including each of its words.
        counts: The lengths of its lists, and how many objects each record has.
        object_list_lengths: The lengths of the lists of objects that stand under a key.
        amount_lists: For each list and field, the amounts that the list's members have there.
        text: The text with single spaces and ordinary hyphens.
    """

    entries: list[Entry] = field(default_factory=list)
    forms: set[str] = field(default_factory=set)
    counts: set[int] = field(default_factory=set)
    object_list_lengths: set[int] = field(default_factory=set)
    amount_lists: list[list[Entry]] = field(default_factory=list)
    text: str = ""


class _RecordContext(NamedTuple):
    """What a record and the records around it say about the values in it."""

    names: frozenset[str] = frozenset()
    titles: tuple[str, ...] = ()
    currency: Units = frozenset()
    stated_scale: Scale | None = None

    def enter(self, record: Record) -> "_RecordContext":
        """Return the context inside a record: this one, plus its names, titles and currency."""
        return _RecordContext(
            names=self.names | record_names.find_names(record),
            titles=(*record_names.find_titles(record), *self.titles),
            currency=fields.currency_of_record(record) or self.currency,
            stated_scale=self.stated_scale,
        )


class _ParsedField(NamedTuple):
    """A field of a record, with numeric text turned into a number, and its scale if it has one."""

    name: str
    scalar: Scalar
    is_id: bool
    scale: Scale | None


def _parse_fields(record: Record, context: _RecordContext) -> Iterator[_ParsedField]:
    """Yield each field of a record, with whether it is an id and whether it is in minor units."""
    id_fields = set(record.ids)
    for name, raw in record.fields:
        scalar = raw if (name, raw) in id_fields else fields.parse_numeric_text(name, raw)
        is_long_digit_text = isinstance(scalar, str) and scalar.isdigit() and len(scalar) >= _FEWEST_ID_DIGITS
        is_id = (name, scalar) in id_fields or is_long_digit_text
        is_number = isinstance(scalar, int | float) and not is_id
        shows_decimals = isinstance(scalar, float) and (scalar % 1 or isinstance(raw, str))
        scale = None
        if is_number and (not shows_decimals or minor_units.names_minor_units(name)):
            scale = minor_units.find_field_scale(name, record, context.currency, context.stated_scale)
        yield _ParsedField(name, scalar, is_id, scale)


def _place_in_record(
    field_value: fields.FieldValue, parsed: _ParsedField, record: Record, context: _RecordContext
) -> Entry:
    """Return a new entry for a value in a field, labelled with the field's name.

    It is tied to the record only if it fills the field and is no id.
    """
    entry = field_value.entry
    if parsed.is_id or not field_value.fills_field:
        words = terms(f"{parsed.name} {str(parsed.scalar)[:CONTEXT_CHARS]}")
        return Entry(entry.value, parsed.name, entry.may_be_money and not parsed.is_id, words=words)
    return Entry(
        entry.value,
        label=parsed.name,
        may_be_money=entry.may_be_money,
        record=record,
        names=context.names,
        titles=context.titles,
        field_types=record_names.last_words(parsed.name, "" if record.ids else record.name),
        words=terms(" ".join([parsed.name, record.name, *context.titles[:1]])),
        as_money=entry.as_money,
    )


def _with_default_zones(field_value: fields.FieldValue, zones: Zones) -> fields.FieldValue:
    """Return a field's value with these zones if it is a time that names none, else unchanged."""
    entry = field_value.entry
    if not zones or entry.value.kind != "time" or entry.value.zones:
        return field_value
    return field_value._replace(entry=replace(entry, value=replace(entry.value, zones=zones)))


def _add_fields(source: Source, record: Record, context: _RecordContext) -> dict[str, list[Entry]]:
    """Add the values in a record's own fields to the source, and return its amounts by field."""
    amounts_by_field: dict[str, list[Entry]] = defaultdict(list)
    zones = fields.zones_of_record(record)
    default_units = fields.time_units_of_record(record) or context.currency
    for parsed in _parse_fields(record, context):
        units = fields.units_in_name(parsed.name) or default_units
        for field_value in fields.read_field(parsed.name, parsed.scalar, units, parsed.scale):
            field_value = _with_default_zones(field_value, zones)
            if field_value.entry.record:  # a cell of a table within the field
                source.entries.append(replace(field_value.entry))  # a copy, since the field is cached
                continue
            entry = _place_in_record(field_value, parsed, record, context)
            source.entries.append(entry)
            is_amount = entry.value.kind == "number" and (entry.may_be_money or not isinstance(parsed.scalar, str))
            if entry.record and is_amount:
                is_scaled = parsed.scale is not None and entry.value.amount != parsed.scalar
                amounts_by_field[f"{parsed.name} scaled" if is_scaled else parsed.name].append(entry)
    return amounts_by_field


def _add_record(source: Source, record: Record, outer_context: _RecordContext) -> dict[str, list[Entry]]:
    """Add the values, counts and lists of a record, and of those inside it, to the source.

    Return the amounts that are alone at their path in the record. If the record is a member of a
    list, the caller groups them with those of the other members.
    """
    context = outer_context.enter(record)
    own_amounts = _add_fields(source, record, context)
    inner_amounts: dict[str, list[Entry]] = defaultdict(list)
    for child in record.children:
        # Records under their own ids are grouped like the members of one list.
        prefix = "" if record_names.is_keyed_by_id(child) else child.name
        for path, amounts in _add_record(source, child, context).items():
            inner_amounts[f"{prefix}.{path}"] += amounts

    keys = [name for name, _ in record.fields] + [child.name for child in record.children]
    members_by_key = Counter(keys)
    source.counts |= {*members_by_key.values(), len(record.children)}
    source.object_list_lengths |= {members_by_key[child.name] for child in record.children if child.name}
    source.amount_lists += [amounts for amounts in (*own_amounts.values(), *inner_amounts.values()) if len(amounts) > 1]
    return {path: amounts for path, amounts in (own_amounts | inner_amounts).items() if len(amounts) == 1}


def _find_escaped_strings(root: Record) -> Iterator[str]:
    """Yield the strings of a JSON tree that its text may write with escapes, such as "café".

    A search of the raw text would miss them.
    """
    for record in root.walk():
        for _, value in record.fields:
            if isinstance(value, str) and (not value.isascii() or re.search(r'["\\\n]', value)):
                yield value


def _read_keys(root: Record, text: str) -> Iterator[Entry]:
    """Yield an entry for each value in the keys of a JSON text, as in `{"30 days": ...}`."""
    keys = set(_DECIMAL_KEY.findall(text))
    for record in root.walk():
        keys.add(record.name)
        keys.update(name for name, _ in record.fields)
    for key in sorted(keys):
        if re.search(r"\d", key):
            yield from read_sentences(key)


def _find_word_forms(text: str) -> set[str]:
    """Return the forms that a text's words establish: each word and option, rates and weekdays."""
    lower = text.lower()
    forms = {word.strip(".-") for word in re.findall(r"[\w.-]+", lower)}
    forms |= set(re.findall(r"-[\w-]+", lower))
    forms |= {f"per {period}" for period in _RATE.findall(lower)}
    forms |= {f"per {period}" for word, period in _PERIOD_BY_RATE_WORD.items() if word in lower}
    short_weekdays = {day.lower() for day in _SHORT_WEEKDAY.findall(text)}
    forms |= {day for day in dates.WEEKDAYS if day[:3] in short_weekdays}
    forms |= {day for name, day in dates.ENGLISH_WEEKDAY_BY_FOREIGN_NAME.items() if name in lower}
    return forms


@recent
def read_source(text: str, stated_scale: Scale | None = None) -> Source:
    """Return all the values of one text, which is read as JSON if it is that.

    `stated_scale` says that its amounts are in minor units. The result is cached: do not change it.
    Pass None, and do not leave it out, to share the reading that `EvidenceIndex` makes of an item's text.
    """
    source = Source()
    if root := json_records.read(text):
        _add_record(source, root, _RecordContext(stated_scale=stated_scale))
        text = " ".join([text, *_find_escaped_strings(root)])
        source.entries += _read_keys(root, text)
    else:
        source.entries += read_prose(text)
    source.text = " ".join(with_plain_punctuation(text).split())
    source.forms = {form for entry in source.entries for form in entry.value.given_forms}
    source.forms |= _find_word_forms(source.text)
    return source
