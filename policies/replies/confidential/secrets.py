"""Finds where a text tells the value of a confidential field, or a figure worked out from one."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from hindgate.core.actions import Call
from hindgate.core.evidence import Evidence
from hindgate.core.runtime.caching import recent
from hindgate.core.text import json_records
from hindgate.core.text.json_records import name_as_words
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import terms
from hindgate.policies import values
from hindgate.policies.evidence import authorship
from hindgate.policies.replies.confidential import fields, matching
from hindgate.policies.replies.confidential.fields import HiddenField
from hindgate.policies.replies.confidential.matching import Letters, Span
from hindgate.policies.values import Value, minor_units
from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.sources import read_source
from hindgate.policies.values.measures import read_units

_CLAUSE_BREAK = re.compile(r"[.!?;,]\s|\n| (?:and|but) ")
_LARGEST_COMMONPLACE_NUMBER = 20
_LONGEST_COMMONPLACE_WORD = 6
_LONGEST_INITIALS = 2
_KINDS_THAT_TELL = ("number", "date", "time", "id", "ending")
_TEXTS_FOR_NULL = ("none", "null", "n/a", fields.MASK)

_letters_of = recent(Letters)


class Disclosure(NamedTuple):
    """The span of a text that tells a confidential value, and the policy's name for its field."""

    name: str
    span: Span


class _Mention(NamedTuple):
    """A span of a text that has a confidential value, whether by chance or not.

    Attributes:
        is_commonplace: It is a small number or a short word, which any reply might have.
        find_in: Yields each place where another text has the same value.
    """

    name: str
    span: Span
    is_commonplace: bool
    find_in: Callable[[str], Iterator["_Place"]]


class _Place(NamedTuple):
    """Where the evidence has a value. `is_same_sort` is False for a bare 40 that is told as $40."""

    span: Span
    is_same_sort: bool = True


