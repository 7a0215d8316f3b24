"""Whether a value stands in the evidence: in another form, with the same sign, and still current."""

import re
from collections.abc import Sequence
from datetime import MAXYEAR, MINYEAR
from decimal import Decimal

from text_to_num import alpha2digit  # type: ignore[import-untyped]

from hindgate.core.evidence import Evidence
from hindgate.core.runtime.caching import recent
from hindgate.core.text.sentences import terms
from hindgate.policies.values import contacts, dates, zones
from hindgate.policies.values.known import Known, fits
from hindgate.policies.values.languages import LANGUAGES
from hindgate.policies.values.measures import converted, seconds
from hindgate.policies.values.sources import Held
from hindgate.policies.values.sums import is_near, tolerance
from hindgate.policies.values.value import Value

_NAMING = re.compile(r"(?:[\w,] [A-Z][a-z]+ |#)$")
_COUNTED = re.compile(r"-| (?:[A-Z]|[a-z]+s\b|people\b)")
_DIGIT_GROUPS = re.compile(r"(?<![\w.,$])[+(]?\d[\d ()/.-]{6,24}\d(?!\w)")
_PHONE_DIGITS = 8


def _fills(link: Value, template: Value, known: Known) -> bool:
    """Whether a link is a template of the evidence, filled in with ids that are there too."""
    filled = contacts.fillings(link.written, template.written) if template.contact else ()
    return bool(filled) and all(known.giving(frozenset([each])) for each in filled)


@recent
def _spelt_abroad(text: str) -> frozenset[str]:
    """The numbers that a text in another language spells out. Text in plain ASCII is taken for English."""
    if text.isascii():
        return frozenset()
    words = re.sub(r"\d", "", text)
    return frozenset(re.findall(r"\d+", " ".join(alpha2digit(words, each, threshold=0) for each in LANGUAGES)))


def items_with(value: Value, known: Known) -> list[Evidence]:
    """The items that establish a value which is no number."""
    if value.kind == "ending":
        ending = re.compile(rf"{value.written}(?!\d)")
        return [item for item, source in known.sources if ending.search(source.text)]
    if (found := known.giving(value.wants)) or value.kind != "id":
        return found
    if value.contact and value.written.startswith("/"):
        return [item for item, source in known.sources if value.written in source.text]
    if value.contact:
        return [known.item[each] for each in known.by_kind["id"] if _fills(value, each.value, known)]
    # "Model-3" for "Model 3", "gift_card" for "gift card", and two ids joined by a hyphen.
    parts = re.split(r"[-_]", value.written.lower())
    if len(parts) < 2 or not all(parts):
        return []
    if all(re.search(r"[a-z]\d", part) and known.giving(frozenset([part])) for part in parts):
        return known.giving(frozenset(parts))
    spaced = re.compile(rf"{'[ _-]'.join(map(re.escape, parts))}\b", re.IGNORECASE)
    return [item for item, source in known.sources if spaced.search(source.text)]


def _is_offered(held: Held, known: Known) -> bool:
    """Whether the user gave a bare number that counts nothing: "would 250 work?", but not "250 guests"."""
    item, value = known.item[held], held.value
    is_bare = item.origin == "user" and not held.record and not value.units and not value.spelt_out
    return is_bare and not _NAMING.search(held.label) and not _COUNTED.match(item.text, value.end)


def _is_share(percentage: Value, fraction: Value) -> bool:
    """Whether a bare number is the percentage as a fraction, to the digits that the draft shows."""
    gap = abs(100 * fraction.size - percentage.size)
    return not fraction.units and (not gap or (fraction.size < 1 and gap <= percentage.step / 2))


def known_phones(text: str, known: Known) -> list[range]:
    """Where the text has a phone number of the evidence, however its digits are grouped."""
    runs = [match for match in _DIGIT_GROUPS.finditer(text) if sum(map(str.isdigit, match[0])) >= _PHONE_DIGITS]
    return [range(*match.span()) for match in runs if known.giving(contacts.phone_forms(match[0])[0])]


