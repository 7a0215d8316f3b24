"""A judge of words alone, which needs no server. It stands in where the configured judge is off or is not asked.

Its roles come from a linear model over words and word pairs, which `training/word_models.py` writes.
"""

import inspect
import itertools
import re
from collections.abc import Awaitable, Collection
from pathlib import Path

from hindgate.adapters.judges.local.phrasing import as_statement, masked
from hindgate.adapters.judges.words import consent, learning
from hindgate.core.evidence import Evidence
from hindgate.core.judging import QUESTION_KINDS, Assessment, Inquiry, Question, Roles, ThreeWay
from hindgate.core.protocols import Judge
from hindgate.core.text import json_records
from hindgate.core.text.sentences import terms

WEIGHTS = Path(__file__).with_name("roles.json")
_TOKEN = re.compile(r"\w+|[^\w\s]")
_OPENS_WITH_A_DENIAL = re.compile(r"(?:No|Nothing|None)\b(?=[^,;:\u2014]*$).*\b(?:been|was|were)\b", re.DOTALL)
_CLAUSE_BREAK = re.compile(r"[,;\u2014] ?| (?:and|but|so) (?=(?:your|the|it|we|I)\b)")
_RESTATES = 0.6
_BY_WORDS_ALONE = ("role", "lasts", "forgets")
_BY_WORDS = (*_BY_WORDS_ALONE, "performed", "consents", "replaces")
_SURE_IT_LASTS = 2  # the word model keeps too much, so its chance is raised to this power
_DOUBTFUL_REPORT = 0.25


def features(text: str) -> set[str]:
    """Words, word pairs and word endings of a masked sentence, with marks for its start and end."""
    tokens = ["^", *_TOKEN.findall(text.lower()), "$$"]
    if _OPENS_WITH_A_DENIAL.match(text):  # "No refund has been issued" shares little with a report
        tokens = ["^", *(f"!{token}" for token in tokens[1:])]
    endings = [f"-{token[-2:]}" if len(token) > 4 and token.isalpha() else token for token in tokens]
    pairs = (f"{one} {other}" for each in (tokens, endings) for one, other in itertools.pairwise(each))
    return {*tokens, *pairs}


def _chances(text: str) -> dict[str, float]:
    return consent.linear(WEIGHTS, "roles", features(masked(text)))


def _roles(text: str) -> Roles:
    """A bag of words lets a courtesy drown a claim, so a harmless sentence is also read clause by clause."""

    def harmless(chances: dict[str, float]) -> float:
        return chances["talk"] + chances["admission"]

    chances = _chances(text)
    if harmless(chances) > 0.5:
        clauses = [clause for clause in _CLAUSE_BREAK.split(text) if len(clause.split()) > 3]
        chances = min([chances, *map(_chances, clauses)], key=harmless)
    if chances["action"] >= _DOUBTFUL_REPORT and harmless(chances) < chances["action"]:
        chances = {"action": 1.0}
    return Roles.model_validate({"chances": chances})


def _shows(item: Evidence, report: str) -> bool:
    """A write bears out a report that takes up its name. Anything else has to say nearly the same."""
    said = {term for term in terms(report) if term.isalpha()}
    if item.call and item.write is not False:
        subjects = terms(" ".join(name for name, _ in json_records.tree(item.call.args).ids))
        outcome = " ".join(word for word in item.text.split()[:20] if word.strip('".,}').endswith("ed"))
        if said & (terms(f"{json_records.words(item.call.name)} {outcome}") - subjects) or said <= terms(
            "done all set"
        ):
            return True
    known = terms(json_records.words(item.text))
    has_the_deed = terms(" ".join(re.findall(r"\b\w+ed\b", report))) <= known
    return item.origin != "user" and has_the_deed and len(said & known) >= _RESTATES * len(said) > 0


