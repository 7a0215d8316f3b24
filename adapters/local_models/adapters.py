"""Find the adapters that ship with hindgate, and turn one into inputs for its base model's graph."""

import functools
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file

from .errors import Refused

INPUT_PREFIX = "adapter."
"""Comes before a tensor's name in an adapter's file, to name the graph's input for that tensor."""

OUTPUT = "adapter_logits"
"""The graph's output for the logits of an adapter's head."""

_TRAINED = Path(__file__).with_name("trained")


@dataclass(frozen=True)
class Adapter:
    """Weights that hindgate trained on top of a public model, to make it a classifier.

    Its file has a head, `classifier.weight` and `classifier.bias`, and thin matrices NAME.up and
    NAME.down, whose product is added to the base model's tensor NAME.

    Attributes:
        base: The public model's name on Hugging Face.
        commit: The commit of that model that was trained on.
        version: The adapter's name with a hash of its file, such as "hindgate/roles@9fa4da7".
    """

    path: Path
    base: str
    commit: str
    labels: list[str]
    version: str


@functools.cache
def shipped() -> dict[str, Adapter]:
    """Return every adapter by its name, such as `hindgate/roles`, in alphabetical order."""
    adapters = {}
    for path in sorted(_TRAINED.glob("*.safetensors")):
        name = f"hindgate/{path.stem}"
        with safe_open(path, "np") as file:
            metadata = file.metadata()
        version = f"{name}@{hashlib.sha256(path.read_bytes()).hexdigest()[:7]}"
        labels = json.loads(metadata["labels"])
        adapters[name] = Adapter(path, metadata["base"], metadata["commit"], labels, version)
    return adapters


def graph_inputs(adapter: Adapter | None, session: Any) -> dict[str, NDArray[Any]]:
    """Return a value for each of a session's adapter inputs: the adapter's tensor, transposed.

    Where it has none, or there is no adapter, the value is empty, and so changes nothing. Raises
    `Refused` if the adapter has a tensor that the graph does not take.
    """
    tensors = load_file(adapter.path) if adapter else {}
    values = {}
    for declared in session.get_inputs():
        if not declared.name.startswith(INPUT_PREFIX):
            continue
        tensor = tensors.pop(declared.name.removeprefix(INPUT_PREFIX), None)
        if tensor is None:
            shape = [size if isinstance(size, int) else 0 for size in declared.shape]
            values[declared.name] = np.zeros(shape, np.float32)
        else:
            values[declared.name] = np.ascontiguousarray(tensor.T, np.float32)
    if adapter and tensors:
        raise Refused(f"{adapter.version} has a tensor {min(tensors)}, which {adapter.base} cannot take.")
    return values
