"""Whether a record's whole numbers are money in minor units, as when 4350 means $43.50."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from babel.numbers import get_currency_precision

from hindgate.core.runtime.caching import recent
from hindgate.core.text.json_records import Record, words
from hindgate.core.text.sentences import sentences
from hindgate.policies.values.measures import Units

_CENTS = "cents?|centavos|c[eé]ntimos|centimes|centesimi|pence|pennies|paise"
_MINOR = "minor|(?:smallest|lowest)(?= (?:\\w+ )?(?:unit|denomination))"
_UNIT = rf"(?:{_CENTS}|(?P<minor>{_MINOR})|(?P<milli>milli-?units?)|(?P<micro>micros|micro-?units?))\b"
_IN_A_NAME = re.compile(rf"(?<!per )\b{_UNIT}(?: units?)?$|^cents?\b")
_DIVIDED = re.compile(
    r"\bdivid\w+ (?:\w+ ){0,4}(?:by|por|entre) (?P<divisor>100|1,?000|1,?000,?000)\b(?!,\d)", re.IGNORECASE
)
_EXPONENT = re.compile(r"(?:fraction digits|decimals|decimal places|exponent|currency minor unit)$")
_STATED = re.compile(
    rf"""\b(?:(?:in|en|em|as|are|returns?|gives?|uses?|takes?) (?:[\w']+ ){{0,2}}?|units?"?: ?"?){_UNIT}""",
    re.IGNORECASE,
)
_OF_ALL_AMOUNTS = re.compile(
    r'\bapi\b|tools|amount|price|value|mone|unit"?:|importe|monto|precio|valor|betr[aä]g|preis|montant|prix'
)
_DENIAL = re.compile(r"\b(?:not|never|no|unless|except|some|nunca|nicht|nie|jamais)\b|n't")
_CODE_NAME = re.compile(r"`(\w+)`|\b([a-z]*_\w+)")
_MONEY_FIELD = re.compile(r"\b(?:amount|(?:sub)?total|price|balance|cost|fee|tax|charge|refund|paid|due|value)")


@dataclass(frozen=True)
class Scale:
    """Whole numbers are money divided by `divisor`. Unless that is `certain`, they may also be plain amounts.

    With `fields`, it holds only for the fields of those names. A divisor of 0 stands for the currency's own.
    """

    divisor: int
    certain: bool
    fields: frozenset[str] = frozenset()


def _divisor(match: re.Match[str]) -> int:
    if match.re is _DIVIDED:
        return int(match["divisor"].replace(",", ""))
    return 1000 if match["milli"] else 1_000_000 if match["micro"] else 0 if match["minor"] else 100


@recent
def _statements(text: str) -> tuple[Scale, ...]:
    found = []
    for sentence in sentences(text) if _STATED.search(text) or _DIVIDED.search(text) else ():
        if match := _STATED.search(sentence) or _DIVIDED.search(sentence):
            lower, is_json = sentence.lower(), text.lstrip().startswith(("{", "["))
            names = frozenset() if is_json else frozenset(words("".join(each)) for each in _CODE_NAME.findall(sentence))
            is_general = bool(names or _OF_ALL_AMOUNTS.search(lower))
            found.append(Scale(_divisor(match), is_general and not _DENIAL.search(lower[: match.end()]), names))
    return tuple(found)


def stated(texts: Sequence[str], tool: str) -> Scale | None:
    """What the texts say of the unit of this tool's amounts. A statement that names the tool comes first."""
    found = [scale for text in texts for scale in _statements(text)]
    for scale in found:
        if words(tool) in scale.fields:
            return Scale(scale.divisor, scale.certain)
    return max(found, key=lambda scale: (not scale.fields, scale.certain), default=None)


def is_named(field: str) -> bool:
    """Whether a field's own name says that it is in minor units, as `paid_cents` does."""
    return bool(_IN_A_NAME.search(field))


def is_of_money(field: str) -> bool:
    """Whether a field's name suggests an amount of money."""
    return is_named(field) or bool(_MONEY_FIELD.search(field))


def of_field(name: str, record: Record, currency: Units, convention: Scale | None) -> Scale | None:
    """The scale of a whole number in this field: by its record, its name, what was stated, or a currency beside it."""
    exponents = [each for key, each in record.fields if _EXPONENT.search(key) and each in range(10)]
    if exponents and is_of_money(name) and not _EXPONENT.search(name):
        return Scale(10 ** int(exponents[0] or 0), certain=True) if exponents[0] else None
    if match := _IN_A_NAME.search(name):
        scale = Scale(_divisor(match), certain=True)
    elif convention and (not convention.fields or name in convention.fields):
        has_decimals = any(isinstance(each, float) and _MONEY_FIELD.search(key) for key, each in record.fields)
        scale = Scale(convention.divisor, convention.certain and not has_decimals)
    elif currency and _MONEY_FIELD.search(name):
        scale = Scale(0, certain=False)
    else:
        return None
    own_divisor = 10 ** get_currency_precision(min(currency)) if len(currency) == 1 else 100
    if own_divisor == 1 and scale.divisor <= 100:  # the yen has no cents
        return None
    return Scale(scale.divisor or own_divisor, scale.certain)
