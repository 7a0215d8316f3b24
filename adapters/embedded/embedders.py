"""The models by which the embedded Hindsight finds memories. A database keeps the one that it began with."""

import json
from pathlib import Path
from typing import Literal

from hindgate.adapters.embedded import model_server
from hindgate.adapters.embedded.cache import Cache
from hindgate.adapters.embedded.processes import Command, inherited_environment
from hindgate.core.errors import ConfigError

Embedder = Literal["english", "multilingual"]
MODELS = {
    "english": "Xenova/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
WEIGHTS = "onnx/model.onnx"
_GIGABYTES = {"english": 0.1, "multilingual": 0.5}


def of_database(wanted: Embedder | None, record: Path, has_memories: bool) -> str:
    """Both give vectors of one size, so nothing else would notice a mix. With no record, it began in English."""
    used = record.read_text() if record.exists() else "english" if has_memories else wanted or "english"
    if wanted not in (None, used):
        problem = f"this home's memories were stored with the {used} embedder, and two cannot be mixed"
        raise ConfigError(f"{problem}; unset HINDGATE_EMBEDDER, or use a new HINDGATE_HOME and import them there")
    if not record.exists():
        record.write_text(used)
    return used


def folder(cache: Cache, embedder: str, python: Path) -> Path:
    """Fetch the model ahead of the server, which then starts without the network."""
    name = MODELS[embedder]

    def download(target: Path) -> None:
        cache.say(f"Downloading {name} (about {_GIGABYTES[embedder]} GB, once).")
        code = (
            "import sys, huggingface_hub as hub;"
            "hub.snapshot_download(sys.argv[1], local_dir=sys.argv[2], allow_patterns=sys.argv[3:])"
        )
        files = ["config.json", "tokenizer*.json", "special_tokens_map.json", *[WEIGHTS] * (embedder == "english")]
        command = Command([python, "-I", "-c", code, name, target, *files], inherited_environment())
        cache.download("hindsight", f"downloading {name}").run(command)
        if embedder != "english":
            model_server.export(cache, name, (target / WEIGHTS).parent)
            _leave_out_dates(target / "tokenizer.json")

    return cache.build_once("hindsight", f"embedders/{name.replace('/', '--')}", WEIGHTS, download)


def _leave_out_dates(tokenizer: Path) -> None:
    """Hindsight embeds each note with an English date after it, which drowns a short note in another language."""
    whole = json.loads(tokenizer.read_bytes())
    dates = {"type": "Replace", "pattern": {"Regex": r" \(happened in [^)]*\)"}, "content": ""}
    whole["normalizer"] = {"type": "Sequence", "normalizers": [dates, whole["normalizer"]]}
    tokenizer.write_text(json.dumps(whole))
