"""Whether a value stands in the evidence: in another form, with the same sign, and still current."""

import re
from collections.abc import Sequence

from hindgate.core.evidence import Evidence
from hindgate.core.text import terms
from hindgate.policies.values.measures import converted, seconds
from hindgate.policies.values.reading import values
from hindgate.policies.values.sources import Held, Known, fits
from hindgate.policies.values.sums import is_near, tolerance
from hindgate.policies.values.value import Value

_PAST = re.compile(
    r"\b(?:was|were|had|previous(?:ly)?|former(?:ly)?|earlier|used to|before|original(?:ly)?|old|prior|instead of"
    r"|(?:up|down|changed|moved|raised|lowered|updated|increased|reduced) from)\b|\u2192|->",
    re.IGNORECASE,
)
_NAMING = re.compile(r"(?:[\w,] [A-Z][a-z]+ |#)$")
_COUNTED = re.compile(r"-| (?:[A-Z]|[a-z]+s\b|people\b)")
_DIRECTION = re.compile(
    r"\b(?:refund|credit|debit|owe|owing|due|overdra|differen|less|lower|cheaper|sav|discount|back|return|down|minus"
    r"|negative|loss|lost|below|deduct|appl|reduc|decreas|fell|drop|charge|paid|spent|withdr|purchase|payment)",
    re.IGNORECASE,
)


def items_with(value: Value, known: Known) -> list[Evidence]:
    """The items that establish a value which is no number."""
    if value.kind == "ending":
        ending = re.compile(rf"{value.written}(?!\d)")
        return [item for item, source in known.sources if ending.search(source.text)]
    if (found := known.giving(value.wants)) or value.kind != "id":
        return found
    # "Model-3" for "Model 3", "gift_card" for "gift card", and two ids joined by a hyphen.
    parts = re.split(r"[-_]", value.written.lower())
    if len(parts) < 2 or not all(parts):
        return []
    if all(re.search(r"[a-z]\d", part) and known.giving(frozenset([part])) for part in parts):
        return known.giving(frozenset(parts))
    spaced = re.compile(rf"{'[ _-]'.join(map(re.escape, parts))}\b", re.IGNORECASE)
    return [item for item, source in known.sources if spaced.search(source.text)]


def _is_offered(held: Held, known: Known) -> bool:
    """Whether the user gave a bare number that counts nothing: "would 250 work?", but not "250 guests"."""
    item, value = known.item[held], held.value
    is_bare = item.origin == "user" and not held.record and not value.units and not value.spelt_out
    return is_bare and not _NAMING.search(held.label) and not _COUNTED.match(item.text, value.end)


def restated(value: Value, known: Known) -> bool:
    """Whether a number is one of the evidence, rounded or in another unit, or is a part of a date or an id."""
    if not value.units and not value.amount % 1 and known.giving(frozenset([f"part {value.size:f}"])):
        return True
    if "%" in value.units and any(not each.value.units for each in known.by_size.get(value.size / 100, ())):
        return True
    if value.money and any(_is_offered(each, known) for each in known.by_size.get(value.size, ())):
        return True
    is_rounded = bool(tolerance(value))
    if not is_rounded and (value.money or not value.units):
        return False
    # Between miles and kilometres a writer rounds. Between days and weeks that needs an "about".
    slack = value.size / 50 if seconds(value.units) else max(value.size / 50, min(value.step / 2, value.size / 10))
    for each in known.by_kind["number"]:
        if each in known.live:
            if is_rounded and fits(value, each) and is_near(value, each.value.amount):
                return True
            for amount in converted(each.value.amount, each.value.units, value.units) if each.value.units else ():
                if abs(amount - value.amount) <= slack or is_near(value, amount):
                    return True
    return False


def other_sign(value: Value, holders: Sequence[Held], text: str) -> str | None:
    """Says so if the evidence gives the same thing with the other sign, and no word of the text gives the direction."""
    if any((each.value.amount < 0) == (value.amount < 0) for each in holders) or _DIRECTION.search(text):
        return None
    same = next((each for each in holders if terms(each.label) & terms(text)), None)
    return f"the evidence has {same.value.written}, not {value.written}" if same else None


def superseded(value: Value, items: Sequence[Evidence], text: str) -> str | None:
    """Says so if only superseded items have the value, and the text does not give it as past."""
    if not all(item.superseded_by for item in items) or _PAST.search(text):
        return None
    return f"{value.written} is from [{items[0].id}], which [{items[0].superseded_by}] supersedes"


def stale(value: Value, holders: Sequence[Held], text: str, known: Known) -> str | None:
    """Says so if the text gives as current a value that was superseded, or that a later result changed."""
    if not holders:
        return None
    if not any(each in known.live for each in holders):
        return superseded(value, [known.item[each] for each in holders], text)
    if not known.outdated or not all(each.record for each in holders):
        return None
    later = [known.outdated.get((known.item[each].id, each.label)) for each in holders]
    label = holders[0].label
    if not all(later) or not terms(label) or not terms(label) <= terms(text) or _PAST.search(text):
        return None
    current = [each.value for each in known.by_kind[value.kind] if each.label == label and known.item[each].id in later]
    if any(new.key == each.key for new in current for each in values(text)):
        return None
    now = f" to {current[0].written}" if current else ""
    return f"{value.written} was the {label} until [{later[0]}] changed it{now}"
