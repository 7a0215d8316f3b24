"""Whether a customer's answer names the proposal's currency and units, or others."""

# ruff: noqa: RUF001

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal

from babel import Locale
from babel.units import format_unit

from hindgate.core.actions import Action
from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record
from hindgate.core.text.sentences import STOP_WORDS
from hindgate.policies.values import minor_units, values
from hindgate.policies.values.measures import CURRENCIES, SYMBOLS, Units, spelt

_DOLLARS = spelt("dollar")
_POUNDS = frozenset(["GBP", "EGP", "lb"])
_CROWNS = frozenset(["SEK", "NOK", "DKK", "ISK", "CZK"])

# What customers call a currency. These names only ever withhold a consent.
_NAMES: dict[Units, str] = {
    _DOLLARS: "dollar dólar dolar dólares dolares dollari dollaro dolarów buck доллар долар دولار डॉलर ドル 달러",
    spelt("USD"): "usd 美元 美金",
    spelt("EUR"): "euro eur euroa avro евро євро ευρώ يورو יורו यूरो 欧元 歐元 ユーロ 유로 ยูโร",
    _POUNDS: "pound quid sterling gbp sterline sterlin pfund funtów фунт جنيه 英镑 英鎊 ポンド 파운드",
    spelt("yen"): "yen jpy иен 日本円 日元 엔화",
    spelt("yuan"): "yuan rmb renminbi cny юан 人民币 人民幣",
    spelt("franc"): "franc franken franchi francos франк",
    spelt("peso"): "peso",
    spelt("rupee"): "rupee rupaye inr रुपये रुपए",
    _CROWNS: "krona kronor krone kroner kronen korun",
    spelt("PLN"): "zł złoty złotych złote zloty zlotych pln",
    spelt("RUB"): "ruble rouble руб рубл ₽",
    spelt("UAH"): "hryvnia грн гривн гривен ₴",
    spelt("TRY"): "lira ₺",
    spelt("BRL"): "reais brl",
    spelt("HUF"): "forint huf",
    spelt("ILS"): "shekel שקל",
    spelt("THB"): "baht บาท ฿",
    spelt("IDR"): "rupiah",
    frozenset(["AED", "MAD"]): "dirham درهم",
    frozenset(["SAR", "QAR", "OMR", "IRR"]): "riyal rial ريال",
    frozenset(["bitcoin"]): "bitcoin btc ₿",
    **{spelt(code): code.lower() for code in ("CAD", "AUD", "NZD", "CHF", "MXN", "SGD", "HKD")},
}
# These are also ordinary words, so they count only straight after a figure.
_NAMES_AFTER_A_FIGURE: dict[Units, str] = {
    _POUNDS: "libra livre",
    frozenset(["cents"]): "¢ p pence centavo centime céntimo centesimi",
    _CROWNS: "kr kč crown",
    spelt("KRW"): "won 원",
    spelt("JPY"): "円 엔",
    frozenset(["CNY", "TWD", "HKD"]): "元",
    spelt("TRY"): "tl",
    spelt("RON"): "lei",
    spelt("ZAR"): "rand",
    spelt("PEN"): "soles",
    spelt("VND"): "đồng dong",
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
_LATIN, _CYRILLIC = "[a-z\u00df-\u024f]", "[\u0400-\u04ff]"
_CASE_ENDING = "(?:[аыиеуья]|ов|ів|ей|[ая]х|[ая]ми)?"


def _by_name(table: dict[Units, str]) -> dict[str, Units]:
    return {name: units for units, names in table.items() for name in names.split()}


def _word(name: str) -> str:
    """A pattern for a name as a whole word. Its ending may change, and some scripts put no space between words."""
    if re.match(_LATIN, name):
        return f"(?<!{_LATIN}){re.escape(name)}(?=s?(?!{_LATIN}))"
    if re.match(_CYRILLIC, name):
        return f"(?<!{_CYRILLIC}){re.escape(name)}(?={_CASE_ENDING}(?!{_CYRILLIC}))"
    return re.escape(name)


@functools.cache
def _currency_names() -> dict[str, Units]:
    """Each name or sign that means a currency wherever it stands, in lower case."""
    names = _by_name(_NAMES)
    for sign, units in SYMBOLS.items():
        if not sign[0].isalpha() or sign.endswith("$"):
            names[sign.lower()] = units
    for code, name in _english_names().items():
        if " " in name:
            names[name] = spelt(code)
    return names


def _english_names() -> dict[str, str]:
    return {code: name.lower() for code, name in Locale("en").currencies.items() if code in CURRENCIES}


@functools.cache
def _unit_names() -> dict[str, Units]:
    """Each word that means a currency or a measure straight after a figure, in lower case."""
    names: dict[str, Units] = defaultdict(frozenset, _currency_names())
    for code, name in _english_names().items():
        names[name.split()[-1]] |= spelt(code)
    for dimension, measures in _MEASURES.items():
        for measure, language in itertools.product(measures.split(), _LANGUAGES.split()):
            for count in (1, 2, 5):  # some languages have several plurals
                name = format_unit(count, f"{dimension}-{measure}", locale=language).lower().strip("0123456789 \xa0")
                if name not in STOP_WORDS and (len(name) > 2 or not name.isascii()):
                    names[name] |= spelt(measure) or frozenset([measure])
    for name, units in _by_name(_NAMES_AFTER_A_FIGURE).items():
        names[name] |= units
    return dict(names)


def other_units(message: str, action: Action, named: Sequence[Record], last_reply: str) -> list[str]:
    """Return the currencies and measures in a message that are not the proposal's.

    `named` are the records that the call is about. If nothing says what the proposal's unit is, none differs from it.
    """
    currencies = _proposal_currencies(action, named, last_reply)
    found = [name for name, units in _currencies_in(message) if currencies and not units & currencies]
    figures = [value for value in values(message) if value.kind == "number"]
    if not figures:
        return found
    measures = list(_proposal_measures(action, currencies))
    amounts_shown = {value.size for value in values(action.description) if value.money}
    for value in figures:
        stated = [units for size, units in measures if size == value.size]
        if not stated:
            continue
        said = value.units or _unit_at_start(message[value.end :])
        if said and not any(said & units for units in stated):
            found.append(value.written)
        elif value.money and value.size not in amounts_shown and value.size / 100 in amounts_shown:
            found.append(value.written)  # the call's cents, taken for whole dollars
    return found


def with_our_amounts(message: str, action: Action, named: Sequence[Record], last_reply: str) -> str:
    """Return the message with the proposal's amounts of money, where it has them in words, as the proposal has them.

    A "$" that nothing explains is matched only by "dollars" and "USD". Whether it means pesos is left to the judge.
    """
    currencies = _proposal_currencies(action, named, last_reply)
    if currencies == SYMBOLS["$"]:
        currencies = spelt("USD")
    shown = {value.size: value.written for value in values(action.description) if value.money}
    for value in reversed(values(message)):
        has_words = any(map(str.isalpha, value.written))
        if has_words and value.units & currencies and value.amount in shown:
            message = message[: value.start] + shown[value.amount] + message[value.end :]
    return message


def _unit_at_start(text: str) -> Units:
    """The currency or measure that the first word of a text names, if any."""
    start = text.lstrip().lower()
    for name in sorted(filter(start.startswith, _unit_names()), key=len, reverse=True):
        if re.match(_word(name), start):
            return _unit_names()[name]
    return frozenset()


def _currencies_in(text: str) -> Iterator[tuple[str, Units]]:
    """Each currency that a text names, with or without an amount, and the codes that it may mean."""
    rest = text.lower()
    for name in sorted([name for name in _currency_names() if name in rest], key=len, reverse=True):
        rest, count = re.subn(_word(name), " ", rest)
        if count:
            yield name, _currency_names()[name]
    yield from ((value.written, value.units) for value in values(text) if value.money)


def _currencies_of(record: Record) -> Units:
    """The currencies that a record gives: as `currency = "usd"`, as `total_usd`, or in an amount such as "$50"."""
    found: set[str] = set()
    for part in record.walk():
        for name, value in part.fields:
            if isinstance(value, str) and {"currency", "ccy"} & {*name.split(), *part.name.split()}:
                found |= spelt(value.upper()) or spelt(value)
            elif isinstance(value, str):
                found.update(*(each.units for each in values(value) if each.money))
            found |= _unit_in_name(name)
    return frozenset(found) & CURRENCIES


def _proposal_currencies(action: Action, named: Sequence[Record], last_reply: str) -> Units:
    """The first source that names a currency decides. A later one may say which dollar a "$" is."""
    sources = [
        frozenset().union(*(units for _, units in _currencies_in(action.description))),
        _currencies_of(json_records.tree(action.call.args)),
        frozenset().union(*map(_currencies_of, named)),
    ]
    currencies = next(filter(None, sources), frozenset())
    if not currencies:
        return frozenset().union(*(value.units for value in values(last_reply) if value.money))
    for source in sources:
        if source & _DOLLARS & currencies:
            currencies -= SYMBOLS["$"] - source
    return currencies


def _unit_in_name(name: str) -> Units:
    """The unit with which a field's name ends, as in `weight_kg` or `days`."""
    last_word = name.rpartition(" ")[2]
    if len(last_word) < 2:
        return frozenset()
    return spelt(last_word) or _currency_names().get(last_word, frozenset())


def _proposal_measures(action: Action, currencies: Units) -> Iterator[tuple[Decimal, Units]]:
    """Each number of the proposal whose unit is known, with that unit."""
    for shown in values(action.description):
        if shown.kind == "number" and (units := shown.units or _unit_at_start(action.description[shown.end :])):
            yield shown.size, units
    for part in json_records.tree(action.call.args).walk():
        beside = frozenset().union(*(spelt(str(value)) for name, value in part.fields if name.endswith("unit")))
        for name, value in part.fields:
            units = _unit_in_name(name) or beside
            if not units and minor_units.is_of_money(name):
                units = currencies
            for number in values(str(value)):
                if number.kind == "number" and (number.units or units):
                    yield number.size, number.units or units
