"""Sentences and terms, cut the same way for policies and judges. The word lists are English."""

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
# In round brackets only lower case counts, since "(M2)" may be a product.
CITATION = re.compile(rf" ?(?:\[|\((?-i:(?=[mou])))({_ID}(?:\s*[,;]\s*{_ID})*)[\])]", re.IGNORECASE)

_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
_ABBREVIATION = re.compile(
    r"(?m)\b(?:e\.g|i\.e|vs|Mrs?|Ms|Dr|St|Inc|Corp|Ltd|No|approx|[A-Z])\.|^[ \t*#]*\d+\.|(?<=[.:] )\d\d?\.(?= [A-Z])"
    r"|\b[ap]\.m\.(?= (?:\(|[A-Z]{1,4}[TC]\b|(?:Eastern|Central|Mountain|Pacific|Atlantic|(?:[A-Z]\w+ ){1,2}time)\b))"
)
_END = re.compile(rf"(?:(?<![.!?])[.!?]+[\"'\u201d)*_]*|\u3002)(?:{CITATION.pattern})*(?=\s+[^a-z\s]|\s*$)|\n")
_CODE_OR_CITATION = re.compile(f"(?P<code>{_CODE.pattern})|{CITATION.pattern}", re.DOTALL | re.IGNORECASE)
_LIST_MARK = re.compile(r"^(?:[-*\u2022#>]+|\d+[.)]|Step \d+[:.])\s+")
_WORD = re.compile(r"[^\W_]+")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]+")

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


@recent
def sentence_spans(text: str) -> tuple[tuple[int, int], ...]:
    """Where each sentence starts and ends. Code stays whole, and a citation stays with its sentence."""

    def blank(match: re.Match[str]) -> str:
        return "X" * len(match[0])

    masked = _ABBREVIATION.sub(blank, _CODE.sub(blank, text))
    spans: list[tuple[int, int]] = []
    start = 0
    for end in [*(match.end() for match in _END.finditer(masked)), len(text)]:
        piece = text[start:end]
        if _WORD.search(CITATION.sub("", piece)):
            spans.append((start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())))
        elif spans and piece.strip():
            spans[-1] = (spans[-1][0], start + len(piece.rstrip()))
        start = end
    return tuple(spans)


def sentences(text: str) -> list[str]:
    """The sentences of a text, as the gate splits a draft."""
    return [text[start:end] for start, end in sentence_spans(text)]


@recent
def cited(text: str) -> tuple[str, ...]:
    """The ids that a text cites, in order. `rows[m1]` in code is no citation."""
    found = (re.findall(_ID, group.lower()) for group in CITATION.findall(_CODE.sub("", text)))
    return tuple(dict.fromkeys(id for ids in found for id in ids))


def uncited(text: str) -> str:
    return _CODE_OR_CITATION.sub(lambda match: match["code"] or "", text).strip()


@recent
def plain(text: str) -> str:
    """A sentence without citations, list marks, emphasis or curly apostrophes."""
    return _LIST_MARK.sub("", uncited(text).replace("**", "")).replace("\u2019", "'")


def normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    """In pieces, since Python sorts a run of combining marks in quadratic time."""
    return re.sub(r"(?s).{1,2000}[^ ]{0,200}", lambda piece: unicodedata.normalize(form, piece[0]), text)


@recent
def stem(word: str) -> str:
    """A stemmer holds the word that it works on, so threads cannot share one. Ids and huge words stay whole."""
    return snowballstemmer.stemmer("english").stemWord(word) if word.isalpha() and len(word) < 40 else word


@recent
def terms(text: str) -> frozenset[str]:
    """The stems of the words that carry meaning."""
    return frozenset(stem(word) for word in _WORD.findall(text.lower()) if word not in STOP_WORDS)


def tokens(text: str) -> frozenset[str]:
    """Its terms, and for a script that has no spaces between words, each pair of characters."""
    pairs = (one + other for run in _UNSPACED.findall(text) for one, other in itertools.pairwise(run))
    return terms(_UNSPACED.sub(" ", text)) | frozenset(pairs)


def closest(target: str, texts: Sequence[str], most: int) -> list[int]:
    """Indexes of texts that together cover the target's terms, best first. Rare terms count for more."""
    return list(_closest(target, tuple(texts), most))


@recent
def _closest(target: str, texts: tuple[str, ...], most: int) -> tuple[int, ...]:
    wanted = terms(target)
    shared = [sorted(terms(text) & wanted) for text in texts]  # sorted, so that sums come out alike in every process
    spread = Counter(itertools.chain.from_iterable(shared))
    weight = {term: math.log(1 + len(texts) / count) for term, count in spread.items()}
    chosen: list[int] = []
    left = [index for index, each in enumerate(shared) if each]
    while left and len(chosen) < most:
        best = max(left, key=lambda index: sum(map(weight.__getitem__, shared[index])))
        chosen.append(best)
        left.remove(best)
        for term in shared[best]:
            weight[term] /= 4
    return tuple(chosen)
