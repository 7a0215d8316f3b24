"""Picks out the ids and the amounts of a call, by their names, their shapes and the tool's schema."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from hindgate.core.text.json_records import name_as_words
from hindgate.core.values import Json
from hindgate.policies.values import minor_units, values
from hindgate.policies.values.measures import CURRENCIES
from hindgate.policies.wording import money, text
from hindgate.policies.wording.arguments import Schema

# The last word of a name.
_ID_WORD = re.compile(r"(?:id|uuid|sku|iban)s?")
_MAYBE_ID_WORD = re.compile(r"(?:account|code|key|ref|reference|number|no|token|phone)s?")
_MONEY_WORD = re.compile(
    r"(?:amount|(?:sub)?total|price|cost|fee|fare|tax|charge|refund|credit|payment|paid|tip|discount|balance|deposit"
    r"|budget|offer|bid|dollar|euro|monto|importe|precio|valor|betrag|preis|montant|prix|importo|prezzo)s?"
)
_MINOR_UNIT_WORD = re.compile(r"\b(?:cent|pence|penn|paise|minor|smallest|lowest|milli|micro|100\b)", re.IGNORECASE)
_TIME_WORD = re.compile(r"\b(?:date|day|month|year|time|timestamp|period|dob|at|on)s?\b")
_KEYWORD_LISTS = ("tags", "labels", "keywords")
# "W123", "#1001", "card_4417", "60621" or "ann@example.com", but not "2XL", "v2" or "500mg".
_ID_SHAPE = re.compile(r"(?=(?:\D*\d){3})[#A-Za-z][\w-]*|\d{5,}|[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_SERIES = re.compile(r"[A-Z]{1,4}")  # the "RE" of "RE 2026/0412"
_PLAIN_NUMBER = re.compile(r"-?\d{1,24}(?:\.\d{1,24})?")
_LONGEST_ID = 200
_LOWEST_NUMBER_THAT_IS_AN_ID = 100  # a `number` of 2 is more likely to be a count

Kind = Literal["id", "amount", "other"]


class Argument(NamedTuple):
    """One text or number in a call's arguments, at any depth.

    Attributes:
        path: The keys and positions that lead to it, such as ("payments", 0, "amount").
        fields: The object that holds it, which may name its currency.
        description: What the tool's schema says of it.
    """

    path: tuple[str | int, ...]
    value: str | int | float
    kind: Kind
    fields: Json
    description: str = ""

    @property
    def name(self) -> str:
        """Its own key as words, such as "order id"."""
        return name_as_words(self.keys[-1])

    @property
    def keys(self) -> tuple[str, ...]:
        """The path without its positions, which the members of one list have in common."""
        return tuple(step for step in self.path if isinstance(step, str))

    @property
    def place(self) -> str:
        """The path as text, such as "payments[0].amount". A key that may be data is left out."""
        steps = []
        for step in self.path:
            if isinstance(step, int):
                steps.append(f"[{step}]")
            elif text.is_name(step) and not _ID_SHAPE.fullmatch(step):
                steps.append(f".{step}")
        return "".join(steps).removeprefix(".")


def find_arguments(args: Json, parameters: Json) -> list[Argument]:
    """Return each text and number of a call, with its kind. `parameters` is its JSON Schema, or {}."""
    schema = Schema((parameters,), parameters)
    return [argument for name in args for argument in _walk(args[name], (name,), schema.of_field(name), args)]


def _walk(value: Any, path: tuple[str | int, ...], schema: Schema, fields: Json) -> Iterator[Argument]:
    """Yield the texts and numbers in a value, and those of its keys that look like ids."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if key not in schema.field_names() and _ID_SHAPE.fullmatch(key):
                yield Argument(path, key, "id", fields)
            yield from _walk(inner, (*path, key), schema.of_field(key), value)
    elif isinstance(value, list | tuple):
        for position, inner in enumerate(value):
            yield from _walk(inner, (*path, position), schema.of_items(), fields)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        argument = Argument(path, value, "other", fields, schema.own("description"))
        if not _is_offered_by(schema, value):
            argument = argument._replace(kind=_kind_of(argument))
        yield argument


