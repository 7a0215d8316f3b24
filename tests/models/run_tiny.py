"""Prepare and run the tiny models in the model server's environment, and print the results as JSON.

A folder stands in for Hugging Face. Arguments: the folder above the `local_models` package, and a scratch folder.
"""

import json
import shutil
import sys
from contextlib import suppress
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
import onnx
import tiny
from safetensors.numpy import save_file
from tokenizers import Tokenizer, pre_tokenizers, processors
from tokenizers.models import WordLevel

sys.path.append(sys.argv[1])
from local_models import adapters, decoder, encoder_graph, export, prepare, store
from local_models.errors import Refused
from local_models.graph import Graph
from local_models.loaded import LoadedModels

SCRATCH = Path(sys.argv[2])
HUB, CACHE = SCRATCH / "hub", SCRATCH / "cache"
MODELS = LoadedModels(CACHE)
REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())
TEXTS = [tuple(" ".join(map(str, side)) for side in pair) for pair in tiny.PAIRS]


def download(name, allow_patterns, revision):
    snapshot = SCRATCH / "downloads" / name / "c0ffee0"
    for file in (HUB / name).rglob("*.*"):
        if any(fnmatch(path := file.relative_to(HUB / name), pattern) for pattern in allow_patterns):
            (snapshot / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, snapshot / path)
    return snapshot


def publish(name, config, shapes=None):
    folder = HUB / name
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer_config.json").write_text('{"chat_template": ""}')
    tokenizer = Tokenizer(WordLevel({str(n): n for n in range(tiny.WORDS)}, "0"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    second = int(config.get("type_vocab_size", 0) > 1)
    pair = f"SEP $A SEP $B:{second} SEP:{second}"
    tokenizer.post_processor = processors.TemplateProcessing("SEP $A SEP", pair, [("SEP", 2)])
    tokenizer.save(str(folder / "tokenizer.json"))
    if shapes:
        save_file({key: tiny.tensor(key, shape) for key, shape in shapes.items()}, folder / "model.safetensors")
    return folder


def loaded(name, task):
    prepare.prepare(CACHE, name)
    return MODELS.get(name, task)


def ship(name, base, tensors):
    about = {"base": base, "commit": "c0ffee0", "labels": '["a", "b", "c"]'}
    save_file(tensors, SCRATCH / f"{name}.safetensors", about)
    adapters.shipped.cache_clear()
    return f"hindgate/{name}"


def adapter_tensors(case):
    return {key: tiny.tensor(f"adapter.{key}", shape) for key, shape in REFERENCE[case]["adapter"].items()}


def logits_of(name, task="classify"):
    results = loaded(name, task)._run(TEXTS, 0)
    return np.concatenate([logits[: len(window.positions)].ravel() for window, logits in results]).tolist()


def encoded(name, case):
    publish(name, tiny.ENCODERS[case], REFERENCE[case]["shapes"])
    if tensors := adapter_tensors(case):
        name = ship(name, name, tensors)
    return logits_of(name, {"bert-embedder": "embed", "roberta-reader": "extract"}.get(case, "classify"))


def shared(base, task):
    """What a base gives beside its adapters. One has only the top layer, and one has zeros below that."""
    tensors = adapter_tensors(base)
    top = ship(f"{base}-top", base, {key: value for key, value in tensors.items() if "layer.0" not in key})
    zeros = ship(f"{base}-zeros", base, {key: value * ("layer.0" not in key) for key, value in tensors.items()})
    try:
        refusal = logits_of(ship(f"{base}-odd", base, tensors | {"pooler.weight.up": np.ones(1, np.float32)}))
    except Refused as error:
        refusal = str(error)
    return {
        "top": logits_of(top),
        "zeros": logits_of(zeros),
        "itself": logits_of(base, task),
        "refusal": refusal,
        "sessions": len(
            {loaded(top, "classify")._session, loaded(zeros, "classify")._session, loaded(base, task)._session}
        ),
        "folders": [folder.name for folder in (CACHE / "models").glob(f"*{base}[@.]*") if folder.is_dir()],
    }


def exported(name):
    """A text's vector from a graph that is given only what Hindsight gives, and from the server's."""
    export.export(name, SCRATCH / "exported")
    ids = np.array([[2, *tiny.PAIRS[0][0], 2]])
    (vectors,) = store.open_session(SCRATCH / "exported").run(None, {"input_ids": ids, "attention_mask": ids * 0 + 1})
    return {"vectors": vectors.tolist(), "served": loaded(name, "embed").embed([TEXTS[0][0]])}


def tidied():
    """The entries of an old cache that are left after a failed download, and then after a good one."""
    cache = SCRATCH / "old-cache"
    older, newer = store.FORMAT - 1, store.FORMAT + 1
    outdated = [".prepared", f"a--b.v{older}", f"hindgate--roles@1234567.v{older}", f"a--b.v{older}.partial"]
    outdated += [f"bert-adapter@1234567.v{store.FORMAT}", f"bert-adapter.v{store.FORMAT}"]
    kept = [f"a--b.v{store.FORMAT}", f"bert-adapter@c0ffee0.v{store.FORMAT}", f"a--b@1234567.v{newer}", "notes"]
    for name in outdated + kept:
        (cache / "models" / name).mkdir(parents=True)
    (cache / "models" / f"a--b.v{older}.lock").touch()
    outdated.append(f"a--b.v{older}.lock")
    found = {"outdated": outdated, "kept": kept}
    for name in ("unpublished", "bert-classifier"):
        with suppress(Refused):
            prepare.prepare(cache, name)
        found[name] = [entry for entry in outdated + kept if (cache / "models" / entry).exists()]
    return found


def decoded(name, case):
    """The logits behind each token, and how many tokens each run of the graph was given."""
    publish(name, tiny.DECODERS[case], REFERENCE[case]["shapes"])
    prepare.prepare(CACHE, name)
    session = store.load(CACHE, store.source_of(name)).session
    model, run, runs, logits = decoder.Decoder(session), session.run_with_iobinding, [], []

    def recorded(binding):
        run(binding)
        runs.append(binding.get_outputs()[0].numpy().ravel().tolist())

    with patch.object(session, "run_with_iobinding", recorded), patch.object(model, "_step", wraps=model._step) as step:
        for prompt in tiny.PROMPTS:
            logits += [runs[-1] for _ in islice(model.generate(prompt), tiny.STEPS)]
    return {"logits": np.ravel(logits).tolist(), "fed": [len(call.args[1]) for call in step.call_args_list]}


def unquantized(graph, x, weight):
    return graph.op("MatMul", x, graph.constant(weight.T))


def own_graph(path, inputs=("input_ids", "attention_mask", "token_type_ids"), output="logits"):
    """A classifier whose logits are the sums of its inputs, times weights of one that lie in a second file."""
    declared = ", ".join(f"int64[batch, length] {name}" for name in inputs)
    model = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 12]>
        sums ({declared}) => (float[batch, labels] {output}) {{
            {" ".join(f"sum_{name} = ReduceSum<axes = [1]>({name})" for name in inputs)}
            whole = Concat<axis = 1>({", ".join(f"sum_{name}" for name in inputs)})
            real = Cast<to = 1>(whole)
            {output} = Mul(real, weights)
        }}""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(len(inputs), np.float32), "weights"))
    path.parent.mkdir(exist_ok=True)
    onnx.save(model, path, save_as_external_data=True, location="model.onnx_data", size_threshold=0)


