"""Write the ONNX graph of a BERT, RoBERTa or DeBERTa-v3 model: a classifier, reader or embedder.

Weights stay in float32: a judge's probabilities meet thresholds, and even 8-bit blocks move them.
Only the table of word embeddings, which is most of a multilingual model, has 16 bits.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from . import adapters
from .graph import CONTRIB, Graph

_WORD_TABLE_TYPE = np.float16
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


def write(graph: Graph, config: dict[str, Any], task: str, takes_adapters: bool) -> None:
    """Build an encoder in the empty graph, and save it. `task` is classify, embed or extract.

    With `takes_adapters`, each tensor that an adapter may have is an input of the graph, and the
    logits of the adapter's head are a second output. So one copy of the weights serves them all.
    """
    builder = _Deberta if config["model_type"] == "deberta-v2" else _Bert
    builder(graph, config, takes_adapters).write(task)


class _Bert:
    """Adds the layers of a BERT or RoBERTa to a graph.

    The methods take and return the names of values in the graph, such as `hidden` for the tokens'
    vectors. `module` is a layer's name in the checkpoint, such as "bert.pooler.dense".

    Between layers, the tokens of all texts are the rows of one matrix. That lets a linear layer be
    a Gemm, which takes in its bias and an adapter's change with no further pass over the result.
    """

    def __init__(self, graph: Graph, config: dict[str, Any], takes_adapters: bool) -> None:
        self.graph = graph
        self.config = config
        self.takes_adapters = takes_adapters
        # A sentence embedder averages its tokens, and its tensors' names have no prefix.
        self.is_sentence_embedder = config["architectures"][0] == "BertModel"
        family = config["model_type"].removesuffix("-v2")
        self.prefix = "" if self.is_sentence_embedder else f"{family}."
        self.heads = config["num_attention_heads"]
        self.ids = graph.input("ids", np.int64, ["batch", "length"])
        self.types = graph.input("types", np.int64, ["batch", "length"])
        self.mask = graph.input("mask", np.int32, ["batch", "length"])
        self.positions = graph.input("positions", np.int64, ["length"])
        self.batch_size = graph.op("Shape", self.ids, end=1)
        self.rows_shape = graph.ints(-1, config["hidden_size"])
        self.texts_shape = graph.op("Concat", self.batch_size, self.rows_shape, axis=0)

    def write(self, task: str) -> None:
        """Add the embeddings, every layer and the task's head to the graph, and save it."""
        graph = self.graph
        layer_count = self.config["num_hidden_layers"]
        reads_first_token_only = task == "classify" and not self.is_sentence_embedder
        hidden = self.add_layer_norm(self.as_rows(self.add_embeddings()), f"{self.prefix}embeddings")
        for layer in range(layer_count):
            module = f"{self.prefix}encoder.layer.{layer}"
            attended = self.add_attention(hidden, f"{module}.attention.self")
            if reads_first_token_only and layer == layer_count - 1:
                hidden = self.as_rows(graph.op("Gather", self.as_texts(hidden), graph.ints(0), axis=1))
                attended = graph.op("Gather", attended, graph.ints(0), axis=1)
            hidden = self.add_residual(hidden, self.as_rows(attended), f"{module}.attention.output")
            expanded = graph.op("Gelu", self.add_linear(hidden, f"{module}.intermediate.dense"))
            hidden = self.add_residual(hidden, expanded, f"{module}.output")
        graph.op("Identity", self.add_head(hidden, task), outputs=[graph.output("logits")])
        graph.save()

    def as_rows(self, vectors: str) -> str:
        """Add a view of [text, token, channel] vectors with a row for each token. Return its name."""
        return self.graph.op("Reshape", vectors, self.rows_shape)

    def as_texts(self, rows: str) -> str:
        """Add a view of tokens' rows as [text, token, channel], and return its name."""
        return self.graph.op("Reshape", rows, self.texts_shape)

    def add_head(self, hidden: str, task: str) -> str:
        """Add the model's last step, and return the name of its result.

        That is each token's start and end logits for "extract", the labels' logits for "classify",
        and a unit vector for "embed". Its axes are the text, the token (or just one) and the value.
        """
        graph = self.graph
        if task == "extract":
            shape = graph.op("Concat", self.batch_size, graph.ints(-1, 2), axis=0)
            return graph.op("Reshape", self.add_linear(hidden, "qa_outputs"), shape)
        pooled = self.add_mean(hidden) if self.is_sentence_embedder else self.add_pooler(hidden)
        if self.takes_adapters:
            self.add_adapter_head(pooled)
        if task == "classify":
            return graph.op("Unsqueeze", self.add_linear(pooled, "classifier"), graph.ints(1))
        return graph.op("LpNormalization", self.as_texts(pooled))

    def add_adapter_head(self, pooled: str) -> None:
        """Add the output for the logits of an adapter's classifier, whose tensors are inputs."""
        graph = self.graph
        weight = self.add_adapter_input("classifier.weight", [self.config["hidden_size"], None])
        bias = self.add_adapter_input("classifier.bias", [None])
        logits = graph.op("Gemm", pooled, weight, bias)
        graph.op("Unsqueeze", logits, graph.ints(1), outputs=[graph.output(adapters.OUTPUT)])

    def add_adapter_input(self, tensor: str, shape: list[int | None]) -> str:
        """Declare the input for an adapter's tensor, transposed, and return its name."""
        return self.graph.input(f"{adapters.INPUT_PREFIX}{tensor}", np.float32, shape)

    def add_mean(self, hidden: str) -> str:
        """Add the mean of the tokens' vectors, leaving out padding, and return its name."""
        graph = self.graph
        mask = graph.op("Cast", self.mask, to=TensorProto.FLOAT)
        mask_row = graph.op("Unsqueeze", mask, graph.ints(1))
        weights = graph.op("LpNormalization", mask_row, p=1)
        return self.as_rows(graph.op("MatMul", weights, self.as_texts(hidden)))

    def add_embeddings(self) -> str:
        """Add the sum of each token's word, type and position embeddings, and return its name."""
        graph = self.graph
        module = f"{self.prefix}embeddings"
        first_position = self.config["pad_token_id"] + 1 if self.prefix == "roberta." else 0
        positions = graph.op("Add", self.positions, graph.ints(first_position))
        total = graph.embed(f"{module}.word_embeddings.weight", self.ids, _WORD_TABLE_TYPE)
        total = graph.op("Add", total, graph.embed(f"{module}.token_type_embeddings.weight", self.types))
        return graph.op("Add", total, graph.embed(f"{module}.position_embeddings.weight", positions))

    def add_attention(self, hidden: str, module: str) -> str:
        """Add a layer's self-attention over `hidden`, and return the name of its result."""
        query = self.as_texts(self.add_linear(hidden, f"{module}.query"))
        key = self.as_texts(self.add_linear(hidden, f"{module}.key"))
        value = self.as_texts(self.add_linear(hidden, f"{module}.value"))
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
        """Add `hidden @ weight.T + bias`, with any adapter's change to it, and return its name."""
        graph = self.graph
        weight = graph.read(f"{module}.weight").T
        addend = graph.weight(f"{module}.bias")
        if self.takes_adapters and "encoder.layer." in module:
            input_size, output_size = weight.shape
            down = self.add_adapter_input(f"{module}.weight.down", [input_size, None])
            up = self.add_adapter_input(f"{module}.weight.up", [None, output_size])
            addend = graph.op("Gemm", graph.op("MatMul", hidden, down), up, addend)
        return graph.op("Gemm", hidden, graph.constant(weight), addend)


