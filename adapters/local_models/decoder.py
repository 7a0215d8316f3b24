"""Write tokens by greedy decoding, resuming from the KV cache of a recent request."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_PREFILL_CHUNK = 512  # Prompt tokens in one run. It bounds the memory that attention takes.
_HEADROOM = 128  # Spare positions in a new KV cache, so that it is not copied for every token.
_MAX_CACHE_BYTES = 1 << 30
_SHARE_THAT_REPLACES = 0.8  # A new context replaces an old one if it has more than this much of it.


@dataclass(eq=False)
class _Context:
    """The tokens that the model has read, and their keys and values.

    Attributes:
        cache: The KV cache, with the axes [tensor, 1, head, position, channel].
    """

    tokens: list[int]
    cache: NDArray[np.float32]


class Decoder:
    """Runs the ONNX session of a graph from `llama_graph`, and keeps its recent KV caches."""

    def __init__(self, session: Any) -> None:
        self._session = session
        cache_inputs = [value for value in session.get_inputs() if value.name.startswith("past.")]
        self._tensor_names = [value.name.removeprefix("past.") for value in cache_inputs]
        _, heads, _, channels = cache_inputs[0].shape
        empty_cache = np.zeros((len(cache_inputs), 1, heads, 0, channels), np.float32)
        self._empty_context = _Context([], empty_cache)
        self._recent_contexts: list[_Context] = []

    def generate(self, prompt: list[int]) -> Iterator[int]:
        """Yield the likeliest next token after the prompt, one by one, until the caller stops."""
        context = self._resume_context(prompt)
        for start in range(len(context.tokens), len(prompt), _PREFILL_CHUNK):
            token = self._step(context, prompt[start : start + _PREFILL_CHUNK])
        while True:
            yield token
            token = self._step(context, [token])

    def _resume_context(self, prompt: list[int]) -> _Context:
        """Return a new context with as much of the prompt's start as a recent context has read.

        It joins the recent contexts, of which the oldest are dropped when they take too much room.
        """
        reusable_tokens = prompt[:-1]  # The last token always runs, as its logits are not kept.
        recent = self._recent_contexts

        def count_shared_tokens(context: _Context) -> int:
            return _common_prefix_length(context.tokens, reusable_tokens)

        closest = max(recent, key=count_shared_tokens, default=self._empty_context)
        shared_count = count_shared_tokens(closest)
        cache = _copy_cache(closest.cache, shared_count, len(prompt) + _HEADROOM)
        context = _Context(prompt[:shared_count], cache)
        if closest in recent and shared_count > _SHARE_THAT_REPLACES * len(closest.tokens):
            recent.remove(closest)
        recent.append(context)
        while len(recent) > 1 and sum(old.cache.nbytes for old in recent) > _MAX_CACHE_BYTES:
            del recent[0]
        return context

    def _step(self, context: _Context, tokens: list[int]) -> int:
        """Run the model on more tokens, add them to the context, and return the likeliest next."""
        length = len(context.tokens) + len(tokens)
        capacity = context.cache.shape[3]
        if length > capacity:
            context.cache = _copy_cache(context.cache, len(context.tokens), length + _HEADROOM)
        inputs = {
            "ids": np.array([tokens], np.int64),
            "last_position": np.array([length - 1], np.int32),
            "length": np.array(length, np.int32),
        }
        binding = self._session.io_binding()
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        binding.bind_output("logits")
        for name, array in zip(self._tensor_names, context.cache, strict=True):
            # One buffer as both input and output makes attention append in place.
            buffer = ("cpu", 0, np.float32, array.shape, array.ctypes.data)
            binding.bind_input(f"past.{name}", *buffer)
            binding.bind_output(f"present.{name}", *buffer)
        self._session.run_with_iobinding(binding)
        context.tokens += tokens
        logits = binding.get_outputs()[0].numpy()
        return int(logits.argmax())


def _common_prefix_length(first: list[int], second: list[int]) -> int:
    """Return how many tokens two lists share at their start."""
    for position, (first_token, second_token) in enumerate(zip(first, second, strict=False)):
        if first_token != second_token:
            return position
    return min(len(first), len(second))


def _copy_cache(cache: NDArray[np.float32], used: int, capacity: int) -> NDArray[np.float32]:
    """Return a KV cache with room for `capacity` positions, and the first `used` of this one's."""
    copy = np.zeros((*cache.shape[:3], capacity, cache.shape[4]), np.float32)
    copy[..., :used, :] = cache[..., :used, :]
    return copy
