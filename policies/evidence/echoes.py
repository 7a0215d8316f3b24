"""Finds the phrases that a model put in a call, and blanks them where a result hands them back."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from hindgate.core.text import json_records
from hindgate.policies.evidence.scratch_files import LEFT_OUT
from hindgate.policies.values import values

_MIN_WORDS_IN_A_STATEMENT = 4
_MAX_WORDS_IN_A_NAME = 5
_MIN_WORDS_IN_A_SURE_ECHO = 12
_OPENING_QUOTES = tuple("\"'`\u201c\u2018\u00ab")

_WORD_OF_LETTERS = re.compile(r"[^\W\d_]+")
# The words inside the marks in: note that "the fee is waived"
_QUOTATION = re.compile(r"""(?<!\w)(["'])(.{8,2000}?)\1(?!\w)""")
# What stands before a value on its line: nothing, "query: ", "[ ] ", "| " or "2. "
_LEAD_IN = re.compile(r"(?:^|[:=\t\]|]|^\W*\d+[.)])\W*$")
_PUNCTUATION_NEXT = re.compile(r"\s*[^\w\s]")
# "No results for", "0 matches", "Your search"
_SEARCH_WORD = re.compile(r"\b(?:no|0|nothing|not|results?|match\w*|search\w*|quer\w+)\b", re.IGNORECASE)
# [] or "total": 0
_EMPTY_LIST_OR_ZERO_COUNT = re.compile(r'\[\s*\]|"(?:total|count|hits)\w*": ?0\b')


def find_phrases(args: Any) -> Iterator[str]:
    """Yield the model's own words in a call's arguments, in lower case and with no final full stop.

    They are each line of running text, each quotation within a line, and links and phone numbers.
    """
    for scalar in json_records.scalars(args):
        if not isinstance(scalar, str):
            continue
        for line in scalar.splitlines():
            quotations = [quotation for _mark, quotation in _QUOTATION.findall(line)]
            for phrase in (line.strip(), *quotations):
                if _is_running_text(phrase) or _first_value_is_a_link_or_phone(phrase):
                    yield phrase.rstrip(".").casefold()


def is_statement(phrase: str) -> bool:
    """Return whether a phrase has at least four words, or has money or a percentage in it.

    Any other, such as "blue mug", is as likely to be a value that a record really has.
    """
    return len(phrase.split()) >= _MIN_WORDS_IN_A_STATEMENT or _has_money_or_percentage(phrase)


def is_empty_search(result: str) -> bool:
    """Return whether a result says that a search found nothing: "No matches" or `{"hits": []}`."""
    record = json_records.read(result)
    if record is None:
        is_one_line = "\n" not in result.strip()
        return is_one_line and bool(_SEARCH_WORD.search(result))
    return bool(_EMPTY_LIST_OR_ZERO_COUNT.search(result)) and not record.ids


def without_echoes(text: str, phrases: Sequence[str]) -> str:
    """Return the text with an ellipsis wherever it only hands back one of the model's `phrases`.

    The phrases must be in lower case. One that is part of a longer sentence stays.
    """

    def blank_if_echo(match: re.Match[str]) -> str:
        return LEFT_OUT if _is_echo(match) else match[0]

    lower_case_text = text.casefold()
    for phrase in phrases:
        if phrase in lower_case_text:
            text = re.sub(re.escape(phrase), blank_if_echo, text, flags=re.IGNORECASE)
    return text


def _is_echo(match: re.Match[str]) -> bool:
    """Return whether a model's phrase, where it was matched in a result, is only being handed back.

    It is if it is very long or quoted, or stands alone after a label or words such as "no results
    for". A document that a search really found goes on around the phrase.
    """
    line_before = match.string[: match.start()].rpartition("\n")[2]
    line_after = match.string[match.end() :].partition("\n")[0]
    if len(match[0].split()) >= _MIN_WORDS_IN_A_SURE_ECHO or line_before.endswith(_OPENING_QUOTES):
        return True
    if line_after.strip() and not _PUNCTUATION_NEXT.match(line_after):
        return False
    sentence_before = line_before.rpartition(". ")[2]
    return bool(_LEAD_IN.search(line_before) or _SEARCH_WORD.search(sentence_before))


def _is_running_text(phrase: str) -> bool:
    """Return whether a phrase is prose, and not one word or a name in capitals such as "Ann Lee".

    A name that has money or a percentage in it counts as prose.
    """
    words = _WORD_OF_LETTERS.findall(phrase)
    if not words or " " not in phrase:
        return False
    is_mostly_capitalised = sum(word.islower() for word in words) <= len(words) / 3
    is_a_name = is_mostly_capitalised and len(words) <= _MAX_WORDS_IN_A_NAME
    return not is_a_name or _has_money_or_percentage(phrase)


def _first_value_is_a_link_or_phone(phrase: str) -> bool:
    """Return whether a phrase's first value is a contact detail other than an e-mail address.

    A link or a number that the model made up must not be proved by a result that repeats it.
    """
    return any(value.is_contact and "@" not in value.written for value in values(phrase)[:1])


def _has_money_or_percentage(text: str) -> bool:
    return any(value.is_money or "%" in value.units for value in values(text))
