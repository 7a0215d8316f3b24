"""Run an encoder model over texts or pairs of texts, to classify, embed or find an answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import adapters, windows
from .store import Prepared

OWN_INPUTS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
"""The inputs that a model's own ONNX file may take, each with the tokenizer's name for it."""

_MAX_BATCH_TOKENS = 512
_MAX_PADDING = 4
_MAX_ANSWER_TOKENS = 30
_MAX_OWN_GRAPH_TOKENS = 512  # Few models were trained on more.
_RESERVED_POSITIONS = 2  # Many architectures keep these for themselves.


@dataclass(frozen=True)
class _Window:
    """As much of one input as the model can read at once.

    Attributes:
        input_index: Which of the request's inputs it is from.
        encoding: The tokenizer's encoding of that whole input.
        positions: The tokens of the encoding that are in this window.
    """

    input_index: int
    encoding: Any
    positions: list[int]


class Encoder:
    """A loaded model of BERT's kind. An input that is too long for it is read in windows.

    With an `adapter`, it is that adapter's classifier. Any number of encoders can share one `model`.
    """

    def __init__(self, model: Prepared, adapter: adapters.Adapter | None = None) -> None:
        self._session = model.session
        self._tokenizer = model.tokenizer
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a text is text.
        self._config = model.manifest["config"]
        self._has_own_graph = model.manifest.get("own_graph", False)
        self._max_tokens = _max_input_tokens(self._config, self._has_own_graph)
        self._adapter_inputs = adapters.graph_inputs(adapter, model.session)
        self.version: str = model.manifest["version"]
        self._label_names = self._config.get("id2label", {})
        self._output = "logits"
        if adapter:
            self.version = adapter.version
            self._label_names = {str(index): label for index, label in enumerate(adapter.labels)}
            self._output = adapters.OUTPUT

    def classify(self, pairs: Sequence[Sequence[str]], window: int) -> list[list[dict[str, float]]]:
        """Return, for each pair or lone text, a `{label: logit}` for each of its windows.

        `window` says which text of a pair, 0 or 1, is split if the pair is too long.
        """
        results: list[list[dict[str, float]]] = [[] for _ in pairs]
        for part, logits in self._run(pairs, window):
            logit_by_label = {}
            for index, logit in enumerate(logits[0].tolist()):
                label = self._label_names.get(str(index), f"label_{index}")
                logit_by_label[label.lower()] = logit
            results[part.input_index].append(logit_by_label)
        return results

    def embed(self, texts: list[str]) -> list[list[float]]:
        """Return a unit vector for each text. Only the first window of a long text counts."""
        vectors: dict[int, NDArray[Any]] = {}
        for window, output in self._run([(text,) for text in texts], split_side=0):
            vectors.setdefault(window.input_index, output[0])
        return [vectors[index].astype(float).round(4).tolist() for index in range(len(texts))]

    def extract(self, pairs: list[tuple[str, str]]) -> list[dict[str, Any]]:
        """Return a `{"margin": x}` for each (question, context).

        The margin is how far the context's best answer scores above "no answer".
        """
        margins: list[list[float]] = [[] for _ in pairs]
        for window, logits in self._run(pairs, split_side=1):
            margins[window.input_index].append(_answer_margin(window, logits))
        return [{"margin": max(window_margins)} for window_margins in margins]

    def _run(self, pairs: Sequence[Sequence[str]], split_side: int) -> list[tuple[_Window, NDArray[Any]]]:
        """Return every window of every pair or lone text, in order, with the model's output for it.

        `split_side` says which text of a pair, 0 or 1, is split if the pair is too long.
        """
        all_windows = []
        for input_index, texts in enumerate(pairs):
            encoding = self._tokenizer.encode(*texts)
            for positions in windows.split(encoding.sequence_ids, split_side, self._max_tokens):
                all_windows.append(_Window(input_index, encoding, positions))
        if self._has_own_graph:
            return [(window, self._run_own_graph(window)) for window in all_windows]
        outputs: dict[int, NDArray[Any]] = {}
        for indexes in _batch_by_length([len(window.positions) for window in all_windows]):
            batch = [all_windows[index] for index in indexes]
            outputs.update(zip(indexes, self._run_batch(batch), strict=True))
        return [(window, outputs[index]) for index, window in enumerate(all_windows)]

    def _run_own_graph(self, window: _Window) -> Any:
        """Return the logits that a model's own ONNX file gives for one window.

        Such windows are not batched, because each architecture wants padding in its own way.
        """
        feed = {}
        for graph_input in self._session.get_inputs():
            values = getattr(window.encoding, OWN_INPUTS[graph_input.name])
            feed[graph_input.name] = np.take(values, [window.positions])
        return self._session.run(["logits"], feed)[0]

    def _run_batch(self, batch: list[_Window]) -> Any:
        """Return our graph's output for the windows, a row for each, padded to the longest."""
        length = max(len(window.positions) for window in batch)
        ids, types, mask = np.zeros((3, len(batch), length), np.int64)
        for row, window in enumerate(batch):
            size = len(window.positions)
            ids[row, :size] = np.take(window.encoding.ids, window.positions)
            types[row, :size] = np.take(window.encoding.type_ids, window.positions)
            mask[row, :size] = 1
        positions = np.arange(length, dtype=np.int64)
        feed = {"ids": ids, "types": types, "mask": mask.astype(np.int32), "positions": positions}
        return self._session.run([self._output], feed | self._adapter_inputs)[0]


def _max_input_tokens(config: dict[str, Any], has_own_graph: bool) -> int:
    """Return how many tokens the model with this config.json can read at once."""
    if has_own_graph:
        default_positions = _MAX_OWN_GRAPH_TOKENS + _RESERVED_POSITIONS
        own_positions: int = config.get("max_position_embeddings", default_positions)
        return min(own_positions - _RESERVED_POSITIONS, _MAX_OWN_GRAPH_TOKENS)
    positions: int = config["max_position_embeddings"]
    if config["model_type"] == "roberta":  # It numbers its positions from after the padding id.
        positions -= config["pad_token_id"] + 1
    return positions


def _batch_by_length(lengths: list[int]) -> Iterator[list[int]]:
    """Yield the indexes of `lengths` in small batches of nearly equal length, shortest first.

    Padding costs as much time as text.
    """
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch:
            padding = lengths[index] - lengths[batch[0]]
            batch_tokens = lengths[index] * (len(batch) + 1)
            if padding > _MAX_PADDING or batch_tokens > _MAX_BATCH_TOKENS:
                yield batch
                batch = []
        batch.append(index)
    if batch:
        yield batch


def _answer_margin(window: _Window, logits: NDArray[Any]) -> float:
    """Return how far the best answer span in a window's context scores above "no answer".

    `logits` has a start and an end score for each token. The first token stands for "no answer".
    """
    sides = window.encoding.sequence_ids
    context_rows = [row for row, position in enumerate(window.positions) if sides[position] == 1]
    if not context_rows:  # An empty context offers only the separator as a span.
        context_rows = [len(window.positions) - 1]
    span_scores = np.add.outer(logits[context_rows, 0], logits[context_rows, 1])
    # True at [start, end] if the span runs forwards and is not too long.
    is_valid_span = np.triu(np.tri(len(context_rows), k=_MAX_ANSWER_TOKENS - 1, dtype=bool))
    no_answer_score = float(logits[0].sum())
    return float(span_scores[is_valid_span].max()) - no_answer_score
