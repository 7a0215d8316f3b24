"""Writes an argument in minor units as money, where its name or its schema leaves no doubt."""

import re
from decimal import Decimal
from typing import NamedTuple

from babel.numbers import format_currency, get_currency_precision

from hindgate.core.text.json_records import name_as_words
from hindgate.core.values import Json
from hindgate.policies.values.measures import CURRENCIES
from hindgate.policies.wording.locales import locale_of, with_separators, with_wide_spaces

_CENT_DIGITS = 2
_UNIT = r"(?:(?P<cents>cents|pence|paise|centavos)|minor (?:currency )?units?|(?:the )?smallest currency unit)"
# A name as words: "cents", "fee in cents" or "amount minor units", but not "cents per mile".
_UNIT_ENDS_NAME = re.compile(rf"(?:^| )(?:in )?{_UNIT}$")
# The whole first sentence of a description: "The refund, in US cents (e.g. 1250)".
_UNIT_ENDS_SENTENCE = re.compile(
    rf"(?P<subject>[\w' ]*?)[ ,(]*\bin (?:(?:[a-z]{{2,3}}|euro) )?{_UNIT}\)?(?: ?\(.*|,? e\.g.*)?"
)
_SENTENCE_END = re.compile(r"(?<!e\.g)\.(?:\s|$)|[;\n]")
# As in "Dollars, not in cents" or "The price in euros or in cents".
_DOUBT = re.compile(r"\b(?:in|not|never|or|if|unless|than|stored|converted)\b|n't")


class Amount(NamedTuple):
    """An argument as money.

    Attributes:
        name: Its name as words, without the unit, such as "fee".
        text: Its value, such as "$12.50", or "12.50" if the call names no currency.
    """

    name: str
    text: str


def as_money(name: str, value: object, description: str, fields: Json, language: str = "en") -> Amount | None:
    """Return a whole number of minor units as money, or None if it may be anything else.

    Args:
        name: The argument's name.
        description: What the tool's schema says of it.
        fields: The object that holds it, which may name the currency.
    """
    if type(value) is not int:
        return None
    words = name_as_words(name)
    unit = _UNIT_ENDS_NAME.search(words) or _stated_unit(description)
    if not unit:
        return None
    currency = _currency(words, fields)
    digits = get_currency_precision(currency) if currency else None
    if unit["cents"] and digits is None:
        digits = _CENT_DIGITS
    # How many minor units make one depends on the currency, and the yen has no cents.
    if digits is None or (unit["cents"] and digits != _CENT_DIGITS):
        return None
    amount = Decimal(value).scaleb(-digits)
    if currency:
        text = with_wide_spaces(format_currency(amount, currency, locale=locale_of(language)))
    else:
        text = with_separators(f"{amount:,f}", language)
    return Amount(without_unit(words) or "amount", text)


def without_unit(words: str) -> str:
    """Return a name, given as words, without the minor unit at its end: "fee cents" gives "fee"."""
    return _UNIT_ENDS_NAME.sub("", words)


def _stated_unit(description: str) -> re.Match[str] | None:
    """Return the match for a description whose first sentence only says "... in cents", or None."""
    first_sentence = _SENTENCE_END.split(description.strip().lower())[0]
    match = _UNIT_ENDS_SENTENCE.fullmatch(first_sentence)
    return match if match and not _DOUBT.search(match["subject"]) else None


def _currency(words: str, fields: Json) -> str | None:
    """Return the code of an amount's currency, or None unless the call has exactly one for it.

    `words` is the amount's name, and `fields` is the object that holds it. A field such as
    `target_currency` may be about another amount, so the plain `currency` then counts for nothing.
    """
    codes = {name_as_words(key): value for key, value in fields.items() if "currency" in name_as_words(key)}
    if len(codes) != 1:
        return None
    code = str(codes.get("currency") or codes.get("currency code")).upper()
    other_codes = {word.upper() for word in words.split()} & CURRENCIES - {code}
    return code if code in CURRENCIES and not other_codes else None
