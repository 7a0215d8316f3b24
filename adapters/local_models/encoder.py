"""Run an encoder over texts or pairs of texts, to classify or embed them, or to look for an answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import windows
from .store import Prepared

OWN_INPUTS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
"""What a model's own graph may take, and the tokenizer's name for each."""

_BATCH_TOKENS = 512
_MAX_PADDING = 4
_MAX_ANSWER_TOKENS = 30


@dataclass(frozen=True)
class _Window:
    pair: int
    encoding: Any
    positions: list[int]


class Encoder:
    def __init__(self, model: Prepared) -> None:
        self.version: str = model.manifest["version"]
        self._session, self._tokenizer = model.session, model.tokenizer
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a text is text.
        self._config = config = model.manifest["config"]
        self._own_graph = model.manifest.get("own_graph", False)
        if self._own_graph:  # Many architectures reserve two positions, and few were trained on more than 512.
            self._limit = min(config.get("max_position_embeddings", 514) - 2, 512)
        else:
            reserved = config["pad_token_id"] + 1 if config["model_type"] == "roberta" else 0
            self._limit = config["max_position_embeddings"] - reserved

    def classify(self, pairs: Sequence[Sequence[str]], window: int) -> list[list[dict[str, float]]]:
        """For each pair or lone text, each window's logits by label. `window` is the side that may be split."""
        labels = self._config.get("id2label", {})
        results: list[list[dict[str, float]]] = [[] for _ in pairs]
        for part, logits in self._run(pairs, window):
            row = enumerate(logits[0].tolist())
            results[part.pair].append({labels.get(str(i), f"label_{i}").lower(): x for i, x in row})
        return results

    def embed(self, texts: list[str]) -> list[list[float]]:
        """A unit vector for each text, from its first window."""
        vectors = {window.pair: vector[0] for window, vector in reversed(self._run([(text,) for text in texts], 0))}
        return [vectors[index].astype(float).round(4).tolist() for index in range(len(texts))]

    def extract(self, pairs: list[tuple[str, str]]) -> list[dict[str, Any]]:
        """For each (question, context), the lead of its best span over "no answer"."""
        margins: list[list[float]] = [[] for _ in pairs]
        for window, logits in self._run(pairs, 1):
            margins[window.pair].append(_margin(window, logits))
        return [{"margin": max(each)} for each in margins]

    def _run(self, pairs: Sequence[Sequence[str]], side: int) -> list[tuple[_Window, NDArray[Any]]]:
        inputs = [
            _Window(pair, encoding, positions)
            for pair, encoding in enumerate(self._tokenizer.encode(*texts) for texts in pairs)
            for positions in windows.split(encoding.sequence_ids, side, self._limit)
        ]
        if self._own_graph:
            return [(window, self._forward_alone(window)) for window in inputs]
        logits: dict[int, NDArray[Any]] = {}
        for batch in _batches([len(window.positions) for window in inputs]):
            logits.update(zip(batch, self._forward([inputs[i] for i in batch]), strict=True))
        return [(window, logits[i]) for i, window in enumerate(inputs)]

    def _forward_alone(self, window: _Window) -> Any:
        """With no padding, which each architecture wants in its own way."""
        names = [value.name for value in self._session.get_inputs()]
        feed = {name: np.take(getattr(window.encoding, OWN_INPUTS[name]), [window.positions]) for name in names}
        return self._session.run(["logits"], feed)[0]

    def _forward(self, batch: list[_Window]) -> Any:
        length = max(len(window.positions) for window in batch)
        ids, types, mask = np.zeros((3, len(batch), length), np.int64)
        for row, window in enumerate(batch):
            size = len(window.positions)
            ids[row, :size] = np.take(window.encoding.ids, window.positions)
            types[row, :size] = np.take(window.encoding.type_ids, window.positions)
            mask[row, :size] = 1
        positions = np.arange(length, dtype=np.int64)
        feed = {"ids": ids, "types": types, "mask": mask.astype(np.int32), "positions": positions}
        return self._session.run(None, feed)[0]


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Indexes grouped by length, since padding costs as much as text."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        length = lengths[index]
        if batch and (length - lengths[batch[0]] > _MAX_PADDING or length * (len(batch) + 1) > _BATCH_TOKENS):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def _margin(window: _Window, logits: NDArray[Any]) -> float:
    sides = window.encoding.sequence_ids
    inside = [i for i, position in enumerate(window.positions) if sides[position] == 1]
    inside = inside or [len(window.positions) - 1]  # An empty context offers only the separator as a span.
    scores = np.add.outer(logits[inside, 0], logits[inside, 1])
    spans = np.triu(np.tri(len(inside), k=_MAX_ANSWER_TOKENS - 1, dtype=bool))
    return float(scores[spans].max()) - float(logits[0].sum())
