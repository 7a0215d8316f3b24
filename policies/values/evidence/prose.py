"""Reads the values of evidence that is not JSON: sentences and tables."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from hindgate.core.text import json_records
from hindgate.core.text.sentences import STOP_WORDS, terms
from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.record_names import normalize_name
from hindgate.policies.values.evidence.tables import Table, split_off_tables
from hindgate.policies.values.parsers.text_values import values
from hindgate.policies.values.value import Value

CONTEXT_CHARS = 240
"""How much text is read for the words that go with a value."""
_LABEL_CHARS = 40
_NOUN_CHARS = 20
_SENTENCE_BREAK = re.compile(r"[.!?;] |\n")
_CENTS_KEY = re.compile(r"_cents\W{1,4}$")
_NEXT_WORD = re.compile(r"[ -]([A-Za-z]+)")
_NAME_BEFORE_NUMBER = re.compile(r"(?:\b[A-Z][a-z]+ |#)$")


def _word_stems(text: str) -> frozenset[str]:
    """Return the stems of a text's meaningful words, without any that has a digit."""
    return frozenset(word for word in terms(text) if word.isalpha())


def _sentence_around(text: str, value: Value) -> str:
    """Return the sentence of the text that has the value, cut short if it is very long."""
    before = _SENTENCE_BREAK.split(text[max(0, value.start - CONTEXT_CHARS) : value.start])[-1]
    after = _SENTENCE_BREAK.split(text[value.end : value.end + CONTEXT_CHARS])[0]
    return before + value.written + after


def _may_be_money(value: Value, text_before: str, text_after: str) -> bool:
    """Return whether a value in prose is money, or a bare number that could be.

    "Suite 500" and "500 guests" could not.
    """
    if value.kind != "number" or value.units:
        return value.is_money
    if value.step < 1:
        return True
    next_word = _NEXT_WORD.match(text_after)
    counts_something = next_word and next_word[1].lower() not in STOP_WORDS
    return not (counts_something or _NAME_BEFORE_NUMBER.search(text_before) or value.spelt_out)


def read_sentences(text: str) -> Iterator[Entry]:
    """Yield an entry for each value in plain sentences, labelled with the words before it.

    A value with two readings has an entry for each.
    """
    readings = (reading for value in values(text) for reading in (value, *value.other_reading))
    for value in readings:
        text_before = text[max(0, value.start - _LABEL_CHARS) : value.start]
        text_after = text[value.end : value.end + _NOUN_CHARS]
        if value.kind == "number" and _CENTS_KEY.search(text_before):
            value = replace(value, amount=value.amount / 100, step=value.step / 100)
        yield Entry(
            value,
            label=_SENTENCE_BREAK.split(text_before)[-1],
            may_be_money=_may_be_money(value, text_before, text_after),
            words=_word_stems(_sentence_around(text, value)),
        )


def _read_table(table: Table) -> Iterator[Entry]:
    """Yield an entry for each value of a table.

    Those in the headings and the first column are read as plain sentences. Each other is named by
    its row's first cell and by its column.
    """
    header, *rows = table
    for heading in header:
        yield from read_sentences(heading)
    for row_name, *cells in rows:
        yield from read_sentences(row_name)
        record = json_records.tree(dict(zip(header, [row_name, *cells], strict=False)))
        columns = header[1 : len(cells) + 1]
        for column, cell in itertools.zip_longest(columns, cells, fillvalue=""):
            titles = tuple(title for title in (row_name, column) if title)
            names = frozenset(map(normalize_name, titles))
            words = _word_stems(f"{row_name} {column} {cell}")
            for entry in read_sentences(cell):
                yield Entry(entry.value, column, entry.may_be_money, record, names, titles, ("cell",), words)


def read_prose(text: str) -> list[Entry]:
    """Return an entry for each value of a text: first in its sentences, then in its tables."""
    sentences, tables = split_off_tables(text)
    entries = list(read_sentences(sentences))
    for table in tables:
        entries += _read_table(table)
    return entries
