"""Choose and download the embedder: the model by which the embedded Hindsight finds memories."""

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
_DOWNLOAD_SCRIPT = (
    "import sys, huggingface_hub as hub;"
    "hub.snapshot_download(sys.argv[1], local_dir=sys.argv[2], allow_patterns=sys.argv[3:])"
)


def choose(requested: Embedder | None, record_file: Path, has_memories: bool) -> str:
    """Return the embedder that a database must use, and write it to `record_file` the first time.

    A database keeps the embedder that it began with, so this raises `ConfigError` if another is
    requested. Both give vectors of one size, so nothing else would notice a mix.
    """
    if record_file.exists():
        embedder = record_file.read_text()
    elif has_memories:  # A database with memories and no record began in English.
        embedder = "english"
    else:
        embedder = requested or "english"
    if requested is not None and requested != embedder:
        problem = f"this home's memories were stored with the {embedder} embedder, and two cannot be mixed"
        fix = "unset HINDGATE_EMBEDDER, or use a new HINDGATE_HOME and import them there"
        raise ConfigError(f"{problem}; {fix}")
    if not record_file.exists():
        record_file.write_text(embedder)
    return embedder


def download_once(cache: Cache, embedder: str, python: Path) -> Path:
    """Return the folder of the embedder's model, downloading it if the cache lacks it.

    Hindsight can then start without the network. `python` must have `huggingface_hub` installed.
    """
    name = MODELS[embedder]

    def download(target: Path) -> None:
        """Put the model's tokenizer and ONNX graph in `target`."""
        cache.say(f"Downloading {name} (about {_GIGABYTES[embedder]} GB, once).")
        files = ["config.json", "tokenizer*.json", "special_tokens_map.json"]
        if embedder == "english":
            files.append(WEIGHTS)
        argv: list[str | Path] = [python, "-I", "-c", _DOWNLOAD_SCRIPT, name, target, *files]
        job = cache.download("hindsight", f"downloading {name}")
        job.run(Command(argv, inherited_environment()))
        if embedder != "english":
            model_server.export(cache, name, (target / WEIGHTS).parent)
            _make_tokenizer_drop_dates(target / "tokenizer.json")

    folder_name = f"embedders/{name.replace('/', '--')}"
    return cache.build_once("hindsight", folder_name, WEIGHTS, download)


def _make_tokenizer_drop_dates(tokenizer_file: Path) -> None:
    """Rewrite a tokenizer.json so that it removes " (happened in ...)" from every text.

    Hindsight embeds each note with that English date after it, which drowns a short note in
    another language.
    """
    tokenizer = json.loads(tokenizer_file.read_bytes())
    drop_dates = {"type": "Replace", "pattern": {"Regex": r" \(happened in [^)]*\)"}, "content": ""}
    normalizers = [drop_dates, tokenizer["normalizer"]]
    tokenizer["normalizer"] = {"type": "Sequence", "normalizers": normalizers}
    tokenizer_file.write_text(json.dumps(tokenizer))
