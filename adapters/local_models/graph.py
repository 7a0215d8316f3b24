"""Write an ONNX graph from safetensors, holding one tensor in memory at a time."""

from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from .errors import Refused
from .quantize import BLOCK, quantize

CONTRIB = "com.microsoft"
WEIGHTS = "model*.safetensors"
_CONSTANTS = "weights.bin"
_ALIGNMENT = 4096  # Page-aligned tensors can be mapped rather than read.


class Graph:
    """Methods that add to the graph return the name of the value that they made.

    `changes` are an adapter's tensors. One replaces the checkpoint's tensor of the same name, and a pair NAME.up and
    NAME.down adds its product to it.
    """

    def __init__(self, source: Path, path: Path, changes: dict[str, NDArray[Any]]) -> None:
        self._path, self._changes = path, changes
        self._graph = helper.make_graph([], "model", [], [])
        self._shards: dict[str, Path] = {}
        for shard in source.glob(WEIGHTS):
            with safe_open(shard, "np") as file:
                self._shards |= dict.fromkeys(file.keys(), shard)

    def read(self, name: str, dtype: type | None = np.float32) -> NDArray[Any]:
        """A tensor of the checkpoint; with no dtype, as it is stored."""
        if name in self._changes:
            return np.asarray(self._changes[name], dtype)
        if name not in self._shards:
            raise Refused(f"The checkpoint has no tensor {name}; choose another model.")
        with safe_open(self._shards[name], "np") as file:  # Closing it releases the mapped pages.
            tensor = np.asarray(file.get_tensor(name), dtype)
        if f"{name}.up" in self._changes:
            return np.asarray(tensor + self.read(f"{name}.up") @ self.read(f"{name}.down"))
        return tensor

    def input(self, name: str, dtype: type, shape: list[str | int]) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str) -> str:
        self._graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        return name

    def constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self._graph.initializer)}"
        if array.nbytes < _ALIGNMENT:
            self._graph.initializer.append(numpy_helper.from_array(array, name))
            return name
        with self._path.with_name(_CONSTANTS).open("ab") as file:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            place = {"location": _CONSTANTS, "offset": file.tell(), "length": array.nbytes}
            file.write(array.tobytes())
        tensor = self._graph.initializer.add(
            name=name,
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        return name

    def ints(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def weight(self, name: str) -> str:
        return self.constant(self.read(name))

    def op(self, kind: str, *inputs: str, outputs: list[str] | None = None, **attributes: Any) -> str:
        name = f"{kind}{len(self._graph.node)}"
        outputs = outputs or [name]
        self._graph.node.append(helper.make_node(kind, inputs, outputs, name=name, **attributes))
        return outputs[0]

    def embed(self, name: str, ids: str) -> str:
        rows = self.op("Gather", self.constant(self.read(name, None)), ids)
        return self.op("Cast", rows, to=TensorProto.FLOAT)

    def quantized_matmul(self, x: str, weight: NDArray[Any]) -> str:
        """`x @ weight.T`, computed in 8-bit integers block by block."""
        parts = [self.constant(part) for part in quantize(weight)]
        sizes: dict[str, Any] = {"N": weight.shape[0], "K": weight.shape[1], "bits": 8, "block_size": BLOCK}
        return self.op("MatMulNBits", x, *parts, domain=CONTRIB, accuracy_level=4, **sizes)

    def save(self) -> None:
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(CONTRIB, 1)]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=10)
        self._path.write_bytes(model.SerializeToString())
