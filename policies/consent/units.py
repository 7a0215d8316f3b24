"""Whether a customer's answer names the proposal's currency and units, or others."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

from hindgate.core.actions import Action
from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record
from hindgate.policies.consent.unit_names import DOLLARS, currencies_in, unit_at_start, unit_of_field
from hindgate.policies.values import Value, minor_units, values
from hindgate.policies.values.measures import CURRENCIES, SYMBOLS, Units, read_units


def other_units(message: str, action: Action, records: Sequence[Record], last_reply: str) -> list[str]:
    """Return the currency names and figures in a message whose unit is not the proposal's.

    `records` are those that the call is about. If nothing says what the proposal's unit is, no unit
    differs from it.
    """
    currencies = _proposal_currencies(action, records, last_reply)
    differences = [name for name, units in currencies_in(message) if currencies and not units & currencies]
    figures = [value for value in values(message) if value.kind == "number"]
    if not figures:
        return differences
    measures = list(_proposal_measures(action, currencies))
    shown_amounts = {value.size for value in values(action.description) if _is_an_amount(value)}
    for figure in figures:
        proposed_units = [units for size, units in measures if size == figure.size]
        customer_units = figure.units or unit_at_start(message[figure.end :])
        if proposed_units and customer_units and not any(customer_units & units for units in proposed_units):
            differences.append(figure.written)
        elif figure.is_money and figure.size not in shown_amounts and figure.size / 100 in shown_amounts:
            differences.append(figure.written)  # the call's cents, taken for whole dollars
    return differences


def _is_an_amount(value: Value) -> bool:
    """Return whether a description's value is money: "$12", or "12.50" with no currency."""
    has_two_decimals = value.kind == "number" and value.written[-3:-2] == "."
    return value.is_money or (has_two_decimals and not value.units)


def with_our_amounts(message: str, action: Action, records: Sequence[Record], last_reply: str) -> str:
    """Return the message with the proposal's amounts in its form: "fifty dollars" as "$50.00".

    A "$" that nothing explains is matched only by "dollars" and "USD". Whether it means pesos is
    left to the judge. `records` are those that the call is about.
    """
    currencies = _proposal_currencies(action, records, last_reply)
    if currencies == SYMBOLS["$"]:
        currencies = read_units("USD")
    shown_amounts = {value.size: value.written for value in values(action.description) if value.is_money}
    for value in reversed(values(message)):
        has_words = any(map(str.isalpha, value.written))
        if has_words and value.units & currencies and value.amount in shown_amounts:
            message = message[: value.start] + shown_amounts[value.amount] + message[value.end :]
    return message


def _proposal_currencies(action: Action, records: Sequence[Record], last_reply: str) -> Units:
    """Return the codes of the currencies that the proposal may be in, or an empty set if unknown.

    The first that names one decides: the description, the arguments, the records, the agent's last
    reply. The arguments and the records may also say which dollar a "$" is.
    """
    sources = [
        _union(units for _, units in currencies_in(action.description)),
        _record_currencies(json_records.tree(action.call.args)),
        _union(map(_record_currencies, records)),
    ]
    currencies = next(filter(None, sources), frozenset())
    if not currencies:
        return _union(value.units for value in values(last_reply) if value.is_money)
    for source in sources:
        if source & DOLLARS & currencies:
            other_dollars = SYMBOLS["$"] - source
            currencies -= other_dollars
    return currencies


def _record_currencies(record: Record) -> Units:
    """Return the currency codes in a record, as from `currency = "usd"`, `total_usd` or "$50"."""
    units: set[str] = set()
    for part in record.walk():
        for name, value in part.fields:
            units |= unit_of_field(name)
            if not isinstance(value, str):
                continue
            is_currency_field = {"currency", "ccy"} & {*name.split(), *part.name.split()}
            if is_currency_field:
                units |= read_units(value.upper()) or read_units(value)
            else:
                units |= _union(amount.units for amount in values(value) if amount.is_money)
    return frozenset(units) & CURRENCIES


def _proposal_measures(action: Action, currencies: Units) -> Iterator[tuple[Decimal, Units]]:
    """Yield (number, unit) for each number in the description or arguments whose unit is known.

    An argument's unit is in its text, its name, or a field such as `unit` beside it. Failing those,
    an amount of money is in `currencies`.
    """
    for figure in values(action.description):
        if figure.kind != "number":
            continue
        if units := figure.units or unit_at_start(action.description[figure.end :]):
            yield figure.size, units
    for part in json_records.tree(action.call.args).walk():
        units_beside = _union(read_units(str(value)) for name, value in part.fields if name.endswith("unit"))
        for name, value in part.fields:
            field_units = unit_of_field(name) or units_beside
            if not field_units and minor_units.is_money_field(name):
                field_units = currencies
            for figure in values(str(value)):
                units = figure.units or field_units
                if figure.kind == "number" and units:
                    yield figure.size, units


def _union(unit_sets: Iterable[Units]) -> Units:
    return frozenset().union(*unit_sets)
