"""The ONNX graph of a Llama decoder: new tokens and a KV cache in, the next token's logits out."""

from typing import Any

import numpy as np

from .graph import CONTRIB, Graph


def supports(config: dict[str, Any]) -> bool:
    unusual = ("rope_scaling", "rope_parameters", "attention_bias", "mlp_bias", "quantization_config")
    return config.get("hidden_act") == "silu" and not any(config.get(key) for key in unusual)


def write(graph: Graph, config: dict[str, Any]) -> None:
    _Llama(graph, config).write()


class _Llama:
    def __init__(self, graph: Graph, config: dict[str, Any]) -> None:
        self.graph, self.config = graph, config
        self.heads = config["num_attention_heads"]
        self.kv_heads = config.get("num_key_value_heads") or self.heads
        self.head_size = config.get("head_dim") or config["hidden_size"] // self.heads
        self.lengths = [graph.input("last_position", np.int32, [1]), graph.input("length", np.int32, [])]
        rates = config.get("rope_theta", 10000) ** -(np.arange(0, self.head_size, 2) / self.head_size)
        angles = np.outer(np.arange(config["max_position_embeddings"]), rates)
        self.rotary = [graph.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]

    def write(self) -> None:
        g, layers = self.graph, self.config["num_hidden_layers"]
        x = g.embed("model.embed_tokens.weight", g.input("ids", np.int64, [1, "new"]))
        for layer in range(layers):
            name = f"model.layers.{layer}"
            x = g.op("Add", x, self.attend(self.norm(x, f"{name}.input_layernorm"), f"{name}.self_attn"))
            if layer == layers - 1:  # Only the last position predicts anything.
                x = g.op("Gather", x, g.ints(-1), axis=1)
            x = g.op("Add", x, self.mlp(self.norm(x, f"{name}.post_attention_layernorm"), f"{name}.mlp"))
        head = "model.embed_tokens" if self.config.get("tie_word_embeddings") else "lm_head"
        g.op("Identity", self.linear(self.norm(x, "model.norm"), head), outputs=[g.output("logits")])
        g.save()

    def attend(self, x: str, name: str) -> str:
        g = self.graph
        shape = [1, self.kv_heads, "capacity", self.head_size]
        past = [g.input(f"past.{name}.{part}", np.float32, shape) for part in ("key", "value")]
        present = [g.output(f"present.{name}.{part}") for part in ("key", "value")]
        packed = self.linear(x, f"{name}.q_proj", f"{name}.k_proj", f"{name}.v_proj")
        mixed = g.op(
            "GroupQueryAttention",
            *[packed, "", "", *past, *self.lengths, *self.rotary],
            outputs=[f"{name}.mixed", *present],
            domain=CONTRIB,
            num_heads=self.heads,
            kv_num_heads=self.kv_heads,
            do_rotary=1,
        )
        return self.linear(mixed, f"{name}.o_proj")

    def mlp(self, x: str, name: str) -> str:
        g = self.graph
        gate = self.linear(x, f"{name}.gate_proj")
        gate = g.op("Mul", gate, g.op("Sigmoid", gate))
        return self.linear(g.op("Mul", gate, self.linear(x, f"{name}.up_proj")), f"{name}.down_proj")

    def norm(self, x: str, name: str) -> str:
        scale = self.graph.weight(f"{name}.weight")
        return self.graph.op("SimplifiedLayerNormalization", x, scale, epsilon=self.config["rms_norm_eps"])

    def linear(self, x: str, *names: str) -> str:
        weight = np.concatenate([self.graph.read(f"{name}.weight", None) for name in names])
        return self.graph.quantized_matmul(x, weight)
