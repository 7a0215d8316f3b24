"""The keyless answer to `consents`. A model gives each sentence's stance, and code checks the details that it names.

agrees     assent, with no detail              objects  refuses, changes, sets a condition, postpones or doubts
restates   assent, with details of the action  aside    neither: thanks, or another matter
specifies  a detail, with no assent
"""

import functools
import itertools
import json
import re
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hindgate.adapters.judges.local.model_client import softmax
from hindgate.core.judging import Inquiry, Question
from hindgate.core.text import json_records
from hindgate.core.text.sentences import STOP_WORDS, plain, sentences, terms

WEIGHTS = Path(__file__).with_name("stances.json")
Stances = Callable[[str], Mapping[str, float]]
"""From a sentence to the chance of each stance."""

_MOST_CHARS = 2000  # a longer message says too much to be only a yes
_QUESTION_MARKS = "?\uff1f\u061f"
_STEM = 5  # letters, so that "modification" is known from "modify"
_TOKEN = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]|[\w\u0900-\u097f]+|[^\w\s]")
_ADDS = re.compile(
    r"\b(?:also|as well|too(?=\W*$)|plus(?=,)|in addition|tambi[eé]n|adem[aá]s|aussi|[eé]galement|auch|außerdem"
    r"|tamb[eé]m|anche|inoltre|ook|också|også|też|także|также|тоже)\b|还有|另外",
    re.IGNORECASE,
)
_AMOUNT = r"(?:[$€£¥₹][\d.,]{1,20}|\d[\d.,]{0,20} ?(?:[$€£¥₹]|[A-Z]{3}\b))"
_CHANGES_AN_AMOUNT = re.compile(rf"{_AMOUNT} (more|extra|less)\b|\b([Aa]nother|extra|additional|further) {_AMOUNT}")
_QUESTION_MARK = re.compile(f"[{_QUESTION_MARKS}]")
_CLAUSE = re.compile(f"[^,;\u3001\uff0c\u060c{_QUESTION_MARKS}]+[{_QUESTION_MARKS}]*")
_POLITE_REQUEST = re.compile(r"(?:can|could|would) (?:you|we)\b", re.IGNORECASE)
_SURE = 0.7


def parts(message: str) -> list[str]:
    """The message's sentences, as the models read them. Code compares the numbers."""
    found = [plain(sentence) for sentence in sentences(message)]
    wordless = [line for line in message.splitlines() if line.strip(" -*_") and not any(map(str.isalnum, line))]
    return [re.sub(r"\d+", "0", part) for part in (*found, *wordless)]


def chance(question: Question, inquiry: Inquiry, stances: Stances) -> float:
    """Some sentence has to agree, and none may object or bring in a detail that the proposal lacks."""
    if len(inquiry.message) > _MOST_CHARS:
        return 0.0
    shown = [turn.text for turn in inquiry.dialogue if turn.role == "assistant"][-2:]
    words = terms(json_records.words(" ".join([question.text, *question.context, *shown])))
    known = {term[:_STEM] for term in (*words, *_saved(WEIGHTS)["general"])}
    agrees, objects = 0.0, 0.0
    for part in parts(inquiry.message):
        stance = stances(part)
        is_new = any(term.isalpha() and term[:_STEM] not in known for term in terms(json_records.words(part)))
        agrees = max(agrees, _assent(part, stance, stances))
        # In another language any word may be new to us, so there only a sentence that names details is held to them.
        is_english = not STOP_WORDS.isdisjoint(word for word in re.findall(r"\w{3,}", part.lower()))
        detailed = stance["restates"] + stance["specifies"] + is_english * stance["agrees"]
        # "There is also a piano to move" may be another matter, or a change to this one.
        if _ADDS.search(part) and "?" not in part:
            detailed += stance["aside"]
        objects = max(objects, stance["objects"] + is_new * detailed)
        # "$50 more" has the proposal's figure, and is another amount.
        changes = [(after or before).lower() for after, before in _CHANGES_AN_AMOUNT.findall(part)]
        if any(word not in question.text.lower() for word in changes):
            return 0.0
    return max(0.0, min(1.0, agrees, 1 - objects))


def _assent(sentence: str, stance: Mapping[str, float], stances: Stances) -> float:
    """The chance that a sentence agrees. To restate the action in a question is not to agree to it.

    So "Cancel it and refund me?" does not, while "Could you cancel it?" and "Yes, and when is it due?" may.
    """
    as_a_statement = stance["agrees"] + stance["restates"]
    if not _QUESTION_MARK.search(sentence) or _POLITE_REQUEST.match(sentence):
        return as_a_statement
    clauses = [clause.strip() for clause in _CLAUSE.findall(sentence) if not _QUESTION_MARK.search(clause)]
    beside_the_question = [stances(clause)["agrees"] for clause in clauses if any(map(str.isalpha, clause))]
    return min(as_a_statement, max([stance["agrees"], *beside_the_question]))


def could_be_a_name(line: str) -> bool:
    """Return False for a line that clearly objects or names a detail, such as "Next Week" or "Store Credit"."""
    stance = by_words(line)
    return max(stance["objects"], stance["specifies"]) < _SURE


def features(text: str) -> set[str]:
    """Words, their starts and word pairs, without case or accents. With no spaces, each character is a word."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    tokens = ["^", *_TOKEN.findall(unicodedata.normalize("NFC", bare)), "$$"]
    return {
        *tokens,
        *(f"{token[:4]}-" for token in tokens if len(token) > 3),
        *(f"{one} {other}" for one, other in itertools.pairwise(tokens)),
    }


@functools.cache
def _saved(path: Path) -> dict[str, Any]:
    """Labels, each feature's weights in hundredths, and `general`: the terms that tell no proposal from another."""
    return dict(json.loads(path.read_text(encoding="utf-8")))


def linear(path: Path, labels: str, found: set[str]) -> dict[str, float]:
    """The chance of each of a saved model's labels, given the features found."""
    saved = _saved(path)
    rows = [saved["weights"][feature] for feature in found if feature in saved["weights"]]
    return softmax(dict(zip(saved[labels], (sum(column) / 100 for column in zip(*rows, strict=True)), strict=True)))


def by_words(sentence: str) -> dict[str, float]:
    return linear(WEIGHTS, "stances", features(sentence))
