"""The ONNX graph of a BERT, RoBERTa or DeBERTa-v3 encoder, with its classifier or span head, or as an embedder.

Weights stay in float32: a judge's probabilities meet thresholds, and even 8-bit blocks move them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from .graph import CONTRIB, Graph


def supports(config: dict[str, Any]) -> bool:
    if config.get("hidden_act") != "gelu":
        return False
    if config["model_type"] != "deberta-v2":
        return bool(config.get("position_embedding_type", "absolute") == "absolute")
    required = {
        "relative_attention": True,
        "share_att_key": True,
        "position_biased_input": False,
        "norm_rel_ebd": "layer_norm",
        "pooler_hidden_act": "gelu",
    }
    return (
        all(config.get(key) == value for key, value in required.items())
        and all(kind in config.get("pos_att_type", "") for kind in ("c2p", "p2c"))
        and config.get("position_buckets", 0) > 0
        and config.get("embedding_size", config["hidden_size"]) == config["hidden_size"]
        and not (config.get("conv_kernel_size") or config.get("type_vocab_size"))
    )


def write(graph: Graph, config: dict[str, Any], task: str) -> None:
    (_Deberta if config["model_type"] == "deberta-v2" else _Bert)(graph, config).write(task)


class _Bert:
    def __init__(self, graph: Graph, config: dict[str, Any]) -> None:
        self.graph, self.config = graph, config
        self.bare = config["architectures"][0] == "BertModel"  # a sentence embedder, which averages its tokens
        self.root = "" if self.bare else f"{config['model_type'].removesuffix('-v2')}."
        self.heads = config["num_attention_heads"]
        self.ids = graph.input("ids", np.int64, ["batch", "length"])
        self.types = graph.input("types", np.int64, ["batch", "length"])
        self.mask = graph.input("mask", np.int32, ["batch", "length"])
        self.positions = graph.input("positions", np.int64, ["length"])

    def write(self, task: str) -> None:
        g, layers = self.graph, self.config["num_hidden_layers"]
        x = self.norm(self.embed(), f"{self.root}embeddings")
        for layer in range(layers):
            name = f"{self.root}encoder.layer.{layer}"
            mixed = self.attend(x, f"{name}.attention.self")
            if task == "classify" and not self.bare and layer == layers - 1:  # Only the first token is classified.
                x, mixed = (g.op("Gather", value, g.ints(0), axis=1) for value in (x, mixed))
            x = self.residual(x, mixed, f"{name}.attention.output")
            x = self.residual(x, g.op("Gelu", self.linear(x, f"{name}.intermediate.dense")), f"{name}.output")
        if task == "extract":
            x = self.linear(x, "qa_outputs")
        else:
            x = self.mean(x) if self.bare else self.pool(x)
            x = self.linear(x, "classifier") if task == "classify" else g.op("LpNormalization", x)
        g.op("Identity", x, outputs=[g.output("logits")])
        g.save()

    def mean(self, x: str) -> str:
        g = self.graph
        weights = g.op("Unsqueeze", g.op("Cast", self.mask, to=TensorProto.FLOAT), g.ints(1))
        return g.op("MatMul", g.op("LpNormalization", weights, p=1), x)

    def embed(self) -> str:
        g, name = self.graph, f"{self.root}embeddings"
        first = self.config["pad_token_id"] + 1 if self.root == "roberta." else 0
        positions = g.op("Add", self.positions, g.ints(first))
        x = g.embed(f"{name}.word_embeddings.weight", self.ids)
        x = g.op("Add", x, g.embed(f"{name}.token_type_embeddings.weight", self.types))
        return g.op("Add", x, g.embed(f"{name}.position_embeddings.weight", positions))

    def attend(self, x: str, name: str) -> str:
        parts = [self.linear(x, f"{name}.{part}") for part in ("query", "key", "value")]
        return self.graph.op("MultiHeadAttention", *parts, "", self.mask, domain=CONTRIB, num_heads=self.heads)

    def pool(self, x: str) -> str:
        return self.graph.op("Tanh", self.linear(x, f"{self.root}pooler.dense"))

    def residual(self, x: str, update: str, name: str) -> str:
        return self.norm(self.graph.op("Add", x, self.linear(update, f"{name}.dense")), name)

    def norm(self, x: str, name: str) -> str:
        scale, bias = (self.graph.weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return self.graph.op("LayerNormalization", x, scale, bias, epsilon=self.config["layer_norm_eps"])

    def linear(self, x: str, name: str) -> str:
        g = self.graph
        return g.op("Add", g.op("MatMul", x, g.constant(g.read(f"{name}.weight").T)), g.weight(f"{name}.bias"))


class _Deberta(_Bert):
    """Position enters as a bias on attention, from embeddings of the distance between two tokens."""

    def __init__(self, graph: Graph, config: dict[str, Any]) -> None:
        super().__init__(graph, config)
        g = graph
        self.scale = (3 * config["hidden_size"] / self.heads) ** -0.5
        table = g.read("deberta.encoder.rel_embeddings.weight")
        table = table - table.mean(axis=-1, keepdims=True)
        table /= np.sqrt(table.var(axis=-1, keepdims=True) + config["layer_norm_eps"])
        self.table = table * g.read("deberta.encoder.LayerNorm.weight") + g.read("deberta.encoder.LayerNorm.bias")

        rows = g.op("Gather", g.constant(_distance_rows(config)), self.positions, axis=0)
        rows = g.op("Gather", rows, self.positions, axis=1)
        # A short input meets only a few distances, so only those rows are multiplied.
        first, last = (g.op(kind, rows, keepdims=0) for kind in ("ReduceMin", "ReduceMax"))
        self.used = [g.op("Add", first, g.ints(0)), g.op("Add", last, g.ints(1)), g.ints(2)]
        rows = g.op("Sub", rows, first)
        shape = g.op("Concat", g.op("Shape", self.ids, end=1), g.ints(self.heads, 1, 1), axis=0)
        self.query_rows = g.op("Expand", rows, shape)
        self.key_rows = g.op("Expand", g.op("Transpose", rows), shape)

    def embed(self) -> str:
        return self.graph.embed("deberta.embeddings.word_embeddings.weight", self.ids)

    def attend(self, x: str, name: str) -> str:
        g = self.graph
        query, key, value = (self.linear(x, f"{name}.{part}_proj") for part in ("query", "key", "value"))
        by_query = self.distance_scores(query, f"{name}.key_proj", self.query_rows)
        by_key = self.distance_scores(key, f"{name}.query_proj", self.key_rows)
        bias = g.op("Add", by_query, g.op("Transpose", by_key, perm=[0, 1, 3, 2]))
        inputs = [query, key, value, "", self.mask, bias]
        return g.op("MultiHeadAttention", *inputs, domain=CONTRIB, num_heads=self.heads, scale=self.scale)

    def distance_scores(self, content: str, projection: str, rows: str) -> str:
        g = self.graph
        table = (self.table @ g.read(f"{projection}.weight").T + g.read(f"{projection}.bias")) * self.scale
        by_head = g.constant(table.reshape(len(table), self.heads, -1).transpose(1, 2, 0))
        content = g.op("Transpose", g.op("Reshape", content, g.ints(0, 0, self.heads, -1)), perm=[0, 2, 1, 3])
        scores = g.op("MatMul", content, g.op("Slice", by_head, *self.used))
        return g.op("GatherElements", scores, rows, axis=3)

    def pool(self, x: str) -> str:
        return self.graph.op("Gelu", self.linear(x, "pooler.dense"))


def _distance_rows(config: dict[str, Any]) -> NDArray[np.int64]:
    """The embedding row for each (query, key): exact when they are near, logarithmic when far."""
    length, buckets = config["max_position_embeddings"], config["position_buckets"]
    reach = config["max_relative_positions"] if config.get("max_relative_positions", 0) > 0 else length
    near = buckets // 2
    offset = np.subtract.outer(np.arange(length), np.arange(length))
    growth = np.log(np.maximum(abs(offset), near) / near) / np.log((reach - 1) / near)
    bucket = np.where(abs(offset) <= near, offset, np.sign(offset) * (near + np.ceil(growth * (near - 1))))
    return np.asarray(np.clip(bucket + buckets, 0, 2 * buckets - 1), np.int64)
