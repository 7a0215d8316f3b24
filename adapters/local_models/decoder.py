"""Greedy decoding that resumes from the KV cache of recent requests."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_PREFILL_CHUNK = 512  # Bounds the memory that attention takes.
_HEADROOM = 128
_KEPT_BYTES = 1 << 30


@dataclass(eq=False)
class _Context:
    tokens: list[int]
    cache: NDArray[np.float32]  # [tensor, 1, head, position, channel]


class Decoder:
    def __init__(self, session: Any) -> None:
        self._session = session
        past = [value for value in session.get_inputs() if value.name.startswith("past.")]
        self._names = [value.name.removeprefix("past.") for value in past]
        _, heads, _, channels = past[0].shape
        self._empty = _Context([], np.zeros((len(past), 1, heads, 0, channels), np.float32))
        self._recent: list[_Context] = []

    def generate(self, prompt: list[int]) -> Iterator[int]:
        """The tokens that follow the prompt, for as long as the caller asks."""
        context = self._resume(prompt)
        for start in range(len(context.tokens), len(prompt), _PREFILL_CHUNK):
            token = self._step(context, prompt[start : start + _PREFILL_CHUNK])
        while True:
            yield token
            token = self._step(context, [token])

    def _resume(self, prompt: list[int]) -> _Context:
        known = prompt[:-1]  # The last token always runs, as its logits are not kept.
        best = max(self._recent, key=lambda old: _common(old.tokens, known), default=self._empty)
        shared = _common(best.tokens, known)
        context = _Context(prompt[:shared], _resized(best.cache, shared, len(prompt) + _HEADROOM))
        if best in self._recent and shared > 0.8 * len(best.tokens):  # The new one all but replaces it.
            self._recent.remove(best)
        self._recent.append(context)
        while len(self._recent) > 1 and sum(old.cache.nbytes for old in self._recent) > _KEPT_BYTES:
            del self._recent[0]
        return context

    def _step(self, context: _Context, tokens: list[int]) -> int:
        length = len(context.tokens) + len(tokens)
        if length > context.cache.shape[3]:
            context.cache = _resized(context.cache, len(context.tokens), length + _HEADROOM)
        inputs = {
            "ids": np.array([tokens], np.int64),
            "last_position": np.array([length - 1], np.int32),
            "length": np.array(length, np.int32),
        }
        binding = self._session.io_binding()
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        binding.bind_output("logits")
        for name, array in zip(self._names, context.cache, strict=True):
            # One buffer as both input and output makes attention append in place.
            buffer = ("cpu", 0, np.float32, array.shape, array.ctypes.data)
            binding.bind_input(f"past.{name}", *buffer)
            binding.bind_output(f"present.{name}", *buffer)
        self._session.run_with_iobinding(binding)
        context.tokens += tokens
        return int(binding.get_outputs()[0].numpy().argmax())


def _common(a: list[int], b: list[int]) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _resized(cache: NDArray[np.float32], used: int, capacity: int) -> NDArray[np.float32]:
    resized = np.zeros((*cache.shape[:3], capacity, cache.shape[4]), np.float32)
    resized[..., :used, :] = cache[..., :used, :]
    return resized