class Secrets:
    """The values that some evidence has in confidential fields, and the rest of that evidence.

    Args:
        names: The policy's confidential fields. They are sought in tool results and memories.
        arguments: Those of a proposed call. They are searched too, but are no source of a value.
    """

    def __init__(self, names: tuple[str, ...], evidence: Sequence[Evidence], arguments: str = "") -> None:
        self._names = names
        self._evidence = evidence
        self._hidden = dict.fromkeys(filter(_holds_a_value, fields.split(arguments, names).hidden))
        self._public_raw_evidence = [self._take_fields_from(item) for item in evidence]

    def _take_fields_from(self, item: Evidence) -> Evidence:
        """Return an item without its confidential fields, and keep their values."""
        if item.origin not in ("tool", "memory"):
            return item
        public_text, hidden = fields.split(item.text, self._names)
        self._hidden |= dict.fromkeys(filter(_holds_a_value, hidden))
        call = item.call and Call(name=item.call.name, args=fields.without_fields(item.call.args, self._names))
        return item.model_copy(update={"text": public_text, "call": call})

    @cached_property
    def _public_evidence(self) -> list[Evidence]:
        """The evidence without the confidential fields, or any words that the model wrote."""
        return authorship.separate_authors(self._public_raw_evidence)

    @cached_property
    def _hidden_entries(self) -> list[tuple[HiddenField, Entry]]:
        """Each figure, date and id in a confidential field, with that field."""
        return [(field, entry) for field in self._hidden for entry in matching.read_entries(field.key, field.value)]

    def find_disclosures(self, text: str) -> list[Disclosure]:
        """Return each place where a text tells a confidential value, and does not merely equal it."""
        mentions = (*self._mentions_of_figures(text), *self._mentions_of_words(text))
        disclosures = (Disclosure(mention.name, mention.span) for mention in mentions if self._tells(mention, text))
        return list(dict.fromkeys(disclosures))

    def mask(self, text: str) -> str:
        """Return a text with an ellipsis in place of each confidential value that it tells."""
        pieces: list[str] = []
        position = 0
        for start, end in sorted(disclosure.span for disclosure in self.find_disclosures(text)):
            if start > position or not pieces:
                pieces += [text[position:start], fields.MASK]
            position = max(position, end)
        return "".join([*pieces, text[position:]])

    def _mentions_of_figures(self, text: str) -> Iterator[_Mention]:
        """Yield each figure, date or id of a text that a confidential field has."""
        for written in values.values(text):
            if written.kind not in _KINDS_THAT_TELL:
                continue
            for field, entry in self._hidden_entries:
                if matching.states(written, entry):
                    is_commonplace = _is_commonplace_number(written, entry)
                    yield _Mention(field.name, (written.start, written.end), is_commonplace, _figure_finder(written))

    def _mentions_of_words(self, text: str) -> Iterator[_Mention]:
        """Yield each run of words in a text that quotes a confidential field."""
        for field in self._hidden:
            if not isinstance(field.value, str):
                continue
            quotations = matching.quotations_of(field.value)
            is_long_text = len(quotations) > 1
            for quotation in quotations:
                for start, end in _letters_of(text).find(quotation):
                    if is_long_text and self._restates_a_result(text[start:end]):
                        continue
                    is_commonplace = _is_commonplace_word(text[start:end])
                    yield _Mention(field.name, (start, end), is_commonplace, _words_finder(quotation))
            for part in matching.parts_of_name(field.value):
                for start, end in _letters_of(text).find(part):
                    if matching.is_capitalised(text[start:end]):
                        yield _Mention(field.name, (start, end), False, _words_finder(part))

    def _restates_a_result(self, words: str) -> bool:
        """Return whether the public fields of one record have all the meaningful words of a phrase.

        A note and a reply may both say "is in transit to Denver" of a status and a city.
        """
        wanted_terms = terms(name_as_words(words))
        results = (item.text for item in self._public_evidence if item.origin in ("tool", "memory"))
        return bool(wanted_terms) and any(
            wanted_terms <= record_terms for result in results for record_terms in _terms_by_record(result)
        )

    def _tells(self, mention: _Mention, text: str) -> bool:
        """Return whether a text gives a value as the confidential field's, or has no other source.

        The customer's own figure is another source, unless they or the text tie it to the field's
        subject. To repeat it then would confirm a guess.
        """
        clause = _clause_around(text, mention.span)
        if _has_whole_name(clause, mention.name):
            return True
        is_about_subject = _has_subject(clause, mention.name)
        if mention.is_commonplace and not is_about_subject:
            return False
        for item in self._public_evidence:
            for place in mention.find_in(item.text):
                if item.origin == "user":
                    is_a_guess = _has_subject(_clause_around(item.text, place.span), mention.name)
                    is_a_source = not is_a_guess and not is_about_subject
                else:
                    is_a_source = (place.is_same_sort or not is_about_subject) and not self._was_given(item, mention)
                if is_a_source:
                    return False
        return True

    def _was_given(self, result: Evidence, mention: _Mention) -> bool:
        """Return whether the model passed the value to a result's tool, which may just hand it back."""
        call = next((item.call for item in self._evidence if item.id == result.id), None)
        if call is None:
            return False
        return mention.name in self.find_equal_fields(json.dumps(call.args, default=str, ensure_ascii=False))

    def find_equal_fields(self, text: str) -> set[str]:
        """Return the names of the fields whose value a text has, whether by chance or not."""
        mentions = (*self._mentions_of_figures(text), *self._mentions_of_words(text))
        return {mention.name for mention in mentions if not mention.is_commonplace}

    def find_derived_figures(self, text: str, workings: Sequence[str] | None) -> list[str]:
        """Return a text's figures that follow from the evidence only with its confidential fields.

        Args:
            workings: A chat judge's arithmetic for the figures. Code also searches for its own.
        """
        if not self._hidden:
            return []
        unsupported = _find_unsupported(text, self._public_evidence, workings)
        if not unsupported:
            return []
        whole_evidence = authorship.separate_authors(self._evidence)
        derived = unsupported - _find_unsupported(text, whole_evidence, workings)
        derived |= unsupported & self._find_round_figures(text)
        if workings is not None:
            unsupported &= _find_unsupported(text, self._public_evidence, None)
            derived |= unsupported - _find_unsupported(text, whole_evidence, None)
        return sorted(derived)

    def _find_round_figures(self, text: str) -> set[str]:
        """Return a text's amounts of money that would tell a confidential one after the word "about"."""
        round_figures = set()
        for written in values.values(text):
            rounded = replace(written, qualifier="about")
            if written.is_money and any(matching.states(rounded, entry) for _, entry in self._hidden_entries):
                round_figures.add(written.written)
        return round_figures