def _is_offered_by(schema: Schema, value: object) -> bool:
    """Return whether the value is the schema's own: its default, its constant or one of its enum."""
    options = [option for enum in schema.find("enum") for option in enum]
    return value in [*options, *schema.find("const"), *schema.find("default")]


def _kind_of(argument: Argument) -> Kind:
    """Return whether an argument is an amount, an id, or something else such as a count or prose."""
    if as_amount(argument.value) is not None and _holds_money(argument):
        return "amount"
    return "id" if _holds_an_id(argument.name, argument.value) else "other"


def _holds_money(argument: Argument) -> bool:
    """Return whether an argument's name, its description or what is beside it shows it to be money."""
    names = [name_as_words(key) for key in argument.keys]
    if names[-1] == "value":  # as in {"amount": {"value": 12.5, "currency": "EUR"}}
        return "currency" in argument.fields or any(map(names_money, names[-2:-1]))
    return names_money(names[-1]) or is_in_minor_units(argument) or names_a_currency(argument.description)


def is_in_minor_units(argument: Argument) -> bool:
    """Return whether an argument's name or description leaves no doubt that it is in cents."""
    return money.as_money(argument.name, argument.value, argument.description, argument.fields) is not None


def is_in_whole_units(argument: Argument) -> bool:
    """Return whether an argument's name or description gives its currency, and nothing of cents."""
    if _MINOR_UNIT_WORD.search(f"{argument.name} {argument.description}"):
        return False
    last_word = argument.name.rpartition(" ")[2]
    is_named = last_word.upper() in CURRENCIES or last_word in ("dollars", "euros")
    return is_named or names_a_currency(argument.description)


def names_a_currency(description: str) -> bool:
    """Return whether an argument's description has words such as "in USD" or "in euros"."""
    units = re.findall(r"\bin (?:US )?(\w+)", description)
    return any(unit in CURRENCIES or unit.lower() in ("dollars", "euros") for unit in units)


def names_money(name: str) -> bool:
    """Return whether a name, as words, is that of an amount: "fee usd", but not "total bags"."""
    words = name.split() or [""]
    if minor_units.names_minor_units(name) or _MONEY_WORD.fullmatch(words[-1]):
        return True
    is_qualified = words[-1].upper() in CURRENCIES or "per" in words or words[-1] == "due"
    return (is_qualified and any(map(_MONEY_WORD.fullmatch, words))) or words[0] == "amount"


def names_an_id(name: str) -> bool:
    """Return whether a name, as words, is that of an id or may be: "order id" or "zip code"."""
    last_word = name.rpartition(" ")[2]
    return bool(_ID_WORD.fullmatch(last_word) or _MAYBE_ID_WORD.fullmatch(last_word))


def _holds_an_id(name: str, value: str | int | float) -> bool:
    """Return whether a value is an id, by its name as words or else by its shape."""
    written = str(value)
    is_new_by_design = name.startswith("idempotency")
    if is_new_by_design or not any(character.isalnum() for character in written):
        return False
    if _ID_WORD.fullmatch(name.rpartition(" ")[2]):
        return True
    if not isinstance(value, str):
        return names_an_id(name) and value >= _LOWEST_NUMBER_THAT_IS_AN_ID
    if len(written) > _LONGEST_ID:
        return False
    if names_an_id(name):  # but "US" is a `country_code`, and a `reference` may be a sentence
        words = [word for word in written.split() if not _SERIES.fullmatch(word)]
        return 2 * sum(bool(re.search(r"\d", word)) for word in words) > len(words)
    if not _ID_SHAPE.fullmatch(written) or _TIME_WORD.search(name) or name in _KEYWORD_LISTS:
        return False
    return not any(found.kind in ("date", "time") for found in values(written))


def as_amount(value: object) -> Decimal | None:
    """Return the size of a number, or of a text such as "12.50" or "$12.50". Otherwise None."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    if not isinstance(value, str) or _PLAIN_NUMBER.fullmatch(value):
        amount = Decimal(str(value))
        return amount.copy_abs() if amount.is_finite() else None
    if len(value) > _LONGEST_ID:
        return None
    numbers = [number for number in values(value) if number.kind == "number" and number.written == value.strip()]
    return numbers[0].size if numbers else None
