"""Finds the values of a draft that its evidence does not establish."""

from collections.abc import Collection, Sequence

from hindgate.core.evidence import Evidence
from hindgate.core.runtime.caching import recent
from hindgate.core.text.markdown import Unit
from hindgate.policies.values.claimed import claimed
from hindgate.policies.values.commands import commands, follows_docs, quoted
from hindgate.policies.values.known import Known
from hindgate.policies.values.reading import values
from hindgate.policies.values.review import Review
from hindgate.policies.values.sources import source
from hindgate.policies.values.value import Mismatch, Value, mismatch

MOST_VALUES = 500


def _unchecked(value: Value) -> Mismatch:
    return mismatch(value, detail=f"{value.written} was not checked: a reply may have {MOST_VALUES} values at most")


def check(
    units: Sequence[Unit],
    evidence: Sequence[Evidence],
    workings: Sequence[str] | None = None,
    past: Collection[int] = (),
) -> list[list[Mismatch]]:
    """For each unit of one draft, its values that the evidence does not establish.

    Args:
        workings: How the figures that the evidence lacks follow from it, as `$57 = 45 + 12`. Each is redone.
            With None, a search stands in for them.
        past: The places of the units that tell of a former value as former, which may then be outdated.

    Values past the first `MOST_VALUES` are mismatches.
    """
    found: list[list[Mismatch]] = [[] for _ in units]
    if not (claims := claimed(units)):
        return found
    known = Known(evidence, " ".join(unit.text for unit in units))
    wrong = Review(units, claims[:MOST_VALUES], known, workings, past).run()
    wrong |= {claim: _unchecked(claim.value) for claim in claims[MOST_VALUES:]}
    for claim in claims:
        if claim in wrong:
            found[claim.index].append(wrong[claim])
    return found


def check_code(units: Sequence[Unit], evidence: Sequence[Evidence]) -> list[list[Mismatch]]:
    """For each unit, its commands and lines of code that the evidence does not give. For a judge that reads no code."""
    found: list[list[Mismatch]] = [[] for _ in units]
    lines = dict.fromkeys((index, line) for index, unit in enumerate(units) for line in commands(unit.text))
    for count, (index, line) in enumerate(lines):
        value = Value("id", line)
        if count >= MOST_VALUES:
            found[index].append(_unchecked(value))
        elif failed := _line_of_code(value, units[index].text, evidence):
            found[index].append(failed)
    return found


def _line_of_code(line: Value, block: str, evidence: Sequence[Evidence]) -> Mismatch | None:
    items = [item for item in evidence if quoted(line.written, source(item.text).text)]
    live = [item.text for item in evidence if not item.superseded_by]
    if any(not item.superseded_by for item in items) or follows_docs(line.written, block, live):
        return None
    if items:
        return mismatch(line, "STALE", f"{line.written} is from [{items[0].id}], which is superseded")
    return mismatch(line)


def _against(text: str, sources: Sequence[str]) -> list[Mismatch]:
    evidence = [Evidence(id=f"m{number}", text=each) for number, each in enumerate(sources, 1)]
    whole = [Unit(text, 0, len(text))]
    return [*check_code(whole, evidence)[0], *check(whole, evidence)[0]]


@recent
def holds(text: str, note: str) -> bool:
    """Whether every value of the text stands in this one note, or can be worked out from it."""
    return not _against(text, [note])


def differing(text: str, note: str, evidence_texts: Sequence[str]) -> str | None:
    """A measure in the text that the evidence lacks, where the note gives another in the same unit."""
    theirs = {unit for value in values(note) for unit in value.units}
    alike = [value.written for value in values(text) if value.units & theirs]
    missing = {each.written for each in _against(text, evidence_texts)} if alike else set()
    return next((written for written in alike if written in missing), None)
