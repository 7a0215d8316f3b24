"""Every value of the evidence, with the record and field that it stands in."""

import functools
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from hindgate.core import records
from hindgate.core.evidence import Evidence
from hindgate.core.records import Record, Scalar
from hindgate.core.text import STOP_WORDS, recent, terms
from hindgate.policies.values import dates
from hindgate.policies.values import names as naming
from hindgate.policies.values.measures import CURRENCIES, SYMBOLS, Units, seconds, spelt
from hindgate.policies.values.reading import PERIODS, plain, values
from hindgate.policies.values.value import Value

_RATE = re.compile(rf"(?:/ ?|(?<![a-z])(?:an?|each|every|per)[ _])({PERIODS})")
_RATE_WORDS = {"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month", "/mo": "month"}
_RATE_WORDS |= {"yearly": "year", "annual": "year"}
_SHORT_DAY = re.compile(r"\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:s|rs?)?\b")
_ONE, _CENT = Decimal(1), Decimal("0.01")
_BREAK = re.compile(r"[.!?;] |\n")
_DECIMAL_KEY = re.compile(r'"([\w ]{0,20}\d\.\d[\w ]{0,20})":')
_REACH = 240
_ASKED_CHARS = 1000
_PRICED = frozenset(["per", "price", "cost", "fee", "rate", "charge"])
_CENTS = re.compile(r"_cents\W{1,4}$")


@dataclass(frozen=True, eq=False, slots=True)
class Held:
    """One value of the evidence.

    In a record, `label` is the field, `names` are the short texts of the record and of those around it, and `titles`
    are their ids and proper names, nearest first. In prose, `label` is the words before the value. `amount_like` says
    that a number could be money. `fields` say what sort of field it is: `unit_price`, and `standard` in an object
    of `prices`, are both a "price". `words` are the stems of its sentence or table row, or of its field and record.
    """

    value: Value
    label: str
    amount_like: bool = False
    record: Record | None = None
    names: frozenset[str] = frozenset()
    titles: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    words: frozenset[str] = frozenset()

    def is_named(self, said: frozenset[str]) -> bool:
        """Whether the phrases have the nearest title of its record."""
        return any(naming.spelling(title) in said for title in self.titles[:1])


@dataclass
class Source:
    """What one text holds.

    `counts` are the lengths of its lists, `lengths` those of the lists of objects inside a record, and `groups` the
    amounts that the members of a list have in one field.
    """

    held: list[Held] = field(default_factory=list)
    forms: set[str] = field(default_factory=set)
    counts: set[int] = field(default_factory=set)
    lengths: set[int] = field(default_factory=set)
    groups: list[list[Held]] = field(default_factory=list)
    text: str = ""


def _words(text: str, value: Value) -> frozenset[str]:
    before = _BREAK.split(text[max(0, value.start - _REACH) : value.start])[-1]
    after = _BREAK.split(text[value.end : value.end + _REACH])[0]
    return frozenset(word for word in terms(before + value.written + after) if word.isalpha())


def _prose(text: str) -> Iterator[Held]:
    for value in values(text):
        before, after = text[max(0, value.start - 40) : value.start], text[value.end : value.end + 20]
        if value.kind == "number" and _CENTS.search(before):
            value = replace(value, amount=value.amount / 100, step=value.step / 100)
        # "Suite 500" and "500 guests" are no amounts of money.
        noun = re.match(r"[ -]([A-Za-z]+)", after)
        counted = (noun and noun[1].lower() not in STOP_WORDS) or re.search(r"(?:\b[A-Z][a-z]+ |#)$", before)
        bare = value.kind == "number" and not value.units and (value.step < 1 or not (counted or value.spelt_out))
        yield Held(value, _BREAK.split(before)[-1], value.money or bare, words=_words(text, value))


