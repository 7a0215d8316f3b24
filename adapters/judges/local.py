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

Pair = tuple[str, str]
Ask = Callable[[str, str, str], Any]
"""From a model's role and a pair of texts to that model's result."""


@dataclass(frozen=True)
class LocalModels:
    nli: str = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    reader: str = "deepset/roberta-base-squad2"
    ranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"


# What each model is taken to say while the pairs are being collected.
_BLANK: dict[str, Any] = {
    "nli": [{"entailment": 0.0, "neutral": 0.0, "contradiction": 0.0}],
    "reader": {"answer": "", "margin": 0.0},
    "ranker": [{"label_0": 0.0}],
}


class LocalJudge:
    name = "local"

    def __init__(self, url: str, key: str, models: LocalModels, timeout: float) -> None:
        self._url, self._models = url, models
        headers = {"Authorization": f"Bearer {key}"}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout, trust_env=False)

    def assess(self, inquiry: Inquiry) -> Assessment:
        wanted: dict[str, dict[Pair, None]] = defaultdict(dict)

        def collect(role: str, first: str, second: str) -> Any:
            wanted[role][first, second] = None
            return _BLANK[role]

        for question in inquiry.questions:
            _answer(question, inquiry, collect)
        versions, results = [], {}
        for role, pairs in sorted(wanted.items()):
            reply = self._post(role, list(pairs))
            versions.append(reply["version"].rpartition("/")[2])
            results[role] = dict(zip(pairs, reply["results"], strict=True))
        return Assessment(
            judge=f"local({', '.join(versions)})",
            request_id=uuid.uuid4().hex,
            answers=tuple(_answer(q, inquiry, lambda role, a, b: results[role][a, b]) for q in inquiry.questions),
        )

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


def _nli(ask: Ask, premise: str, hypothesis: str, label: str) -> float:
    """The label's probability, in the window of the premise where it is highest."""
    return max(
        math.exp(window[label]) / sum(map(math.exp, window.values())) for window in ask("nli", premise, hypothesis)
    )


def _answer(question: Question, inquiry: Inquiry, ask: Ask) -> float | ThreeWay:
    evidence = [phrasing.readable(item) for item in inquiry.evidence if item.id in question.evidence]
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
            logit = max(w["label_0"] for w in ask("ranker", phrasing.in_context(inquiry), question.text))
            return _sigmoid((logit + 9) / 2)
        case "requested":
            return requested.chance(question.text, inquiry, lambda said, wish: _nli(ask, said, wish, "entailment"))
        case "choice":
            return _three_way(inquiry, ask)


def _answerable(inquiry: Inquiry, evidence: Sequence[str], ask: Ask) -> float:
    question = phrasing.in_context(inquiry)
    margin = ask("reader", question, phrasing.excerpt(question, evidence, 1500))["margin"]
    return _sigmoid((margin + 2) / 2.5)


def _supports(claim: str, evidence: Sequence[str], ask: Ask) -> float:
    return _nli(ask, phrasing.excerpt(claim, evidence), claim, "entailment")


def _breaks(advice: str, constraints: Sequence[str], ask: Ask) -> float:
    premise = phrasing.excerpt(advice, constraints)
    return _nli(ask, premise, phrasing.as_a_wish(advice, premise), "contradiction")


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
