"""Compares the amounts, measures, dates, times, ids and commands of a draft with its evidence.

Code does this because a model lets "8 pm" pass for "7 pm". Start at `checks.py`.

    checks.py       What the gate calls: `check`, `check_code`, `holds` and `differing`
    paraphrases.py  Rewrites a sentence's values in the evidence's own spelling, for a small judge
    value.py        `Value`, and the `Mismatch` that a check reports

    parsers/        Reads values from any text: numbers, dates, times, ids and contacts
    evidence/       The values of the evidence, each with its record and field, in one index
    draft/          Looks up each value of a draft: is it missing, stale, or another record's?
    arithmetic/     Redoes written equations, a reviewer's workings, and sums of dates and times
    search/         Looks for the arithmetic behind a figure, when the judge gives no workings

`measures.py` (units and currencies), `minor_units.py` (amounts in cents), `time_zones.py` and
`rounding.py` serve all of these.
"""

from hindgate.policies.values.checks import check, check_code, differing, holds
from hindgate.policies.values.paraphrases import as_written_in, in_units_of
from hindgate.policies.values.parsers.text_values import identifiers, values
from hindgate.policies.values.value import Mismatch, Value

__all__ = [
    "Mismatch",
    "Value",
    "as_written_in",
    "check",
    "check_code",
    "differing",
    "holds",
    "identifiers",
    "in_units_of",
    "values",
]
