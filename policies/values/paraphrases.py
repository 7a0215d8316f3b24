"""Rewords a sentence whose values are right, so that a small judge has no sum to do."""

from collections.abc import Sequence

from hindgate.policies.values.evidence.sources import read_source
from hindgate.policies.values.measures import convert, unit_seconds
from hindgate.policies.values.parsers.text_values import values
from hindgate.policies.values.value import Value


def _replace_value(text: str, value: Value, replacement: str) -> str:
    return text[: value.start] + replacement + text[value.end :]


def _spell_as_source_duration(duration: Value, sources: Sequence[str]) -> str | None:
    """Return how the sources write an equal duration in another unit, such as "210 minutes".

    Return None if they have no such duration, or have it in the same unit too.
    """
    entries = [entry for source in sources for entry in read_source(source, None).entries]
    source_durations = [entry.value for entry in entries if unit_seconds(entry.value.units)]
    if any(other.size == duration.size and other.units & duration.units for other in source_durations):
        return None
    for other in source_durations:
        if duration.amount in convert(other.amount, other.units, duration.units):
            shows_its_unit = other.written[-1].isalpha()
            return other.written if shows_its_unit else f"{other.written} {min(other.units)}s"
    return None


def in_units_of(text: str, sources: Sequence[str]) -> str:
    """Return the text with its durations in the sources' unit: "3.5 hours" as "210 minutes".

    This spares a small judge the conversion. A duration that no source equals stays as it is.
    """
    durations = [value for value in values(text) if unit_seconds(value.units)]
    for duration in reversed(durations):  # from the end, so that earlier positions hold
        if spelling := _spell_as_source_duration(duration, sources):
            text = _replace_value(text, duration, spelling)
    return text


def _vague_words(value: Value, has_worked_out_money: bool) -> str | None:
    """Return words such as "some money" for a figure that no source has, or None to keep it.

    `has_worked_out_money` says that its sentence has an amount of money that no source has.
    """
    if has_worked_out_money and value.is_money:
        return "some money"
    if has_worked_out_money and value.kind == "number" and not value.units:
        return "some"
    return "somewhat" if value.is_percentage else None


def as_written_in(text: str, sources: Sequence[str]) -> str:
    """Return the text with its numbers, dates and times spelt as the sources spell them.

    So that a small judge has no sum to do, money and percentages that no source has are left vague,
    as are the counts beside such money: "3 towels cost $12" becomes "some towels cost some money".
    """
    source_values = [value for source in sources for value in values(source)]
    source_keys = {value.key for value in source_values}
    source_spellings: dict[object, list[str]] = {}
    for value in source_values:
        source_spellings.setdefault((value.key, value.units), []).append(value.written)

    figures = [value for value in values(text) if value.kind in ("number", "date", "time")]
    has_worked_out_money = any(value.is_money and value.key not in source_keys for value in figures)
    for value in reversed(figures):  # from the end, so that earlier positions hold
        if value.key in source_keys:
            spellings = source_spellings.get((value.key, value.units))
            if spellings and value.written not in spellings:
                text = _replace_value(text, value, spellings[0])
        elif vague_words := _vague_words(value, has_worked_out_money):
            text = _replace_value(text, value, vague_words)
    return text
