"""Finds the values and commands of a draft that its evidence does not establish."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from hindgate.core.evidence import Evidence
from hindgate.core.runtime.caching import recent
from hindgate.core.text.markdown import Unit
from hindgate.policies.values.draft import code, lookups
from hindgate.policies.values.draft.draft_values import find_draft_values
from hindgate.policies.values.draft.value_check import ValueCheck
from hindgate.policies.values.evidence.index import EvidenceIndex
from hindgate.policies.values.evidence.sources import read_source
from hindgate.policies.values.parsers.text_values import values
from hindgate.policies.values.value import Mismatch, Value, mismatch

MOST_VALUES = 500


def _over_limit_mismatch(value: Value) -> Mismatch:
    """Return the mismatch for a value that was not checked, because the draft has too many."""
    detail = f"{value.written} was not checked: a reply may have {MOST_VALUES} values at most"
    return mismatch(value, detail=detail)


def check(
    units: Sequence[Unit],
    evidence: Sequence[Evidence],
    workings: Sequence[str] | None = None,
    past: Collection[int] = (),
) -> list[list[Mismatch]]:
    """Return, for each unit of a draft, its values that the evidence does not establish.

    Values after the first `MOST_VALUES` are mismatches.

    Args:
        units: The draft's sentences, list lines and table rows.
        workings: How the figures that the evidence lacks follow from it, as `$57 = 45 + 12`. Each
            is redone. With None, a search stands in for them.
        past: The positions of the units that speak of the past, whose values may be outdated.
    """
    mismatches_by_unit: list[list[Mismatch]] = [[] for _ in units]
    draft_values = find_draft_values(units)
    if not draft_values:
        return mismatches_by_unit
    index = EvidenceIndex(evidence, " ".join(unit.text for unit in units))

    def find_mismatches(*, in_thousands: bool) -> list[tuple[int, Mismatch]]:
        readings = [
            replace(draft_value, value=reading)
            for draft_value in draft_values[:MOST_VALUES]
            for reading in lookups.choose_reading(draft_value.value, index, in_thousands=in_thousands)
        ]
        found = ValueCheck(units, readings, index, workings, past).run()
        return [(reading.unit_position, found[reading]) for reading in readings if reading in found]

    # A draft's points either group thousands or mark decimals, as in "3 x $3.499 = $10.497".
    mismatches = find_mismatches(in_thousands=True)
    if mismatches and any(other.value.is_money and other.value.other_reading for other in draft_values):
        mismatches = min(mismatches, find_mismatches(in_thousands=False), key=len)
    for position, found_mismatch in mismatches:
        mismatches_by_unit[position].append(found_mismatch)
    for unchecked in draft_values[MOST_VALUES:]:
        mismatches_by_unit[unchecked.unit_position].append(_over_limit_mismatch(unchecked.value))
    return mismatches_by_unit


def check_code(units: Sequence[Unit], evidence: Sequence[Evidence]) -> list[list[Mismatch]]:
    """Return, for each unit of a draft, its commands and lines of code that the evidence lacks.

    This is for a judge that cannot read code.
    """
    mismatches_by_unit: list[list[Mismatch]] = [[] for _ in units]
    distinct_lines = dict.fromkeys(
        (position, line) for position, unit in enumerate(units) for line in code.find_code_lines(unit.text)
    )
    for count, (position, line) in enumerate(distinct_lines):
        value = Value("id", line)
        if count >= MOST_VALUES:
            mismatches_by_unit[position].append(_over_limit_mismatch(value))
        elif line_mismatch := _check_code_line(value, units[position].text, evidence):
            mismatches_by_unit[position].append(line_mismatch)
    return mismatches_by_unit


def _check_code_line(line: Value, block: str, evidence: Sequence[Evidence]) -> Mismatch | None:
    """Return the mismatch for one line of a block of code, or None if current evidence backs it."""
    items_with_line = [item for item in evidence if code.has_command(read_source(item.text, None).text, line.written)]
    if any(not item.superseded_by for item in items_with_line):
        return None
    current_texts = [item.text for item in evidence if not item.superseded_by]
    if code.follows_docs(line.written, block, current_texts):
        return None
    if items_with_line:
        return mismatch(line, "STALE", f"{line.written} is from [{items_with_line[0].id}], which is superseded")
    return mismatch(line)


def _find_mismatches(text: str, evidence_texts: Sequence[str]) -> list[Mismatch]:
    """Return the mismatches in the code and values of a text, given plain texts as its evidence."""
    evidence = [Evidence(id=f"m{number}", text=evidence_text) for number, evidence_text in enumerate(evidence_texts, 1)]
    units = [Unit(text, 0, len(text))]
    return [*check_code(units, evidence)[0], *check(units, evidence)[0]]


@recent
def holds(text: str, note: str) -> bool:
    """Return whether every value of the text is in this one note, or can be worked out from it."""
    return not _find_mismatches(text, [note])


def differing(text: str, note: str, evidence_texts: Sequence[str]) -> str | None:
    """Return a figure by which the text may go against a note, or None if there is none.

    It is the first that has a unit which the note uses, and that the evidence does not establish.
    For "It takes 5 days" and the note "It takes 3 days", that is "5 days".
    """
    note_units = {unit for value in values(note) for unit in value.units}
    comparable = [value.written for value in values(text) if value.units & note_units]
    if not comparable:
        return None
    unsupported = {text_mismatch.written for text_mismatch in _find_mismatches(text, evidence_texts)}
    return next((written for written in comparable if written in unsupported), None)
