"""Write an ONNX graph from safetensors, holding one tensor in memory at a time."""

from collections.abc import Sequence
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
"""The domain of ONNX Runtime's own operators."""

WEIGHTS = "model*.safetensors"
_CONSTANTS_FILE = "weights.bin"
_ALIGNMENT = 4096  # Page-aligned tensors can be mapped rather than read.


class Graph:
    """An ONNX graph that is being built from a model's checkpoint.

    A method that adds to the graph returns the name of the new value, for later nodes to take.

    Args:
        source: The folder of the checkpoint's safetensors files.
        path: Where `save` writes the graph. Large constants go to a file beside it.
    """

    def __init__(self, source: Path, path: Path) -> None:
        self._path = path
        self._graph = helper.make_graph([], "model", [], [])
        self._file_by_tensor: dict[str, Path] = {}
        for shard in source.glob(WEIGHTS):
            with safe_open(shard, "np") as file:
                self._file_by_tensor |= dict.fromkeys(file.keys(), shard)

    def read(self, name: str, dtype: type | None = np.float32) -> NDArray[Any]:
        """Return a tensor of the checkpoint.

        With `dtype=None`, it keeps its stored type. Raises `Refused` if there is no such tensor.
        """
        if name not in self._file_by_tensor:
            raise Refused(f"The checkpoint has no tensor {name}; choose another model.")
        # Closing the file after each tensor releases its mapped pages.
        with safe_open(self._file_by_tensor[name], "np") as file:
            return np.asarray(file.get_tensor(name), dtype)

    def input(self, name: str, dtype: type, shape: Sequence[str | int | None]) -> str:
        """Declare an input of the graph, and return its name. A size that is no number is free."""
        onnx_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(helper.make_tensor_value_info(name, onnx_type, shape))
        return name

    def output(self, name: str) -> str:
        """Declare a float output of the graph, and return its name."""
        self._graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        return name

    def constant(self, array: NDArray[Any]) -> str:
        """Add an array as a constant, and return its name. A large one is written out at once."""
        name = f"constant{len(self._graph.initializer)}"
        if array.nbytes < _ALIGNMENT:
            self._graph.initializer.append(numpy_helper.from_array(array, name))
            return name
        with self._path.with_name(_CONSTANTS_FILE).open("ab") as file:
            padding = -file.tell() % _ALIGNMENT
            file.write(bytes(padding))
            place = {"location": _CONSTANTS_FILE, "offset": file.tell(), "length": array.nbytes}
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
        """Add a constant vector of these integers, and return its name."""
        return self.constant(np.array(values, np.int64))

    def weight(self, name: str) -> str:
        """Add a tensor of the checkpoint as a float32 constant, and return the constant's name."""
        return self.constant(self.read(name))

    def op(self, operator: str, *inputs: str, outputs: list[str] | None = None, **attributes: Any) -> str:
        """Add a node of an ONNX operator, such as "Add", and return its first output's name."""
        node_name = f"{operator}{len(self._graph.node)}"
        outputs = outputs or [node_name]
        node = helper.make_node(operator, inputs, outputs, name=node_name, **attributes)
        self._graph.node.append(node)
        return outputs[0]

    def embed(self, table_name: str, ids: str, dtype: type | None = None) -> str:
        """Add a look-up of `ids` in a table of the checkpoint, and return the float rows' name.

        The table is stored as `dtype`, or with None as the checkpoint has it.
        """
        table = self.constant(self.read(table_name, dtype))
        rows = self.op("Gather", table, ids)
        return self.op("Cast", rows, to=TensorProto.FLOAT)

    def quantized_matmul(self, value: str, weight: NDArray[Any]) -> str:
        """Add `value @ weight.T`, computed in blocks of 8-bit integers, and return its name."""
        constants = [self.constant(array) for array in quantize(weight)]
        sizes: dict[str, Any] = {"N": weight.shape[0], "K": weight.shape[1], "bits": 8, "block_size": BLOCK}
        return self.op("MatMulNBits", value, *constants, domain=CONTRIB, accuracy_level=4, **sizes)

    def save(self) -> None:
        """Write the finished graph to its ONNX file."""
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(CONTRIB, 1)]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=10)
        self._path.write_bytes(model.SerializeToString())
