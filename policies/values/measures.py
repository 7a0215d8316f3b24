"""Currencies and units: how they are spelt, and how one converts to another."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from babel import Locale
from babel.core import get_global

Units = frozenset[str]
"""What a spelling may mean: "$" is any dollar or peso, "m" a metre or a minute. Empty for none."""

MINUTES_PER_DAY = 24 * 60
SECONDS_PER_DAY = 24 * 60 * 60

_ENGLISH = Locale("en")
CURRENCIES: Units = frozenset(
    code
    for currencies in get_global("territory_currencies").values()
    for code, _, withdrawn_on, is_legal_tender in currencies
    if is_legal_tender and not withdrawn_on
)

# One text for each dimension, with commas between its units. A unit is its size, its name, and
# then its other spellings.
_DIMENSIONS = (
    "0.001 ms millisecond, 1 second sec s, 60 minute min m, 3600 hour hr h, 86400 day night, 604800 week wk,"
    "2592000 month mo, 31536000 year yr, 315360000 decade",
    "0.001 mm millimeter millimetre, 0.01 cm centimeter centimetre, 1 meter metre m, 1000 km kilometer kilometre,"
    "0.0254 inch inche, 0.3048 foot feet ft, 0.9144 yard yd, 1609.344 mile mi",
    "0.000001 mcg \u00b5g \u03bcg microgram, 0.001 mg milligram, 1 gram g, 1000 kg kilogram kilo,"
    "28.3495 oz ounce, 453.592 lb pound",
    "1 ml milliliter millilitre, 1000 liter litre l, 3785.41 gallon gal, 240 cup, 15 tbsp tablespoon, 5 tsp teaspoon",
    "1 kb kilobyte, 1000 mb megabyte, 1000000 gb gigabyte, 1000000000 tb terabyte",
    "1 kbps, 1000 mbps, 1000000 gbps",
    "1 kph km/h, 1.609344 mph",
    "1 watt, 1000 kw kilowatt",
    "1 % percent pct percentage, 0.01 bps",
)
_TIME_DIMENSION = 0
_FOREIGN_PERIOD_NAMES = {
    "minute": "minuto minuten minuti",
    "hour": "hora heure stunde stunden",
    "day": "d\u00eda dia jour tage tagen giorni",
    "week": "semana semaine woche wochen",
    "month": "mes meses m\u00eas mois monat monate monaten",
    "year": "a\u00f1o ano ans ann\u00e9e jahr jahre jahren",
}


class _UnitSize(NamedTuple):
    """What a unit measures, as a position in `_DIMENSIONS`, and its size within that dimension."""

    dimension: int
    size: Decimal


def _read_dimensions() -> tuple[dict[str, _UnitSize], dict[str, Units]]:
    """Return the size of each unit in `_DIMENSIONS`, and the units that each spelling may mean."""
    sizes: dict[str, _UnitSize] = {}
    units_by_spelling: dict[str, Units] = {}
    for dimension, definitions in enumerate(_DIMENSIONS):
        for definition in definitions.split(","):
            size, unit, *other_spellings = definition.split()
            sizes[unit] = _UnitSize(dimension, Decimal(size))
            for spelling in (unit, *other_spellings):
                units_by_spelling[spelling] = units_by_spelling.get(spelling, frozenset()) | {unit}
    return sizes, units_by_spelling


def _currencies_called(word: str) -> Units:
    """Return the codes of the currencies whose English name ends in a word such as "dollar"."""
    return frozenset(code for code in CURRENCIES if _ENGLISH.currencies.get(code, "").lower().endswith(f" {word}"))


_SIZES, SPELLINGS = _read_dimensions()
FOREIGN_PERIODS = {name: SPELLINGS[unit] for unit, names in _FOREIGN_PERIOD_NAMES.items() for name in names.split()}
FOREIGN_PERCENT = ("prozent", "procent", "por ciento", "por cento", "per cento", "pour cent", "pourcent")
SPELLINGS |= FOREIGN_PERIODS | dict.fromkeys(FOREIGN_PERCENT, SPELLINGS["%"])
SPELLINGS |= dict.fromkeys(["celsius", "\u00b0c", "degrees celsius"], frozenset(["celsius"]))
SPELLINGS |= dict.fromkeys(["fahrenheit", "\u00b0f", "degrees fahrenheit"], frozenset(["fahrenheit"]))

_CURRENCY_WORDS = ("dollar", "peso", "rupee", "franc", "yen", "yuan", "krona", "krone")
SPELLINGS |= {word: _currencies_called(word) for word in _CURRENCY_WORDS}
SPELLINGS |= {code.lower(): frozenset([code]) for code in ("USD", "EUR", "GBP")}
SPELLINGS |= {"euro": SPELLINGS["eur"], "buck": SPELLINGS["dollar"], "pound": frozenset(["GBP", "lb"])}
SPELLINGS |= dict.fromkeys(["d\u00f3lar", "d\u00f3lares", "dolares"], SPELLINGS["dollar"])
SPELLINGS |= {"soles": frozenset(["PEN"]), "reais": frozenset(["BRL"]), "franken": SPELLINGS["franc"]}

SYMBOLS: dict[str, Units] = {code: frozenset([code]) for code in CURRENCIES}
SYMBOLS |= {
    symbol: frozenset([code])
    for code, symbol in _ENGLISH.currency_symbols.items()
    if code in CURRENCIES and not symbol[-1].isalpha()
}
SYMBOLS |= {
    "$": SPELLINGS["dollar"] | SPELLINGS["peso"],
    "US$": SYMBOLS["USD"],
    "S/": SYMBOLS["PEN"],
    "S/.": SYMBOLS["PEN"],
    "\u00a5": frozenset(["JPY", "CNY"]),
}


def read_units(word: str) -> Units:
    """Return the units that a word or symbol may mean, singular or plural. Empty for no unit."""
    lower = word.lower()
    if units := SYMBOLS.get(word) or SPELLINGS.get(lower):
        return units
    if len(lower) > 2:
        return SPELLINGS.get(lower.removesuffix("s"), frozenset())
    return frozenset()


def unit_seconds(units: Units) -> Decimal | None:
    """Return how many seconds the unit lasts, or None if it is no unit of time."""
    for unit in units:
        if unit in _SIZES and _SIZES[unit].dimension == _TIME_DIMENSION:
            return _SIZES[unit].size
    return None


def convert(amount: Decimal, from_units: Units, to_units: Units) -> Iterator[Decimal]:
    """Yield the amount in each of `to_units` that measures the same thing in another unit.

    Currencies do not convert.
    """
    if "celsius" in from_units and "fahrenheit" in to_units:
        yield amount * 9 / 5 + 32
    if "fahrenheit" in from_units and "celsius" in to_units:
        yield (amount - 32) * 5 / 9
    for from_unit in from_units & _SIZES.keys():
        for to_unit in to_units & _SIZES.keys():
            if from_unit != to_unit and _SIZES[from_unit].dimension == _SIZES[to_unit].dimension:
                yield amount * _SIZES[from_unit].size / _SIZES[to_unit].size