class _Deberta(_Bert):
    """Adds the layers of a DeBERTa-v3 to a graph.

    Position enters as a bias on attention, from embeddings of the distance between two tokens.
    """

    def __init__(self, graph: Graph, config: dict[str, Any], takes_adapters: bool) -> None:
        """Add the inputs, and nodes that find the distance embedding for each pair of tokens."""
        super().__init__(graph, config, takes_adapters)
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
        self.used_slice = [slice_start, slice_end]
        if takes_adapters:
            self.used_distances = graph.op("Slice", graph.constant(self.distance_table), *self.used_slice)
        rows = graph.op("Sub", rows, first_row)
        shape = graph.op("Concat", self.batch_size, graph.ints(self.heads, 1, 1), axis=0)
        self.query_rows = graph.op("Expand", rows, shape)
        self.key_rows = graph.op("Expand", graph.op("Transpose", rows), shape)

    def add_embeddings(self) -> str:
        """Add each token's word embedding to the graph, and return its name."""
        return self.graph.embed("deberta.embeddings.word_embeddings.weight", self.ids, _WORD_TABLE_TYPE)

    def add_attention(self, hidden: str, module: str) -> str:
        """Add a layer's self-attention, biased by distance, and return the name of its result."""
        graph = self.graph
        query = self.as_texts(self.add_linear(hidden, f"{module}.query_proj"))
        key = self.as_texts(self.add_linear(hidden, f"{module}.key_proj"))
        value = self.as_texts(self.add_linear(hidden, f"{module}.value_proj"))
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
        used_table = graph.op("Slice", graph.constant(table), *self.used_slice)
        if self.takes_adapters:
            change = f"{adapters.INPUT_PREFIX}{projection}.weight"  # `add_linear` declared its inputs.
            thin = graph.op("MatMul", self.used_distances, f"{change}.down")
            used_table = graph.op("Gemm", thin, f"{change}.up", used_table, alpha=self.scale)
        split_table = graph.op("Reshape", used_table, graph.ints(0, self.heads, -1))
        table_by_head = graph.op("Transpose", split_table, perm=[1, 0, 2])
        split_content = graph.op("Reshape", content, graph.ints(0, 0, self.heads, -1))
        content_by_head = graph.op("Transpose", split_content, perm=[0, 2, 1, 3])
        scores = graph.op("FusedMatMul", content_by_head, table_by_head, domain=CONTRIB, transB=1)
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
