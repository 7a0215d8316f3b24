"""Explains a value whose digits are in the evidence, but with another sign, scale, zone or day."""

from collections.abc import Sequence
from datetime import MAXYEAR, MINYEAR

from hindgate.core.text.sentences import terms
from hindgate.policies.values import time_zones
from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.index import EvidenceIndex
from hindgate.policies.values.parsers import dates
from hindgate.policies.values.value import Value


def explain_wrong_sign(number: Value, matches: Sequence[Entry], sentence: str) -> str | None:
    """Return a message if the evidence has a number only with the other sign, or else None.

    `matches` are the entries of the same size. The sentence must name the field of one of them.
    """
    is_negative = number.amount < 0
    if any((entry.value.amount < 0) == is_negative for entry in matches):
        return None
    for entry in matches:
        if terms(entry.label) & terms(sentence):
            return f"the evidence has {entry.value.written}, not {number.written}"
    return None


def explain_minor_units(amount: Value, index: EvidenceIndex) -> str | None:
    """Return a message if the draft took a count of cents for whole money, or else None."""
    if not amount.is_money:
        return None
    for entry in index.by_size.get(amount.size, ()):
        if entry.as_money:
            return (
                f"the {entry.label} of {entry.value.written} is in minor units, "
                f"so it is {entry.as_money.amount:.2f}, not {amount.written}"
            )
    return None


def explain_wrong_zone(time: Value, matches: Sequence[Entry], index: EvidenceIndex) -> str | None:
    """Return a message if the entries with a time's digits are all in another zone, else None."""
    if not matches or any(index.is_same_zone(time, entry) for entry in matches):
        return None
    evidence_time = matches[0].value
    draft_zone = (time.zones or index.default_zones)[0]
    message = f"{time.written} is the time in {evidence_time.zones[0]}"
    day = evidence_time.on_date
    if day is None or not MINYEAR < day.year < MAXYEAR:
        return f"{message}, not in {draft_zone}"
    moment = next(time_zones.local_moments(day, int(evidence_time.amount), evidence_time.zones))
    return f"{message}; in {draft_zone} it is {moment.astimezone(draft_zone):%H:%M}"


def explain_wrong_day(draft_date: Value, time: Value, matches: Sequence[Entry]) -> str | None:
    """Return a message if a time's date in its zone is not the draft's date, or else None.

    `matches` are the entries with that time. Each must have a zone and a date for this to tell.
    """
    days = [entry.value.on_date for entry in matches if entry.value.zones and entry.value.on_date]
    if not days or len(days) < len(matches):
        return None
    if any(draft_date.wanted_forms & dates.date_forms(day) for day in days):
        return None
    return f"{time.written} is on {days[0]} in that zone, not on {draft_date.written}"
