"""Write the ONNX graph of a BERT, RoBERTa or DeBERTa-v3 model: a classifier, reader or embedder.

Weights stay in float32: a judge's probabilities meet thresholds, and even 8-bit blocks move them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from .graph import CONTRIB, Graph

_DEBERTA_V3_SETTINGS = {
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
    "pooler_hidden_act": "gelu",
}


def supports(config: dict[str, Any]) -> bool:
    """Return whether an encoder's config.json describes a variant that `write` can build."""
    if config.get("hidden_act") != "gelu":
        return False
    if config["model_type"] == "deberta-v2":  # DeBERTa-v3 has this type too.
        return _is_standard_deberta_v3(config)
    return bool(config.get("position_embedding_type", "absolute") == "absolute")


def _is_standard_deberta_v3(config: dict[str, Any]) -> bool:
    """Return whether a DeBERTa's config.json has the options of the published v3 models."""
    return (
        all(config.get(key) == value for key, value in _DEBERTA_V3_SETTINGS.items())
        and all(kind in config.get("pos_att_type", "") for kind in ("c2p", "p2c"))
        and config.get("position_buckets", 0) > 0
        and config.get("embedding_size", config["hidden_size"]) == config["hidden_size"]
        and not config.get("conv_kernel_size")
        and not config.get("type_vocab_size")
    )


def write(graph: Graph, config: dict[str, Any], task: str) -> None:
    """Build an encoder in the empty graph, and save it. `task` is classify, embed or extract."""
    builder = _Deberta if config["model_type"] == "deberta-v2" else _Bert
    builder(graph, config).write(task)


