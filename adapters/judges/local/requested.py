"""The local judge's answer to `requested`: did the user ask for this kind of action, on this thing?

An NLI model misses that "What if I cancel?" asks for nothing, and that "yes" asks for what was just
offered. So the user's latest words about the action's verb decide, and the model reads only
requests that never use such a verb. It does not check which items or options were chosen.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from hindgate.core.judging import Inquiry

Entails = Callable[[str, str], float]
"""The probability that the first text entails the second."""

_ASKED = 0.9
_UNCLEAR = 0.2
_REFUSED = 0.05

_MOST_PHRASE_WORDS = 6
_STEM_LETTERS = 5
_LOOKBACK_CHARS = 200
_MESSAGES_FOR_MODEL = 3
_CHARS_FOR_MODEL = 1000

_CHANGE = "chang|modif|updat|edit|correct|switch|adjust|fix"
_SYNONYMS = {
    "cancel": "cancel|call off",
    "refund": "refund|money back|reimburs",
    "return": r"return|send\b.{0,30}\bback|refund|money back",
    "replace": "replac|(?:send|ship).{0,20}(?:another|new one)",
    "delete": "delet|remov|eras",
    "remove": "delet|remov|eras",
    **dict.fromkeys(("exchange", "swap"), f"exchang|swap|upgrad|downgrad|replac|{_CHANGE}"),
    **dict.fromkeys(("change", "modify", "update", "edit", "set"), _CHANGE),
}
# The end of a sentence, a dash, "but", or a comma before a new start such as ", just".
_CLAUSE_END = re.compile(r"(?<=[.!?;])\s+|\n+| ?\u2014\s*|,?\sbut\s+|,\s+(?=(?:just|please|so|i|can|could)\b)")
# What ends the verb and its object: " for " in "cancel order W1 for a refund".
_OBJECT_END = re.compile(r"\s(?:of|in|from|to|for|on|with|because)\s|[({:,.]")
# A negation among the last five words of a text: "I do not want to ".
_NEGATION = re.compile(r"(?:\b(?:not|never|no|dont|without|instead of|rather than|stop)\b|n't)(?:\s+[\w']+){0,4}\s+$")
_ENDS_IN_DETERMINER = re.compile(r"\b(?:the|your|that|this)\s+$")
_POLITE = re.compile(r"\b(?:please|(?:can|could|would|will) (?:you|we)|(?:can|could|may) i|possible to|like to)\b")
_WONDERING = re.compile(
    r"^\W*(?:what|when|why|where|which|how|did|has|was|if i (?:were|decide))\b|\b(?:might|thinking (?:about|of))\b"
)
_ASSENT = re.compile(r"\b(?:yes|yeah|yep|sure|ok(?:ay)?|go ahead|proceed|confirm\w*|do it|go with|sounds \w+)\b")
_RETRACTION = re.compile(r"\b(?:never ?mind|forget (?:it|that)|don't do (?:it|that)|leave it|hold off)\b|^no\W*$")
# An amount or a reference: "$1,200.50", "w123", "inv-20".
_REFERENCE = re.compile(r"\$\d[\d,]*(?:\.\d+)?|\b[a-z]+-?\d{2,}\b")


class _Exchange(NamedTuple):
    """A message of the user's, and the agent's reply just before it, or "". Both are normalised."""

    offer: str
    message: str


class _Action:
    """The description of an action, and the words by which a message may speak of it.

    Attributes:
        text: The whole description, normalised.
        phrase: Its verb and object, such as "cancel order".
        verb_pattern: Finds its verb or a synonym.
    """

    def __init__(self, description: str) -> None:
        self.text = _normalised(description).replace("_", " ")
        opening = _OBJECT_END.split(self.text)[0].split()[:_MOST_PHRASE_WORDS]
        self.phrase = " ".join(word for word in opening if word.isalpha())
        verb, *object_words = self.phrase.split() or [self.text]
        synonyms = _SYNONYMS.get(verb) or re.escape(verb.removesuffix("e"))
        self.verb_pattern = re.compile(rf"\b(?:{synonyms})")
        self._object_stems: list[str] = []
        if synonyms == _CHANGE:  # "change" alone says little, so its object must be named too
            self._object_stems = [word[:_STEM_LETTERS] for word in object_words if len(word) > 3]

    def is_mentioned_in(self, text: str) -> bool:
        """Return whether a text has the action's verb and, for a verb like "change", its object."""
        if not self.verb_pattern.search(text):
            return False
        return not self._object_stems or any(stem in text for stem in self._object_stems)


