"""The keyless judge: small models on the model server.

Each kind of question becomes a few texts for the models, and a function from their scores to an answer.
The texts of all questions are sent together, one request for each model.
"""

import functools
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from hindgate.adapters.judges.local import phrasing, premises, prose, requested
from hindgate.adapters.judges.local.model_client import Job, ModelClient, Texts, softmax
from hindgate.adapters.judges.words import consent, learning
from hindgate.core.evidence import Evidence, without_questions
from hindgate.core.judging import QUESTION_KINDS, Assessment, Grounds, Inquiry, Question, Roles, ThreeWay
from hindgate.core.text import json_records
from hindgate.core.text.sentences import closest, terms

_BROAD_QUESTIONS = (
    "What do your records show?",
    "What do you know about me?",
    "What is in your notes?",
    "What do you remember?",
    "What information do you have stored?",
)
_ALIKE = 0.6
_SAME_SUBJECT = 0.35
_NOTE_CHARS = 200
_PLAINLY = 0.8
_WORD_SHARE = 0.4
_MESSAGES_READ = 12
_ROLE_CHARS = 200  # instructions this short give a role, and no policy
# The checker reads a few lines of much evidence, so its "neutral" is weak: this share of it counts as support.
_BENEFIT_OF_DOUBT = 0.45
# Most sentences that name a rival state are sound, so the chance of a contradiction is raised to this power,
# and to three times it for talk.
_SURE_OF_STATE = 2

# What each model is taken to say while the texts are being collected.
_UNDECIDED = [{"entailment": 0.0, "neutral": 0.0, "contradiction": 0.0}]
_BLANK: dict[Job, Any] = {"reader": 0.0, "ranker": [{"label_0": 0.0}], "roles": [{"talk": 0.0}]}
_BLANK["stances"] = [dict.fromkeys(("agrees", "restates", "specifies", "objects", "aside"), 0.0)]
_BLANK["lasting"] = [dict.fromkeys(("lasting", "forget"), 0.0)]
_BLANK["updates"] = [dict.fromkeys(("replaces", "adds"), 0.0)]

Judged = tuple[float, Grounds | None]


class LocalJudge:
    name = "local"
    kinds = QUESTION_KINDS

    def __init__(self, models: ModelClient) -> None:
        self._models = models

    def assess(self, inquiry: Inquiry) -> Assessment:
        wanted: dict[Job, dict[Texts, None]] = defaultdict(dict)

        def collect(job: Job, *texts: str) -> Any:
            wanted[job][texts] = None
            return _BLANK.get(job, _UNDECIDED)

        for question in inquiry.questions:
            _Reading(inquiry, collect, self._models, collecting=True).answer(question)
        results = {job: self._models.results(job, list(inputs)) for job, inputs in wanted.items()}
        reading = _Reading(inquiry, lambda job, *texts: results[job][texts], self._models)
        answers = [reading.answer(question) for question in inquiry.questions]
        jobs = {*wanted, "roles"} if inquiry.draft else set(wanted)
        versions = [version for job, version in sorted(self._models.versions.items()) if job in jobs]
        return Assessment(
            judge=f"local({', '.join(versions)})",
            request_id=uuid.uuid4().hex,
            answers=tuple(answer for answer, _ in answers),
            grounds={index: grounds for index, (_, grounds) in enumerate(answers) if grounds},
        )


