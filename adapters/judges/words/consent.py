"""Says whether a customer's message agrees to a proposed action, with no hosted model.

A model gives each sentence's stance, and code checks the details that it names. The stances are:

agrees     assent, with no detail
restates   assent, with details of the action
specifies  a detail, with no assent
objects    refuses, changes, sets a condition, postpones or doubts
aside      neither: thanks, or another matter
"""

import itertools
import re
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path

from hindgate.adapters.judges.words import linear_model
from hindgate.core.judging import Inquiry, Question
from hindgate.core.text import json_records
from hindgate.core.text.sentences import STOP_WORDS, plain, sentences, terms

WEIGHTS = Path(__file__).with_name("stances.json")
Stances = Callable[[str], Mapping[str, float]]
"""From a sentence to the chance of each stance."""

_MOST_CHARS = 2000  # a longer message says too much to be only a yes
_STEM_LETTERS = 5  # so that "modification" is known from "modify"
_NEARLY_SURE = 0.7

# One character of Thai, Japanese or Chinese, a word of any other script, or a mark.
_TOKEN = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]|[\w\u0900-\u097f]+|[^\w\s]")
_ACCENT = re.compile("[\u0300-\u036f]")
# "Also" and its like, in several languages.
_ADDS = re.compile(
    r"\b(?:also|as well|too(?=\W*$)|plus(?=,)|in addition|tambi[eé]n|adem[aá]s|aussi|[eé]galement|auch|außerdem"
    r"|tamb[eé]m|anche|inoltre|ook|också|også|też|także|также|тоже)\b|还有|另外",
    re.IGNORECASE,
)
# "$50", "50 €" or "50 EUR".
_AMOUNT = r"(?:[$€£¥₹][\d.,]{1,20}|\d[\d.,]{0,20} ?(?:[$€£¥₹]|[A-Z]{3}\b))"
# "$50 more" or "another $50". The groups are the word after the amount and the word before it.
_CHANGES_AN_AMOUNT = re.compile(rf"{_AMOUNT} (more|extra|less)\b|\b([Aa]nother|extra|additional|further) {_AMOUNT}")
_QUESTION_MARKS = "?\uff1f\u061f"
_QUESTION_MARK = re.compile(f"[{_QUESTION_MARKS}]")
# The text up to a comma or a semicolon, or up to and including a question mark.
_CLAUSE = re.compile(f"[^,;\u3001\uff0c\u060c{_QUESTION_MARKS}]+[{_QUESTION_MARKS}]*")
_POLITE_REQUEST = re.compile(r"(?:can|could|would) (?:you|we)\b", re.IGNORECASE)


def model_sentences(message: str) -> list[str]:
    """Split a message into sentences as the models read them, with "0" for each number.

    A line with no words, such as an emoji, counts as a sentence. Code compares the numbers.
    """
    worded = [plain(sentence) for sentence in sentences(message)]
    wordless = [line for line in message.splitlines() if line.strip(" -*_") and not any(map(str.isalnum, line))]
    return [re.sub(r"\d+", "0", part) for part in (*worded, *wordless)]


def chance(question: Question, inquiry: Inquiry, stances: Stances) -> float:
    """Return the chance that the inquiry's message agrees to the action in the question.

    The local judge and the word judge both read the message this way, sentence by sentence. One
    sentence must agree, none may object, and none may name a detail that both the proposal and the
    agent's last two replies lack.
    """
    if len(inquiry.message) > _MOST_CHARS:
        return 0.0
    known_stems = _known_stems(question, inquiry)
    assent = 0.0
    objection = 0.0
    for sentence in model_sentences(inquiry.message):
        stance = stances(sentence)
        assent = max(assent, _chance_of_assent(sentence, stance, stances))
        objection = max(objection, _chance_of_objection(sentence, stance, known_stems))
        if _changes_an_amount(sentence, question.text):
            return 0.0
    return max(0.0, min(1.0, assent, 1 - objection))