def _number(name: str, number: float, currency: Units) -> Value:
    """A field's number, in the unit that its name gives: `paid_cents`, `fee_eur`, `used_gb`, but not `fee_per_gb`."""
    amount = Decimal(str(round(number, 6)))
    *before, last = name.split() or [""]
    if last == "cents":
        amount /= 100
    units = spelt(last) if before and before[-1] != "per" and len(last) > 1 else frozenset()
    if not before and last.endswith("s") and seconds(spelt(last)):
        units = spelt(last)
    elif not units <= CURRENCIES and units != {"%"} and not last.endswith("s") and not _PRICED.isdisjoint(before):
        units = frozenset()  # `price_month` is no number of months
    step = _ONE if isinstance(number, int) and last != "cents" else _CENT
    return Value("number", str(amount), amount=amount, units=units or currency, step=step)


@functools.lru_cache(maxsize=4096, typed=True)
def _field(name: str, scalar: Scalar, currency: Units) -> list[tuple[Value, bool, bool]]:
    """Each value in a field, whether it could be money, and whether it is all that the field holds."""
    if isinstance(scalar, str):
        return [(each.value, each.amount_like, len(each.value.written) >= len(scalar) - 2) for each in _prose(scalar)]
    if scalar is None or isinstance(scalar, bool) or not abs(scalar) < 1e20:
        return []
    value = _number(name, scalar, currency)
    return [(value, value.units <= CURRENCIES, True)]


def _add(
    source: Source, record: Record, around: frozenset[str], outer: Sequence[str], currency: Units
) -> dict[str, list[Held]]:
    """Add a record and those inside it. Returns its amounts by path, for the list that it may be a member of."""
    names, titles = around | naming.names(record), (*naming.titles(record), *outer)
    given = (str(value).upper() for name, value in record.fields if name.startswith("currency"))
    currency = SYMBOLS.get(next(given, ""), currency)
    amounts: dict[str, list[Held]] = defaultdict(list)
    members: dict[str, int] = defaultdict(int)
    ids = set(record.ids)
    for name, scalar in record.fields:
        members[name] += 1
        is_id = (name, scalar) in ids or (isinstance(scalar, str) and scalar.isdigit() and len(scalar) > 4)
        for value, amount_like, is_whole in _field(name, scalar, currency):
            if is_id or not is_whole:
                words = terms(f"{name} {str(scalar)[:_REACH]}")
                source.held.append(Held(value, name, amount_like and not is_id, words=words))
                continue
            fields = naming.heads(name, "" if ids else record.name)
            words = terms(" ".join([name, record.name, *titles[:1]]))
            source.held.append(Held(value, name, amount_like, record, names, titles, fields, words))
            if value.kind == "number" and (amount_like or not isinstance(scalar, str)):
                amounts[name].append(source.held[-1])
    inner: dict[str, list[Held]] = defaultdict(list)
    for child in record.children:
        members[child.name] += 1
        keyed = any(character.isdigit() for character in child.name)
        for path, held in _add(source, child, names, titles, currency).items():
            inner[f"{'' if keyed else child.name}.{path}"] += held
    source.counts |= {*members.values(), len(record.children)}
    source.lengths |= {members[child.name] for child in record.children if child.name}
    source.groups += [held for held in (*amounts.values(), *inner.values()) if len(held) > 1]
    return {path: held for path, held in (amounts | inner).items() if len(held) == 1}


@recent
def source(text: str) -> Source:
    """Read one text, as JSON if it is that. The result is shared, and must not be changed."""
    found = Source()
    if record := records.read(text):
        _add(found, record, frozenset(), (), frozenset())
        strings = (value for each in record.walk() for _, value in each.fields if isinstance(value, str))
        text = " ".join([text, *(each for each in strings if not each.isascii() or re.search(r'["\\\n]', each))])
        keys = {name for each in record.walk() for name in (each.name, *(name for name, _ in each.fields))}
        keys |= set(_DECIMAL_KEY.findall(text))
        found.held += [each for key in sorted(keys) if re.search(r"\d", key) for each in _prose(key)]
    else:
        found.held += _prose(text)
    found.text = " ".join(plain(text).split())
    lower = found.text.lower()
    found.forms = {form for each in found.held for form in each.value.gives}
    found.forms |= {word.strip(".-") for word in re.findall(r"[\w.-]+", lower)} | set(re.findall(r"-[\w-]+", lower))
    found.forms |= {f"per {period}" for period in _RATE.findall(lower)}
    found.forms |= {f"per {period}" for word, period in _RATE_WORDS.items() if word in lower}
    short = {day.lower() for day in _SHORT_DAY.findall(found.text)}
    found.forms |= {day for day in dates.WEEKDAYS if day[:3] in short}
    return found