class _Bert:
    """Adds the layers of a BERT or RoBERTa to a graph.

    The methods take and return the names of values in the graph, such as `hidden` for the tokens'
    vectors. `module` is a layer's name in the checkpoint, such as "bert.pooler.dense".
    """

    def __init__(self, graph: Graph, config: dict[str, Any]) -> None:
        self.graph = graph
        self.config = config
        # A sentence embedder averages its tokens, and its tensors' names have no prefix.
        self.is_sentence_embedder = config["architectures"][0] == "BertModel"
        family = config["model_type"].removesuffix("-v2")
        self.prefix = "" if self.is_sentence_embedder else f"{family}."
        self.heads = config["num_attention_heads"]
        self.ids = graph.input("ids", np.int64, ["batch", "length"])
        self.types = graph.input("types", np.int64, ["batch", "length"])
        self.mask = graph.input("mask", np.int32, ["batch", "length"])
        self.positions = graph.input("positions", np.int64, ["length"])

    def write(self, task: str) -> None:
        """Add the embeddings, every layer and the task's head to the graph, and save it."""
        graph = self.graph
        layer_count = self.config["num_hidden_layers"]
        reads_first_token_only = task == "classify" and not self.is_sentence_embedder
        hidden = self.add_layer_norm(self.add_embeddings(), f"{self.prefix}embeddings")
        for layer in range(layer_count):
            module = f"{self.prefix}encoder.layer.{layer}"
            attended = self.add_attention(hidden, f"{module}.attention.self")
            if reads_first_token_only and layer == layer_count - 1:
                hidden = graph.op("Gather", hidden, graph.ints(0), axis=1)
                attended = graph.op("Gather", attended, graph.ints(0), axis=1)
            hidden = self.add_residual(hidden, attended, f"{module}.attention.output")
            expanded = graph.op("Gelu", self.add_linear(hidden, f"{module}.intermediate.dense"))
            hidden = self.add_residual(hidden, expanded, f"{module}.output")
        graph.op("Identity", self.add_head(hidden, task), outputs=[graph.output("logits")])
        graph.save()

    def add_head(self, hidden: str, task: str) -> str:
        """Add the model's last step, and return the name of its result.

        That is each token's start and end logits for "extract", the labels' logits for "classify",
        and a unit vector for "embed".
        """
        if task == "extract":
            return self.add_linear(hidden, "qa_outputs")
        pooled = self.add_mean(hidden) if self.is_sentence_embedder else self.add_pooler(hidden)
        if task == "classify":
            return self.add_linear(pooled, "classifier")
        return self.graph.op("LpNormalization", pooled)

    def add_mean(self, hidden: str) -> str:
        """Add the mean of the tokens' vectors, leaving out padding, and return its name."""
        graph = self.graph
        mask = graph.op("Cast", self.mask, to=TensorProto.FLOAT)
        mask_row = graph.op("Unsqueeze", mask, graph.ints(1))
        weights = graph.op("LpNormalization", mask_row, p=1)
        return graph.op("MatMul", weights, hidden)

    def add_embeddings(self) -> str:
        """Add the sum of each token's word, type and position embeddings, and return its name."""
        graph = self.graph
        module = f"{self.prefix}embeddings"
        first_position = self.config["pad_token_id"] + 1 if self.prefix == "roberta." else 0
        positions = graph.op("Add", self.positions, graph.ints(first_position))
        total = graph.embed(f"{module}.word_embeddings.weight", self.ids)
        total = graph.op("Add", total, graph.embed(f"{module}.token_type_embeddings.weight", self.types))
        return graph.op("Add", total, graph.embed(f"{module}.position_embeddings.weight", positions))

    def add_attention(self, hidden: str, module: str) -> str:
        """Add a layer's self-attention over `hidden`, and return the name of its result."""
        query = self.add_linear(hidden, f"{module}.query")
        key = self.add_linear(hidden, f"{module}.key")
        value = self.add_linear(hidden, f"{module}.value")
        inputs = [query, key, value, "", self.mask]  # "" leaves out an optional input.
        return self.graph.op("MultiHeadAttention", *inputs, domain=CONTRIB, num_heads=self.heads)

    def add_pooler(self, hidden: str) -> str:
        """Add the layer between the first token and the classifier, and return its name."""
        return self.graph.op("Tanh", self.add_linear(hidden, f"{self.prefix}pooler.dense"))

    def add_residual(self, hidden: str, update: str, module: str) -> str:
        """Add `LayerNorm(hidden + dense(update))` to the graph, and return its name."""
        projected = self.add_linear(update, f"{module}.dense")
        return self.add_layer_norm(self.graph.op("Add", hidden, projected), module)

    def add_layer_norm(self, hidden: str, module: str) -> str:
        """Add the module's LayerNorm of `hidden` to the graph, and return its name."""
        scale = self.graph.weight(f"{module}.LayerNorm.weight")
        bias = self.graph.weight(f"{module}.LayerNorm.bias")
        epsilon = self.config["layer_norm_eps"]
        return self.graph.op("LayerNormalization", hidden, scale, bias, epsilon=epsilon)

    def add_linear(self, hidden: str, module: str) -> str:
        """Add `hidden @ weight.T + bias`, with the module's tensors, and return its name."""
        graph = self.graph
        weight = graph.constant(graph.read(f"{module}.weight").T)
        product = graph.op("MatMul", hidden, weight)
        return graph.op("Add", product, graph.weight(f"{module}.bias"))


