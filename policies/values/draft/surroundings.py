"""The words of a draft around one of its values, which tell what the value is said to be."""

import itertools
import re
from collections.abc import Sequence

from hindgate.core.text.markdown import Unit
from hindgate.policies.values.draft.draft_values import DraftValue
from hindgate.policies.values.parsers.text_values import values

_NEARBY_LINES = 8
_FOLLOWING_CHARS = 200
_CLAUSE_BREAK = re.compile(r",? (?:and|while|but) |; ")


def _has_money(text: str) -> bool:
    return any(value.is_money for value in values(text))


def _units_above(draft_value: DraftValue, units: Sequence[Unit]) -> Sequence[Unit]:
    """Return the few units before the one that has the value, nearest first."""
    position = draft_value.unit_position
    return units[max(0, position - _NEARBY_LINES) : position][::-1]


def find_naming_texts(draft_value: DraftValue, units: Sequence[Unit]) -> list[str]:
    """Return the texts that may name the record of an amount in a draft, nearest first.

    They are the sentence from its previous amount on, the whole sentence, the few lines above it
    that have no amount together with their lead-in, and the headings.
    """
    amount = draft_value.value
    sentence = draft_value.text
    texts = []
    earlier_ends = [value.end for value in values(sentence) if value.is_money and value.end <= amount.start]
    if earlier_ends:
        texts.append(sentence[max(earlier_ends) : amount.end + _FOLLOWING_CHARS])
    texts.append(sentence)

    unit = units[draft_value.unit_position]
    lines_above = []
    for other in _units_above(draft_value, units):
        if other.block != unit.block or other.under != unit.under or _has_money(other.text):
            break
        lines_above.append(other.text)
    texts.append(" ; ".join([*lines_above, *unit.under[:1]]))
    return [*texts, *unit.under[1:]]


def find_own_clause(draft_value: DraftValue) -> str | None:
    """Return an amount's clause, in a sentence such as "A costs $5, and B costs $7".

    Return None unless there are several clauses, each has one amount, and only one has this amount.
    """
    clauses = _CLAUSE_BREAK.split(draft_value.text)
    amounts_by_clause = [[value.written for value in values(clause) if value.is_money] for clause in clauses]
    if len(clauses) < 2 or any(len(amounts) != 1 for amounts in amounts_by_clause):
        return None
    clause_amounts = [amounts[0] for amounts in amounts_by_clause]
    if clause_amounts.count(draft_value.value.written) != 1:
        return None
    return clauses[clause_amounts.index(draft_value.value.written)]


def text_since_last_amount(draft_value: DraftValue, units: Sequence[Unit]) -> str:
    """Return the few lines above a value as one text, nearest first, until one has money.

    If the value is a total, these lines name what it adds up.
    """
    lines_above = (unit.text for unit in _units_above(draft_value, units))
    return " ; ".join(itertools.takewhile(lambda line: not _has_money(line), lines_above))


def is_deduction_in_bill(draft_value: DraftValue, units: Sequence[Unit]) -> bool:
    """Return whether a value is negative, in a list or table with money above and below it."""
    if draft_value.value.amount >= 0:
        return False
    position = draft_value.unit_position
    block = units[position].block
    units_below = units[position + 1 : position + 1 + _NEARBY_LINES]
    has_money_above = any(unit.block == block and _has_money(unit.text) for unit in _units_above(draft_value, units))
    return has_money_above and any(unit.block == block and _has_money(unit.text) for unit in units_below)
