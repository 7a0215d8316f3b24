"""The names by which a text can point to a record."""

import re
from collections import Counter

from hindgate.core.runtime.caching import recent
from hindgate.core.text.json_records import Record, Scalar
from hindgate.core.text.sentences import STOP_WORDS

_MOST_WORDS_IN_NAME = 6
_LONGEST_TEXT = 80
_MOST_TEXTS = 100
_MOST_PARTS = 10
_LARGEST_COUNT = 9999  # a larger whole number may be an id
_SMALLEST_NUMERIC_ID = 100
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
_DECIMAL = re.compile(r"-?\d+\.\d+")
_NAME_FIELDS = ("name", "title", "label", "description", "summary", "subject")


def name_words(text: str) -> tuple[str, ...]:
    """Return a text's words in lower case and singular: "2 T-Shirts" gives ("2", "t", "shirt")."""
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in _WORD.findall(text.lower()))


@recent
def normalize_name(name: str) -> str:
    """Return the form in which names are compared: "T-Shirts" gives "t shirt"."""
    return " ".join(name_words(name))


@recent
def find_phrases(text: str) -> frozenset[str]:
    """Return every run of up to six words in a text, normalized so that it can match a name."""
    words = name_words(text)
    lengths = range(1, _MOST_WORDS_IN_NAME + 1)
    return frozenset(" ".join(words[start : start + length]) for start in range(len(words)) for length in lengths)


@recent
def last_words(*keys: str) -> tuple[str, ...]:
    """Return the distinct last words of JSON keys, which tell the sort of a field.

    Each is in the singular: "unit prices" gives "price".
    """
    return tuple(dict.fromkeys(word for key in keys for word in name_words(key)[-1:]))


def is_keyed_by_id(record: Record) -> bool:
    """Return whether a record stands under a key with a digit in it, as in `{"K-101": {...}}`."""
    return any(character.isdigit() for character in record.name)


def find_titles(record: Record) -> list[str]:
    """Return a record's proper names and ids, as written.

    A member of a list that has no key for either goes by its first short texts or large number.
    """
    proper_names = [value for name, value in record.fields if name.rpartition(" ")[2] in _NAME_FIELDS and value]
    titles: list[Scalar] = list(proper_names[:3])
    titles += [id for _, id in record.ids[:3]]
    titles += [code for _, code in record.codes[:2]]
    if not proper_names and not record.named_ids and record.is_member:
        titles += [text for _, text in record.fields[:2] if isinstance(text, str) and text[:1].isalpha()]
        titles += [number for _, number in record.fields[:1] if isinstance(number, int) and number > _LARGEST_COUNT]
    if not record.named_ids and is_keyed_by_id(record):
        titles.append(record.name)
    return list(dict.fromkeys(str(title) for title in titles if len(str(title)) < _LONGEST_TEXT))


def _find_describing_parts(record: Record) -> list[Record]:
    """Return the children that only describe a record, as an item's options do.

    They have no id, no children, and a key of their own. Empty if there are very many.
    """
    parts = [child for child in record.children if not child.ids and not child.children]
    if len(parts) >= _MOST_PARTS:
        return []
    key_counts = Counter(part.name for part in parts)
    return [part for part in parts if key_counts[part.name] == 1]


def find_names(record: Record) -> set[str]:
    """Return the names by which a draft can point to a record, normalized.

    They are the short texts and ids of the record, and the texts of the parts that describe it.
    """
    fields = [field for part in (record, *_find_describing_parts(record)) for field in part.fields]
    field_counts = Counter(name for name, _ in fields)
    texts = [text for name, text in fields if isinstance(text, str) and field_counts[name] == 1]
    texts = [text for text in texts if not _DECIMAL.fullmatch(text)]  # an amount names nothing
    texts += [str(id) for _, id in record.ids if isinstance(id, int) and id >= _SMALLEST_NUMERIC_ID]
    if not record.named_ids:
        texts += find_titles(record)
    names = {normalize_name(text) for text in texts[:_MOST_TEXTS] if len(text) < _LONGEST_TEXT}
    return {name for name in names if _can_be_name(name)}


def _can_be_name(text: str) -> bool:
    return len(text) > 1 and text not in STOP_WORDS and text.count(" ") < _MOST_WORDS_IN_NAME
