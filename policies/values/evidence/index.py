"""All the values of a draft's evidence, indexed for looking up."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, tzinfo
from decimal import Decimal

from hindgate.core.evidence import Evidence
from hindgate.core.runtime.caching import recent
from hindgate.core.text import json_records
from hindgate.policies.values import minor_units, time_zones
from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.sources import Source, read_source
from hindgate.policies.values.parsers.text_values import values
from hindgate.policies.values.time_zones import Zones
from hindgate.policies.values.value import Value

_REQUEST_CHARS = 1000
_MOST_ZONES = 8
_MOST_CONVERTED_TIMES = 200


@recent
def _read_ids_only(text: str) -> Source:
    """Return a source that has only a text's ids, for a text that proves no other value."""
    ids = []
    for entry in read_source(text).entries:
        is_numeric_id = entry.value.written.isdigit() and "id" in entry.label.split()
        if entry.value.kind == "id" or is_numeric_id:
            ids.append(replace(entry, may_be_money=False))
    forms = {form for entry in ids for form in entry.value.given_forms}
    words_in_capitals = {word.lower() for word in re.findall(r"\b[A-Z]{5,8}\b", text)}
    return Source(ids, forms | words_in_capitals)


def _only_echoes_its_call(item: Evidence) -> bool:
    """Return whether a result is empty or repeats its arguments, and is of no known write.

    Such a result proves only ids, or the worker could make evidence of its own words.
    """
    if not item.call or item.write:
        return False
    args = item.call.args
    sent_phrases = [value for value in args.values() if isinstance(value, str) and " " in value]
    try:
        return json.loads(item.text) in (None, "", {}, args, *sent_phrases)
    except (ValueError, RecursionError):
        return item.text.strip() in ("", *sent_phrases)


def _local_values(moment: datetime, zone: tzinfo, has_date: bool) -> list[Value]:
    """Return a moment's time in another zone as a value, after its date there if `has_date`."""
    local = moment.astimezone(zone)
    *local_date, local_time = values(f"{local:%Y-%m-%dT%H:%M}")
    if has_date:
        return [*local_date, replace(local_time, zones=(zone,), on_date=local.date())]
    return [replace(local_time, zones=(zone,), on_date=None)]


def _convert_times(source: Source, target_zones: Zones, today: date | None) -> Source:
    """Return a new source with the times of this one that name a zone, in each target zone.

    A time with no date is taken to be `today`, which decides on summer time.
    """
    zoned_times = (entry for entry in source.entries if entry.value.zones)
    converted = []
    for entry in itertools.islice(zoned_times, _MOST_CONVERTED_TIMES):
        time = entry.value
        moments = time_zones.local_moments(time.on_date or today, int(time.amount), time.zones)
        for moment, zone in itertools.product(moments, target_zones):
            if MINYEAR < moment.year < MAXYEAR:
                local_values = _local_values(moment, zone, has_date=bool(time.on_date))
                converted += [replace(entry, value=value) for value in local_values]
    return Source(converted, {form for entry in converted for form in entry.value.given_forms})


def _read_clock_date(evidence: Sequence[Evidence]) -> date | None:
    """Return today's date from the clock's item of the evidence, or None if there is none."""
    for item in evidence:
        if item.origin == "clock":
            for value in values(item.text):
                if value.days:
                    return date(*value.days[0])
    return None