def chance(description: str, inquiry: Inquiry, entails: Entails) -> float:
    """Return the chance that the user asked for the action that `description` describes."""
    action = _Action(description)
    exchanges = list(_exchanges(inquiry))
    by_words = _chance_by_words(action, exchanges)
    if by_words is not None:
        return by_words

    statements = []
    for exchange in exchanges[-_MESSAGES_FOR_MODEL:]:
        clauses = _CLAUSE_END.split(exchange.message)
        statements += [clause for clause in clauses if clause and not _only_wonders(clause)]
    wishes = " ".join(statements)[-_CHARS_FOR_MODEL:]
    if not wishes or _names_another_target(wishes, action.text):
        return _UNCLEAR
    return entails(wishes, f"I want to {action.phrase or action.text}.")


def _chance_by_words(action: _Action, exchanges: Sequence[_Exchange]) -> float | None:
    """Return the chance that the action is wanted, by the user's latest words about it.

    None means that the words leave it open, so that the NLI model has to read the messages. An
    action that only one message mentions, without asking for it, is `_UNCLEAR`.
    """
    for offer, message in reversed(exchanges):
        stances = []
        if action.is_mentioned_in(message):
            clauses = filter(action.verb_pattern.search, _CLAUSE_END.split(message))
            stances = [_stance(clause, action) for clause in clauses]
        if _ASKED in stances:
            return _ASKED
        if _REFUSED in stances or _RETRACTION.search(message):
            return _REFUSED
        if action.is_mentioned_in(offer) and _says_yes(message):
            return _ASKED
        other_messages = (other.message for other in exchanges if other.message != message)
        if stances and not any(map(action.is_mentioned_in, other_messages)):
            return _UNCLEAR
    return None


def _normalised(text: str) -> str:
    """Return the text in lower case, with single spaces and straight apostrophes."""
    return re.sub(r"[^\S\n]+", " ", text).lower().replace("\u2019", "'").strip()


def _texts_before(pattern: re.Pattern[str], text: str) -> list[str]:
    """Return, for each match of the pattern, the stretch of text that leads up to it.

    A negation or a determiner is then looked for at the end of each.
    """
    return [text[max(0, match.start() - _LOOKBACK_CHARS) : match.start()] for match in pattern.finditer(text)]


def _exchanges(inquiry: Inquiry) -> Iterator[_Exchange]:
    """Yield each of the user's messages with the reply that it answers, oldest first."""
    offer = ""
    for turn in inquiry.dialogue:
        if turn.role == "user":
            yield _Exchange(offer, _normalised(turn.text))
            offer = ""
        else:
            offer = _normalised(turn.text)
    yield _Exchange(offer, _normalised(inquiry.message))


def _says_yes(message: str) -> bool:
    """Return whether a message has a word of assent that is not negated, as "not sure" is."""
    return any(not _NEGATION.search(lead_up) for lead_up in _texts_before(_ASSENT, message))


def _only_wonders(clause: str) -> bool:
    """Return whether a clause muses or asks a question, other than as a polite request."""
    if _WONDERING.search(clause):
        return True
    return clause.endswith("?") and not _POLITE.search(clause)


def _stance(clause: str, action: _Action) -> float:
    """Return the chance that a user's clause, which has the action's verb, asks for the action.

    It is `_REFUSED` if the verb is negated or has another target, `_UNCLEAR` if the clause only
    wonders or names a thing, and otherwise `_ASKED`.
    """
    lead_ups = _texts_before(action.verb_pattern, clause)
    if all(map(_NEGATION.search, lead_ups)) or _names_another_target(clause, action.text):
        return _REFUSED
    # After "the", the word names a thing ("the replacement is broken"), and asks for nothing.
    names_a_thing = all(map(_ENDS_IN_DETERMINER.search, lead_ups))
    if _only_wonders(clause) or (names_a_thing and not _POLITE.search(clause)):
        return _UNCLEAR
    return _ASKED


def _names_another_target(clause: str, action: str) -> bool:
    """Return whether a clause has amounts or references, and the action only others of the kind.

    "cancel w123" names another target than "cancel order w456". `action` is the action's
    description.
    """
    action_references = _references_by_kind(action)
    for kind, values in _references_by_kind(clause).items():
        if kind in action_references and values.isdisjoint(action_references[kind]):
            return True
    return False


def _references_by_kind(text: str) -> dict[str, set[str]]:
    """Return a text's amounts and references by prefix: {"$": {"$5"}, "w": {"w123"}}."""
    by_kind: dict[str, set[str]] = {}
    for reference in _REFERENCE.findall(text):
        value = reference.replace(",", "").removesuffix(".00")
        kind = re.sub(r"[\d.-]", "", value)
        by_kind.setdefault(kind, set()).add(value)
    return by_kind
