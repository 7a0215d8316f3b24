"""Splits text into sentences and terms, for policies and judges. The word lists are English."""

import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import snowballstemmer  # type: ignore[import-untyped]

from hindgate.core.runtime.caching import recent

_ID = r"[mou]\d+"
# "[m1]", "[m1, o2]" or "(m1)". Round brackets need lower case, since "(M2)" may be a product.
CITATION = re.compile(rf" ?(?:\[|\((?-i:(?=[mou])))({_ID}(?:\s*[,;]\s*{_ID})*)[\])]", re.IGNORECASE)

_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
# Full stops that end no sentence: "e.g.", an initial, a list's "1.", and "p.m." before a time zone.
_ABBREVIATION = re.compile(
    r"(?m)\b(?:e\.g|i\.e|vs|Mrs?|Ms|Dr|St|Inc|Corp|Ltd|No|approx|[A-Z])\.|^[ \t*#]*\d+\.|(?<=[.:] )\d\d?\.(?= [A-Z])"
    r"|\b[ap]\.m\.(?= (?:\(|[A-Z]{1,4}[TC]\b|(?:Eastern|Central|Mountain|Pacific|Atlantic|(?:[A-Z]\w+ ){1,2}time)\b))"
    # The day of a German date. A month that English spells the same needs its year.
    r"|\b\d\d?\.(?= (?:Januar|Februar|März|Mai|Juni|Juli|Oktober|Dezember)\b"
    r"| (?:April|August|September|November) \d{4}\b)"
)
# A line break, or a closing mark with its quotes and citations that no lower-case word follows.
_SENTENCE_END = re.compile(rf"(?:(?<![.!?])[.!?]+[\"'\u201d)*_]*|\u3002)(?:{CITATION.pattern})*(?=\s+[^a-z\s]|\s*$)|\n")
# Whether these end a sentence depends on the next few words, as does whether a bracket opens a citation.
_DOUBTFUL_END = re.compile(r"(?:(?<![\d.,])\d\d?|\b[ap]\.m)\.$")
_CHARS_TO_BE_SURE = 30
_CODE_OR_CITATION = re.compile(f"(?P<code>{_CODE.pattern})|{CITATION.pattern}", re.DOTALL | re.IGNORECASE)
_LIST_MARK = re.compile(r"^(?:[-*\u2022#>]+|\d+[.)]|Step \d+[:.])\s+")
_WORD = re.compile(r"[^\W_]+")
# Thai, Japanese and Chinese, which have no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]+")
# About 2,000 characters, ending at a space if one is near.
_PIECE = re.compile(r"(?s).{1,2000}[^ ]{0,200}")
_TOO_LONG_TO_STEM = 40
_COVERED_TERM_DIVISOR = 4

QUESTION_MARKS = ("?", "\uff1f", "\u061f")  # Latin, full-width and Arabic
STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after again all also am an and any are as at be because been before being both but by can
        could d did do does doing don each for from had has have having he her here hers him his how i if in
        into is it its just ll m may me might more most much my no nor not now of off on once only or other our
        out over own please re s same she should so some such t than that the their them then there these they
        this those through to too under until up us ve very was we were what when where which while who whom
        whose why will with would yes you your""",
    )
)


def _mask(match: re.Match[str]) -> str:
    """Return as many X's as the match has characters, so that positions in the text hold."""
    return "X" * len(match[0])


@recent
def sentence_spans(text: str) -> tuple[tuple[int, int], ...]:
    """Return where each sentence of a text starts and ends.

    Code stays whole. A citation, or any other piece without a word, joins the sentence before it.
    """
    masked = _ABBREVIATION.sub(_mask, _CODE.sub(_mask, text))
    cuts = [0, *(match.end() for match in _SENTENCE_END.finditer(masked)), len(text)]
    spans: list[tuple[int, int]] = []
    for piece_start, piece_end in itertools.pairwise(cuts):
        piece = text[piece_start:piece_end]
        end = piece_start + len(piece.rstrip())
        if _WORD.search(CITATION.sub("", piece)):
            start = piece_end - len(piece.lstrip())
            spans.append((start, end))
        elif spans and piece.strip():
            previous_start, _ = spans[-1]
            spans[-1] = (previous_start, end)
    return tuple(spans)