class EvidenceIndex:
    """The values of all the evidence for one draft.

    In every list, later items come first, and times converted to other zones come last.

    Attributes:
        sources: Each item with what was read from it. Its date, its call's arguments and its
            times in other zones are further sources of the same item.
        requests: The user's messages and the calls' arguments, which tell what is being discussed.
        item_of: The item that each entry comes from.
        current: The entries of the items that are not superseded.
        outdated: From a result's id and one of its fields, to the later result that changed it.
        largest_count: The length of the longest list in the evidence.
        object_list_lengths: The lengths of the lists of objects that stand under a key.
        default_zones: If the draft names no zone, those that the evidence gives by key. The
            customer will assume one of them.
        by_kind: The entries by the kind of their value.
        by_field_type: The entries in records, by their kind and each of their `field_types`.
        by_size: The numbers by their amount without its sign.
    """

    def __init__(self, evidence: Sequence[Evidence], draft: str = "") -> None:
        """Read and index the values of the evidence. `draft` is read only for its time zones."""
        self.sources: list[tuple[Evidence, Source]] = []
        self.requests: list[Source] = []
        instructions = [item.text for item in evidence if item.origin == "instructions"]
        for item in reversed(evidence):
            self._add_item(item, instructions)

        self.default_zones: Zones = ()
        self._today: date | None = None
        if any(entry.value.zones for _, source in self.sources for entry in source.entries):
            self._add_local_times(evidence, draft)

        self.item_of = {entry: item for item, source in reversed(self.sources) for entry in source.entries}
        self.current = {entry for item, source in self.sources if not item.superseded_by for entry in source.entries}
        self.outdated = json_records.outdated_fields(evidence)
        self.largest_count = max((count for _, source in self.sources for count in source.counts), default=0)
        self.object_list_lengths = {length for _, source in self.sources for length in source.object_list_lengths}

        self.by_kind: dict[str, list[Entry]] = defaultdict(list)
        self.by_field_type: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        self.by_size: dict[Decimal, list[Entry]] = defaultdict(list)
        for entry in dict.fromkeys(entry for _, source in self.sources for entry in source.entries):
            self.by_kind[entry.value.kind].append(entry)
            for field_type in entry.field_types:
                self.by_field_type[entry.value.kind, field_type].append(entry)
            if entry.value.kind == "number":
                self.by_size[entry.value.size].append(entry)

    def _add_item(self, item: Evidence, instructions: Sequence[str]) -> None:
        """Add sources for an item's text, its date, and the arguments of its call.

        The system's `instructions` may say that amounts are in minor units.
        """
        scale = None
        if json_records.is_record(item):
            tool_name = item.call.name if item.call else ""
            scale = minor_units.find_stated_scale([item.text, *instructions], tool_name)
        is_echo = _only_echoes_its_call(item)
        source = _read_ids_only(item.text) if is_echo else read_source(item.text, scale)
        self.sources.append((item, source))
        if item.origin == "user":
            self.requests.append(read_source(item.text, None))
        if item.at:
            self.sources.append((item, read_source(f"{item.at:%Y-%m-%d}")))
        if item.call and item.call.args:
            args = json.dumps(item.call.args, default=str, ensure_ascii=False)
            self.requests.append(read_source(args))
            args_are_evidence = item.status == "executed" and not is_echo
            source = read_source(args, scale) if args_are_evidence else _read_ids_only(args)
            self.sources.append((item, source))

    def _add_local_times(self, evidence: Sequence[Evidence], draft: str) -> None:
        """Add the evidence's times, converted to the first few zones that the draft or it names.

        A draft may then tell a time in the customer's zone. This also sets `default_zones`.
        """
        draft_zones = [zone for value in values(draft) for zone in value.zones]
        draft_zones += time_zones.find_named(draft)
        keyed_zones = tuple(zone for item in evidence for zone in time_zones.find_by_key(item.text))
        named_zones = [zone for item in evidence for zone in time_zones.find_named(item.text)]
        prose = [draft, *(item.text for item in evidence if item.origin != "tool")]
        city_zones = [zone for text in prose for zone in time_zones.find_by_city(text)]
        all_zones = dict.fromkeys([*draft_zones, *keyed_zones, *named_zones, *city_zones])
        target_zones = tuple(all_zones)[:_MOST_ZONES]

        self._today = _read_clock_date(evidence)
        self.sources += [(item, _convert_times(source, target_zones, self._today)) for item, source in self.sources]
        self.default_zones = () if draft_zones else keyed_zones

    def latest_requests(self, count: int) -> list[str]:
        """Return the start of each recent user message or call's arguments, latest first."""
        return [request.text[:_REQUEST_CHARS] for request in self.requests[:count]]

    def values_from_user(self, kind: str) -> list[Value]:
        """Return the values of one kind, such as "date", in the user's messages, latest first."""
        return [entry.value for entry in self.by_kind[kind] if self.item_of[entry].origin == "user"]

    def items_giving(self, forms: frozenset[str]) -> list[Evidence]:
        """Return the items that establish any of the forms, such as "date 5/3" or an id."""
        return [item for item, source in self.sources if not forms.isdisjoint(source.forms)]

    def entries_matching(self, value: Value) -> list[Entry]:
        """Return the entries that have the same value. A number's sign is not compared."""
        if value.kind == "number":
            return [entry for entry in self.by_size.get(value.size, ()) if entry.fits_units_of(value)]
        return [
            entry for entry in self.by_kind[value.kind] if not value.wanted_forms.isdisjoint(entry.value.given_forms)
        ]

    def is_same_zone(self, draft_time: Value, entry: Entry) -> bool:
        """Return whether a draft's time may be in the zone of an entry with the same digits.

        It is True if either has no zone, except that against a time in UTC, a draft's time with no
        zone is read in `default_zones`.
        """
        evidence_time = entry.value
        draft_zones = draft_time.zones
        if not draft_zones and evidence_time.zones == (UTC,):
            draft_zones = self.default_zones
        day = evidence_time.on_date or self._today
        return time_zones.share_an_offset(draft_zones, evidence_time.zones, day, int(evidence_time.amount))
