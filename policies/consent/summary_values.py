"""Compares the amounts, ids and dates in the agent's summary with those of a proposed call.

A summary may cover several writes, name things in words, and give figures that no argument has,
such as a difference in price. So a value that the call lacks is no difference by itself.
"""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from hindgate.core.actions import Action
from hindgate.core.evidence import Evidence
from hindgate.core.text import json_records
from hindgate.core.text.sentences import tokens
from hindgate.core.values import Json
from hindgate.policies.actions.descriptions import says_the_same
from hindgate.policies.consent import agreement, comparisons, records, replaced_ids, units
from hindgate.policies.consent.replaced_ids import values_in
from hindgate.policies.consent.unit_names import unit_of_field
from hindgate.policies.values import Value, minor_units, values
from hindgate.policies.values.measures import CURRENCIES

_MINOR_UNITS_IN_ONE = (100, 1000)
_MOST_WRITES = 10


def differences(summary: str, answer: str, action: Action, evidence: Sequence[Evidence], schema: Json) -> list[str]:
    """Return the values in which a summary or its answer differs from the call. [] means that code sees none.

    Each amount of money in the arguments must be in one of the two, in the call's currency. Any other
    value may be left out, if no other stands in its place. The answer may repeat anything of the
    summary's, since that may be about its other actions.

    Args:
        schema: The tool's schema, in OpenAI's form.
    """
    exchange = f"{summary}\n{answer}"
    in_summary = values_in(summary)
    new_in_answer = [
        difference
        for difference in agreement.differences(answer, action, summary, evidence, schema, may_chat=True)
        if not _is_repeated(difference, summary, in_summary) and not _may_count_writes(difference, action)
    ]
    return [
        *_unshown_amounts(exchange, action, evidence),
        *_replaced_figures(exchange, action),
        *replaced_ids.find(exchange, action, evidence),
        *new_in_answer,
    ]


def quoted_differences(quotes: Sequence[str], action: Action, evidence: Sequence[Evidence]) -> list[str]:
    """Return the ids and dates in the judge's quotations that stand where one of the call's should.

    So a judge cannot rest a consent on words that are about another of the summary's actions.
    """
    return [value for quote in quotes for value in replaced_ids.find(quote, action, evidence)]


def _is_repeated(text: str, summary: str, in_summary: Sequence[Value]) -> bool:
    """Return whether a value or a choice in the customer's answer is one that the summary has."""
    if text_values := values_in(text):
        return all(comparisons.is_among(value, in_summary) for value in text_values)
    return comparisons.word_stems(text) <= comparisons.word_stems(summary)


def _may_count_writes(text: str, action: Action) -> bool:
    """Return whether a figure in an answer may count the summary's actions, as in "the first two".

    It may not if it could replace a number of the call's. A word such as "two" replaces no money.
    """
    match values_in(text):
        case [figure] if figure.kind == "number" and not figure.units and figure.size <= _MOST_WRITES:
            return all(figure.spelt_out and _names_money(name) for name, _ in _numbers_in(action))
    return False


def _unshown_amounts(text: str, action: Action, evidence: Sequence[Evidence]) -> Iterator[str]:
    """Yield each amount of money in the call's arguments that the text lacks, or has in another currency.

    Amounts under one name, such as the parts of a payment, are also shown by their sum.
    """
    figures = [value for value in values_in(text) if value.kind == "number"]
    call_records = records.of_call(action, evidence)
    amounts = [(name, size) for name, size in _numbers_in(action) if _names_money(name)]
    for name, size in amounts:
        total = sum((other_size for other_name, other_size in amounts if other_name == name), Decimal(0))
        readings = _readings(name, size, action) | _readings(name, total, action)
        shown = [figure for figure in figures if figure.size in readings]
        if all(units.other_units(figure.written, action, call_records, text) for figure in shown):
            yield f"{size:f}"


def _numbers_in(action: Action) -> Iterator[tuple[str, Decimal]]:
    """Yield the name and size of each argument that is a number other than 0, and no id."""
    for record in json_records.tree(action.call.args).walk():
        for name, value in record.fields:
            is_a_number = type(value) in (int, float) or _is_an_amount_as_text(name, value)
            if is_a_number and (name, value) not in record.named_ids and (size := abs(Decimal(str(value)))):
                yield name, size


def _names_money(name: str) -> bool:
    """Return whether an argument's name is that of money: "refund total" or "fee usd", but not "total bags"."""
    last_word = name.rpartition(" ")[2]
    names_a_currency = bool(unit_of_field(name) & CURRENCIES)
    return minor_units.names_minor_units(name) or minor_units.is_money_field(last_word) or names_a_currency


def _is_an_amount_as_text(name: str, value: object) -> bool:
    """Return whether an argument is money that is given as text, such as `amount = "12.50"`."""
    is_a_figure = isinstance(value, str) and bool(re.fullmatch(r"-?\d+(?:\.\d+)?", value))
    return is_a_figure and _names_money(name)


def _readings(name: str, size: Decimal, action: Action) -> set[Decimal]:
    """Return the figures that may show an argument: 12.50 for 1250, if it is in minor units.

    The action's description tells whether it is, or failing that, the argument's name.
    """
    described = {value.size for value in values(action.description) if value.kind == "number"}
    if in_whole_units := described & {size / divisor for divisor in _MINOR_UNITS_IN_ONE}:
        return in_whole_units | (described & {size})
    if minor_units.names_minor_units(name) and size not in described:
        return {size / 100}
    return {size}


def _replaced_figures(text: str, action: Action) -> Iterator[str]:
    """Yield a text's figures if it lacks the call's only number, or the amounts of its description."""
    figures = [value for value in values_in(text) if value.kind == "number" and not replaced_ids.sort_of(value)]
    sizes = {figure.size for figure in figures}
    numbers = list(_numbers_in(action))
    if len(numbers) == 1 and sizes.isdisjoint(_readings(*numbers[0], action)):
        is_money = _names_money(numbers[0][0])
        yield from (figure.written for figure in figures if not is_money and not figure.spelt_out)
    described_amounts = {value.size for value in values(action.description) if value.is_money}
    if described_amounts and described_amounts.isdisjoint(sizes):
        yield from (figure.written for figure in figures if figure.is_money)


def repeats_any(covered: Sequence[Action], action: Action, summary: str, evidence: Sequence[Evidence]) -> bool:
    """Return whether the action may be a second go at one that the same yes has `covered`.

    It may be, if it uses the same tool and the summary shows nothing of it that the other lacks.
    """
    shown = _shown_terms(action, summary, evidence)
    for other in covered:
        if other.call.name != action.call.name:
            continue
        reads_the_same = says_the_same(other.description, action.description, action)
        if reads_the_same or shown <= _shown_terms(other, summary, evidence):
            return True
    return False


def _shown_terms(action: Action, summary: str, evidence: Sequence[Evidence]) -> set[object]:
    """Return the words and values that a summary shares with an action's arguments and records."""
    arguments = " ; ".join(map(str, json_records.scalars(action.call.args)))
    _, record_text = agreement.details(action, evidence)
    action_values = values_in(f"{action.description} ; {arguments} ; {record_text}")
    shown_values = {value.key for value in values_in(summary) if comparisons.is_among(value, action_values)}
    return {*shown_values, *(tokens(f"{arguments} ; {record_text}") & tokens(summary))}
