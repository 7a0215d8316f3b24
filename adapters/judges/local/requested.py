"""Prepares the question `requested`: did the user ask for this kind of action, on this thing?

A trained model reads the dialogue, and code compares ids and amounts. Neither checks which items
or options were chosen. Training builds its examples with `pair`, so a change there calls for training again.
"""

import re

from hindgate.adapters.judges.local import phrasing
from hindgate.adapters.judges.local.nearness import Embed, nearest_in_order
from hindgate.core.judging import Inquiry
from hindgate.core.text.sentences import plain, sentences, terms
from hindgate.core.values import Turn

_ACTION_CHARS = 130
_LINE_CHARS = 240
_MESSAGE_CHARS = 260
_EARLIER_CHARS = 260
_SPEAKERS = {"user": "Customer", "assistant": "Agent"}
# An amount or a reference: "$1,200.50", "w123", "inv-20".
_REFERENCE = re.compile(r"\$\d[\d,]*(?:\.\d+)?|\b[a-z]+-?\d{2,}\b")


def pair(description: str, inquiry: Inquiry, embed: Embed) -> tuple[str, str]:
    """Return what the model reads: the dialogue's lines that bear on an action, and the wish for it.

    A short dialogue is read whole. Of a long one, they are the first and last sentences of the user's
    message, and the nearest of its others, of their earlier messages and of the agent's last reply.
    """
    action = phrasing.masked(description.replace("\n- ", " "))[:_ACTION_CHARS]
    turns = inquiry.dialogue
    if sum(len(turn.text) for turn in turns) > _EARLIER_CHARS:
        turns = (*(turn for turn in turns[:-1] if turn.role == "user"), turns[-1])
    earlier = nearest_in_order(action, [line for turn in turns for line in _lines(turn)], _EARLIER_CHARS, embed)
    # A yes or a "never mind" is near to no action.
    message = _lines(Turn(role="user", text=inquiry.message))
    message[1:-1] = nearest_in_order(action, message[1:-1], _MESSAGE_CHARS, embed)
    return " ".join([*earlier, *message]) or "Nothing was said.", f"The customer wants this done: {action}"


def _lines(turn: Turn) -> list[str]:
    """Return the sentences of a turn, each masked and after its speaker: "Customer: Cancel order ID."."""
    speaker = _SPEAKERS[turn.role]
    return [f"{speaker}: {phrasing.masked(plain(sentence)[:_LINE_CHARS])}" for sentence in sentences(turn.text)]


def names_another_target(description: str, inquiry: Inquiry) -> bool:
    """Return whether the user asked for this with other amounts or references, and nobody named the action's own.

    "Cancel w123" names another target than "Cancel order w456". Only a sentence with the action's first
    word counts, which is its verb.
    """
    turns = [*inquiry.dialogue, Turn(role="user", text=inquiry.message)]
    verb = terms(description.partition(" ")[0])
    said = (sentence for turn in turns if turn.role == "user" for sentence in sentences(turn.text))
    requested = _references_by_kind(" ".join(sentence for sentence in said if verb & terms(sentence)))
    named = _references_by_kind(" ".join(turn.text for turn in turns))
    own = _references_by_kind(description)
    return any(kind in own and own[kind].isdisjoint(named[kind]) for kind in requested)


def _references_by_kind(text: str) -> dict[str, set[str]]:
    """Return a text's amounts and references by prefix: {"$": {"$5"}, "w": {"w123"}}."""
    by_kind: dict[str, set[str]] = {}
    for reference in _REFERENCE.findall(text.lower()):
        value = reference.replace(",", "").removesuffix(".00")
        kind = re.sub(r"[\d.-]", "", value)
        by_kind.setdefault(kind, set()).add(value)
    return by_kind
