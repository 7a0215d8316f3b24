"""Download a model from Hugging Face and make it ready to serve, once.

We build our own ONNX graph from the safetensors weights of these architectures:

- BERT, as a classifier or a sentence embedder, or under an adapter;
- RoBERTa, to find the span that answers a question;
- DeBERTa-v3, as a classifier or under an adapter;
- Llama, to give the next token with a KV cache. Its weights have 8 bits.

Any other classifier runs on its own ONNX file. Our graph is preferred to such a file: it can take
an adapter, and the thresholds were measured on it.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

from filelock import FileLock
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from . import encoder_graph, llama_graph, store
from .encoder import OWN_INPUTS
from .errors import Refused
from .graph import WEIGHTS, Graph

_TASK_BY_ARCHITECTURE = {
    "LlamaForCausalLM": "chat",
    "BertModel": "embed",
    "BertForSequenceClassification": "classify",
    "DebertaV2ForSequenceClassification": "classify",
    "RobertaForQuestionAnswering": "extract",
}
_TEXT_FILES = ["tokenizer.json", "tokenizer_config.json", "vocab.json", "merges.txt", "chat_template.jinja"]
_OWN_GRAPH_PATHS = (f"onnx/{store.GRAPH}", store.GRAPH)


def prepare(cache: Path, name: str) -> None:
    """Download and convert a model into the cache, unless it is there. Its folder appears whole.

    For an adapter, that is its base. Outdated models are deleted once a new one is there, so a
    machine that cannot download loses nothing. Raises `Refused` if the model cannot be downloaded
    or run.
    """
    source = store.source_of(name)
    target = source.folder(cache)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.is_dir():
            return
        partial = Path(f"{target}.partial")
        shutil.rmtree(partial, ignore_errors=True)  # Left by a run that was killed.
        partial.mkdir()
        try:
            convert(source, partial)
            partial.rename(target)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    store.delete_outdated(cache)


def convert(model: store.Source, folder: Path) -> None:
    """Download a model, and write its tokenizer, ONNX graph and manifest to the empty folder."""
    name = model.name
    takes_adapters = model.commit is not None
    # The configuration comes first, so that an unsupported model costs no large download.
    source = _download(name, ["config.json"], model.commit)
    config = _read_json(name, source / "config.json")
    task = _choose_task(name, config)
    commit = source.name

    print(f"Downloading {name}", file=sys.stderr)
    _download(name, _TEXT_FILES, commit)
    manifest = {"version": f"{name}@{commit[:7]}", "task": task, "config": config}
    if task == "chat":
        manifest |= _read_chat_template(name, source)
    _load_tokenizer(name, source, config).save(str(folder / store.TOKENIZER))

    if _can_build_graph(config) and _download_weights(name, commit):
        print(f"Converting {name}", file=sys.stderr)
        graph = Graph(source, folder / store.GRAPH)
        if task == "chat":
            llama_graph.write(graph, config)
        else:
            encoder_graph.write(graph, config, task, takes_adapters)
    elif task == "classify" and not takes_adapters:
        for file in _download_own_graph(name, commit):
            shutil.copyfile(file, folder / file.name)
        _check_own_graph(name, folder)
        manifest["own_graph"] = True
    else:
        raise Refused(f"{name} has no safetensors weights; choose a model that has.")
    (folder / store.MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")


def _download(name: str, patterns: list[str], revision: str | None = None) -> Path:
    """Download a model's files that match the glob patterns, and return the folder they are in.

    That folder is in Hugging Face's cache, and is named for the commit. With no `revision`, it is
    the newest.
    """
    try:
        return Path(snapshot_download(name, allow_patterns=patterns, revision=revision))
    except Exception as error:  # The hub client lets its transports' own errors through.
        cause = str(error).strip().partition("\n")[0]
        raise Refused(f"Cannot download {name}; check the name and the network ({cause})") from error


def _download_weights(name: str, commit: str) -> bool:
    """Download a model's safetensors weights, and return whether it has any."""
    source = _download(name, [WEIGHTS], commit)
    return any(source.glob(WEIGHTS))


