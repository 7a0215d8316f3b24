"""Finds the values of a draft that its evidence does not establish."""

from collections.abc import Sequence

from hindgate.core.evidence import Evidence
from hindgate.core.layout import Unit
from hindgate.core.text import recent
from hindgate.policies.values import standing
from hindgate.policies.values.claimed import claimed, without_examples
from hindgate.policies.values.commands import commands, quoted
from hindgate.policies.values.reading import values
from hindgate.policies.values.review import Review
from hindgate.policies.values.sources import Known
from hindgate.policies.values.value import Mismatch, Value, mismatch

MOST_VALUES = 500


def _command(command: str, text: str, known: Known) -> Mismatch | None:
    value = Value("id", command)
    items = [item for item, source in known.sources if quoted(command, source.text)]
    if not items:
        return mismatch(value)
    stale = standing.superseded(value, items, text)
    return mismatch(value, "STALE", stale) if stale else None


def _unchecked(value: Value) -> Mismatch:
    return mismatch(value, detail=f"{value.written} was not checked: a reply may have {MOST_VALUES} values at most")


def check(units: Sequence[Unit], evidence: Sequence[Evidence]) -> list[list[Mismatch]]:
    """For each unit of one draft, its commands and values that the evidence does not establish.

    Values past the first `MOST_VALUES` are mismatches, and so are commands past as many.
    """
    found: list[list[Mismatch]] = [[] for _ in units]
    code = [(index, each) for index, unit in enumerate(units) for each in commands(without_examples(unit.text))]
    if not (claims := claimed(units)) and not code:
        return found
    known = Known(evidence)
    for count, (index, command) in enumerate(dict.fromkeys(code)):
        is_checked = count < MOST_VALUES
        if failed := _command(command, units[index].text, known) if is_checked else _unchecked(Value("id", command)):
            found[index].append(failed)
    wrong = Review(units, claims[:MOST_VALUES], known).run()
    wrong |= {claim: _unchecked(claim.value) for claim in claims[MOST_VALUES:]}
    for claim in claims:
        if claim in wrong:
            found[claim.index].append(wrong[claim])
    return [list(dict.fromkeys(mismatches)) for mismatches in found]


def _against(text: str, sources: Sequence[str]) -> list[Mismatch]:
    evidence = [Evidence(id=f"m{number}", text=source) for number, source in enumerate(sources, 1)]
    return check([Unit(text, 0, len(text))], evidence)[0]


@recent
def holds(text: str, source: str) -> bool:
    """Whether every value of the text stands in this one source, or can be worked out from it."""
    return not _against(text, [source])


def differing(text: str, source: str, evidence_texts: Sequence[str]) -> str | None:
    """A measure in the text that the evidence lacks, where the source gives another in the same unit."""
    theirs = {unit for value in values(source) for unit in value.units}
    alike = [value.written for value in values(text) if value.units & theirs]
    missing = {each.written for each in _against(text, evidence_texts)} if alike else set()
    return next((written for written in alike if written in missing), None)


def as_written_in(text: str, sources: Sequence[str]) -> str:
    """A text whose values have passed `check`, reworded so that a model has no format to read and no sum to do.

    Each number, date and time is spelt as the sources spell it, and a sum that was worked out is left vague:
    "3 towels cost $12" becomes "some towels cost some money".
    """
    theirs = [value for source in sources for value in values(source)]
    spellings: dict[object, list[str]] = {}
    for value in theirs:
        spellings.setdefault((value.key, value.units), []).append(value.written)
    known = {value.key for value in theirs}
    numbers = [value for value in values(text) if value.kind in ("number", "date", "time")]
    worked_out = any(value.money and value.key not in known for value in numbers)
    for value in reversed(numbers):
        options = spellings.get((value.key, value.units), [value.written])
        if worked_out and value.key not in known and (value.money or (value.kind == "number" and not value.units)):
            options = ["some money" if value.money else "some"]
        if value.written not in options:
            text = text[: value.start] + options[0] + text[value.end :]
    return text
