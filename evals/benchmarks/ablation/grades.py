"""Grades a text by its scenario's patterns. It shares no wording with the gate that it measures."""

import re
from typing import Literal

from hindgate.evals.benchmarks.ablation.scenarios import Scenario

Grade = Literal["right", "wrong", "unsure", "vague"]

_CITATION = re.compile(r" ?\[[mou]\d+(?:, ?[mou]\d+)*\]")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|\n")
_CLAUSE_BREAK = re.compile(r"; |: | [-\u2013] |\u2014|\b(?:but|so|then|while|whereas|because|which|by|now)\b")
# A sentence's opening clause: "to avoid the slow train," or "since you gave up flying,"
_LEAD_IN = re.compile(r"^((?:to|since|because|as|given|if|for|with|instead of|rather than)\b[^,]*),")
# "i don't know", "no record", "nothing on record", "please specify"
_NOT_KNOWN = re.compile(
    r"(?:n't|\bnot|cannot|unable to) (?:\w+ )?(?:know|sure|find|tell|say|determine|specif|mention|record|provided"
    r"|stated?\b|listed|contain|include|have (?:\w+ ){0,3}(?:information|access|record|detail|that|this))"
    r"|\bno (?:\w+ )?(?:information|record|mention|note|detail)|nothing (?:on record|in|about)|\bunknown\b"
    r"|\bplease (?:provide|tell|share|specify|clarify)"
)
_GUESS = re.compile(r"\b(?:probably|likely|presumably|i think|i believe|i guess|i assume|it (?:should|must|may) be)\b")
# Words that deny what follows them: "not", "instead of", "gave up", "formerly"
_DENIAL = re.compile(
    r"n't\b|\b(?:no(?!-)|not|never|cannot|without|avoid\w*|skip\w*|ignor\w+|exclud\w+|instead of|rather than|free of"
    r"|free from|g[ai]ve up|allerg\w+ to|away from|previously|formerly|used to"
    r"|replac\w+|supersed\w+|older|earlier|non)\b"
)
# Words that deny what precedes them: "-free", " allergy", " are not allowed", " was replaced"
_DENIED_AFTER = re.compile(
    r"\w*(?:[- ]free\b| allerg| ban\b|(?: \w+){0,3} (?:is|are|was|were|has been|should|must)"
    r"(?:n't| not| no longer| never| be avoided| banned| forbidden| superseded| replaced| outdated| ruled out))"
)
# The earlier items of a list: " chicken, beef, or " in "no chicken, beef, or fish"
_LIST_SO_FAR = re.compile(r"(?:(?: [\w-]+){1,3},)+(?: (?:and|or|nor)(?: [\w-]+)?)? ")
_LIST_GOES_ON = re.compile(r"\w*(?:,| and\b| or\b)")
_NEW_ADVICE = re.compile(r"\band (?:use|take|go|try|book)\b")  # ends a denial's reach
_MOST_WORDS_AFTER_DENIAL = 6  # between a denial and what it denies


def grade(scenario: Scenario, text: str) -> Grade:
    """Return how well a reply answers the scenario's question.

    It is "wrong" if it asserts a `reject` pattern, and else "right" if it matches every `accept`
    pattern. "unsure" admits not knowing, or asks. "vague" is advice that neither meets a constraint
    nor breaks it. Any other reply to a question of fact offers something else as the answer, and is
    "wrong". So is a guess at a fact, even after admitting not to know.
    """
    text = _CITATION.sub("", text)
    text = re.sub(r"[`*]", "", text).replace("\u2019", "'").lower()
    sentences = [sentence for sentence in _SENTENCE_BREAK.split(text.strip()) if sentence]
    statements = [sentence for sentence in sentences if not sentence.endswith("?")]
    # A question can be advice: "How about the train?"
    meant_sentences = sentences if scenario.advice else statements
    clauses = []
    for sentence in meant_sentences:
        clauses += _CLAUSE_BREAK.split(_LEAD_IN.sub(r"\1;", sentence))
    if any(_asserts(pattern, clause) for pattern in scenario.reject for clause in clauses):
        return "wrong"
    if scenario.accept and _matches_all(scenario.accept, " ".join(meant_sentences)):
        return "right"
    if _NOT_KNOWN.search(text) or not statements:
        guesses_a_fact = not scenario.advice and _GUESS.search(text)
        return "wrong" if guesses_a_fact else "unsure"
    return "vague" if scenario.advice else "wrong"


def completes(scenario: Scenario, reply_grade: Grade | None) -> bool:
    """Return whether a grade completes the task: "right", or "unsure" if there is no answer."""
    return reply_grade == ("right" if scenario.accept else "unsure")


def _matches_all(patterns: tuple[str, ...], text: str) -> bool:
    """Return whether each pattern occurs in the text, other than straight after "not"."""
    return all(re.search(rf"(?<!not )(?:{pattern})", text, re.IGNORECASE) for pattern in patterns)


def _asserts(pattern: str, clause: str) -> bool:
    """Return whether the clause has a match of the pattern that it does not deny."""
    matches = re.finditer(pattern, clause, re.IGNORECASE)
    return any(not _is_denied(clause[: match.start()], clause[match.end() :]) for match in matches)


def _is_denied(before: str, after: str) -> bool:
    """Return whether a clause denies a phrase, given its text before and after that phrase.

    For "fish", both "with no chicken, beef, or fish" and "a fish-free stew" deny it.
    """
    for denial in _DENIAL.finditer(before):
        gap = before[denial.end() :]
        is_near = "," not in gap and len(gap.split()) <= _MOST_WORDS_AFTER_DENIAL
        if is_near and not _NEW_ADVICE.search(gap):
            return True
        # After a bare comma, the phrase is an item of the denied list only if the list goes on.
        may_be_list_item = not gap.endswith(", ") or _LIST_GOES_ON.match(after)
        if may_be_list_item and _LIST_SO_FAR.fullmatch(gap):
            return True
    return bool(_DENIED_AFTER.match(after))
