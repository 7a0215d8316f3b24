"""The local judge's answer to `requested`: did the user ask for this kind of action, on this thing?

An NLI model misses that "What if I cancel?" asks for nothing, and that "yes" asks for what was just
offered. So the user's latest words about the action's verb decide, and the model reads only
requests that never use such a verb. It does not check which items or options were chosen.
"""

import re
from collections.abc import Callable, Iterator

from hindgate.core.judging import Inquiry

Entails = Callable[[str, str], float]
"""The probability that the first text entails the second."""

_ASKED, _UNCLEAR, _REFUSED = 0.9, 0.2, 0.05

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
_CLAUSE_END = re.compile(r"(?<=[.!?;])\s+|\n+| ?\u2014\s*|,?\sbut\s+|,\s+(?=(?:just|please|so|i|can|could)\b)")
_OBJECT_END = re.compile(r"\s(?:of|in|from|to|for|on|with|because)\s|[({:,.]")
_NEGATION = re.compile(r"(?:\b(?:not|never|no|dont|without|instead of|rather than|stop)\b|n't)(?:\s+[\w']+){0,4}\s+$")
_POLITE = re.compile(r"\b(?:please|(?:can|could|would|will) (?:you|we)|(?:can|could|may) i|possible to|like to)\b")
_WONDERING = re.compile(
    r"^\W*(?:what|when|why|where|which|how|did|has|was|if i (?:were|decide))\b|\b(?:might|thinking (?:about|of))\b"
)
_ASSENT = re.compile(r"\b(?:yes|yeah|yep|sure|ok(?:ay)?|go ahead|proceed|confirm\w*|do it|go with|sounds \w+)\b")
_RETRACTION = re.compile(r"\b(?:never ?mind|forget (?:it|that)|don't do (?:it|that)|leave it|hold off)\b|^no\W*$")
_REFERENCE = re.compile(r"\$\d[\d,]*(?:\.\d+)?|\b[a-z]+-?\d{2,}\b")


def chance(action: str, inquiry: Inquiry, entails: Entails) -> float:
    action = _plain(action).replace("_", " ")
    act = " ".join(word for word in _OBJECT_END.split(action)[0].split()[:6] if word.isalpha())
    verb, *rest = act.split() or [action]
    mention = re.compile(rf"\b(?:{_SYNONYMS.get(verb) or re.escape(verb.removesuffix('e'))})")
    # "Change" alone says little: what is to be changed must be named too.
    things = [word[:5] for word in rest if len(word) > 3] if _SYNONYMS.get(verb) == _CHANGE else []

    def is_about(text: str) -> bool:
        return bool(mention.search(text)) and (not things or any(thing in text for thing in things))

    exchanges = list(_exchanges(inquiry))
    for offer, said in reversed(exchanges):
        stances = [_stance(c, mention, action) for c in _CLAUSE_END.split(said) if mention.search(c)] * is_about(said)
        if _ASKED in stances:
            return _ASKED
        if _REFUSED in stances or _RETRACTION.search(said):
            return _REFUSED
        if is_about(offer) and not all(map(_NEGATION.search, _before(_ASSENT, said))):
            return _ASKED
        if stances and not any(is_about(earlier) for _, earlier in exchanges if earlier != said):
            return _UNCLEAR
    statements = [c for _, said in exchanges[-3:] for c in _CLAUSE_END.split(said) if c and not _only_asks(c)]
    wishes = " ".join(statements)[-1000:]
    if not wishes or _names_another(wishes, action):
        return _UNCLEAR
    return entails(wishes, f"I want to {act or action}.")


def _plain(text: str) -> str:
    return re.sub(r"[^\S\n]+", " ", text).lower().replace("\u2019", "'").strip()


def _before(pattern: re.Pattern[str], text: str) -> list[str]:
    """The last few words before each match."""
    return [text[max(0, found.start() - 200) : found.start()] for found in pattern.finditer(text)]


def _exchanges(inquiry: Inquiry) -> Iterator[tuple[str, str]]:
    """Each thing that the user said, after the reply that it answers."""
    offer = ""
    for turn in inquiry.dialogue:
        if turn.role == "user":
            yield offer, _plain(turn.text)
        offer = "" if turn.role == "user" else _plain(turn.text)
    yield offer, _plain(inquiry.message)


def _only_asks(clause: str) -> bool:
    return bool(_WONDERING.search(clause)) or (clause.endswith("?") and not _POLITE.search(clause))


def _stance(clause: str, mention: re.Pattern[str], action: str) -> float:
    before = _before(mention, clause)
    if all(_NEGATION.search(words) for words in before) or _names_another(clause, action):
        return _REFUSED
    # After "the", the word names a thing ("the replacement is broken"), and asks for nothing.
    names_a_thing = all(re.search(r"\b(?:the|your|that|this)\s+$", words) for words in before)
    return _UNCLEAR if _only_asks(clause) or (names_a_thing and not _POLITE.search(clause)) else _ASKED


def _names_another(clause: str, action: str) -> bool:
    """The user gave amounts, or references such as W123, and the action has only others of that kind."""
    theirs, ours = _references(clause), _references(action)
    return any(kind in ours and not values & ours[kind] for kind, values in theirs.items())


def _references(text: str) -> dict[str, set[str]]:
    kinds: dict[str, set[str]] = {}
    for found in _REFERENCE.findall(text):
        value = found.replace(",", "").removesuffix(".00")
        kinds.setdefault(re.sub(r"[\d.-]", "", value), set()).add(value)
    return kinds
