"""Ranks lines by how near they are to a sentence, in any language, and takes as many as fit."""

import itertools
import operator
from collections.abc import Callable, Sequence

from hindgate.adapters.judges.local import phrasing
from hindgate.core.text.sentences import closest

Embed = Callable[[Sequence[str]], Sequence[Sequence[float]]]
"""From texts to their embeddings. A text and its translation lie close together."""

_MOST_EMBEDDED = 300
_MOST_BY_WORDS = 2
_UNRELATED = 0.15  # a line of less likeness would only cost time


def likeness(one: Sequence[float], other: Sequence[float]) -> float:
    """Return the cosine between two embeddings of unit length."""
    return float(sum(map(operator.mul, one, other)))


def _likenesses(sentence: str, lines: Sequence[str], embed: Embed) -> list[float]:
    """Return each line's likeness to a sentence, with ids and amounts masked in both."""
    sentence_vector, *vectors = embed([phrasing.masked(text) for text in (sentence, *lines)])
    return [likeness(sentence_vector, vector) for vector in vectors]


def by_turns(*rankings: Sequence[str]) -> list[str]:
    """Return the best of each ranking, then the second best of each, and so on, without repeats."""
    merged = itertools.chain.from_iterable(itertools.zip_longest(*rankings))
    return [line for line in dict.fromkeys(merged) if line is not None]


def nearest_first(sentence: str, lines: Sequence[str], embed: Embed, least_likeness: float = _UNRELATED) -> list[str]:
    """Return the lines that are related to a sentence, the nearest in meaning and in words by turns.

    Words find the names and figures, which read the same in every language.
    """
    lines = list(dict.fromkeys(lines))
    if len(lines) < 2:
        return lines
    by_words = [lines[index] for index in closest(sentence, lines, _MOST_BY_WORDS)]
    if len(lines) > _MOST_EMBEDDED:
        sharing_words = [lines[index] for index in closest(sentence, lines, _MOST_EMBEDDED // 10)]
        lines = list(dict.fromkeys([*sharing_words, *lines]))[:_MOST_EMBEDDED]
    nearness = dict(zip(lines, _likenesses(sentence, lines, embed), strict=True))
    best, *others = sorted(lines, key=nearness.__getitem__, reverse=True)
    return by_turns([best, *(line for line in others if nearness[line] > least_likeness)], by_words)


def nearest_in_order(sentence: str, lines: list[str], most_chars: int, embed: Embed) -> list[str]:
    """Return the lines if they fit in `most_chars`, or else those nearest to a sentence, in their own order."""
    if sum(map(len, lines)) <= most_chars:
        return lines
    nearest = fit(nearest_first(sentence, lines, embed), most_chars)
    return [line for line in dict.fromkeys(lines) if line in nearest]


def fit(lines: Sequence[str], most_chars: int) -> list[str]:
    """Return the first lines, until they fill about `most_chars` once masked.

    A line is taken if half of it fits, and the first always is.
    """
    chosen: list[str] = []
    used_chars = 0
    for line in lines:
        chars = len(phrasing.masked(line))
        if chosen and used_chars + chars / 2 > most_chars:
            break
        chosen.append(line)
        used_chars += chars
    return chosen
