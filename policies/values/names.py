"""The names by which a text can point to a record."""

import re
from collections import Counter

from hindgate.core.runtime.caching import recent
from hindgate.core.text.json_records import Record
from hindgate.core.text.sentences import STOP_WORDS

_LONGEST_NAME = 6
_LONGEST_TEXT = 80
_MOST_PARTS = 10
_LARGEST_COUNT = 9999
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
_NAME_FIELDS = ("name", "title", "label", "description", "summary", "subject")


def tokens(text: str) -> tuple[str, ...]:
    """Words as names are compared: in lower case and singular, with figures apart from letters."""
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in _WORD.findall(text.lower()))


@recent
def spelling(name: str) -> str:
    """One form for "T-Shirts" and "t shirt"."""
    return " ".join(tokens(name))


@recent
def phrases(text: str) -> frozenset[str]:
    """The spelling of every run of words in the text that could be a name."""
    words = tokens(text)
    lengths = range(1, _LONGEST_NAME + 1)
    return frozenset(" ".join(words[start : start + length]) for start in range(len(words)) for length in lengths)


@recent
def heads(*keys: str) -> tuple[str, ...]:
    """The last word of each key, which says what sort of thing it holds."""
    return tuple(dict.fromkeys(word for key in keys for word in tokens(key)[-1:]))


def titles(record: Record) -> list[str]:
    """A record's proper names and ids, as written. In a list with no such keys, its first short texts serve."""
    named = [value for name, value in record.fields if name.rpartition(" ")[2] in _NAME_FIELDS and value]
    found = [*named[:3], *(id for _, id in record.ids[:3]), *(code for _, code in record.codes[:2])]
    if not named and not record.named_ids and record.is_member:
        found += [text for _, text in record.fields[:2] if isinstance(text, str) and text[:1].isalpha()]
        found += [number for _, number in record.fields[:1] if isinstance(number, int) and number > _LARGEST_COUNT]
    if not record.named_ids and is_keyed(record):
        found.append(record.name)
    return list(dict.fromkeys(str(title) for title in found if len(str(title)) < _LONGEST_TEXT))


def is_keyed(record: Record) -> bool:
    """Whether it stands under its own id, as in `{"K-101": {...}}`."""
    return any(character.isdigit() for character in record.name)


def names(record: Record) -> set[str]:
    """The spellings of its short texts, and of those in the parts that only describe it, as an item's options do."""
    parts = [child for child in record.children if not child.ids and not child.children]
    kinds = Counter(part.name for part in parts)
    described = [part for part in parts if kinds[part.name] == 1] if len(parts) < _MOST_PARTS else []
    fields = [each for part in (record, *described) for each in part.fields]
    repeats = Counter(name for name, _ in fields)
    texts = [text for name, text in fields if isinstance(text, str) and repeats[name] == 1]
    texts = [text for text in texts if not re.fullmatch(r"-?\d+\.\d+", text)]  # an amount names nothing
    texts += [str(id) for _, id in record.ids if isinstance(id, int) and id > 99]
    texts += [] if record.named_ids else titles(record)
    found = {spelling(text) for text in texts[:100] if len(text) < _LONGEST_TEXT}
    return {name for name in found if len(name) > 1 and name not in STOP_WORDS and name.count(" ") < _LONGEST_NAME}
