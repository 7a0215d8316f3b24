"""Where prepared models lie, and how one is opened."""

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


@dataclass(frozen=True)
class Adapter:
    """What hindgate trained on top of one commit of a public model."""

    path: Path
    base: str
    commit: str
    labels: list[str]
    version: str


def adapter(name: str) -> Adapter | None:
    """The shipped adapter that a name such as `hindgate/roles` stands for."""
    path = _TRAINED / f"{name.removeprefix('hindgate/')}.safetensors"
    if not name.startswith("hindgate/") or not path.is_file():
        return None
    with safe_open(path, "np") as file:
        about = file.metadata()
    version = f"{name}@{hashlib.sha256(path.read_bytes()).hexdigest()[:7]}"
    return Adapter(path, about["base"], about["commit"], json.loads(about["labels"]), version)


def folder_of(cache: Path, name: str) -> Path:
    """The model's folder, which exists only once it is complete."""
    if len(name) > 200 or not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name, re.ASCII):
        raise Refused(f"{name!r} is not a Hugging Face model name; write it as owner/model.")
    trained = adapter(name)
    return cache / "models" / f"{(trained.version if trained else name).replace('/', '--')}.v{FORMAT}"


@dataclass(frozen=True)
class Prepared:
    """A converted model, loaded and ready to run."""

    manifest: dict[str, Any]
    tokenizer: Any
    session: Any


def load(cache: Path, name: str, task: str) -> Prepared:
    folder = folder_of(cache, name)
    if not folder.is_dir():
        raise Refused(f"The model {name} is not prepared; run `prepare` for it first.", 404)
    manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    if manifest["task"] != task:
        raise Refused(f"{name} is a model for {manifest['task']}; name one for {task}.")
    return Prepared(manifest, Tokenizer.from_file(str(folder / TOKENIZER)), session(folder))


def session(folder: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = _usable_cores()
    # Waiting threads would take the cores from the memory server and the agent.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # Hardly any two inputs have the same shape.
    return onnxruntime.InferenceSession(folder / GRAPH, options, providers=["CPUExecutionProvider"])


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
