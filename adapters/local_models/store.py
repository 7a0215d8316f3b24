"""Find prepared models and shipped adapters on disk, and load them."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime
from safetensors import safe_open
from tokenizers import Tokenizer

from .errors import Refused

FORMAT = 1  # Raise this when a converter's output changes, so that older conversions go unused.
GRAPH = "model.onnx"
MANIFEST = "manifest.json"
TOKENIZER = "tokenizer.json"
_TRAINED = Path(__file__).with_name("trained")
_MODEL_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)  # "owner/model", or only "model"
_MAX_NAME_CHARS = 200


@dataclass(frozen=True)
class Adapter:
    """Weights that hindgate trained on top of a public model, to make it a classifier.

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


def find_adapter(name: str) -> Adapter | None:
    """Return the shipped adapter with a name such as `hindgate/roles`, or None for another name."""
    path = _TRAINED / f"{name.removeprefix('hindgate/')}.safetensors"
    if not name.startswith("hindgate/") or not path.is_file():
        return None
    with safe_open(path, "np") as file:
        metadata = file.metadata()
    version = f"{name}@{hashlib.sha256(path.read_bytes()).hexdigest()[:7]}"
    labels = json.loads(metadata["labels"])
    return Adapter(path, metadata["base"], metadata["commit"], labels, version)


def model_folder(cache: Path, name: str) -> Path:
    """Return the path of a model's folder in the cache, which exists only once it is prepared.

    Raises `Refused` if the name is not in the form that Hugging Face uses.
    """
    if len(name) > _MAX_NAME_CHARS or not _MODEL_NAME.fullmatch(name):
        raise Refused(f"{name!r} is not a Hugging Face model name; write it as owner/model.")
    adapter = find_adapter(name)
    full_name = adapter.version if adapter else name
    return cache / "models" / f"{full_name.replace('/', '--')}.v{FORMAT}"


@dataclass(frozen=True)
class Prepared:
    """A converted model, loaded and ready to run.

    Attributes:
        manifest: What `prepare` recorded: the version, the task, config.json and any chat template.
        session: Its ONNX Runtime session.
    """

    manifest: dict[str, Any]
    tokenizer: Any
    session: Any


def load(cache: Path, name: str, task: str) -> Prepared:
    """Load a model from the cache. Raises `Refused` if it is unprepared, or for another task."""
    folder = model_folder(cache, name)
    if not folder.is_dir():
        raise Refused(f"The model {name} is not prepared; run `prepare` for it first.", 404)
    manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    if manifest["task"] != task:
        raise Refused(f"{name} is a model for {manifest['task']}; name one for {task}.")
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    return Prepared(manifest, tokenizer, open_session(folder))


def open_session(folder: Path) -> Any:
    """Return an ONNX Runtime session that runs the graph in a model's folder on all CPU cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = _count_usable_cores()
    # Waiting threads would take the cores from the memory server and the agent.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # Hardly any two inputs have the same shape.
    return onnxruntime.InferenceSession(folder / GRAPH, options, providers=["CPUExecutionProvider"])


def _count_usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # macOS lacks it.
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
