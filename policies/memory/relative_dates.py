"""A note's "tomorrow" means the day after it was written, whenever it is read. The words are English."""

import re
from datetime import date

from dateutil.relativedelta import relativedelta, weekday
from text_to_num import text2num  # type: ignore[import-untyped]

from hindgate.policies.values.dates import WEEKDAYS

_DAYS = {"the day before yesterday": -2, "the day after tomorrow": 2, "yesterday": -1, "last night": -1, "tomorrow": 1}
_DAYS |= dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0)
_NEAR = {-1: "yesterday", 0: "today", 1: "tomorrow"}
_STEPS = {"last": -1, "this": 0, "next": 1}
_COUNT = "a|one|two|three|four|five|six|seven|eight|nine|ten|\\d{1,3}"
_RELATIVE = re.compile(
    rf"""\b(?P<lead>(?:by|until|till|from|for|of|since|before|after|on|in)\ )?
    (?P<phrase> (?P<day>{"|".join(_DAYS).replace(" ", "[ ]")})
      | (?<!the\ )(?<!my\ )(?<!our\ )(?P<step>last|this|next)\ (?P<unit>week|month|year|{"|".join(WEEKDAYS)})(?!\ of\b)
      | (?<![\w-]{{2}}ty[ -])(?P<count>{_COUNT})\ (?P<units>day|week|month|year)s?\ ago )\b(?P<owns>['\u2019]s)?""",
    re.IGNORECASE | re.VERBOSE,
)


def _spelt(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B %Y}"


def _meant(match: re.Match[str], written: date) -> tuple[str, date]:
    """The unit of time that is meant, and a day in it."""
    if match["day"]:
        return "day", written + relativedelta(days=_DAYS[match["day"].lower()])
    if count := (match["count"] or "").lower():
        unit, step = (
            match["units"].lower(),
            -(int(count) if count.isdigit() else 1 if count == "a" else text2num(count, "en")),
        )
    else:
        unit, step = match["unit"].lower(), _STEPS[match["step"].lower()]
    if unit in WEEKDAYS:
        return "day", written + relativedelta(days=step, weekday=weekday(WEEKDAYS.index(unit), step or 1))
    return unit, written + relativedelta(**{f"{unit}s": step})  # type: ignore[arg-type]


def _absolute(unit: str, day: date) -> str:
    monday = day - relativedelta(days=day.weekday())
    return {"day": _spelt(day), "week": f"the week of {_spelt(monday)}", "month": f"{day:%B %Y}", "year": f"{day:%Y}"}[
        unit
    ]


def is_relative(text: str) -> bool:
    return _RELATIVE.search(text) is not None


def anchored(text: str, written: date, today: date) -> tuple[str, tuple[str, ...]]:
    """The text as it should be read today, and its phrases that would now mean another time."""
    lapsed = []

    def replace(match: re.Match[str]) -> str:
        try:
            unit, day = _meant(match, written)
        except (OverflowError, ValueError):  # before the year 1
            return match[0]
        absolute, lead, owns = _absolute(unit, day), match["lead"] or "", match["owns"] or ""
        if absolute == _absolute(*_meant(match, today)):
            return f"{match[0]} ({absolute})" if unit == "day" and match["day"] != "today" else match[0]
        lapsed.append(match["phrase"].lower())
        if unit == "day" and (near := _NEAR.get((day - today).days)):
            return f"{lead}{near}{owns} ({absolute})"
        return f"{lead or ('' if owns else 'on ' if unit == 'day' else 'in ')}{absolute}{owns}"

    return _RELATIVE.sub(replace, text), tuple(lapsed)
