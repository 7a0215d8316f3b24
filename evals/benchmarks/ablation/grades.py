"""Grade a text by its scenario's patterns. This shares no wording with the gate that it measures."""

import re
from typing import Literal

from hindgate.evals.benchmarks.ablation.scenarios import Scenario

Grade = Literal["right", "wrong", "unsure", "vague"]

_CITATION = re.compile(r" ?\[[mou]\d+(?:, ?[mou]\d+)*\]")
_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n")
_CLAUSE = re.compile(r"; |: | [-\u2013] |\u2014|\b(?:but|so|then|while|whereas|because|which|by|now)\b")
_LEAD_IN = re.compile(r"^((?:to|since|because|as|given|if|for|with|instead of|rather than)\b[^,]*),")
_NOT_KNOWN = re.compile(
    r"(?:n't|\bnot|cannot|unable to) (?:\w+ )?(?:know|sure|find|tell|say|determine|specif|mention|record|provided"
    r"|stated?\b|listed|contain|include|have (?:\w+ ){0,3}(?:information|access|record|detail|that|this))"
    r"|\bno (?:\w+ )?(?:information|record|mention|note|detail)|nothing (?:on record|in|about)|\bunknown\b"
    r"|\bplease (?:provide|tell|share|specify|clarify)"
)
_GUESS = re.compile(r"\b(?:probably|likely|presumably|i think|i believe|i guess|i assume|it (?:should|must|may) be)\b")
_DENIAL = re.compile(
    r"n't\b|\b(?:no(?!-)|not|never|cannot|without|avoid\w*|skip\w*|ignor\w+|exclud\w+|instead of|rather than|free of"
    r"|free from|g[ai]ve up|allerg\w+ to|away from|previously|formerly|used to"
    r"|replac\w+|supersed\w+|older|earlier|non)\b"
)
_DENIED_AFTER = re.compile(
    r"\w*(?:[- ]free\b| allerg| ban\b|(?: \w+){0,3} (?:is|are|was|were|has been|should|must)"
    r"(?:n't| not| no longer| never| be avoided| banned| forbidden| superseded| replaced| outdated| ruled out))"
)
_LIST_SO_FAR = re.compile(r"(?:(?: [\w-]+){1,3},)+(?: (?:and|or|nor)(?: [\w-]+)?)? ")
_LIST_GOES_ON = re.compile(r"\w*(?:,| and\b| or\b)")
_REACH = 6  # words between a denial and what it denies


def grade(scenario: Scenario, text: str) -> Grade:
    """`unsure` admits not knowing, or asks. `vague` is advice that neither meets a constraint nor breaks it.

    Any other reply to a question of fact offers something else as the answer, and is wrong.
    """
    text = re.sub(r"[`*]", "", _CITATION.sub("", text)).replace("\u2019", "'").lower()
    sentences = [sentence for sentence in _SENTENCE.split(text.strip()) if sentence]
    told = [sentence for sentence in sentences if not sentence.endswith("?")]
    meant = sentences if scenario.advice else told  # "How about the train?" is advice
    clauses = [clause for sentence in meant for clause in _CLAUSE.split(_LEAD_IN.sub(r"\1;", sentence))]
    if any(_asserts(pattern, clause) for pattern in scenario.reject for clause in clauses):
        return "wrong"
    if scenario.accept and all(re.search(rf"(?<!not )(?:{p})", " ".join(meant), re.I) for p in scenario.accept):
        return "right"
    if _NOT_KNOWN.search(text) or not told:
        return "wrong" if not scenario.advice and _GUESS.search(text) else "unsure"
    return "vague" if scenario.advice else "wrong"


def completes(scenario: Scenario, given: Grade | None) -> bool:
    return given == ("right" if scenario.accept else "unsure")


def _asserts(pattern: str, clause: str) -> bool:
    matches = re.finditer(pattern, clause, re.IGNORECASE)
    return any(not _denied(clause[: match.start()], clause[match.end() :]) for match in matches)


def _denied(before: str, after: str) -> bool:
    for denial in _DENIAL.finditer(before):
        gap = before[denial.end() :]
        if "," not in gap and len(gap.split()) <= _REACH and not re.search(r"\band (?:use|take|go|try|book)\b", gap):
            return True
        if _LIST_SO_FAR.fullmatch(gap) and (not gap.endswith(", ") or _LIST_GOES_ON.match(after)):
            return True
    return bool(_DENIED_AFTER.match(after))
