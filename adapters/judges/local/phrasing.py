"""Rewords texts and cuts them to size for small models, which read sentences better than pages."""

import re
import textwrap
from collections.abc import Sequence

from hindgate.adapters.judges.local import fields
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Inquiry
from hindgate.core.runtime.caching import recent
from hindgate.core.text.sentences import closest, normalized, sentences, terms, uncited

ID_MASK = "ID"
EXCERPT_CHARS = 700
_LONGEST_PART = 700
PASSAGE_CHARS = 300
_MOST_EXCERPT_SENTENCES = 12
_SOLE_SOURCE_COVERAGE = 0.75
_MESSAGE_CHARS = 400
_PREVIOUS_MESSAGE_CHARS = 300

# A capitalised word within a sentence: "Lisbon" in "moved to Lisbon".
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+\b")
# A line of a transcript: "Ana Ruiz (3 May): I won".
_TRANSCRIPT_LINE = re.compile(
    r"(?P<name>[A-Z]\w{1,40}(?: [A-Z]\w{1,40})?)(?P<when> \([^)]*\))?: (?P<words>.*)", re.DOTALL
)
# For each pronoun's pattern, what follows the speaker's name in its place.
_NAME_ENDINGS = {
    "I'm": " is",
    "I've": " has",
    "I'll": " will",
    "I|me": "",
    "[Mm]y|[Oo]ur": "'s",
    "[Ww]e": " and others",
}
_POINTS_BACK = re.compile(r"\b(?:it|its|that|this|they|them|their|those|these|he|she|his|her|there)\b|^and\b", re.I)

_EMAIL = r"[\w.+-]{1,64}@[\w.-]+\w"
# Five or more characters with a digit, such as "W12345", but not "120th" or "1030am".
_WORD_WITH_DIGIT = r"(?=\w{0,40}\d)(?![\d_]*(?:st|nd|rd|th|[ap]m)\b)\w{5,}"
_ID = re.compile(rf"(?<![\w.,-])#?(?:{_EMAIL}|{_WORD_WITH_DIGIT})")
# Six capitals, such as the booking code "ZFAQYK", unless the words beside them are capitals too.
_CODE = re.compile(r"(?<![A-Z] )\b[A-Z]{6}\b(?! [A-Z]{2})")
# The figures in "$5", "10:30", "2025-06-10" and "250".
_AMOUNT = re.compile(r"(?<=[$\u20ac\u00a3])\d+(?:[.,]\d+)*|\b\d+(?:[.,:-]\d+)+|\b\d{3,}\b")

_YES_OR_NO_QUESTION = re.compile(
    r"(?P<verb>did|does|do|is|are|was|were|has|have|had|will|would|can) "
    r"(?P<article>(?:the|this|that|their|an?|any) )?(?P<subject>\S+) (?P<rest>.+?)\??",
    re.IGNORECASE | re.DOTALL,
)


@recent
def masked(text: str, *, amounts: bool = True) -> str:
    """Return the text with "ID" for each id and, unless `amounts` is False, "9" for each amount.

    "Order #W12345 cost $41.50" gives "Order ID cost $9". Code compares those values, and they
    would cost the model tokens.
    """
    text = normalized("NFKC", text).replace("\u2011", "-").replace("\u2010", "-")
    text = _ID.sub(ID_MASK, text)
    if not text.isupper():
        text = _CODE.sub(ID_MASK, text)
    if amounts:
        text = _AMOUNT.sub("9", text)
    return " ".join(text.split())


def readable(item: Evidence) -> str:
    """Return an item's text, with JSON as a line for each field: "The order status is pending."

    That is nearer to what the models were trained on.
    """
    lines = (f"The {field.label} is {field.value.rstrip('.')}." for field in fields.of_text(item.text))
    return "\n".join(lines) or item.text


def is_prose(item: Evidence) -> bool:
    """Return whether an item is a note or a document, not a record, instructions or a message.

    That is a memory in plain text, a tool's long text, or JSON from either with a long string.
    """
    if item.origin not in ("memory", "tool"):
        return False
    values = [field.value for field in fields.of_text(item.text)]
    if values:
        return any(len(value) > PASSAGE_CHARS for value in values)
    return item.origin == "memory" or len(item.text) > PASSAGE_CHARS


