"""Finds a range of hours in a date, such as 09:00-17:00, and tells it from a time with a zone."""

import re

from hindgate.core.errors import InputError

_HALF_OF_DAY = r"[ap]\.?m\b\.?"
_RANGE = re.compile(  # 9:00-17:00, 9am to 5pm, 2-4 pm, 09:00/17:00
    rf"(?<![\d:./+-])(?P<start>(?P<hour>\d\d?)(?::\d\d){{0,2}}) ?(?P<half>{_HALF_OF_DAY})?"
    r"(?P<dash> ?[-\u2010-\u2015] ?|/(?=\d\d:)| (?:to|until) )"
    rf"(?P<end>(?P<end_hour>\d\d?)(?::\d\d){{0,2}})(?![\d:./-]) ?(?P<end_half>{_HALF_OF_DAY})?",
    re.IGNORECASE,
)
_WESTERN_OFFSET = re.compile(r" ?-(?:\d|(?:0\d|1[0-2])(?::00)?|0[2349]:30)")  # -5, -05:00, -03:30
_ENDS_WITH_YEAR = re.compile(r"(?:\d{4}|[./-]\d\d),? (?:at |from )?$")  # "2024, at ", "14/03/24 "


def find_range(text: str) -> re.Match[str] | None:
    """Return the first range of hours in a date, such as `09:00-17:00` or `2-4 pm`, or None.

    A time and its zone as a program writes them is no range: T09:00-05:00, 09:00:00-05, 09:00
    -05:00.
    """
    for hours in _RANGE.finditer(text):
        before = text[: hours.start()]
        starts_with_bare_number = ":" not in hours["start"] and not hours["half"]
        # The 2 is an hour in "14 March 2024 2-4 pm", and a day in "March 2 - 4 pm".
        if starts_with_bare_number and not (hours["end_half"] and _ENDS_WITH_YEAR.search(before)):
            continue
        has_seconds = hours["start"].count(":") == 2
        is_written_by_program = has_seconds or before.endswith("T") or hours["dash"] == " -"
        if is_written_by_program and may_be_zone(hours):
            return None
        return hours
    return None


def may_be_zone(hours: re.Match[str]) -> bool:
    """Return whether the end of a range could be a zone west of UTC, as in `09:00-11:00`."""
    return not hours["end_half"] and bool(_WESTERN_OFFSET.fullmatch(hours["dash"] + hours["end"]))


def require_clear_zone(text: str, hours: re.Match[str]) -> None:
    """Raise `InputError` if a time that seems to have a zone makes sense as a range of hours too.

    `hours` is what `find_range` found in the date `text`. `09:00-05:00` passes, since it would end
    before it starts. `09:00-11:00` does not, and `22:00-06:00` passes only in an ISO date.
    """
    start_hour = int(hours["hour"])
    end_hour = int(hours["end_hour"])
    is_iso_date = bool(re.match(r"\d{4}-", text))
    may_be_overnight = start_hour + end_hour >= 24 and not is_iso_date
    if end_hour > start_hour or may_be_overnight:
        fix = f"write {hours['start']} to {hours['end']}, or {hours['start']} UTC-{hours['end']}"
        raise InputError(f"{hours[0].strip()} could be a range of hours or a time and its zone; {fix}")


def keep_start(text: str, hours: re.Match[str]) -> str:
    """Return a date with its range of hours cut to the start: `14 May 2-4 pm` gives `14 May 2 pm`."""
    before = text[: hours.start()]
    after = text[hours.end() :]
    return f"{before}{hours['start']} {_start_half(hours)} {after}".strip()


def _start_half(hours: re.Match[str]) -> str:
    """Return the half of the day in which a range starts: `pm` for `2-4 pm`, `am` for `9-5 pm`.

    It is empty for a range on the 24-hour clock.
    """
    if hours["half"]:
        return hours["half"]
    if not hours["end_half"] or int(hours["hour"]) > 12:
        return ""
    ends_in_morning = hours["end_half"][0] in "aA"
    passes_twelve = int(hours["hour"]) % 12 > int(hours["end_hour"]) % 12
    starts_in_morning = ends_in_morning != passes_twelve
    return "am" if starts_in_morning else "pm"
