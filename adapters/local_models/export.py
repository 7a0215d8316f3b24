"""A prepared embedder in the form that Hindsight runs, for a model that has no ONNX file of its own."""

import shutil
from pathlib import Path

import onnx
from onnx import TensorProto, helper

from . import store
from .prepare import prepare


def export(cache: Path, name: str, target: Path) -> None:
    """Our graph's inputs are worked out from the two that Hindsight gives."""
    prepare(cache, name)
    shutil.copytree(store.folder_of(cache, name), target, dirs_exist_ok=True)
    model = onnx.load(target / store.GRAPH, load_external_data=False)
    derived = [
        helper.make_node("Identity", ["input_ids"], ["ids"]),
        helper.make_node("Sub", ["input_ids", "input_ids"], ["types"]),
        helper.make_node("Cast", ["attention_mask"], ["mask"], to=TensorProto.INT32),
        helper.make_node("Shape", ["input_ids"], ["given.shape"]),
        *(helper.make_node("Constant", [], [f"given.{number}"], value_int=number) for number in (0, 1)),
        helper.make_node("Gather", ["given.shape", "given.1"], ["given.length"]),
        helper.make_node("Range", ["given.0", "given.length", "given.1"], ["positions"]),
    ]
    nodes = [*derived, *model.graph.node]
    del model.graph.input[:], model.graph.node[:]
    model.graph.node.extend(nodes)
    for given in ("input_ids", "attention_mask"):
        model.graph.input.append(helper.make_tensor_value_info(given, TensorProto.INT64, ["batch", "length"]))
    (target / store.GRAPH).write_bytes(model.SerializeToString())