class _Deberta(_Bert):
    """Adds the layers of a DeBERTa-v3 to a graph.

    Position enters as a bias on attention, from embeddings of the distance between two tokens.
    """

    def __init__(self, graph: Graph, config: dict[str, Any]) -> None:
        """Add the inputs, and nodes that find the distance embedding for each pair of tokens."""
        super().__init__(graph, config)
        # A score is the sum of three: by content, and by distance from the query and from the key.
        self.scale = (3 * config["hidden_size"] / self.heads) ** -0.5
        self.distance_table = _read_distance_table(graph, config)

        rows = graph.op("Gather", graph.constant(_distance_rows(config)), self.positions, axis=0)
        rows = graph.op("Gather", rows, self.positions, axis=1)
        # A short input meets only a few distances, so only that slice of the table is multiplied.
        first_row = graph.op("ReduceMin", rows, keepdims=0)
        last_row = graph.op("ReduceMax", rows, keepdims=0)
        slice_start = graph.op("Add", first_row, graph.ints(0))
        slice_end = graph.op("Add", last_row, graph.ints(1))
        slice_axis = graph.ints(2)
        self.used_slice = [slice_start, slice_end, slice_axis]
        rows = graph.op("Sub", rows, first_row)
        batch_size = graph.op("Shape", self.ids, end=1)
        shape = graph.op("Concat", batch_size, graph.ints(self.heads, 1, 1), axis=0)
        self.query_rows = graph.op("Expand", rows, shape)
        self.key_rows = graph.op("Expand", graph.op("Transpose", rows), shape)

    def add_embeddings(self) -> str:
        """Add each token's word embedding to the graph, and return its name."""
        return self.graph.embed("deberta.embeddings.word_embeddings.weight", self.ids)

    def add_attention(self, hidden: str, module: str) -> str:
        """Add a layer's self-attention, biased by distance, and return the name of its result."""
        graph = self.graph
        query = self.add_linear(hidden, f"{module}.query_proj")
        key = self.add_linear(hidden, f"{module}.key_proj")
        value = self.add_linear(hidden, f"{module}.value_proj")
        query_scores = self.add_distance_scores(query, f"{module}.key_proj", self.query_rows)
        key_scores = self.add_distance_scores(key, f"{module}.query_proj", self.key_rows)
        bias = graph.op("Add", query_scores, graph.op("Transpose", key_scores, perm=[0, 1, 3, 2]))
        inputs = [query, key, value, "", self.mask, bias]  # "" leaves out an optional input.
        return graph.op("MultiHeadAttention", *inputs, domain=CONTRIB, num_heads=self.heads, scale=self.scale)

    def add_distance_scores(self, content: str, projection: str, rows: str) -> str:
        """Add each token's attention score for its distance to each other, and return their name.

        Args:
            content: The value that holds the tokens' queries, or their keys.
            projection: The checkpoint's linear layer that the distance embeddings go through.
            rows: The value that holds the row of the distance table for each pair of tokens.
        """
        graph = self.graph
        weight = graph.read(f"{projection}.weight")
        bias = graph.read(f"{projection}.bias")
        table = (self.distance_table @ weight.T + bias) * self.scale
        table_by_head = graph.constant(table.reshape(len(table), self.heads, -1).transpose(1, 2, 0))
        split_content = graph.op("Reshape", content, graph.ints(0, 0, self.heads, -1))
        content_by_head = graph.op("Transpose", split_content, perm=[0, 2, 1, 3])
        used_table = graph.op("Slice", table_by_head, *self.used_slice)
        scores = graph.op("MatMul", content_by_head, used_table)
        return graph.op("GatherElements", scores, rows, axis=3)

    def add_pooler(self, hidden: str) -> str:
        """Add the layer between the first token and the classifier, and return its name."""
        return self.graph.op("Gelu", self.add_linear(hidden, "pooler.dense"))


def _read_distance_table(graph: Graph, config: dict[str, Any]) -> NDArray[Any]:
    """Return DeBERTa's embeddings of the distance between two tokens, after their LayerNorm."""
    table = graph.read("deberta.encoder.rel_embeddings.weight")
    table = table - table.mean(axis=-1, keepdims=True)
    table /= np.sqrt(table.var(axis=-1, keepdims=True) + config["layer_norm_eps"])
    scale = graph.read("deberta.encoder.LayerNorm.weight")
    bias = graph.read("deberta.encoder.LayerNorm.bias")
    return np.asarray(table * scale + bias)


def _distance_rows(config: dict[str, Any]) -> NDArray[np.int64]:
    """Return the row of DeBERTa's distance table for each [query position, key position].

    A short distance has a row of its own. Longer ones share rows, on a logarithmic scale.
    """
    length = config["max_position_embeddings"]
    bucket_count = config["position_buckets"]
    max_distance = config.get("max_relative_positions", 0)
    if max_distance <= 0:
        max_distance = length
    max_exact = bucket_count // 2
    offset = np.subtract.outer(np.arange(length), np.arange(length))
    distance = abs(offset)
    # This runs from 0 at the longest exact distance to 1 at the longest of all.
    log_share = np.log(np.maximum(distance, max_exact) / max_exact) / np.log((max_distance - 1) / max_exact)
    far_bucket = np.sign(offset) * (max_exact + np.ceil(log_share * (max_exact - 1)))
    bucket = np.where(distance <= max_exact, offset, far_bucket)
    return np.asarray(np.clip(bucket + bucket_count, 0, 2 * bucket_count - 1), np.int64)