def finished_sentence_ends(text: str) -> list[int]:
    """Return where each sentence of an unfinished text ends, if no further words could move that end."""
    ends = []
    for (start, end), (next_start, _) in itertools.pairwise(sentence_spans(text)):
        may_go_on = _DOUBTFUL_END.search(text, start, end) or text[next_start] in "[("
        if not may_go_on or len(text) - next_start >= _CHARS_TO_BE_SURE:
            ends.append(end)
    return ends


def sentences(text: str) -> list[str]:
    """Return the sentences of a text, as the gate splits a draft."""
    return [text[start:end] for start, end in sentence_spans(text)]


@recent
def cited(text: str) -> tuple[str, ...]:
    """Return the distinct ids that a text cites, such as "m1", in order. Code cites nothing."""
    citations = CITATION.findall(_CODE.sub("", text))
    ids = (id for citation in citations for id in re.findall(_ID, citation.lower()))
    return tuple(dict.fromkeys(ids))


def uncited(text: str) -> str:
    """Return the text without citations such as "[m1]". Code such as `rows[m1]` is left alone."""
    return _CODE_OR_CITATION.sub(lambda match: match["code"] or "", text).strip()


@recent
def plain(text: str) -> str:
    """Return a sentence without citations, list mark or bold marks, with plain apostrophes."""
    without_bold = uncited(text).replace("**", "")
    return _LIST_MARK.sub("", without_bold).replace("\u2019", "'")


def normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Return the text in a Unicode normal form.

    It is done in pieces, since Python sorts a run of combining marks in quadratic time.
    """
    return _PIECE.sub(lambda piece: unicodedata.normalize(form, piece[0]), text)


@recent
def stem(word: str) -> str:
    """Return an English word's stem: "refunded" gives "refund". Ids and huge words stay whole."""
    if not word.isalpha() or len(word) >= _TOO_LONG_TO_STEM:
        return word
    # A stemmer holds the word that it works on, so threads cannot share one.
    word_stem: str = snowballstemmer.stemmer("english").stemWord(word)
    return word_stem


@recent
def terms(text: str) -> frozenset[str]:
    """Return the stems of a text's words in lower case, without stop words such as "the"."""
    return frozenset(stem(word) for word in _WORD.findall(text.lower()) if word not in STOP_WORDS)


def tokens(text: str) -> frozenset[str]:
    """Return a text's terms, plus each pair of characters in a script that has no spaces."""
    pairs = (first + second for run in _UNSPACED.findall(text) for first, second in itertools.pairwise(run))
    return terms(_UNSPACED.sub(" ", text)) | frozenset(pairs)


def closest(target: str, texts: Sequence[str], most: int) -> list[int]:
    """Return the indexes of up to `most` texts that together cover the target's terms, best first.

    Rare terms count for more. A text that shares no term is never chosen.
    """
    return list(_choose_covering_texts(target, tuple(texts), most))


@recent
def _choose_covering_texts(target: str, texts: tuple[str, ...], most: int) -> tuple[int, ...]:
    """Return the indexes of up to `most` texts, each the best for the target's terms so far.

    A term's weight falls each time that a chosen text has it.
    """
    target_terms = terms(target)
    # Sorted, so that sums of floats come out alike in every process.
    shared_terms = [sorted(terms(text) & target_terms) for text in texts]
    text_counts = Counter(itertools.chain.from_iterable(shared_terms))
    weights = {term: math.log(1 + len(texts) / count) for term, count in text_counts.items()}
    chosen: list[int] = []
    candidates = [index for index, text_terms in enumerate(shared_terms) if text_terms]
    while candidates and len(chosen) < most:
        best = max(candidates, key=lambda index: sum(map(weights.__getitem__, shared_terms[index])))
        chosen.append(best)
        candidates.remove(best)
        for term in shared_terms[best]:
            weights[term] /= _COVERED_TERM_DIVISOR
    return tuple(chosen)