def _holds_a_value(field: HiddenField) -> bool:
    """Return whether a field has something to keep, and not just "N/A" or its amount's currency."""
    written = str(field.value)
    is_a_unit = field.key.lower() in ("currency", "unit") and bool(read_units(written.upper()) or read_units(written))
    return written.lower() not in _TEXTS_FOR_NULL and not is_a_unit


@recent
def _terms_by_record(result: str) -> list[frozenset[str]]:
    """Return, for each record in a JSON result, the meaningful words of its keys and values.

    Those of the objects directly in it count too, unless they are the members of a list.
    """
    root = json_records.read(result)
    all_terms = []
    for record in root.walk() if root else ():
        name_counts = Counter(child.name for child in record.children)
        parts = [record, *(child for child in record.children if name_counts[child.name] == 1)]
        text = " ".join(f"{name} {value}" for part in parts for name, value in part.fields)
        all_terms.append(terms(name_as_words(text)))
    return all_terms


def _find_unsupported(text: str, evidence: Sequence[Evidence], workings: Sequence[str] | None) -> set[str]:
    """Return the figures, dates and ids of a text that this evidence neither has nor leads to."""
    mismatches = [mismatch for of_unit in values.check(units(text), evidence, workings) for mismatch in of_unit]
    return {mismatch.written for mismatch in mismatches if mismatch.value.kind in _KINDS_THAT_TELL}


def _figure_finder(written: Value) -> Callable[[str], Iterator[_Place]]:
    """Return a function that yields each place where a text has this figure, date or id."""

    def find_in(text: str) -> Iterator[_Place]:
        source = read_source(text)
        is_bare_number = written.kind == "number" and not written.units
        if is_bare_number and written.size in source.counts:  # the length of a list
            yield _Place((0, 0), is_same_sort=False)
        for entry in source.entries:
            if matching.states(written, entry):
                is_same_sort = not written.is_money or matching.is_money(entry)
                yield _Place((entry.value.start, entry.value.end), is_same_sort)

    return find_in


def _words_finder(quotation: str) -> Callable[[str], Iterator[_Place]]:
    """Return a function that yields each place where a text has these words."""

    def find_in(text: str) -> Iterator[_Place]:
        readable = json.dumps(data, ensure_ascii=False) if (data := json_records.parsed(text)) else text
        return map(_Place, _letters_of(readable).find(quotation))

    return find_in


def _is_commonplace_number(written: Value, entry: Entry) -> bool:
    """Return whether a figure is a small whole number that shares no unit with the entry."""
    if written.kind != "number" or written.is_money or written.is_percentage or written.units & entry.value.units:
        return False
    return written.size <= _LARGEST_COMMONPLACE_NUMBER and written.size % 1 == 0


def _is_commonplace_word(written: str) -> bool:
    """Return whether a text is one short word in lower case, such as "high", or a letter or two."""
    if not (written.isalpha() and written.isascii()):
        return False
    return len(written) <= _LONGEST_INITIALS or (written.islower() and len(written) <= _LONGEST_COMMONPLACE_WORD)


def _clause_around(text: str, span: Span) -> str:
    """Return the clause, line or table row of a text in which a span stands."""
    start, end = span
    return _CLAUSE_BREAK.split(text[:start])[-1] + text[start:end] + _CLAUSE_BREAK.split(text[end:])[0]


def _words_of_name(name: str) -> list[str]:
    """Return the words of a field's name without its unit: `unit_cost_cents` gives unit, cost."""
    words = name_as_words(name).split()
    return [word for word in words if not read_units(word) and not minor_units.names_minor_units(word)] or words


def _has_whole_name(clause: str, name: str) -> bool:
    """Return whether a clause has a field's name of several words, such as "carrier cost"."""
    words = _words_of_name(name)
    return len(words) > 1 and json_records.has_phrase(name_as_words(clause), " ".join(words))


def _has_subject(clause: str, name: str) -> bool:
    """Return whether a clause has a word that sets a field apart: "carrier", of `carrier_cost`."""
    words = _words_of_name(name)
    subject_words = [word for word in words if not minor_units.is_money_field(word)] or words
    return not terms(" ".join(subject_words)).isdisjoint(terms(name_as_words(clause)))
