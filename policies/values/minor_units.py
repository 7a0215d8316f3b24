"""Tells whether a record's whole numbers are money in minor units, as when 4350 means $43.50."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from babel.numbers import get_currency_precision

from hindgate.core.runtime.caching import recent
from hindgate.core.text.json_records import Record, name_as_words
from hindgate.core.text.sentences import sentences
from hindgate.policies.values.measures import Units

_CURRENCYS_OWN_DIVISOR = 0
_CENTS = "cents?|centavos|c[eé]ntimos|centimes|centesimi|pence|pennies|paise"
_MINOR = "minor|(?:smallest|lowest)(?= (?:\\w+ )?(?:unit|denomination))"
_UNIT = rf"(?:{_CENTS}|(?P<minor>{_MINOR})|(?P<milli>milli-?units?)|(?P<micro>micros|micro-?units?))\b"
# A field's name as words: "paid cents" or "amount minor units", but not "per cent".
_UNIT_IN_NAME = re.compile(rf"(?<!per )\b{_UNIT}(?: units?)?$|^cents?\b")
# "Divide each amount by 100"
_DIVISION_STATEMENT = re.compile(
    r"\bdivid\w+ (?:\w+ ){0,4}(?:by|por|entre) (?P<divisor>100|1,?000|1,?000,?000)\b(?!,\d)", re.IGNORECASE
)
# "All amounts are in cents", or `"unit": "cents"`
_UNIT_STATEMENT = re.compile(
    rf"""\b(?:(?:in|en|em|as|are|returns?|gives?|uses?|takes?) (?:[\w']+ ){{0,2}}?|units?"?: ?"?){_UNIT}""",
    re.IGNORECASE,
)
_EXPONENT_FIELD = re.compile(r"(?:fraction digits|decimals|decimal places|exponent|currency minor unit)$")
_ABOUT_ALL_AMOUNTS = re.compile(
    r'\bapi\b|tools|amount|price|value|mone|unit"?:|importe|monto|precio|valor|betr[aä]g|preis|montant|prix'
)
_DENIAL = re.compile(r"\b(?:not|never|no|unless|except|some|nunca|nicht|nie|jamais)\b|n't")
# The name of a tool or a field in a sentence: in backticks, or with an underscore.
_CODE_NAME = re.compile(r"`(\w+)`|\b([a-z]*_\w+)")
_MONEY_FIELD = re.compile(r"\b(?:amount|(?:sub)?total|price|balance|cost|fee|tax|charge|refund|paid|due|value)")


@dataclass(frozen=True)
class Scale:
    """A rule that whole numbers are money in minor units.

    Attributes:
        divisor: What to divide by, such as 100 for cents. 0 stands for the currency's own divisor.
        certain: If False, the numbers may also be plain amounts.
        fields: The names of the fields or tools that the rule is limited to. Empty for all.
    """

    divisor: int
    certain: bool
    fields: frozenset[str] = frozenset()


def _read_divisor(match: re.Match[str]) -> int:
    """Return the divisor for matched words such as "in cents" (100) or "divide by 1,000" (1000)."""
    if match.re is _DIVISION_STATEMENT:
        return int(match["divisor"].replace(",", ""))
    if match["milli"]:
        return 1000
    if match["micro"]:
        return 1_000_000
    if match["minor"]:
        return _CURRENCYS_OWN_DIVISOR
    return 100


def _find_statement(text: str) -> re.Match[str] | None:
    """Return the match for words that say that amounts are in minor units, or None."""
    return _UNIT_STATEMENT.search(text) or _DIVISION_STATEMENT.search(text)


@recent
def _read_scales(text: str) -> tuple[Scale, ...]:
    """Return a scale for each sentence that speaks of minor units: "All amounts are in cents".

    It is certain only if the sentence is about amounts or names its fields, and has no denial.
    """
    if not _find_statement(text):
        return ()
    is_json = text.lstrip().startswith(("{", "["))
    scales = []
    for sentence in sentences(text):
        statement = _find_statement(sentence)
        if not statement:
            continue
        names: frozenset[str] = frozenset()
        if not is_json:
            names = frozenset(name_as_words(quoted or bare) for quoted, bare in _CODE_NAME.findall(sentence))
        lower = sentence.lower()
        is_general = bool(names or _ABOUT_ALL_AMOUNTS.search(lower))
        is_denied = bool(_DENIAL.search(lower[: statement.end()]))
        scales.append(Scale(_read_divisor(statement), is_general and not is_denied, names))
    return tuple(scales)


def find_stated_scale(texts: Sequence[str], tool_name: str) -> Scale | None:
    """Return the scale that the texts state for a tool's amounts, or None if they state none.

    A statement that names the tool wins, then one about all fields, then one that is certain.
    """
    scales = [scale for text in texts for scale in _read_scales(text)]
    for scale in scales:
        if name_as_words(tool_name) in scale.fields:
            return Scale(scale.divisor, scale.certain)
    return max(scales, key=lambda scale: (not scale.fields, scale.certain), default=None)


def names_minor_units(field: str) -> bool:
    """Return whether a field's name, as words, says that it is in minor units: "paid cents"."""
    return bool(_UNIT_IN_NAME.search(field))


def is_money_field(field: str) -> bool:
    """Return whether a field's name, as words, suggests an amount of money."""
    return names_minor_units(field) or bool(_MONEY_FIELD.search(field))


def find_field_scale(field: str, record: Record, currency: Units, stated_scale: Scale | None) -> Scale | None:
    """Return the scale of a whole number in a field of a record, or None if it is a plain number.

    The first of these decides: an exponent in the record (`"decimals": 2`), the field's name, the
    stated scale, or a currency beside a field of money.
    """
    exponents = [value for name, value in record.fields if _EXPONENT_FIELD.search(name) and value in range(10)]
    if exponents and is_money_field(field) and not _EXPONENT_FIELD.search(field):
        if not exponents[0]:
            return None
        return Scale(10 ** int(exponents[0]), certain=True)

    if match := _UNIT_IN_NAME.search(field):
        scale = Scale(_read_divisor(match), certain=True)
    elif stated_scale and (not stated_scale.fields or field in stated_scale.fields):
        has_decimals = any(isinstance(value, float) and _MONEY_FIELD.search(name) for name, value in record.fields)
        scale = Scale(stated_scale.divisor, stated_scale.certain and not has_decimals)
    elif currency and _MONEY_FIELD.search(field):
        scale = Scale(_CURRENCYS_OWN_DIVISOR, certain=False)
    else:
        return None

    currency_divisor = 10 ** get_currency_precision(min(currency)) if len(currency) == 1 else 100
    if currency_divisor == 1 and scale.divisor <= 100:  # the yen has no cents
        return None
    return Scale(scale.divisor or currency_divisor, scale.certain)
