"""Works out counts and measures from the fields that a sentence takes up."""

from collections import defaultdict
from collections.abc import Iterator

from hindgate.core.text.json_records import Record
from hindgate.core.text.sentences import terms
from hindgate.policies.values.known import Known, fits
from hindgate.policies.values.sources import Held
from hindgate.policies.values.sums import cents
from hindgate.policies.values.value import Value

_MOST = 4
_UNMISTAKABLE = 1000
_NOUN_CHARS = 24


def quantities(value: Value, text: str, known: Known) -> Iterator[int]:
    """In hundredths: a field plus or minus a number that the user just gave, and the total of an object of counts.

    The words after the value must name the field, unless the value is too large to be met by chance.
    """
    noun = terms(text[value.start : value.end + _NOUN_CHARS])
    numbers = [each for each in known.by_kind["number"] if each in known.live and not each.value.money]
    numbers = [each for each in numbers if fits(value, each)]
    latest = next((item for item, _ in known.sources if item.origin == "user"), None)
    given = [each for each in numbers if known.item[each] is latest][:2]
    fields = [each for each in numbers if each.record and (value.size >= _UNMISTAKABLE or terms(each.label) & noun)]
    for field in fields[:_MOST]:
        yield from (cents(field.value.amount + sign * each.value.amount) for each in given for sign in (1, -1))
    objects: dict[Record, list[Held]] = defaultdict(list)
    for each in numbers:
        if each.record and each.record.name:
            objects[each.record].append(each)
    for record, parts in list(objects.items())[:_MOST]:
        if len(parts) == len(record.fields) > 1 and any(f"{each.value.size} of" in text for each in parts):
            yield sum(cents(each.value.amount) for each in parts)
