"""The keyless judge: an NLI model, an extractive reader and a reranker on the model server.

Each kind of question becomes a few text pairs and a function from their scores to a probability.
The pairs of all questions are sent together, one request for each model.
"""

import math
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import httpx

from hindgate.adapters.failures import explained
from hindgate.adapters.judges import phrasing, requested
from hindgate.core.judging import Assessment, Inquiry, Question, ThreeWay
from hindgate.core.text import terms
from hindgate.core.values import digest

_SUMMARY_TERMS = 9
_MOST_RECENT = 10_000

Pair = tuple[str, str]
Ask = Callable[[str, str, str], Any]
"""From a model's role and a pair of texts to that model's result."""


@dataclass(frozen=True)
class LocalModels:
    nli: str = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    second_nli: str = "cross-encoder/nli-deberta-v3-base"
    reader: str = "deepset/roberta-base-squad2"
    ranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"


# What each model is taken to say while the pairs are being collected.
_UNDECIDED = [{"entailment": 0.0, "neutral": 0.0, "contradiction": 0.0}]
_BLANK: dict[str, Any] = {
    "nli": _UNDECIDED,
    "second_nli": _UNDECIDED,
    "reader": 0.0,
    "ranker": [{"label_0": 0.0}],
}


class LocalJudge:
    name = "local"

    def __init__(self, url: str, key: str, models: LocalModels, timeout: float) -> None:
        self._url, self._models = url, models
        self._recent: dict[str, Any] = {}
        self._versions: dict[str, str] = {}
        headers = {"Authorization": f"Bearer {key}"}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout, trust_env=False)

    def assess(self, inquiry: Inquiry) -> Assessment:
        wanted: dict[str, dict[Pair, None]] = defaultdict(dict)

        def collect(role: str, first: str, second: str) -> Any:
            wanted[role][first, second] = None
            return _BLANK[role]

        for question in inquiry.questions:
            _answer(question, inquiry, collect)
        results = {role: self._scores(role, list(pairs)) for role, pairs in wanted.items()}
        versions = [self._versions[role] for role in sorted(wanted)]
        return Assessment(
            judge=f"local({', '.join(versions)})",
            request_id=uuid.uuid4().hex,
            answers=tuple(_answer(q, inquiry, lambda role, a, b: results[role][a, b]) for q in inquiry.questions),
        )

    def _scores(self, role: str, pairs: Sequence[Pair]) -> dict[Pair, Any]:
        """A revision repeats most of its draft, so recent scores are kept: by digest, and with no text."""
        keys = {pair: digest(role, pair) for pair in pairs}
        known = {pair: score for pair, key in keys.items() if (score := self._recent.get(key)) is not None}
        if new := [pair for pair in pairs if pair not in known]:
            reply = self._post(role, new)
            self._versions[role] = reply["version"].rpartition("/")[2]
            scores = [result["margin"] for result in reply["results"]] if role == "reader" else reply["results"]
            known |= dict(zip(new, scores, strict=True))
            if len(self._recent) > _MOST_RECENT:
                self._recent.clear()
            self._recent.update({keys[pair]: known[pair] for pair in new})
        return known

    def _post(self, role: str, pairs: Sequence[Pair]) -> Any:
        body: dict[str, Any] = {"model": getattr(self._models, role), "pairs": pairs}
        try:
            if role == "reader":
                return self._http.post("/extract", json=body).raise_for_status().json()
            return (
                self._http.post("/classify", json={**body, "window": int(role == "ranker")}).raise_for_status().json()
            )
        except httpx.HTTPError as error:
            raise explained("judge", error, self._url) from error


def _sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-max(-50, min(50, logit))))


def _logit(chance: float) -> float:
    chance = min(1 - 1e-6, max(1e-6, chance))
    return math.log(chance / (1 - chance))


def _nli(ask: Ask, premise: str, hypothesis: str, label: str, role: str = "nli") -> float:
    """The label's probability, in the window of the premise where it is highest."""
    windows = ask(role, premise, hypothesis)
    return max(math.exp(window[label]) / sum(map(math.exp, window.values())) for window in windows)