def _known_stems(question: Question, inquiry: Inquiry) -> set[str]:
    """Return the stems of the words that bring no new detail to a proposed action.

    They are those of the proposal and of the agent's last two replies, and words of general use.
    """
    last_replies = [turn.text for turn in inquiry.dialogue if turn.role == "assistant"][-2:]
    shown_text = " ".join([question.text, *question.context, *last_replies])
    shown_terms = terms(json_records.name_as_words(shown_text))
    general_terms = linear_model.load(WEIGHTS)["general"]
    return {term[:_STEM_LETTERS] for term in (*shown_terms, *general_terms)}


def _chance_of_assent(sentence: str, stance: Mapping[str, float], stances: Stances) -> float:
    """Return the chance that a sentence agrees. To restate the action as a question does not.

    So "Cancel it and refund me?" does not, while "Could you cancel it?" and "Yes, and when is it
    due?" may. `stance` is the whole sentence's, and `stances` reads its clauses.
    """
    as_a_statement = stance["agrees"] + stance["restates"]
    if not _QUESTION_MARK.search(sentence) or _POLITE_REQUEST.match(sentence):
        return as_a_statement
    clauses = [clause.strip() for clause in _CLAUSE.findall(sentence) if not _QUESTION_MARK.search(clause)]
    beside_the_question = [stances(clause)["agrees"] for clause in clauses if any(map(str.isalpha, clause))]
    return min(as_a_statement, max([stance["agrees"], *beside_the_question]))


def _chance_of_objection(sentence: str, stance: Mapping[str, float], known_stems: set[str]) -> float:
    """Return the chance that a sentence objects, or names a detail that `known_stems` lacks."""
    words = filter(str.isalpha, terms(json_records.name_as_words(sentence)))
    if all(word[:_STEM_LETTERS] in known_stems for word in words):
        return stance["objects"]

    new_detail = stance["restates"] + stance["specifies"]
    # In another language any word may be new to us, so there only a sentence that names details is
    # held to them.
    is_english = not STOP_WORDS.isdisjoint(re.findall(r"\w{3,}", sentence.lower()))
    if is_english:
        new_detail += stance["agrees"]
    # "There is also a piano to move" may be another matter, or a change to this one.
    if _ADDS.search(sentence) and "?" not in sentence:
        new_detail += stance["aside"]
    return stance["objects"] + new_detail


def _changes_an_amount(sentence: str, proposal: str) -> bool:
    """Return whether a sentence, unlike the proposal, says "more" or the like of an amount.

    "$50 more" has the proposal's figure, and is still another amount.
    """
    change_words = [after or before for after, before in _CHANGES_AN_AMOUNT.findall(sentence)]
    return any(word.lower() not in proposal.lower() for word in change_words)


def could_be_a_name(line: str) -> bool:
    """Return whether a line could be the name with which a customer signs a message.

    It could not if it clearly objects or names a detail, such as "Next Week" or "Store Credit".
    """
    stance = stances_by_words(line)
    return max(stance["objects"], stance["specifies"]) < _NEARLY_SURE


def features(text: str) -> set[str]:
    """Return what a word model reads of a customer's sentence: words, their starts, and pairs.

    Case and accents are dropped, and a start is four letters. In a script that has no spaces, each
    character is a word. "^" and "$$" mark where the text begins and ends.
    """
    unaccented = _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))
    tokens = ["^", *_TOKEN.findall(unicodedata.normalize("NFC", unaccented)), "$$"]
    starts = [f"{token[:4]}-" for token in tokens if len(token) > 3]
    pairs = [f"{first} {second}" for first, second in itertools.pairwise(tokens)]
    return {*tokens, *starts, *pairs}


def stances_by_words(sentence: str) -> dict[str, float]:
    """Return the word model's chance of each stance, like `agrees`, for a customer's sentence."""
    return linear_model.predict(WEIGHTS, "stances", features(sentence))
