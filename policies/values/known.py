"""All the values of a draft's evidence, indexed for looking up."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import MAXYEAR, MINYEAR, UTC, date
from decimal import Decimal

from hindgate.core.evidence import Evidence
from hindgate.core.runtime.caching import recent
from hindgate.core.text import json_records
from hindgate.policies.values import minor_units, zones
from hindgate.policies.values.reading import values
from hindgate.policies.values.sources import Held, Source, source
from hindgate.policies.values.value import Value

_ASKED_CHARS = 1000
_MOST_ZONES = 8
_MOST_CONVERTED = 200


@recent
def _ids_only(text: str) -> Source:
    whole = source(text)
    held = [
        each
        for each in whole.held
        if each.value.kind == "id" or (each.value.written.isdigit() and "id" in each.label.split())
    ]
    held = [replace(each, amount_like=False) for each in held]
    words = {word.lower() for word in re.findall(r"\b[A-Z]{5,8}\b", text)}
    return Source(held, {form for each in held for form in each.value.gives} | words)


def _only_echoes(item: Evidence) -> bool:
    """Whether a call gave back nothing, or its own words, and is not known to change anything."""
    if not item.call or item.write:
        return False
    sent = [item.call.args, *(each for each in item.call.args.values() if isinstance(each, str) and " " in each)]
    try:
        return json.loads(item.text) in (None, "", {}, *sent)
    except (ValueError, RecursionError):
        return item.text.strip() in ("", *sent)


def _in_zones(read: Source, wanted: zones.Zones, today: date | None) -> Source:
    """The times of a text that name their zone, as clocks and calendars in the wanted zones show them."""
    converted = []
    for held in itertools.islice((each for each in read.held if each.value.zones), _MOST_CONVERTED):
        given = held.value
        for moment, zone in itertools.product(zones.moments(given.on or today, int(given.amount), given.zones), wanted):
            if MINYEAR < moment.year < MAXYEAR:
                local = moment.astimezone(zone)
                *day, time = values(f"{local:%Y-%m-%dT%H:%M}")
                shown = [
                    *(day if given.on else ()),
                    replace(time, zones=(zone,), on=local.date() if given.on else None),
                ]
                converted += [replace(held, value=value) for value in shown]
    return Source(converted, {form for each in converted for form in each.value.gives})


class Known:
    """The evidence of one check. Later items come first. `draft` is read only for the time zones that it names."""

    def __init__(self, evidence: Sequence[Evidence], draft: str = "") -> None:
        self.sources: list[tuple[Evidence, Source]] = []
        self.asked: list[Source] = []
        """The user's words and the calls' arguments, which tell what the conversation is about."""
        instructions = [item.text for item in evidence if item.origin == "instructions"]
        for item in reversed(evidence):
            echoes = _only_echoes(item)
            scale = None
            if json_records.is_record(item):
                scale = minor_units.stated([item.text, *instructions], item.call.name if item.call else "")
            self.sources.append((item, _ids_only(item.text) if echoes else source(item.text, scale)))
            if item.origin == "user":
                self.asked.append(source(item.text))
            if item.at:
                self.sources.append((item, source(f"{item.at:%Y-%m-%d}")))
            if item.call and item.call.args:
                args = json.dumps(item.call.args, default=str, ensure_ascii=False)
                self.asked.append(source(args))
                is_evidence = item.status == "executed" and not echoes
                self.sources.append((item, source(args, scale) if is_evidence else _ids_only(args)))
        self.local_zones: zones.Zones = ()
        """Where the draft names no zone, those that the evidence gives by key. The customer will assume one."""
        self._today: date | None = None
        if any(each.value.zones for _, read in self.sources for each in read.held):
            self._add_local_times(evidence, draft)
        self.item = {each: item for item, read in reversed(self.sources) for each in read.held}
        self.live = {each for item, read in self.sources if not item.superseded_by for each in read.held}
        self.outdated = json_records.outdated(evidence)
        self.most_counted = max((count for _, read in self.sources for count in read.counts), default=0)
        self.lengths = {length for _, read in self.sources for length in read.lengths}
        self.by_field: dict[tuple[str, str], list[Held]] = defaultdict(list)
        """Values in records, by their kind and each of their `fields`."""
        self.by_kind: dict[str, list[Held]] = defaultdict(list)
        self.by_size: dict[Decimal, list[Held]] = defaultdict(list)
        for each in dict.fromkeys(each for _, read in self.sources for each in read.held):
            self.by_kind[each.value.kind].append(each)
            for name in each.fields:
                self.by_field[each.value.kind, name].append(each)
            if each.value.kind == "number":
                self.by_size[each.value.size].append(each)

    def _add_local_times(self, evidence: Sequence[Evidence], draft: str) -> None:
        in_draft = [*(zone for each in values(draft) for zone in each.zones), *zones.named(draft)]
        keyed = tuple(zone for item in evidence for zone in zones.keyed(item.text))
        named = [zone for item in evidence for zone in zones.named(item.text)]
        prose = [draft, *(item.text for item in evidence if item.origin != "tool")]
        cities = [zone for text in prose for zone in zones.of_cities(text)]
        wanted = tuple(dict.fromkeys([*in_draft, *keyed, *named, *cities]))[:_MOST_ZONES]
        clock = [each.days[0] for item in evidence if item.origin == "clock" for each in values(item.text) if each.days]
        self._today = date(*clock[0]) if clock else None
        self.sources += [(item, _in_zones(read, wanted, self._today)) for item, read in self.sources]
        self.local_zones = () if in_draft else keyed

    def lately_asked(self, most: int) -> list[str]:
        """The start of each of the latest messages and calls."""
        return [each.text[:_ASKED_CHARS] for each in self.asked[:most]]

    def giving(self, forms: frozenset[str]) -> list[Evidence]:
        """The items that establish any of the forms."""
        return [item for item, read in self.sources if not forms.isdisjoint(read.forms)]

    def holding(self, value: Value) -> list[Held]:
        """Where the value stands. A number's sign is not compared."""
        if value.kind != "number":
            return [each for each in self.by_kind[value.kind] if not value.wants.isdisjoint(each.value.gives)]
        return [each for each in self.by_size.get(value.size, ()) if fits(value, each)]

    def is_same_zone(self, time: Value, held: Held) -> bool:
        """Whether a time of the draft is told in the zone of one with the same digits in the evidence."""
        theirs = held.value
        ours = time.zones or (self.local_zones if theirs.zones == (UTC,) else ())
        return zones.agree(ours, theirs.zones, theirs.on or self._today, int(theirs.amount))


def fits(value: Value, held: Held) -> bool:
    """Whether a number of the evidence is in the value's unit. One without a unit fits any."""
    if value.units and held.value.units:
        return not value.units.isdisjoint(held.value.units)
    return held.amount_like or not value.money
