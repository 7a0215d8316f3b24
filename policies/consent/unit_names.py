"""What customers call currencies and measures, in many languages."""

# ruff: noqa: RUF001

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator

from babel import Locale
from babel.units import format_unit

from hindgate.core.text.sentences import STOP_WORDS
from hindgate.policies.values import values
from hindgate.policies.values.measures import CURRENCIES, SYMBOLS, Units, read_units

DOLLARS = read_units("dollar")
_POUNDS = frozenset(["GBP", "EGP", "lb"])
_CROWNS = frozenset(["SEK", "NOK", "DKK", "ISK", "CZK"])

# What customers call a currency. These names only ever withhold a consent.
_NAMES: dict[Units, str] = {
    DOLLARS: "dollar dólar dolar dólares dolares dollari dollaro dolarów buck доллар долар دولار डॉलर ドル 달러",
    read_units("USD"): "usd 美元 美金",
    read_units("EUR"): "euro eur euroa avro евро євро ευρώ يورو יורו यूरो 欧元 歐元 ユーロ 유로 ยูโร",
    _POUNDS: "pound quid sterling gbp sterline sterlin pfund funtów фунт جنيه 英镑 英鎊 ポンド 파운드",
    read_units("yen"): "yen jpy иен 日本円 日元 엔화",
    read_units("yuan"): "yuan rmb renminbi cny юан 人民币 人民幣",
    read_units("franc"): "franc franken franchi francos франк",
    read_units("peso"): "peso",
    read_units("rupee"): "rupee rupaye inr रुपये रुपए",
    _CROWNS: "krona kronor krone kroner kronen korun",
    read_units("PLN"): "zł złoty złotych złote zloty zlotych pln",
    read_units("RUB"): "ruble rouble руб рубл ₽",
    read_units("UAH"): "hryvnia грн гривн гривен ₴",
    read_units("TRY"): "lira ₺",
    read_units("BRL"): "reais brl",
    read_units("HUF"): "forint huf",
    read_units("ILS"): "shekel שקל",
    read_units("THB"): "baht บาท ฿",
    read_units("IDR"): "rupiah",
    frozenset(["AED", "MAD"]): "dirham درهم",
    frozenset(["SAR", "QAR", "OMR", "IRR"]): "riyal rial ريال",
    frozenset(["bitcoin"]): "bitcoin btc ₿",
    **{read_units(code): code.lower() for code in ("CAD", "AUD", "NZD", "CHF", "MXN", "SGD", "HKD")},
}
# These are also ordinary words, so they count only straight after a figure.
_NAMES_AFTER_A_FIGURE: dict[Units, str] = {
    _POUNDS: "libra livre",
    frozenset(["cents"]): "¢ p pence centavo centime céntimo centesimi",
    _CROWNS: "kr kč crown",
    read_units("KRW"): "won 원",
    read_units("JPY"): "円 엔",
    frozenset(["CNY", "TWD", "HKD"]): "元",
    read_units("TRY"): "tl",
    read_units("RON"): "lei",
    read_units("ZAR"): "rand",
    read_units("PEN"): "soles",
    read_units("VND"): "đồng dong",
    frozenset(["points"]): "point pts punto ponto punkte punti credit token баллов ポイント 积分 포인트",
}

# Babel knows what these measures are called in these languages.
_MEASURES = {
    "duration": "minute hour day week month year",
    "length": "millimeter centimeter meter kilometer inch foot mile",
    "mass": "milligram gram kilogram ounce pound ton tonne",
    "volume": "milliliter liter gallon",
    "digital": "megabyte gigabyte terabyte",
    "concentr": "percent",
}
_LANGUAGES = "ar cs da de el en es fi fr he hi hu id it ja ko nb nl pl pt ro ru sv th tr uk vi zh"
_LATIN = "[a-z\u00df-\u024f]"
_CYRILLIC = "[\u0400-\u04ff]"
_CASE_ENDING = "(?:[аыиеуья]|ов|ів|ей|[ая]х|[ая]ми)?"


