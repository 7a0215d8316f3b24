"""The local judge's line to the model server, which remembers recent results."""

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import httpx

from hindgate.adapters.provider_errors import explained
from hindgate.core.runtime import caching
from hindgate.core.values import digest

Job = Literal["nli", "second_nli", "checker", "roles", "stances", "lasting", "updates", "embedder", "reader", "ranker"]
Texts = tuple[str, ...]


@dataclass(frozen=True)
class LocalModels:
    """The model for each job. Those named `hindgate/...` are shipped adapters over public models."""

    nli: str = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    second_nli: str = "cross-encoder/nli-deberta-v3-base"
    checker: str = "hindgate/checker"
    roles: str = "hindgate/roles"
    stances: str = "hindgate/stances"
    lasting: str = "hindgate/lasting"
    updates: str = "hindgate/updates"
    embedder: str = "sentence-transformers/all-MiniLM-L12-v2"
    reader: str = "deepset/roberta-base-squad2"
    ranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"


def softmax(logits: dict[str, float]) -> dict[str, float]:
    total = sum(map(math.exp, logits.values()))
    return {label: math.exp(logit) / total for label, logit in logits.items()}


class ModelClient:
    def __init__(self, url: str, key: str, models: LocalModels, timeout: float) -> None:
        self._url, self._models = url, models
        self._cache_key = object()  # another client may have other models
        self.versions: dict[Job, str] = {}
        headers = {"Authorization": f"Bearer {key}"}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout, trust_env=False)

    def results(self, job: Job, inputs: Sequence[Texts]) -> dict[Texts, Any]:
        """A revision repeats most of its draft, so recent results are kept: by digest, and with no text."""
        keys = {texts: (self._cache_key, digest(job, texts)) for texts in inputs}
        known = {texts: result for texts, key in keys.items() if (result := caching.kept(key)) is not None}
        if new := [texts for texts in keys if texts not in known]:
            known |= dict(zip(new, self._post(job, new), strict=True))
            for texts in new:
                caching.keep(keys[texts], known[texts])
        return known

    def embed(self, texts: Sequence[str]) -> list[Sequence[float]]:
        vectors = self.results("embedder", [(text,) for text in texts])
        return [vectors[text,] for text in texts]

    def _post(self, job: Job, inputs: Sequence[Texts]) -> list[Any]:
        body: dict[str, Any] = {"model": getattr(self._models, job)}
        if job == "embedder":
            route, body["texts"] = "/embed", [text for (text,) in inputs]
        else:
            route = "/extract" if job == "reader" else "/classify"
            body |= {"pairs": inputs, "window": int(job == "ranker")}
        try:
            reply = self._http.post(route, json=body).raise_for_status().json()
        except httpx.HTTPError as error:
            raise explained("judge", error, self._url) from error
        self.versions[job] = reply["version"].rpartition("/")[2]
        if job == "embedder":
            return [array("f", vector) for vector in reply["results"]]
        return [result["margin"] for result in reply["results"]] if job == "reader" else list(reply["results"])