def _read_json(model_name: str, path: Path) -> Any:
    """Return a JSON file of a downloaded model. Raises `Refused` if the model lacks it."""
    if not path.is_file():
        raise Refused(f"{model_name} has no {path.name}; choose a model in the Transformers format.")
    return json.loads(path.read_text(encoding="utf-8"))


def _architecture(config: dict[str, Any]) -> str:
    """Return the first architecture that a config.json names, such as "BertModel", or "unknown"."""
    architectures = config.get("architectures") or ["unknown"]
    return str(architectures[0])


def _can_build_graph(config: dict[str, Any]) -> bool:
    """Return whether we can build an ONNX graph for the model with this config.json."""
    task = _TASK_BY_ARCHITECTURE.get(_architecture(config))
    if task is None:
        return False
    if task == "chat":
        return llama_graph.supports(config)
    return encoder_graph.supports(config)


def _choose_task(name: str, config: dict[str, Any]) -> str:
    """Return what a model is for, by its config.json: "chat", "embed", "classify" or "extract".

    Raises `Refused` if we cannot run it.
    """
    architecture = _architecture(config)
    if architecture.endswith("ForSequenceClassification"):  # Any of these may bring its own graph.
        return "classify"
    if _can_build_graph(config):
        return _TASK_BY_ARCHITECTURE[architecture]
    if architecture in _TASK_BY_ARCHITECTURE:
        problem = f"an unsupported variant of {architecture}"
    else:
        problem = f"an unsupported architecture, {architecture}"
    supported = ", ".join(_TASK_BY_ARCHITECTURE)
    raise Refused(f"{name} is {problem}; use {supported} or a text classifier.")


def _download_own_graph(name: str, commit: str) -> list[Path]:
    """Download a model's own ONNX file, and return it with any weights that it keeps beside it.

    Raises `Refused` if the model has no such file.
    """
    for path in _OWN_GRAPH_PATHS:
        pattern = f"{path}*"
        source = _download(name, [pattern], commit)
        if files := list(source.glob(pattern)):
            return files
    raise Refused(
        f"{name} has no {' or '.join(_OWN_GRAPH_PATHS)}; "
        "choose a model that has, or a standard BERT or DeBERTa-v3 with safetensors weights."
    )


def _check_own_graph(name: str, folder: Path) -> None:
    """Raise `Refused` unless the folder's ONNX file loads, takes our inputs and gives logits."""
    try:
        session = store.open_session(folder)
    except Exception as error:  # ONNX Runtime's errors have no common class.
        raise Refused(f"The ONNX file of {name} does not load; choose another model ({error})") from error
    inputs = {value.name for value in session.get_inputs()}
    outputs = {value.name for value in session.get_outputs()}
    if not inputs.issubset(OWN_INPUTS) or "logits" not in outputs:
        raise Refused(f"The ONNX file of {name} must take only {', '.join(OWN_INPUTS)} and give logits.")


def _read_chat_template(name: str, source: Path) -> dict[str, Any]:
    """Return a downloaded model's chat `template`, and the `template_tokens` that it may use.

    Raises `Refused` if the model has no template.
    """
    settings = _read_json(name, source / "tokenizer_config.json")
    template = settings.get("chat_template")
    template_file = source / "chat_template.jinja"
    if template_file.is_file():
        template = template_file.read_text(encoding="utf-8")
    if not isinstance(template, str):
        raise Refused(f"{name} has no chat template; choose an instruction-tuned model.")
    template_tokens = {}
    for key in ("bos_token", "eos_token"):
        token = settings.get(key) or ""
        template_tokens[key] = token if isinstance(token, str) else token["content"]
    return {"template": template, "template_tokens": template_tokens}


def _load_tokenizer(name: str, source: Path, config: dict[str, Any]) -> Any:
    """Return the tokenizer of the model downloaded to `source`, set to neither truncate nor pad.

    A RoBERTa with no tokenizer.json gets one built from its vocabulary. Any other is `Refused`.
    """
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
