"""Texts reworded and cut to size for small models, which read a few sentences far better than pages."""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from hindgate.core.evidence import Evidence
from hindgate.core.judging import Inquiry
from hindgate.core.text import closest, sentences, terms, uncited

_LONGEST_PART = 700
_POINTS_BACK = re.compile(r"\b(?:it|its|that|this|they|them|their|those|these|he|she|his|her|there)\b|^and\b", re.I)
_LEAD_IN = re.compile(
    r"^(?:(?:i|we)(?:'d| would)? (?:\w+ )?(?:suggest|recommend|advise)(?: that)?(?: you)?"
    r"|you (?:could|might|may|should|can)(?: want to| consider| also)*|consider|try|how about)\s+",
    re.IGNORECASE,
)


def readable(item: Evidence) -> str:
    """A tool's JSON becomes a line for each field, which is nearer to what the models were trained on."""
    if item.origin == "tool" and item.text[:1] in "{[":
        try:
            return "\n".join(_fields(json.loads(item.text), ""))
        except (ValueError, RecursionError):
            pass
    return item.text


def _fields(value: Any, name: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, f"{name} {key}".strip())
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(inner, name)
    elif name.endswith("_cents") and isinstance(value, int):
        yield f"The {name.removesuffix('_cents').replace('_', ' ')} is ${value / 100:.2f}."
    elif value is not None:
        yield f"The {name.replace('_', ' ')} is {value}."


def parts(text: str) -> list[str]:
    """A text in pieces that fit a model beside their premise. Nothing is dropped."""
    return textwrap.wrap(uncited(text), _LONGEST_PART) or [text]


def excerpt(target: str, texts: Sequence[str], budget: int = 600) -> str:
    """The texts whole if they are short. Else every sentence is searched, and the closest are read."""
    whole = " ".join(text if text.rstrip().endswith((".", "!", "?")) else f"{text}." for text in texts)
    if len(whole) <= budget:
        return whole
    pool = [piece for text in texts for sentence in sentences(text) for piece in parts(sentence)]
    chosen: list[int] = []
    for index in closest(target, pool, 12) or range(len(pool)):
        if chosen and sum(len(pool[i]) for i in [*chosen, index]) > budget:
            continue
        chosen.append(index)
    return " ".join(pool[index] for index in sorted(chosen))


def in_context(inquiry: Inquiry) -> str:
    """The message, after the user's previous one when it cannot stand alone."""
    message = inquiry.message[-400:]
    earlier = [turn.text for turn in inquiry.dialogue if turn.role == "user"]
    if earlier and (_POINTS_BACK.search(message) or len(terms(message)) < 2):
        return f"{earlier[-1][-300:]} {message}"
    return message


def as_a_wish(advice: str, constraint: str) -> str:
    """NLI finds no contradiction between a rule and advice, but does between a rule and a wish."""
    wish = _LEAD_IN.sub("", advice)
    return f"I want to {wish[0].lower()}{wish[1:]}"
