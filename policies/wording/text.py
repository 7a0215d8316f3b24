"""Writes names as words, and quotes a value's text so that it cannot pass for words of ours."""

import re
import unicodedata

from hindgate.core.text.json_records import name_as_words

# order_id, orderId, or mcp.create-issue
_NAME = re.compile(r"[^\W\d_][\w.-]*")
_ABBREVIATIONS = {"id": "ID", "ids": "IDs", "url": "URL", "sku": "SKU", "uuid": "UUID", "iban": "IBAN"}
_ID_WORDS = {"id", "ids", "uuid", "sku", "key", "code", "ref", "reference", "number", "token", "version", "etag"}
# #W1001, ann@example.com or -5.00, with no mark that could end a sentence or a field.
_SINGLE_TOKEN = re.compile(r"[#+$-]?\w(?:[\w@+./:=-]*\w)?")
_OUR_WORDS = {"yes", "no", "none", "empty"}
_JOINERS = "\u200c\u200d"  # Persian, Indic scripts and emoji are spelt with these


def is_name(text: str) -> bool:
    """Return whether a text is a programmer's name for something, such as "order_id"."""
    return bool(_NAME.fullmatch(text))


def names_an_id(name: str) -> bool:
    """Return whether a field of this name holds an id, whose value must be shown as it is."""
    return name_as_words(name).rpartition(" ")[2] in _ID_WORDS


def as_label(name: str) -> str:
    """Return a tool's or a field's name as a label: "order_id" gives "Order ID"."""
    words = " ".join(_ABBREVIATIONS.get(word, word) for word in name_as_words(name).split())
    return words[:1].upper() + words[1:]


def as_shown(text: str) -> str:
    """Return a single token such as "#W1001" as it is, and any other text in quotes on one line.

    Nothing is dropped. A line break becomes "↵", an invisible character "<U+202E>", and a
    backslash comes before anything that could be taken for the closing quote.
    """
    if _SINGLE_TOKEN.fullmatch(text) and text.casefold() not in _OUR_WORDS:
        return text
    return quoted(text)


def quoted(text: str) -> str:
    """Return a text in quotes on one line, as `as_shown` does for any that is no single token."""
    return '"' + "".join(map(_shown_character, text)) + '"'


def _shown_character(character: str) -> str:
    """Return a character as it is shown between quotes."""
    if character == "\n":
        return "↵"
    name = unicodedata.name(character, "")
    is_double_quote = "QUOTATION MARK" in name and "SINGLE" not in name
    if is_double_quote or character in "\\↵":
        return f"\\{character}"
    is_space = unicodedata.category(character) == "Zs"
    if character.isprintable() or is_space or character in _JOINERS:
        return character
    return f"<U+{ord(character):04X}>"
