"""Find prepared models on disk and load them, and delete those that can no longer be used."""

import json
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime
from tokenizers import Tokenizer

from . import adapters
from .errors import Refused

FORMAT = 2  # Raise this when a converter's output changes, so that older conversions are replaced.
GRAPH = "model.onnx"
MANIFEST = "manifest.json"
TOKENIZER = "tokenizer.json"
_MODEL_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)  # "owner/model", or only "model"
_MAX_NAME_CHARS = 200
_ENTRY_NAME = re.compile(r"(?P<stem>.+)\.v(?P<format>\d+)(\.lock|\.partial)?")
_FORMAT_1_MARKERS = ".prepared"


@dataclass(frozen=True)
class Source:
    """A public model, of which the cache keeps one converted copy.

    Attributes:
        name: Its name on Hugging Face.
        commit: The commit that adapters were trained on. None if it has no adapter: then the newest
            is downloaded, and its graph has no inputs for one.
    """

    name: str
    commit: str | None = None

    @property
    def stem(self) -> str:
        """Return the name of its folder, without the format."""
        stem = self.name.replace("/", "--")
        return f"{stem}@{self.commit[:7]}" if self.commit else stem

    def folder(self, cache: Path) -> Path:
        """Return the path of its folder in the cache, which exists only once it is prepared."""
        return cache / "models" / f"{self.stem}.v{FORMAT}"


def source_of(name: str) -> Source:
    """Return the public model that serves a name. An adapter and its base have the same one.

    Raises `Refused` if the name is not in the form that Hugging Face uses.
    """
    if len(name) > _MAX_NAME_CHARS or not _MODEL_NAME.fullmatch(name):
        raise Refused(f"{name!r} is not a Hugging Face model name; write it as owner/model.")
    for adapter_name, adapter in adapters.shipped().items():
        if name in (adapter_name, adapter.base):
            return Source(adapter.base, adapter.commit)
    return Source(name)


def delete_outdated(cache: Path) -> None:
    """Delete the models of an older format, and the copies of a base that no adapter was trained on.

    A server that has one loaded keeps it. Models of a newer format are left alone.
    """
    folder = cache / "models"
    bases = [source_of(name) for name in adapters.shipped()]
    pinned_stems = {base.stem for base in bases}
    unpinned_stems = {Source(base.name).stem for base in bases}
    # These go first. A release that still uses format 1 then prepares its models again.
    shutil.rmtree(folder / _FORMAT_1_MARKERS, ignore_errors=True)
    for entry in folder.iterdir():
        match = _ENTRY_NAME.fullmatch(entry.name)
        if not match:
            continue
        stem, entry_format = match["stem"], int(match["format"])
        is_superseded = stem in unpinned_stems or ("@" in stem and stem not in pinned_stems)
        if entry_format < FORMAT or (entry_format == FORMAT and is_superseded):
            if entry.is_dir():
                shutil.rmtree(entry, ignore_errors=True)
            else:
                entry.unlink(missing_ok=True)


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


def load(cache: Path, source: Source) -> Prepared:
    """Load a model from the cache. Raises `Refused`, with status 404, if it is not prepared."""
    folder = source.folder(cache)
    if not folder.is_dir():
        raise Refused(f"The model {source.name} is not prepared; run `prepare` for it first.", 404)
    manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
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
