"""Where prepared models lie, and how one is opened."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime
from tokenizers import Tokenizer

from .errors import Refused

FORMAT = 1  # Raise this when a converter's output changes, so that older conversions go unused.
GRAPH = "model.onnx"
MANIFEST = "manifest.json"
TOKENIZER = "tokenizer.json"


def folder_of(cache: Path, name: str) -> Path:
    """The model's folder, which exists only once it is complete."""
    if len(name) > 200 or not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name, re.ASCII):
        raise Refused(f"{name!r} is not a Hugging Face model name; write it as owner/model.")
    return cache / "models" / f"{name.replace('/', '--')}.v{FORMAT}"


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
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = _usable_cores()
    # Waiting threads would take the cores from the memory server and the agent.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # Hardly any two inputs have the same shape.
    session = onnxruntime.InferenceSession(folder / GRAPH, options, providers=["CPUExecutionProvider"])
    return Prepared(manifest, Tokenizer.from_file(str(folder / TOKENIZER)), session)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
