"""Download a model from Hugging Face and make it ready to serve, once.

Our own graph is preferred to a model's ONNX file: adapters merge into it, and the thresholds were measured on it.
"""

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
from .encoder import OWN_INPUTS
from .errors import Refused
from .graph import WEIGHTS, Graph

_TASKS = {
    "LlamaForCausalLM": "chat",
    "BertModel": "embed",
    "BertForSequenceClassification": "classify",
    "DebertaV2ForSequenceClassification": "classify",
    "RobertaForQuestionAnswering": "extract",
}
_TEXT_FILES = ["tokenizer.json", "tokenizer_config.json", "vocab.json", "merges.txt", "chat_template.jinja"]
_OWN_GRAPHS = (f"onnx/{store.GRAPH}", store.GRAPH)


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
    _download(name, _TEXT_FILES, commit)
    manifest = {"version": version, "task": task, "config": config}
    if task == "chat":
        manifest |= _chat_settings(name, source)
    _tokenizer(name, source, config).save(str(folder / store.TOKENIZER))
    if _has_our_graph(config) and any(_download(name, [WEIGHTS], commit).glob(WEIGHTS)):
        print(f"Converting {name}", file=sys.stderr)
        graph = Graph(source, folder / store.GRAPH, load_file(adapter.path) if adapter else {})
        if task == "chat":
            llama_graph.write(graph, config)
        else:
            encoder_graph.write(graph, config, task)
    elif task == "classify" and not adapter:
        _copy_own_graph(name, commit, folder)
        manifest["own_graph"] = True
    else:
        raise Refused(f"{name} has no safetensors weights; choose a model that has.")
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


def _architecture(config: dict[str, Any]) -> str:
    return str((config.get("architectures") or ["unknown"])[0])


def _has_our_graph(config: dict[str, Any]) -> bool:
    task = _TASKS.get(_architecture(config))
    return task is not None and (llama_graph if task == "chat" else encoder_graph).supports(config)


def _task(name: str, config: dict[str, Any]) -> str:
    architecture = _architecture(config)
    if architecture.endswith("ForSequenceClassification"):  # Any of these may bring its own graph.
        return "classify"
    if not _has_our_graph(config):
        what = "variant of" if architecture in _TASKS else "architecture,"
        raise Refused(f"{name} is an unsupported {what} {architecture}; use {', '.join(_TASKS)} or a text classifier.")
    return _TASKS[architecture]


def _copy_own_graph(name: str, commit: str, folder: Path) -> None:
    """Take the classifier's ONNX file, with the weights that a large one keeps beside it, if we can feed it."""
    for path in _OWN_GRAPHS:
        if files := list(_download(name, [f"{path}*"], commit).glob(f"{path}*")):
            break
    else:
        raise Refused(
            f"{name} has no {' or '.join(_OWN_GRAPHS)}; "
            "choose a model that has, or a standard BERT or DeBERTa-v3 with safetensors weights."
        )
    for file in files:
        shutil.copyfile(file, folder / file.name)
    try:
        session = store.session(folder)
    except Exception as error:  # ONNX Runtime's errors have no common class.
        raise Refused(f"The ONNX file of {name} does not load; choose another model ({error})") from error
    inputs, outputs = ({value.name for value in values} for values in (session.get_inputs(), session.get_outputs()))
    if not inputs <= set(OWN_INPUTS) or "logits" not in outputs:
        raise Refused(f"The ONNX file of {name} must take only {', '.join(OWN_INPUTS)} and give logits.")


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