def classified(name):
    try:
        results = loaded(name, "classify").classify([*TEXTS[:2], ("3 " * 60, "4")], 0)
    except Refused as error:
        results = str(error)
    return {
        "results": results,
        "downloaded": [file.name for file in (SCRATCH / "downloads" / name).rglob("model*")],
        "kept": [folder.name for folder in (CACHE / "models").glob(f"{name}.v*") if folder.is_dir()],
    }


def own_files():
    bert, shapes = tiny.ENCODERS["bert-classifier"], REFERENCE["bert-classifier"]["shapes"]
    other = {**bert, "architectures": ["ElectraForSequenceClassification"], "model_type": "electra"}
    own_graph(publish("other", other, shapes) / "onnx/model.onnx")
    own_graph(publish("at-the-top", other) / "model.onnx", ("input_ids", "attention_mask"))
    own_graph(publish("variant", {**bert, "hidden_act": "relu"}, shapes) / "onnx/model.onnx")
    own_graph(publish("no-weights", bert) / "onnx/model.onnx")
    own_graph(publish("both", bert, shapes) / "onnx/model.onnx")
    own_graph(publish("odd-input", other) / "model.onnx", ("input_ids", "bbox"))
    own_graph(publish("odd-output", other) / "model.onnx", output="last_hidden_state")
    own_graph(publish("worker", {**bert, "architectures": ["GPT2LMHeadModel"]}, shapes) / "model.onnx")
    (publish("damaged", other) / "model.onnx").write_text("not a graph")
    publish("neither", other, shapes)
    names = "other at-the-top variant no-weights both odd-input odd-output worker damaged neither"
    return {name: classified(name) for name in names.split()}


if __name__ == "__main__":
    prepare.snapshot_download, adapters._TRAINED = download, SCRATCH
    decoder._PREFILL_CHUNK, decoder._HEADROOM = 4, 2  # so that a prompt takes several runs, and the cache has to grow
    found = {"16-bit": encoded("16-bit", "bert-classifier")}
    encoder_graph._WORD_TABLE_TYPE = np.float32
    found |= {case: {"logits": encoded(case, case)} for case in tiny.ENCODERS}
    found["shared"] = {"bert": shared("bert-adapter", "embed"), "deberta": shared("deberta-adapter", "classify")}
    found |= {"exported": exported("bert-adapter"), "tidied": tidied()}
    for case in tiny.DECODERS:
        found[f"{case}-8-bit"] = decoded(f"{case}-8-bit", case)
        with patch.object(Graph, "quantized_matmul", unquantized):
            found[case] = decoded(case, case)
    print(json.dumps(found | own_files()))