def _by_name(table: dict[Units, str]) -> dict[str, Units]:
    """Return a table turned around: {euros: "euro eur"} gives {"euro": euros, "eur": euros}."""
    return {name: units for units, names in table.items() for name in names.split()}


def _word_pattern(name: str) -> str:
    """Return a regular expression for a name as a whole word, with any plural or case ending.

    In a script other than Latin or Cyrillic it matches anywhere, since words may have no spaces.
    """
    if re.match(_LATIN, name):
        return f"(?<!{_LATIN}){re.escape(name)}(?=s?(?!{_LATIN}))"
    if re.match(_CYRILLIC, name):
        return f"(?<!{_CYRILLIC}){re.escape(name)}(?={_CASE_ENDING}(?!{_CYRILLIC}))"
    return re.escape(name)


@functools.cache
def _currency_names() -> dict[str, Units]:
    """Return the lower-case names and signs that mean a currency wherever they stand."""
    names = _by_name(_NAMES)
    for sign, units in SYMBOLS.items():
        if not sign[0].isalpha() or sign.endswith("$"):
            names[sign.lower()] = units
    for code, name in _english_names().items():
        if " " in name:
            names[name] = read_units(code)
    return names


def _english_names() -> dict[str, str]:
    """Return each currency's English name by its code, as in {"CAD": "canadian dollar"}."""
    return {code: name.lower() for code, name in Locale("en").currencies.items() if code in CURRENCIES}


@functools.cache
def _unit_names() -> dict[str, Units]:
    """Return the lower-case words that mean a currency or a measure straight after a figure."""
    names: dict[str, Units] = defaultdict(frozenset, _currency_names())
    for code, name in _english_names().items():
        names[name.split()[-1]] |= read_units(code)
    for dimension, measures in _MEASURES.items():
        for measure, language in itertools.product(measures.split(), _LANGUAGES.split()):
            for name in _translations(f"{dimension}-{measure}", language):
                names[name] |= read_units(measure) or frozenset([measure])
    for name, units in _by_name(_NAMES_AFTER_A_FIGURE).items():
        names[name] |= units
    return dict(names)


def _translations(babel_unit: str, language: str) -> Iterator[str]:
    """Yield a language's words for a unit such as "mass-gram", except stop words and the like.

    A word of one or two ASCII letters is left out too, since it could mean something else.
    """
    for count in (1, 2, 5):  # some languages have several plurals
        name = format_unit(count, babel_unit, locale=language).lower().strip("0123456789 \xa0")
        is_too_short = len(name) <= 2 and name.isascii()
        if name not in STOP_WORDS and not is_too_short:
            yield name


def unit_at_start(text: str) -> Units:
    """Return the currency or measure that a text starts with, or an empty set."""
    start = text.lstrip().lower()
    for name in sorted(filter(start.startswith, _unit_names()), key=len, reverse=True):
        if re.match(_word_pattern(name), start):
            return _unit_names()[name]
    return frozenset()


def currencies_in(text: str) -> Iterator[tuple[str, Units]]:
    """Yield each currency name or amount of money in a text, with the codes that it may mean."""
    remainder = text.lower()
    names = [name for name in _currency_names() if name in remainder]
    for name in sorted(names, key=len, reverse=True):  # so "canadian dollar" is not also "dollar"
        remainder, count = re.subn(_word_pattern(name), " ", remainder)
        if count:
            yield name, _currency_names()[name]
    yield from ((value.written, value.units) for value in values(text) if value.is_money)


def unit_of_field(name: str) -> Units:
    """Return the unit that ends a field's name, as in "weight kg" or "days", or an empty set."""
    last_word = name.rpartition(" ")[2]
    if len(last_word) < 2:
        return frozenset()
    return read_units(last_word) or _currency_names().get(last_word, frozenset())
