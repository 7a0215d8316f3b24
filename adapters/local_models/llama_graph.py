"""Write the ONNX graph of a Llama: new tokens and a KV cache in, the next token's logits out."""

from typing import Any

import numpy as np

from .graph import CONTRIB, Graph

_UNSUPPORTED_SETTINGS = ("rope_scaling", "rope_parameters", "attention_bias", "mlp_bias", "quantization_config")


def supports(config: dict[str, Any]) -> bool:
    """Return whether a Llama's config.json describes a variant that `write` can build."""
    if config.get("hidden_act") != "silu":
        return False
    return not any(config.get(key) for key in _UNSUPPORTED_SETTINGS)


def write(graph: Graph, config: dict[str, Any]) -> None:
    """Build a Llama with 8-bit weights in the empty graph, and save it."""
    _Llama(graph, config).write()


class _Llama:
    """Adds the layers of a Llama to a graph.

    The methods take and return the names of values in the graph, such as `hidden` for the tokens'
    vectors. `module` is a layer's name in the checkpoint, such as "model.layers.0.mlp".
    """

    def __init__(self, graph: Graph, config: dict[str, Any]) -> None:
        """Add what every layer's attention takes: the length, and the rotary position tables."""
        self.graph = graph
        self.config = config
        self.heads = config["num_attention_heads"]
        self.kv_heads = config.get("num_key_value_heads") or self.heads
        self.head_size = config.get("head_dim") or config["hidden_size"] // self.heads
        self.last_position = graph.input("last_position", np.int32, [1])
        self.length = graph.input("length", np.int32, [])
        exponents = np.arange(0, self.head_size, 2) / self.head_size
        frequencies = config.get("rope_theta", 10000) ** -exponents
        angles = np.outer(np.arange(config["max_position_embeddings"]), frequencies)
        self.cosines = graph.constant(np.cos(angles).astype(np.float32))
        self.sines = graph.constant(np.sin(angles).astype(np.float32))

    def write(self) -> None:
        """Add the embeddings, every layer and the next token's logits to the graph, and save it."""
        graph = self.graph
        layer_count = self.config["num_hidden_layers"]
        ids = graph.input("ids", np.int64, [1, "new"])
        hidden = graph.embed("model.embed_tokens.weight", ids)
        for layer in range(layer_count):
            module = f"model.layers.{layer}"
            normed = self.add_rms_norm(hidden, f"{module}.input_layernorm")
            hidden = graph.op("Add", hidden, self.add_attention(normed, f"{module}.self_attn"))
            if layer == layer_count - 1:  # Only the last position predicts anything.
                hidden = graph.op("Gather", hidden, graph.ints(-1), axis=1)
            normed = self.add_rms_norm(hidden, f"{module}.post_attention_layernorm")
            hidden = graph.op("Add", hidden, self.add_feed_forward(normed, f"{module}.mlp"))
        head = "model.embed_tokens" if self.config.get("tie_word_embeddings") else "lm_head"
        logits = self.add_linear(self.add_rms_norm(hidden, "model.norm"), head)
        graph.op("Identity", logits, outputs=[graph.output("logits")])
        graph.save()

    def add_attention(self, hidden: str, module: str) -> str:
        """Add a layer's self-attention, and return the name of its result.

        The layer's KV cache becomes the graph's inputs `past.*`, and its outputs `present.*`.
        """
        graph = self.graph
        cache_shape = [1, self.kv_heads, "capacity", self.head_size]
        past = [graph.input(f"past.{module}.{part}", np.float32, cache_shape) for part in ("key", "value")]
        present = [graph.output(f"present.{module}.{part}") for part in ("key", "value")]
        packed = self.add_linear(hidden, f"{module}.q_proj", f"{module}.k_proj", f"{module}.v_proj")
        # The key and the value are packed in with the query, so their own inputs are left out.
        inputs = [packed, "", "", *past, self.last_position, self.length, self.cosines, self.sines]
        attended = graph.op(
            "GroupQueryAttention",
            *inputs,
            outputs=[f"{module}.mixed", *present],
            domain=CONTRIB,
            num_heads=self.heads,
            kv_num_heads=self.kv_heads,
            do_rotary=1,
        )
        return self.add_linear(attended, f"{module}.o_proj")

    def add_feed_forward(self, hidden: str, module: str) -> str:
        """Add `down(silu(gate(hidden)) * up(hidden))` to the graph, and return its name."""
        graph = self.graph
        gate = self.add_linear(hidden, f"{module}.gate_proj")
        gate = graph.op("Mul", gate, graph.op("Sigmoid", gate))
        gated = graph.op("Mul", gate, self.add_linear(hidden, f"{module}.up_proj"))
        return self.add_linear(gated, f"{module}.down_proj")

    def add_rms_norm(self, hidden: str, module: str) -> str:
        """Add the module's RMS normalisation of `hidden` to the graph, and return its name."""
        scale = self.graph.weight(f"{module}.weight")
        epsilon = self.config["rms_norm_eps"]
        return self.graph.op("SimplifiedLayerNormalization", hidden, scale, epsilon=epsilon)

    def add_linear(self, hidden: str, *modules: str) -> str:
        """Add `hidden @ weight.T` in 8 bits, and return its name. Several weights are stacked."""
        names = [f"{module}.weight" for module in modules]
        weight = np.concatenate([self.graph.read(name, dtype=None) for name in names])
        return self.graph.quantized_matmul(hidden, weight)
