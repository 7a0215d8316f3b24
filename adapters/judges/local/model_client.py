"""The local judge's HTTP client for the model server. It caches recent results."""

import math
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import httpx

from hindgate.adapters.provider_errors import to_provider_error
from hindgate.core.runtime import caching, downloads
from hindgate.core.values import digest

Job = Literal[
    "nli", "checker", "states", "advice", "requests", "updates", "english_advice",
    "embedder", "roles", "stances", "lasting", "language",
    "reader", "ranker",
]  # fmt: skip
"""What a model is used for. `LocalModels` names the model of each job."""

Texts = tuple[str, ...]
"""One input of a model: a single text, or a pair such as a premise and a hypothesis."""


@dataclass(frozen=True)
class LocalModels:
    """The model for each job. Those named `hindgate/...` are our adapters over public models."""

    nli: str = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
    checker: str = "hindgate/checker"
    states: str = "hindgate/states"
    advice: str = "hindgate/advice"
    requests: str = "hindgate/requests"
    updates: str = "hindgate/updates"
    english_advice: str = "hindgate/english_advice"
    embedder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    roles: str = "hindgate/roles"
    stances: str = "hindgate/stances"
    lasting: str = "hindgate/lasting"
    language: str = "hindgate/language"
    reader: str = "deepset/roberta-base-squad2"
    ranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"


def softmax(logits: dict[str, float]) -> dict[str, float]:
    """Turn a model's score for each label into probabilities that add up to 1."""
    total = sum(map(math.exp, logits.values()))
    return {label: math.exp(logit) / total for label, logit in logits.items()}


class ModelClient:
    """Runs the local models on the model server at `url`.

    A model that the server lacks is downloaded by `fetch`, which takes its name.

    Attributes:
        versions: The name and version of the model that answered, for each job used so far.
    """

    def __init__(
        self, url: str, key: str, models: LocalModels, timeout: float, fetch: Callable[[str], None] | None = None
    ) -> None:
        self._url = url
        self._models = models
        self._fetch = fetch
        self._cache_key = object()  # another client may have other models
        self.versions: dict[Job, str] = {}
        headers = {"Authorization": f"Bearer {key}"}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout, trust_env=False)

    def results(self, job: Job, inputs: Sequence[Texts]) -> dict[Texts, Any]:
        """Return the result of the job's model for each input, in at most one request.

        A revision repeats most of its draft, so results are cached, by digest and with no text.
        """
        keys = {texts: (self._cache_key, digest(job, texts)) for texts in inputs}
        results = {}
        uncached = []
        for texts, key in keys.items():
            cached = caching.kept(key)
            if cached is None:
                uncached.append(texts)
            else:
                results[texts] = cached
        if uncached:
            results.update(zip(uncached, self._post(job, uncached), strict=True))
            for texts in uncached:
                caching.keep(keys[texts], results[texts])
        return results

    def embed(self, texts: Sequence[str]) -> list[Sequence[float]]:
        """Return the embedding of each text, in order. A text and its translation lie close together."""
        vectors = self.results("embedder", [(text,) for text in texts])
        return [vectors[(text,)] for text in texts]

    def _post(self, job: Job, inputs: Sequence[Texts]) -> list[Any]:
        """Send the inputs to the model server, and return a result for each, in order.

        The embedder gives a vector, and the reader the margin by which it finds an answer. Any
        other model gives each label's logit, for each window of the input. Raises `ProviderError`.
        """
        body: dict[str, Any] = {"model": getattr(self._models, job)}
        if job == "embedder":
            route = "/embed"
            body["texts"] = [text for (text,) in inputs]
        else:
            route = "/extract" if job == "reader" else "/classify"
            body["pairs"] = inputs
            body["window"] = 1 if job == "ranker" else 0  # which text of a pair may be cut up
        try:
            response = self._http.post(route, json=body)
            if response.status_code == httpx.codes.NOT_FOUND and self._fetch:
                downloads.need(body["model"], self._fetch)
                response = self._http.post(route, json=body)
            reply = response.raise_for_status().json()
        except httpx.HTTPError as error:
            raise to_provider_error("judge", error, self._url) from error
        self.versions[job] = reply["version"].rpartition("/")[2]
        if job == "embedder":
            return [array("f", vector) for vector in reply["results"]]
        if job == "reader":
            return [result["margin"] for result in reply["results"]]
        return list(reply["results"])