def pieces(text: str) -> list[str]:
    """Split a text, less its citations, into pieces that each fit a model beside a premise."""
    return textwrap.wrap(uncited(text), _LONGEST_PART) or [text]


def excerpt(target: str, texts: Sequence[str], most_chars: int = EXCERPT_CHARS) -> str:
    """Return the texts joined into one or, if that is too long, their sentences nearest `target`.

    The sentences keep their order. The closest one is kept whatever its length. This cuts evidence
    down to what a small model can read beside a claim or a question.
    """
    whole = " ".join(text if text.rstrip().endswith((".", "!", "?")) else f"{text}." for text in texts)
    if len(whole) <= most_chars:
        return whole
    candidates = _sentence_pieces(tuple(texts))
    best_first = closest(target, candidates, _MOST_EXCERPT_SENTENCES) or range(len(candidates))
    chosen: list[int] = []
    chosen_chars = 0
    for index in best_first:
        if not chosen or chosen_chars + len(candidates[index]) <= most_chars:
            chosen.append(index)
            chosen_chars += len(candidates[index])
    return " ".join(candidates[index] for index in sorted(chosen))


def sole_source(claim: str, texts: Sequence[str]) -> str | None:
    """Return the one sentence of the texts that has nearly all of the claim's terms, or None.

    The claim probably restates that sentence, so the model can read the two alone.
    """
    candidates = _sentence_pieces(tuple(texts))
    for index in closest(claim, candidates, 1):
        if coverage(claim, [candidates[index]]) >= _SOLE_SOURCE_COVERAGE:
            return candidates[index]
    return None


@recent
def _sentence_pieces(texts: tuple[str, ...]) -> list[str]:
    """Return every sentence of the texts, with a very long one cut into pieces."""
    return [piece for text in texts for sentence in sentences(text) for piece in pieces(sentence)]


def coverage(claim: str, texts: Sequence[str]) -> float:
    """Return the share of the claim's terms that the texts have, or 0 if they lack a name in it."""
    known_terms = frozenset().union(*map(terms, texts))
    if any(not terms(name) <= known_terms for name in _NAME.findall(claim)):
        return 0.0
    return len(terms(claim) & known_terms) / max(1, len(terms(claim)))


def in_third_person(text: str) -> str:
    """Return a transcript's line with its speaker in place of "I". Any other text is unchanged.

    "Ana: I won" gives "Ana said: Ana won".
    """
    line = _TRANSCRIPT_LINE.fullmatch(text)
    if not line:
        return text
    name = line["name"]
    words = line["words"]
    for pronoun, ending in _NAME_ENDINGS.items():
        words = re.sub(rf"\b(?:{pronoun})\b", name + ending, words)
    if words == line["words"]:
        return text
    return f"{name}{line['when'] or ''} said: {words}"


def standalone_message(inquiry: Inquiry) -> str:
    """Return the user's message, after their previous one if it cannot stand alone ("And that?").

    Only the end of a long message is kept.
    """
    message = inquiry.message[-_MESSAGE_CHARS:]
    earlier_messages = [turn.text for turn in inquiry.dialogue if turn.role == "user"]
    if earlier_messages and (_POINTS_BACK.search(message) or len(terms(message)) < 2):
        return f"{earlier_messages[-1][-_PREVIOUS_MESSAGE_CHARS:]} {message}"
    return message


def as_wish(advice: str) -> str:
    """Return advice as the user's own wish, which a model finds easier to hold to their constraint."""
    return f"I would like this: {advice}"


def as_statement(question: str) -> str:
    """Return the statement that a yes would make: "Is the box open?" gives "The box is open."

    A text that is no yes-or-no question is unchanged.
    """
    match = _YES_OR_NO_QUESTION.fullmatch(question.strip())
    if match is None:
        return question
    statement = f"{match['article'] or ''}{match['subject']} {match['verb'].lower()} {match['rest']}."
    return statement[0].upper() + statement[1:]
