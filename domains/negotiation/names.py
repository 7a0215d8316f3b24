"""Finds the vendors and tactics that a text names, so that a brief keeps to its own vendor."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from hindgate.core import Fact, sentences
from hindgate.graph import Outcomes


class Names(NamedTuple):
    """The names that one brief is checked for.

    Attributes:
        vendor: The vendor that the brief is about.
        others: The buyer's vendors, which it must not speak of. Its own may be among them.
        tactics: Every known or tried tactic.
    """

    vendor: str
    others: Sequence[str]
    tactics: Sequence[str]

    def to_json(self) -> str:
        return json.dumps(self._asdict())


def stored_names(facts: Sequence[Fact]) -> Names:
    """Return the names that one of a brief's facts carries in its data, which no model sees."""
    stored = next(fact.data["names"] for fact in facts if "names" in fact.data)
    return Names(**json.loads(stored))


def find_names(text: str, names: Sequence[str]) -> set[str]:
    """Return those of `names` that stand in a text as whole words, in the text's own letter case.

    The longest name wins, so that "Acme Cloud" does not name "Acme". Matching ignores case.
    """
    if not names:
        return set()
    longest_first = sorted(names, key=len, reverse=True)
    any_name = "|".join(re.escape(name) for name in longest_first)
    return set(re.findall(rf"(?<!\w)(?:{any_name})(?!\w)", text, re.IGNORECASE))


def find_other_vendors(text: str, vendor: str, others: Sequence[str]) -> set[str]:
    """Return those of `others` that a text names, leaving out any spelling of `vendor` itself."""
    named_vendors = find_names(text, [vendor, *others])
    return {name for name in named_vendors if Outcomes.tag(name) != Outcomes.tag(vendor)}


def without_other_vendors(text: str, vendor: str, others: Sequence[str]) -> str:
    """Return a text without the sentences that name one of `others` that is not `vendor`."""
    kept = [sentence for sentence in sentences(text) if not find_other_vendors(sentence, vendor, others)]
    return " ".join(kept)
