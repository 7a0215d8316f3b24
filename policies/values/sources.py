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
from hindgate.core.records import Record
from hindgate.core.text import STOP_WORDS, recent
from hindgate.policies.values import dates
from hindgate.policies.values.measures import CURRENCIES, SYMBOLS, Units, spelt
from hindgate.policies.values.reading import PERIODS, plain, values
from hindgate.policies.values.value import Value

LONGEST_NAME = 6
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
_RATE = re.compile(rf"(?:/ ?|(?<![a-z])(?:an?|each|every|per)[ _])({PERIODS})")
_RATE_WORDS = {"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month", "/mo": "month"}
_RATE_WORDS |= {"yearly": "year", "annual": "year"}
_SHORT_DAY = re.compile(r"\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:s|rs?)?\b")
_NAME_FIELDS = ("name", "title", "label", "description", "product", "item", "plan")
_CENTS = re.compile(r"_cents\W{1,4}$")


@functools.lru_cache(maxsize=8192)
def tokens(text: str) -> tuple[str, ...]:
    """Words as names are compared: in lower case and singular, with figures apart from letters."""
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in _WORD.findall(text.lower()))


@dataclass(frozen=True, eq=False, slots=True)
class Held:
    """One value of the evidence.

    In a record, `names` are the ids and short texts of the record and of those around it, `titles` are those
    that are an id or a proper name, nearest first, and `label` is the field. In prose, `label` is the words before the value. `amount_like` says that a number could be money.
    """

    value: Value
    label: str
    amount_like: bool = False
    record: Record | None = None
    names: frozenset[str] = frozenset()
    titles: tuple[str, ...] = ()


@dataclass
class Source:
    """What one text holds. `counts` are the lengths of its lists, and `groups` the amounts of each list's members."""

    held: list[Held] = field(default_factory=list)
    forms: set[str] = field(default_factory=set)
    counts: set[int] = field(default_factory=set)
    groups: list[list[Held]] = field(default_factory=list)
    text: str = ""


def _prose(text: str, label: str = "") -> Iterator[Held]:
    for value in values(text):
        before, after = text[max(0, value.start - 40) : value.start], text[value.end : value.end + 20]
        if value.kind == "number" and _CENTS.search(before):
            value = replace(value, amount=value.amount / 100, step=value.step / 100)
        # "Suite 500" and "500 guests" are no amounts of money.
        noun = re.match(r"[ -]([A-Za-z]+)", after)
        counted = (noun and noun[1].lower() not in STOP_WORDS) or re.search(r"(?:\b[A-Z][a-z]+ |#)$", before)
        bare = value.kind == "number" and not value.units and (value.step < 1 or not (counted or value.spelt_out))
        yield Held(value, label or re.split(r"[.!?;] |\n", before)[-1], value.money or bare)


def _number(name: str, number: float, currency: Units) -> Value:
    """A field's number, in the unit that its name gives: `paid_cents`, `fee_eur`, `used_gb`, but not `fee_per_gb`."""
    amount = Decimal(str(round(number, 6)))
    *before, last = name.split() or [""]
    if last == "cents":
        amount /= 100
    units = spelt(last) if before and before[-1] != "per" and len(last) > 1 else frozenset()
    return Value("number", str(amount), amount=amount, units=units or currency)


def _names(record: Record) -> set[str]:
    """Its own texts, and those of the parts that only describe it, as an item's options do."""
    parts = [child for child in record.children if not child.ids and not child.children]
    kinds = [part.name for part in parts]
    described = [part for part in parts if kinds.count(part.name) == 1] if len(parts) < 10 else []
    fields = [each for part in (record, *described) for each in part.fields]
    repeated: dict[str, int] = defaultdict(int)
    for name, _ in fields:
        repeated[name] += 1
    texts = [str(text) for name, text in fields if isinstance(text, str) and repeated[name] == 1 and len(text) < 80]
    texts += [str(id) for _, id in record.ids if isinstance(id, int) and id > 99]
    found = {" ".join(each) for each in map(tokens, texts) if 0 < len(each) <= LONGEST_NAME}
    return {name for name in found if name not in STOP_WORDS and len(name) > 1}