def restated(value: Value, known: Known) -> bool:
    """Whether a number is one of the evidence, rounded or in another unit, or is a part of a date or an id."""
    digits = f"{value.size:f}"
    if not value.money and any(digits in _spelt_abroad(source.text) for _, source in known.sources):
        return True
    if not value.units and known.giving(frozenset([f"part {digits}"])):
        return True
    if "%" in value.units and any(_is_share(value, each.value) for each in known.by_kind["number"]):
        return True
    is_grouped = value.step == Decimal("0.001") and value.size >= 1 and (value.money or not value.units)
    if is_grouped and any(fits(value, each) for each in known.by_size.get(value.size * 1000, ())):  # "$1.250"
        return True
    if value.money and any(_is_offered(each, known) for each in known.by_size.get(value.size, ())):
        return True
    is_rounded = bool(tolerance(value))
    if not is_rounded and (value.money or not value.units):
        return False
    # Between miles and kilometres a writer rounds. Between days and weeks that needs an "about".
    slack = value.size / 50 if seconds(value.units) else max(value.size / 50, min(value.step / 2, value.size / 10))
    for each in known.by_kind["number"]:
        if each in known.live:
            if is_rounded and fits(value, each) and is_near(value, each.value.amount):
                return True
            for amount in converted(each.value.amount, each.value.units, value.units) if each.value.units else ():
                if abs(amount - value.amount) <= slack or is_near(value, amount):
                    return True
    return False


def other_sign(value: Value, holders: Sequence[Held], text: str) -> str | None:
    """Says so if the sentence names the thing whose amount the evidence gives with the other sign."""
    if any((each.value.amount < 0) == (value.amount < 0) for each in holders):
        return None
    same = next((each for each in holders if terms(each.label) & terms(text)), None)
    return f"the evidence has {same.value.written}, not {value.written}" if same else None


def in_minor_units(value: Value, known: Known) -> str | None:
    """Says so if an amount of money is a number of the evidence that counts cents or the like."""
    for each in known.by_size.get(value.size, ()) if value.money else ():
        if each.as_money:
            meaning = f"{each.as_money.amount:.2f}"
            return (
                f"the {each.label} of {each.value.written} is in minor units, so it is {meaning}, not {value.written}"
            )
    return None


def other_zone(time: Value, holders: Sequence[Held], known: Known) -> str | None:
    """Says so if the evidence has a time with these digits only in another zone."""
    if not holders or any(known.is_same_zone(time, each) for each in holders):
        return None
    theirs, meant = holders[0].value, (time.zones or known.local_zones)[0]
    said = f"{time.written} is the time in {theirs.zones[0]}"
    if theirs.on is None or not MINYEAR < theirs.on.year < MAXYEAR:
        return f"{said}, not in {meant}"
    moment = next(zones.moments(theirs.on, int(theirs.amount), theirs.zones))
    return f"{said}; in {meant} it is {moment.astimezone(meant):%H:%M}"


def other_day(day: Value, time: Value, holders: Sequence[Held]) -> str | None:
    """Says so if a time that was converted to another zone falls on another day there than the draft gives."""
    days = [each.value.on for each in holders if each.value.zones and each.value.on]
    if len(days) < len(holders) or any(day.wants & dates.day_forms(d.year, d.month, d.day) for d in days):
        return None
    return f"{time.written} is on {days[0]} in that zone, not on {day.written}" if days else None


def superseded(value: Value, items: Sequence[Evidence], shown: Sequence[Value], known: Known) -> str | None:
    """Says so if only superseded items have the value, and the draft does not show what took its place."""
    if not all(item.superseded_by for item in items):
        return None
    old, successors = {item.id for item in items}, {item.superseded_by for item in items}
    for each in shown:
        if each.kind == value.kind and (each.units == value.units or each.units & value.units):
            holders = {known.item[held].id for held in known.holding(each)}
            if holders & successors and not holders & old:
                return None
    return f"{value.written} is from [{items[0].id}], which [{items[0].superseded_by}] supersedes"


def stale(value: Value, holders: Sequence[Held], text: str, shown: Sequence[Value], known: Known) -> str | None:
    """Says so if a value was superseded or a later result changed it, and the draft does not show the new one too."""
    if not holders:
        return None
    if not any(each in known.live for each in holders):
        return superseded(value, [known.item[each] for each in holders], shown, known)
    if not known.outdated or not all(each.record for each in holders):
        return None
    later = [known.outdated.get((known.item[each].id, each.label)) for each in holders]
    label = holders[0].label
    if not all(later) or not terms(label) or not terms(label) <= terms(text):
        return None
    current = [each.value for each in known.by_kind[value.kind] if each.label == label and known.item[each].id in later]
    if any(new.key == each.key for new in current for each in shown):
        return None
    now = f" to {current[-1].written}" if current else ""
    return f"{value.written} was the {label} until [{later[0]}] changed it{now}"