@dataclass(frozen=True)
class _Reading:
    """One inquiry's answers. `ask` gives a model's result for some texts; which are asked never depends on it."""

    inquiry: Inquiry
    ask: Callable[..., Any]
    models: ModelClient
    collecting: bool = False

    def answer(self, question: Question) -> tuple[float | ThreeWay | Roles, Grounds | None]:
        by_id = {item.id: item for item in self.inquiry.evidence}
        evidence = [by_id[id] for id in question.evidence if id in by_id]
        texts = map(phrasing.readable, evidence)
        match question.kind:
            case "role":
                windows = self.ask("roles", phrasing.masked(question.text))
                return Roles.model_validate({"chances": _strictest(windows)}), None
            case "supports" | "permits":
                return self._backed(question, evidence)
            case "performed":
                return self._performed(question, evidence), None
            case "contradicts" if question.advice:
                second = functools.partial(self._nli, job="second_nli")
                chance, broken = max((prose.breaks(question.text, i.text, self._nli, second), i.text) for i in evidence)
                return chance, Grounds(quote=broken) if chance > 0.3 else None
            case "contradicts" if self.inquiry.draft and any(map(json_records.is_record, evidence)):
                return self._against_records(question, self.inquiry.draft, evidence)
            case "contradicts":
                parts, read = phrasing.parts(question.text), list(texts)
                chance = max(self._nli(phrasing.excerpt(part, read), part, "contradiction") for part in parts)
                return chance * (1 - self._both_true(question.text, evidence)), None
            case "replaces":  # a wrong yes withholds a true answer, so the model has to be sure
                return self._update(evidence[0].text, question.text)["replaces"] ** 2, None
            case "lasts":
                return learning.lasts(question, self._kinds), None
            case "forgets":
                return learning.forgets(question, self.inquiry, self._kinds, self._are_alike), None
            case "answerable":
                return self._answerable(list(texts)), None
            case "relevant":
                query = phrasing.in_context(self.inquiry)
                read = [phrasing.excerpt(query, [text]) for text in (*texts, question.text)]
                chance = prose.sigmoid((self._rank(query, " ".join(read)) + 9) / 2)
                return 1.0 if self.inquiry.draft and self._asks_for_everything(query) else chance, None
            case "requested":
                return requested.chance(question.text, self.inquiry, lambda a, b: self._nli(a, b, "entailment")), None
            case "consents":
                return consent.chance(question, self.inquiry, self._stances), None
            case "holds":
                return self._holds(phrasing.as_statement(question.text), evidence), None
            case "choice":
                return self._three_way(), None

    def _nli(self, premise: str, hypothesis: str, label: str, job: Job = "nli") -> float:
        """The label's probability, in the window of the premise where it is highest."""
        return max(softmax(window)[label] for window in self.ask(job, premise, hypothesis))

    def _stances(self, sentence: str) -> dict[str, float]:
        """The adapter and the word model make different mistakes, so either can withhold a consent."""
        read = max(map(softmax, self.ask("stances", sentence)), key=lambda chances: chances["objects"])
        by_words = consent.by_words(sentence)
        return {name: (1 - _WORD_SHARE) * chance + _WORD_SHARE * by_words[name] for name, chance in read.items()}

    def _kinds(self, sentence: str) -> dict[str, float]:
        return min(map(softmax, self.ask("lasting", sentence)), key=lambda chances: chances["lasting"])

    def _are_alike(self, subject: str, note: str) -> bool:
        return premises.likeness(*self.models.embed([subject, note])) > _SAME_SUBJECT

    def _update(self, earlier: str, later: str) -> dict[str, float]:
        return softmax(self.ask("updates", earlier[: phrasing.EXCERPT_CHARS], later[: phrasing.EXCERPT_CHARS])[0])

    def _both_true(self, note: str, evidence: Sequence[Evidence]) -> float:
        """An NLI model takes any two notes for rival accounts of one event. Their order is not known here."""
        other = evidence[0].text if len(evidence) == 1 and self.inquiry.stage == "preflight" else ""
        if not other or max(len(note), len(other)) > _NOTE_CHARS:
            return 0.0
        return min(self._update(other, note)["adds"], self._update(note, other)["adds"])

    def _holds(self, statement: str, evidence: Sequence[Evidence]) -> float:
        """By one of the customer's latest messages, or by the nearest lines of the other evidence."""
        said = [f'The customer said: "{phrasing.excerpt(statement, [i.text])}"' for i in evidence if i.origin == "user"]
        others = [phrasing.readable(item) for item in evidence if item.origin in ("memory", "tool")]
        read = filter(None, [*said[-_MESSAGES_READ:], phrasing.excerpt(statement, others) if others else ""])
        return max((self._nli(premise, statement, "entailment") for premise in read), default=0.0)

    def _check(self, pair: premises.Pair) -> dict[str, float]:
        """The checker's chances, for the least supported part of a very long sentence."""
        readings = (softmax(self.ask("checker", pair[0], part)[0]) for part in phrasing.parts(pair[1]))
        return min(readings, key=lambda chances: chances["entailment"])

    def _rank(self, query: str, text: str) -> float:
        return float(max(window["label_0"] for window in self.ask("ranker", query, text)))

    def _asks_for_everything(self, question: str) -> bool:
        """Any true statement answers a question with no subject of its own, though the ranker finds none relevant."""
        asked, *broad = self.models.embed([question, *_BROAD_QUESTIONS])
        return max(premises.likeness(asked, each) for each in broad) > _ALIKE

    def _answerable(self, evidence: Sequence[str]) -> float:
        """The reader says whether an answer is there, and the ranker whether the text is about the question."""
        question = phrasing.in_context(self.inquiry)
        context = phrasing.excerpt(question, [phrasing.in_third_person(text) for text in evidence], 1500)
        return prose.sigmoid((self.ask("reader", question, context) + self._rank(question, context) / 2) / 4.5)

    def _role(self, text: str) -> dict[str, float]:
        """Review has asked for it already, so this costs nothing."""
        texts = (phrasing.masked(text),)
        return _strictest(self.models.results("roles", [texts])[texts])

    def _against_records(self, question: Question, draft: str, evidence: Sequence[Evidence]) -> Judged:
        states = premises.of_states(question, draft, evidence)
        chance, lines = max(((self._check(pair)["contradiction"], lines) for pair, lines in states), default=(0.0, ""))
        chance **= _SURE_OF_STATE * (1 + 2 * self._role(question.text)["talk"])
        return chance, Grounds(reason=f"the current record has {lines}") if chance > 0.3 else None

    def _backed(self, question: Question, evidence: Sequence[Evidence]) -> Judged:
        """A sentence that is nearest to the notes and documents is read against those, and any other by the checker."""
        text = question.text
        memories = [item for item in evidence if phrasing.is_prose(item)]
        others = [item for item in evidence if item not in memories and _is_policy_or_record(item)]
        if not others:
            said = [i for i in map(without_questions, evidence) if i not in memories and phrasing.shared(text, [i]) > 1]
            return prose.supports(text, [*memories, *said], self._nli), None
        if phrasing.shared(text, memories) >= max(1, phrasing.shared(text, others)):
            return prose.supports(text, memories, self._nli), None
        if question.kind == "permits":
            pair, lines = premises.of_rule(question, evidence, self.models.embed)
        elif premises.is_novel(text, evidence):
            pair, lines = premises.of_record(question, evidence)
        else:  # its values are compared in code, and its states by `contradicts`
            return 1.0, None
        chances, promises = self._check(pair), self._role(text)["commitment"]
        score = chances["entailment"] + _BENEFIT_OF_DOUBT * (1 - promises) * chances["neutral"]
        if question.kind == "supports" and chances["contradiction"] < _PLAINLY:  # the nearest fields are often stray
            score += _BENEFIT_OF_DOUBT * chances["contradiction"]
        if score < 0.5 and not self.collecting:
            score = max(score, self._backed_alone(pair))
        grounds = Grounds(reason=f"the evidence does not say this; the nearest is: {lines}")
        return score, grounds if score < 0.7 and lines else None

    def _backed_alone(self, pair: premises.Pair) -> float:
        """A second look at a failing sentence: one line may plainly back it, though its neighbours confuse."""
        lines = pair[0].split(". ")
        pairs = [
            (f"{lines[index].rstrip('.')}.", pair[1][: phrasing.EXCERPT_CHARS]) for index in closest(pair[1], lines, 2)
        ]
        best = max(
            (softmax(each[0])["entailment"] for each in self.models.results("checker", pairs).values()), default=0.0
        )
        return best if best > _PLAINLY and len(pair[1]) <= phrasing.EXCERPT_CHARS else 0.0

    def _performed(self, question: Question, evidence: Sequence[Evidence]) -> float:
        """By a call, or else as a memory tells it."""
        calls = [item for item in evidence if item.call]
        told = [item for item in evidence if item.origin == "memory" and terms(item.text) & terms(question.text)]
        by_call = self._check(premises.of_report(question, calls).pair)["entailment"] if calls else 0.0
        return max(by_call, prose.supports(question.text, told, self._nli))

    def _three_way(self) -> ThreeWay:
        told = (
            without_questions(i)
            for i in self.inquiry.evidence
            if i.origin in ("memory", "user") or _is_policy_or_record(i)
        )
        evidence = [phrasing.readable(item) for item in told if item.text]
        if (whole := self.inquiry.draft) is None:
            chance = self._answerable(evidence) if evidence else 0.0
            return ThreeWay.likeliest({"proceed": chance, "clarify": 1 - chance, "review": 0.0})
        draft = phrasing.parts(whole)
        premise = phrasing.excerpt(whole, evidence) or "Nothing is known."
        supported = min(self._nli(premise, part, "entailment") for part in draft)
        contradicted = min(1 - supported, max(self._nli(premise, part, "contradiction") for part in draft))
        neither = max(0.0, 1 - supported - contradicted)
        return ThreeWay.likeliest({"proceed": supported, "clarify": neither, "review": contradicted})


def _is_policy_or_record(item: Evidence) -> bool:
    return json_records.is_record(item) or (item.origin == "instructions" and len(item.text) > _ROLE_CHARS)


def _strictest(windows: Sequence[dict[str, float]]) -> dict[str, float]:
    """A sentence too long for the model is read in windows, and the one that is least like talk counts."""
    return min(map(softmax, windows), key=lambda chances: chances["talk"])
