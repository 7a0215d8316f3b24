"""Write an embedder in the form that Hindsight runs, for a model with no ONNX file of its own."""

from pathlib import Path

import onnx
from onnx import TensorProto, helper

from . import store
from .prepare import convert


def export(name: str, target: Path) -> None:
    """Download the embedding model `name`, and convert it into the new folder `target` for Hindsight.

    Hindsight gives only `input_ids` and `attention_mask`, so the graph starts with nodes
    that work out our four inputs from those two. It has no inputs for an adapter.
    """
    target.mkdir(parents=True)
    convert(store.Source(name), target)
    model = onnx.load(target / store.GRAPH, load_external_data=False)
    input_nodes = [
        helper.make_node("Identity", ["input_ids"], ["ids"]),
        helper.make_node("Sub", ["input_ids", "input_ids"], ["types"]),
        helper.make_node("Cast", ["attention_mask"], ["mask"], to=TensorProto.INT32),
        helper.make_node("Shape", ["input_ids"], ["given.shape"]),
        helper.make_node("Constant", [], ["given.0"], value_int=0),
        helper.make_node("Constant", [], ["given.1"], value_int=1),
        helper.make_node("Gather", ["given.shape", "given.1"], ["given.length"]),
        helper.make_node("Range", ["given.0", "given.length", "given.1"], ["positions"]),
    ]
    nodes = [*input_nodes, *model.graph.node]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    del model.graph.input[:]
    for input_name in ("input_ids", "attention_mask"):
        declaration = helper.make_tensor_value_info(input_name, TensorProto.INT64, ["batch", "length"])
        model.graph.input.append(declaration)
    (target / store.GRAPH).write_bytes(model.SerializeToString())
