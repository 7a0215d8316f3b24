"""Download a model from Hugging Face and convert it, once."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

from filelock import FileLock
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from . import encoder_graph, llama_graph, store
from .errors import Refused
from .graph import Graph

_TASKS = {
    "LlamaForCausalLM": "chat",
    "BertModel": "embed",
    "BertForSequenceClassification": "classify",
    "DebertaV2ForSequenceClassification": "classify",
    "RobertaForQuestionAnswering": "extract",
}
_TEXT_FILES = ["tokenizer.json", "tokenizer_config.json", "vocab.json", "merges.txt", "chat_template.jinja"]


def prepare(cache: Path, name: str) -> None:
    target = store.folder_of(cache, name)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.is_dir():
            return
        partial = Path(f"{target}.partial")
        shutil.rmtree(partial, ignore_errors=True)  # Left by a run that was killed.
        partial.mkdir()
        try:
            _convert(name, partial)
            partial.rename(target)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _convert(name: str, folder: Path) -> None:
    # The configuration comes first, so that an unsupported model costs no large download.
    adapter = store.adapter(name)
    name = adapter.base if adapter else name
    source = _download(name, ["config.json"], adapter.commit if adapter else None)
    config = _read_json(name, source / "config.json")
    task = _task(name, config)
    commit = source.name
    version = f"{name}@{commit[:7]}"
    if adapter:
        task, version = "classify", adapter.version
        config["id2label"] = dict(enumerate(adapter.labels))
    print(f"Downloading {name}", file=sys.stderr)
    source = _download(name, ["model*.safetensors", *_TEXT_FILES], commit)
    if not any(source.glob("model*.safetensors")):
        raise Refused(f"{name} has no safetensors weights; choose a model that has.")

    print(f"Converting {name}", file=sys.stderr)
    manifest = {"version": version, "task": task, "config": config}
    if task == "chat":
        manifest |= _chat_settings(name, source)
    _tokenizer(name, source, config).save(str(folder / store.TOKENIZER))
    graph = Graph(source, folder / store.GRAPH, load_file(adapter.path) if adapter else {})
    if task == "chat":
        llama_graph.write(graph, config)
    else:
        encoder_graph.write(graph, config, task)
    (folder / store.MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")


def _download(name: str, patterns: list[str], revision: str | None = None) -> Path:
    try:
        return Path(snapshot_download(name, allow_patterns=patterns, revision=revision))
    except Exception as error:  # The hub client lets its transports' own errors through.
        cause = str(error).strip().partition("\n")[0]
        raise Refused(f"Cannot download {name}; check the name and the network ({cause})") from error


def _read_json(name: str, path: Path) -> Any:
    if not path.is_file():
        raise Refused(f"{name} has no {path.name}; choose a model in the Transformers format.")
    return json.loads(path.read_text(encoding="utf-8"))


def _task(name: str, config: dict[str, Any]) -> str:
    architecture = (config.get("architectures") or ["unknown"])[0]
    if architecture not in _TASKS:
        raise Refused(f"{name} has the unsupported architecture {architecture}; use {', '.join(_TASKS)}.")
    task = _TASKS[architecture]
    supported = llama_graph.supports(config) if task == "chat" else encoder_graph.supports(config)
    if not supported:
        raise Refused(f"{name} is an unsupported variant of {architecture}; choose another model.")
    return task


def _chat_settings(name: str, source: Path) -> dict[str, Any]:
    settings = _read_json(name, source / "tokenizer_config.json")
    file = source / "chat_template.jinja"
    template = file.read_text(encoding="utf-8") if file.is_file() else settings.get("chat_template")
    if not isinstance(template, str):
        raise Refused(f"{name} has no chat template; choose an instruction-tuned model.")
    tokens = {key: settings.get(key) or "" for key in ("bos_token", "eos_token")}
    return {
        "template": template,
        "template_tokens": {key: t if isinstance(t, str) else t["content"] for key, t in tokens.items()},
    }


def _tokenizer(name: str, source: Path, config: dict[str, Any]) -> Any:
    if (source / "tokenizer.json").is_file():
        tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
        tokenizer.no_truncation()
        tokenizer.no_padding()
        return tokenizer
    if config["model_type"] != "roberta" or not (source / "merges.txt").is_file():
        raise Refused(f"{name} has no tokenizer.json; choose a model that has.")
    tokenizer = Tokenizer(models.BPE.from_file(str(source / "vocab.json"), str(source / "merges.txt")))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.RobertaProcessing(
        ("</s>", config["eos_token_id"]), ("<s>", config["bos_token_id"]), add_prefix_space=False
    )
    return tokenizer
