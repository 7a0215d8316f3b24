"""Texts reworded and cut to size for small models, which read a few sentences far better than pages."""

import re
import textwrap
from collections.abc import Sequence

from hindgate.adapters.judges.local import fields
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Inquiry
from hindgate.core.runtime.caching import recent
from hindgate.core.text.sentences import closest, normalized, sentences, terms, uncited

EXCERPT_CHARS = 700
_LONGEST_PART = 700
_PASSAGE_CHARS = 300
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+\b")
_SPEAKER = re.compile(r"(?P<name>[A-Z]\w{1,40}(?: [A-Z]\w{1,40})?)(?P<when> \([^)]*\))?: (?P<words>.*)", re.DOTALL)
_FIRST_PERSON = {
    "I'm": " is",
    "I've": " has",
    "I'll": " will",
    "I|me": "",
    "[Mm]y|[Oo]ur": "'s",
    "[Ww]e": " and others",
}
_SECOND_PERSON = {
    "i am": "you are", "i'm": "you're", "i was": "you were", "i": "you", "we": "you", "me": "you", "us": "you",
    "my": "your", "our": "your", "mine": "yours", "ours": "yours", "myself": "yourself",
}  # fmt: skip
_OWN_WORDS = re.compile(r"\b(?:I(?: am| was|['\u2019]m)?|[Ww]e|[Mm]y|[Oo]ur|me|us|mine|ours|myself)\b")
_POINTS_BACK = re.compile(r"\b(?:it|its|that|this|they|them|their|those|these|he|she|his|her|there)\b|^and\b", re.I)
_ID = re.compile(r"(?<![\w.,-])#?(?:[\w.+-]{1,64}@[\w.-]+\w|(?=\w{0,40}\d)(?![\d_]*(?:st|nd|rd|th|[ap]m)\b)\w{5,})")
_CODE = re.compile(r"(?<![A-Z] )\b[A-Z]{6}\b(?! [A-Z]{2})")
_AMOUNT = re.compile(r"(?<=[$\u20ac\u00a3])\d+(?:[.,]\d+)*|\b\d+(?:[.,:-]\d+)+|\b\d{3,}\b")
_LEAD_IN = re.compile(
    r"^(?:(?:i|we)(?:'d| would)? (?:\w+ )?(?:suggest|recommend|advise)(?: that)?(?: you)?"
    r"|you (?:could|might|may|should|can)(?: want to| consider| also)*|consider|try|how about)\s+",
    re.IGNORECASE,
)


def masked(text: str, *, amounts: bool = True) -> str:
    """The text with a short mark for each id, and for each amount too. Code compares those, and they cost tokens."""
    text = _ID.sub("ID", normalized("NFKC", text).replace("\u2011", "-").replace("\u2010", "-"))
    text = text if text.isupper() else _CODE.sub("ID", text)
    return " ".join((_AMOUNT.sub("9", text) if amounts else text).split())


def readable(item: Evidence) -> str:
    """JSON becomes a line for each field, which is nearer to what the models were trained on."""
    lines = (f"The {field.label} is {field.value.rstrip('.')}." for field in fields.of_text(item.text))
    return "\n".join(lines) or item.text


def is_prose(item: Evidence) -> bool:
    """Whether an item is a note or a document, as opposed to a record, instructions or the user's words."""
    if item.origin not in ("memory", "tool"):
        return False
    runs = [field.value for field in fields.of_text(item.text)]
    return (item.origin == "memory" and not runs) or any(len(run) > _PASSAGE_CHARS for run in runs or [item.text])


def parts(text: str) -> list[str]:
    """A text in pieces that fit a model beside their premise. Nothing is dropped."""
    return textwrap.wrap(uncited(text), _LONGEST_PART) or [text]


def excerpt(target: str, texts: Sequence[str], budget: int = EXCERPT_CHARS) -> str:
    """The texts whole if they are short. Else every sentence is searched, and the closest are read."""
    whole = " ".join(text if text.rstrip().endswith((".", "!", "?")) else f"{text}." for text in texts)
    if len(whole) <= budget:
        return whole
    pool = _pool(tuple(texts))
    chosen: list[int] = []
    for index in closest(target, pool, 12) or range(len(pool)):
        if not chosen or sum(len(pool[i]) for i in [*chosen, index]) <= budget:
            chosen.append(index)
    return " ".join(pool[index] for index in sorted(chosen))


def sole_source(claim: str, texts: Sequence[str]) -> str | None:
    """The one sentence that holds nearly all of the claim's terms, if there is one."""
    pool = _pool(tuple(texts))
    best = [pool[index] for index in closest(claim, pool, 1)]
    return best[0] if best and coverage(claim, best) >= 0.75 else None


@recent
def _pool(texts: tuple[str, ...]) -> list[str]:
    return [piece for text in texts for sentence in sentences(text) for piece in parts(sentence)]


def coverage(claim: str, texts: Sequence[str]) -> float:
    """The share of the claim's terms that the texts hold. A name that they lack makes it 0."""
    known = frozenset().union(*map(terms, texts))
    if any(not terms(name) <= known for name in _NAME.findall(claim)):
        return 0.0
    return len(terms(claim) & known) / max(1, len(terms(claim)))


def shared(claim: str, evidence: Sequence[Evidence]) -> int:
    """The most terms that the claim has in common with any one item."""
    return max((len(terms(claim) & terms(item.text)) for item in evidence), default=0)


def in_third_person(text: str) -> str:
    """A line of a transcript, "Ana: I won", with its speaker in place of "I"."""
    if not (line := _SPEAKER.fullmatch(text)):
        return text
    name, words = line["name"], line["words"]
    for pronoun, meaning in _FIRST_PERSON.items():
        words = re.sub(rf"\b(?:{pronoun})\b", name + meaning, words)
    return text if words == line["words"] else f"{name}{line['when'] or ''} said: {words}"


def said_back(note: str, claim: str) -> str:
    """Beside a claim that says "you", a short note in the first person does too: "I am here" is "you are here"."""
    if len(note) > EXCERPT_CHARS or _SPEAKER.fullmatch(note) or not re.search(r"\b[Yy]ou(?:rs?)?\b", claim):
        return note
    return _OWN_WORDS.sub(lambda match: _SECOND_PERSON[match[0].lower().replace("\u2019", "'")], note)


def in_context(inquiry: Inquiry) -> str:
    """The message, after the user's previous one when it cannot stand alone."""
    message = inquiry.message[-400:]
    earlier = [turn.text for turn in inquiry.dialogue if turn.role == "user"]
    if earlier and (_POINTS_BACK.search(message) or len(terms(message)) < 2):
        return f"{earlier[-1][-300:]} {message}"
    return message


def as_wishes(advice: str) -> tuple[str, str]:
    """NLI finds no contradiction between a rule and advice, but does between a rule and a wish."""
    wish = _LEAD_IN.sub("", advice)
    return f"I want to {wish[:1].lower()}{wish[1:]}", f"I would like this: {wish}"


def as_statement(question: str) -> str:
    """A yes-or-no question as the statement that a yes makes: "Is the box open?" becomes "The box is open."."""
    asked = re.fullmatch(
        r"(did|does|do|is|are|was|were|has|have|had|will|would|can) ((?:the|this|that|their|an?|any) )?(\S+) (.+?)\??",
        question.strip(),
        re.IGNORECASE | re.DOTALL,
    )
    if asked is None:
        return question
    statement = f"{asked[2] or ''}{asked[3]} {asked[1].lower()} {asked[4]}."
    return statement[0].upper() + statement[1:]
