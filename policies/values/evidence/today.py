"""Finds when a conversation takes place, and so which year a date without one is in."""

import re
from datetime import date

from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.index import EvidenceIndex
from hindgate.policies.values.parsers.dates import real_dates
from hindgate.policies.values.value import Value

# Words that call a date or time the present: "Today is", "current time:" or "Date: Monday,".
# "Today you can book until" does not.
_PRESENT_LABEL = re.compile(
    r"\b(?:today|now|it is|it's|as of|(?:current|present|local|system|server)\W(?:\w+ )?(?:date|time|day)\w*)\b"
    r"(?!.*\b(?:until|by|from|since|before|after)\b)|^\W*date\W*(?:[a-z]+day\W*)?$",
    re.IGNORECASE,
)
_SURELY_NEAREST_DAYS = 120
_MOST_STATED_DAYS = 2
_LATEST_RECORDED_DAYS = 6


def _is_called_the_present(entry: Entry, index: EvidenceIndex) -> bool:
    """Return whether the instructions or a tool's result give this date or time as the present."""
    origin = index.item_of[entry].origin
    if origin not in ("instructions", "tool"):
        return False
    is_date_of_a_record = origin == "tool" and entry.label.strip().lower() == "date"
    return not is_date_of_a_record and bool(_PRESENT_LABEL.search(entry.label))


def _find_time_now(index: EvidenceIndex, stated_dates: list[Entry]) -> list[int]:
    """Return the present minute of the day as a list of one, or an empty list if it is unknown.

    It is the first time that is called the present, or shares its sentence with a stated date.
    """
    stated_sentences = {(index.item_of[entry].id, entry.words) for entry in stated_dates}
    for entry in index.by_kind["time"]:
        is_beside_stated_date = (index.item_of[entry].id, entry.words) in stated_sentences
        if is_beside_stated_date or _is_called_the_present(entry, index):
            return [int(entry.value.amount)]
    return []


def _nearest_dates(month: int, day: int, anchor: date) -> list[date]:
    """Return the date with that month and day nearest the anchor, or two if neither is close."""
    years = range(anchor.year - 1, anchor.year + 2)
    candidates = real_dates((year, month, day) for year in years)
    candidates.sort(key=lambda candidate: abs(candidate - anchor))
    if candidates and abs(candidates[0] - anchor).days <= _SURELY_NEAREST_DAYS:
        return candidates[:1]
    return candidates[:2]


class Today:
    """The present, as the evidence gives it.

    Attributes:
        days: The dates that may be today: as the instructions or a result state it, then as the
            clock does. Empty if unknown.
        minutes: The present minute of the day, as a list of one. Empty if unknown.
    """

    def __init__(self, index: EvidenceIndex) -> None:
        """Find today's date and the present time in the instructions, results and clock.

        `_anchors` are the days near which a date with no year is placed.
        """
        dated = [(entry, day) for entry in index.by_kind["date"] for day in real_dates(entry.value.days)]
        stated = [(entry, day) for entry, day in dated if _is_called_the_present(entry, index)][:_MOST_STATED_DAYS]
        stated_days = [day for _, day in stated]
        clock_days = [day for entry, day in dated if index.item_of[entry].origin == "clock"]
        self._recorded_days = [day for entry, day in dated if index.item_of[entry].origin != "clock"]
        if stated_days:
            possible_days = [*stated_days, *clock_days]
            self._anchors = stated_days
        else:
            # However it is worded, the first full date of the instructions may be the present.
            instruction_days = [day for entry, day in dated if index.item_of[entry].origin == "instructions"]
            possible_days = [*clock_days, *instruction_days[:1]]
            # The records may still be of another year than the clock's.
            last_recorded = sorted(self._recorded_days[:_LATEST_RECORDED_DAYS])[-1:]
            self._anchors = [*possible_days, *last_recorded]
        self.days = list(dict.fromkeys(possible_days))
        self.minutes = _find_time_now(index, [entry for entry, _ in stated])

    def resolve(self, value: Value) -> list[date]:
        """Return the days that a written date may be. Empty if it is no date, or no year is known.

        Without a year, it is that day in the evidence, or else the one near the present.
        """
        days = real_dates(value.days)
        for year, month, day in value.days:
            if year:
                continue
            recorded = [other for other in self._recorded_days if (other.month, other.day) == (month, day)]
            if recorded:
                days += recorded
            else:
                for anchor in self._anchors:
                    days += _nearest_dates(month, day, anchor)
        return list(dict.fromkeys(days))

    def is_near(self, day: date, days_before: int, days_after: int) -> bool:
        """Return whether a day is at most so many days before or after today."""
        return any(-days_before <= (day - today).days <= days_after for today in self.days)