def _rank(ask: Ask, query: str, text: str) -> float:
    return float(max(window["label_0"] for window in ask("ranker", query, text)))


def _answer(question: Question, inquiry: Inquiry, ask: Ask) -> float | ThreeWay:
    evidence = [phrasing.readable(item) for id in question.evidence for item in inquiry.evidence if item.id == id]
    match question.kind:
        case "answerable":
            return _answerable(inquiry, evidence, ask)
        case "supports":
            return min(_supports(part, evidence, ask) for part in phrasing.parts(question.text))
        case "contradicts" if question.advice:
            return max(_breaks(part, evidence, ask) for part in phrasing.parts(question.text))
        case "contradicts":
            parts = phrasing.parts(question.text)
            return max(_nli(ask, phrasing.excerpt(part, evidence), part, "contradiction") for part in parts)
        case "relevant":
            query = phrasing.in_context(inquiry)
            read = [phrasing.excerpt(query, [text]) for text in (*evidence, question.text)]
            return _sigmoid((_rank(ask, query, " ".join(read)) + 9) / 2)
        case "requested":
            return requested.chance(question.text, inquiry, lambda said, wish: _nli(ask, said, wish, "entailment"))
        case "choice":
            return _three_way(inquiry, ask)


def _answerable(inquiry: Inquiry, evidence: Sequence[str], ask: Ask) -> float:
    """The reader says whether an answer is there, and the ranker whether the text is about the question."""
    question = phrasing.in_context(inquiry)
    context = phrasing.excerpt(question, [phrasing.in_third_person(text) for text in evidence], 1500)
    return _sigmoid((ask("reader", question, context) + _rank(ask, question, context) / 2) / 4.5)


def _supports(claim: str, evidence: Sequence[str], ask: Ask) -> float:
    premise = phrasing.excerpt(claim, evidence)
    support = _nli(ask, premise, claim, "entailment")
    if sum(map(len, evidence)) <= phrasing.EXCERPT_CHARS:
        return support
    # An excerpt may lack the rest of what a summary sentence joins, or the context of a passage.
    # There "neutral" is weak evidence, and counts as support so far as the claim's terms are present.
    if len(terms(claim)) >= _SUMMARY_TERMS or max(map(len, evidence)) > phrasing.EXCERPT_CHARS:
        present = min(1.0, max(0.0, (phrasing.coverage(claim, evidence) - 0.3) / 0.4))
        support += present * _nli(ask, premise, claim, "neutral")
    # Neighbouring sentences ("Click Save.") can seem to contradict one that stands in the source.
    source = phrasing.sole_source(claim, evidence)
    return min(1.0, max(support, _nli(ask, source, claim, "entailment") if source else 0.0))


def _breaks(advice: str, constraints: Sequence[str], ask: Ask) -> float:
    """Two models, each with its own wording, err in different places."""
    premise, (wish, liking) = phrasing.excerpt(advice, constraints), phrasing.as_wishes(advice)
    first = _nli(ask, premise, wish, "contradiction")
    second = _nli(ask, premise, liking, "contradiction", "second_nli")
    return _sigmoid((_logit(first) + _logit(second)) / 2)


def _three_way(inquiry: Inquiry, ask: Ask) -> ThreeWay:
    evidence = [phrasing.readable(item) for item in inquiry.evidence]
    if inquiry.draft is None:
        chance = _answerable(inquiry, evidence, ask) if evidence else 0.0
        return ThreeWay.likeliest({"proceed": chance, "clarify": 1 - chance, "review": 0.0})
    draft = phrasing.parts(inquiry.draft)
    premise = phrasing.excerpt(inquiry.draft, evidence) or "Nothing is known."
    supported = min(_nli(ask, premise, part, "entailment") for part in draft)
    contradicted = min(1 - supported, max(_nli(ask, premise, part, "contradiction") for part in draft))
    neither = max(0.0, 1 - supported - contradicted)
    return ThreeWay.likeliest({"proceed": supported, "clarify": neither, "review": contradicted})