@recent
def _ids_only(text: str) -> Source:
    whole = source(text)
    held = [
        each
        for each in whole.held
        if each.value.kind == "id" or (each.value.written.isdigit() and "id" in each.label.split())
    ]
    held = [replace(each, amount_like=False) for each in held]
    words = {word.lower() for word in re.findall(r"\b[A-Z]{5,8}\b", text)}
    return Source(held, {form for each in held for form in each.value.gives} | words)


def _only_echoes(item: Evidence) -> bool:
    """Whether a call gave back nothing, or its own words, and is not known to change anything."""
    if not item.call or item.write:
        return False
    sent = [item.call.args, *(each for each in item.call.args.values() if isinstance(each, str) and " " in each)]
    try:
        return json.loads(item.text) in (None, "", {}, *sent)
    except (ValueError, RecursionError):
        return item.text.strip() in ("", *sent)


class Known:
    """The evidence of one check. Later items come first."""

    def __init__(self, evidence: Sequence[Evidence]) -> None:
        self.sources: list[tuple[Evidence, Source]] = []
        self.asked: list[Source] = []
        """The user's words and the calls' arguments, which tell what the conversation is about."""
        for item in reversed(evidence):
            echoes = _only_echoes(item)
            self.sources.append((item, _ids_only(item.text) if echoes else source(item.text)))
            if item.origin == "user":
                self.asked.append(source(item.text))
            if item.at:
                self.sources.append((item, source(f"{item.at:%Y-%m-%d}")))
            if item.call and item.call.args:
                args = json.dumps(item.call.args, default=str, ensure_ascii=False)
                self.asked.append(source(args))
                self.sources.append((item, _ids_only(args) if echoes or item.status != "executed" else source(args)))
        self.item = {each: item for item, read in reversed(self.sources) for each in read.held}
        self.live = {each for item, read in self.sources if not item.superseded_by for each in read.held}
        self.outdated = records.outdated(evidence)
        self.most_counted = max((count for _, read in self.sources for count in read.counts), default=0)
        self.lengths = {length for _, read in self.sources for length in read.lengths}
        self.by_field: dict[tuple[str, str], list[Held]] = defaultdict(list)
        """Values in records, by their kind and each of their `fields`."""
        self.by_kind: dict[str, list[Held]] = defaultdict(list)
        self.by_size: dict[Decimal, list[Held]] = defaultdict(list)
        for each in dict.fromkeys(each for _, read in self.sources for each in read.held):
            self.by_kind[each.value.kind].append(each)
            for name in each.fields:
                self.by_field[each.value.kind, name].append(each)
            if each.value.kind == "number":
                self.by_size[each.value.size].append(each)

    def lately_asked(self, most: int) -> list[str]:
        """The start of each of the latest messages and calls."""
        return [each.text[:_ASKED_CHARS] for each in self.asked[:most]]

    def giving(self, forms: frozenset[str]) -> list[Evidence]:
        """The items that establish any of the forms."""
        return [item for item, read in self.sources if not forms.isdisjoint(read.forms)]

    def holding(self, value: Value) -> list[Held]:
        """Where the value stands. A number's sign is not compared."""
        if value.kind != "number":
            return [each for each in self.by_kind[value.kind] if not value.wants.isdisjoint(each.value.gives)]
        return [each for each in self.by_size.get(value.size, ()) if fits(value, each)]


def fits(value: Value, held: Held) -> bool:
    """Whether a number of the evidence is in the value's unit. One without a unit fits any."""
    if value.units and held.value.units:
        return not value.units.isdisjoint(held.value.units)
    return held.amount_like or not value.money