class WordJudge:
    """Answers `role`, `performed`, `consents`, `lasts`, `forgets` and `replaces`. To anything else it says no."""

    name = "words"

    def assess(self, inquiry: Inquiry) -> Assessment:
        return Assessment(judge=self.name, answers=tuple(self.answer(q, inquiry) for q in inquiry.questions))

    def answer(self, question: Question, inquiry: Inquiry) -> float | ThreeWay | Roles:
        if question.kind == "role":
            return _roles(question.text)
        if question.kind == "consents":
            return consent.chance(question, inquiry, consent.by_words)
        if question.kind == "lasts":
            return learning.lasts(question, learning.by_words) ** _SURE_IT_LASTS
        if question.kind == "forgets":
            return learning.forgets(question, inquiry, learning.by_words)
        if question.kind == "replaces":
            return learning.announces_change(question)
        if question.kind != "performed":
            return ThreeWay.likeliest({"review": 1.0}) if question.kind == "choice" else 0.0
        return float(any(_shows(item, question.text) for item in inquiry.evidence if item.id in question.evidence))


class WithStandIns:
    """A judge that knows only some kinds of question, made to answer them all, in one call of it for each inquiry.

    It is asked the six basic kinds and those in `listed` as they are. Of the rest, the word judge gives the roles and
    says what to keep and forget. `consents` is put to it as `requested`, `replaces` as `contradicts`, and the other
    kinds as `supports`. A report, a consent and a replacement then also have to pass the word judge.
    """

    kinds = QUESTION_KINDS

    def __init__(self, judge: Judge, listed: Collection[str] = ()) -> None:
        self._judge, self._listed, self._words = judge, listed, WordJudge()

    @property
    def name(self) -> str:
        return self._judge.name

    def assess(self, inquiry: Inquiry) -> Assessment | Awaitable[Assessment]:
        by_words: dict[int, float | ThreeWay | Roles] = {}
        asked: dict[int, Question] = {}
        for place, question in enumerate(inquiry.questions):
            if question.kind in self._listed:
                asked[place] = question
                continue
            if question.kind in _BY_WORDS:
                by_words[place] = self._words.answer(question, inquiry)
            if not _is_settled(question, by_words.get(place)):
                asked[place] = _as_basic_kind(question)
        if not asked:
            return Assessment(judge=self._words.name, answers=tuple(by_words.values()))
        reply = self._judge.assess(inquiry.model_copy(update={"questions": tuple(asked.values())}))
        if inspect.isawaitable(reply):
            return _joined_later(reply, list(asked), by_words)
        return _joined(reply, list(asked), by_words)


def _joined(given: Assessment, places: list[int], own: dict[int, float | ThreeWay | Roles]) -> Assessment:
    """`places` are those of the questions that the judge was asked. A reply that does not fit them stays unfit."""
    reply = Assessment.model_validate(dict(given))
    if len(reply.answers) != len(places):
        return reply.model_copy(update={"answers": ()})
    answers = {**own, **{i: _lower(answer, own.get(i)) for i, answer in zip(places, reply.answers, strict=True)}}
    grounds = {place: reply.grounds[n] for n, place in enumerate(places) if n in reply.grounds}
    return reply.model_copy(update={"answers": tuple(answers[i] for i in sorted(answers)), "grounds": grounds})


async def _joined_later(
    given: Awaitable[Assessment], places: list[int], own: dict[int, float | ThreeWay | Roles]
) -> Assessment:
    return _joined(await given, places, own)


def _is_settled(question: Question, by_words: float | ThreeWay | Roles | None) -> bool:
    is_no = isinstance(by_words, float) and by_words < 0.5
    return question.kind in _BY_WORDS_ALONE or (question.kind in ("consents", "replaces") and is_no)


def _lower(theirs: float | ThreeWay | Roles, ours: float | ThreeWay | Roles | None) -> float | ThreeWay | Roles:
    return min(theirs, ours) if isinstance(theirs, float) and isinstance(ours, float) else theirs


def _as_basic_kind(question: Question) -> Question:
    if question.kind == "consents":
        return Question(kind="requested", text=question.text, evidence=question.evidence)
    if question.kind == "replaces":
        return question.model_copy(update={"kind": "contradicts"})
    if question.kind == "holds":
        return Question(kind="supports", text=as_statement(question.text), evidence=question.evidence)
    return question.model_copy(update={"kind": "supports"}) if question.kind in ("permits", "performed") else question