def _titles(record: Record) -> list[str]:
    named = [value for name, value in record.fields if name.rpartition(" ")[2] in _NAME_FIELDS and value]
    return [str(title) for title in (*named, *(id for _, id in record.ids[:3])) if len(str(title)) < 80]


def _add(
    source: Source, record: Record, around: frozenset[str], outer: Sequence[str], currency: Units
) -> dict[str, list[Held]]:
    """Add a record and those inside it. Returns its amounts by path, for the list that it may be a member of."""
    names, titles = around | _names(record), (*_titles(record), *outer)
    given = (str(value).upper() for name, value in record.fields if name.startswith("currency"))
    currency = SYMBOLS.get(next(given, ""), currency)
    amounts: dict[str, list[Held]] = defaultdict(list)
    members: dict[str, int] = defaultdict(int)
    ids = set(record.ids)
    for name, scalar in record.fields:
        members[name] += 1
        if isinstance(scalar, str):
            whole = len(values(scalar)) == 1 and len(values(scalar)[0].written) >= len(scalar) - 2
            found = [
                replace(each, record=record, names=names, titles=titles) if whole else each
                for each in _prose(scalar, name)
            ]
        elif isinstance(scalar, int | float) and not isinstance(scalar, bool) and abs(scalar) < 1e20:
            value = _number(name, scalar, currency)
            found = [Held(value, name, value.units <= CURRENCIES, record, names, titles)]
        else:
            continue
        for each in found:
            if (name, scalar) in ids or (isinstance(scalar, str) and scalar.isdigit() and len(scalar) > 4):
                each = replace(each, amount_like=False, record=None)
            source.held.append(each)
            if each.record and each.value.kind == "number" and (each.amount_like or not isinstance(scalar, str)):
                amounts[name].append(each)
    inner: dict[str, list[Held]] = defaultdict(list)
    for child in record.children:
        members[child.name] += 1
        keyed = any(character.isdigit() for character in child.name)
        for path, held in _add(source, child, names, titles, currency).items():
            inner[f"{'' if keyed else child.name}.{path}"] += held
    source.counts |= {*members.values(), len(record.children)}
    source.groups += [held for held in (*amounts.values(), *inner.values()) if len(held) > 1]
    if not record.children:
        source.counts.add(len(record.fields) if not record.name else 0)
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


class Known:
    """The evidence of one check. Later items come first."""

    def __init__(self, evidence: Sequence[Evidence]) -> None:
        self.sources: list[tuple[Evidence, Source]] = []
        self.asked: list[Source] = []
        """The user's words and the calls' arguments, which tell what the conversation is about."""
        for item in reversed(evidence):
            self.sources.append((item, source(item.text)))
            if item.origin == "user":
                self.asked.append(source(item.text))
            if item.at:
                self.sources.append((item, source(f"{item.at:%Y-%m-%d}")))
            if item.call and item.call.args:
                args = json.dumps(item.call.args, default=str, ensure_ascii=False)
                self.asked.append(source(args))
                self.sources.append((item, _ids_only(args) if item.status == "failed" else source(args)))
        self.item = {each: item for item, read in reversed(self.sources) for each in read.held}
        self.live = {each for item, read in self.sources if not item.superseded_by for each in read.held}
        self.outdated = records.outdated(evidence)
        self.counts = {count for _, read in self.sources for count in read.counts if count}
        self.by_kind: dict[str, list[Held]] = defaultdict(list)
        self.by_size: dict[Decimal, list[Held]] = defaultdict(list)
        for each in dict.fromkeys(each for _, read in self.sources for each in read.held):
            self.by_kind[each.value.kind].append(each)
            if each.value.kind == "number":
                self.by_size[each.value.size].append(each)

    def giving(self, forms: frozenset[str]) -> list[Evidence]:
        """The items that establish any of the forms."""
        return [item for item, read in self.sources if not forms.isdisjoint(read.forms)]

    def holding(self, value: Value) -> list[Held]:
        """Where the number stands, whatever its sign."""
        return [each for each in self.by_size.get(value.size, ()) if fits(value, each)]


def fits(value: Value, held: Held) -> bool:
    """Whether a number of the evidence is in the value's unit. One without a unit fits any."""
    if value.units and held.value.units:
        return not value.units.isdisjoint(held.value.units)
    return held.amount_like or not value.money
