"""An ONNX graph, written an operation at a time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from inputcheck.extras import needs_extra
from inputcheck.marks import MARK
from inputcheck.version import __version__

with needs_extra("export", "onnx"):
    import onnx
    from onnx import helper, numpy_helper

OPSET, IR_VERSION = 17, 8  # of 2022, so that older runtimes can load the file


class Tensor(str):
    """The name of a value in a graph. Its first axis is the batch."""


class Graph:
    """Its methods add to the graph, and give the name of the result."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int]) -> Tensor:
        """Declare an input, of this shape for each row of the batch."""
        self._inputs.append(_declaration(name, dtype, shape))
        return Tensor(name)

    def output(self, name: str, value: Tensor, dtype: DTypeLike, shape: Sequence[int]) -> None:
        """Declare an output, ahead of any others, and give it a value."""
        shaped = self.op("Reshape", self.cast(value, dtype), [-1, *shape])
        self._nodes.append(helper.make_node("Identity", [shaped], [name]))
        self._outputs.insert(0, _declaration(name, dtype, shape))

    def op(self, kind: str, *inputs: Tensor | ArrayLike, **attributes: int | list[int]) -> Tensor:
        """Apply an operator. Any input but a `Tensor` is a constant, of the type that it has."""
        names = [x if isinstance(x, Tensor) else self._constant(x) for x in inputs]
        result = f"{kind}_{len(self._nodes)}"
        node = helper.make_node(kind, names, [result])
        node.attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
        if kind == "TopK":
            node.output.append(f"{result}_places")
        self._nodes.append(node)
        return Tensor(result)

    def _constant(self, value: ArrayLike) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def cast(self, value: Tensor, dtype: DTypeLike) -> Tensor:
        """The same numbers in another type."""
        return self.op("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def columns(self, value: Tensor, places: Sequence[int]) -> Tensor:
        """Pick columns of a (batch, values) tensor."""
        return self.op("Gather", value, np.array(places, np.int64), axis=1)

    def join(self, *values: Tensor) -> Tensor:
        """Set (batch, values) tensors side by side."""
        return self.op("Concat", *values, axis=1)

    def summary(self) -> str:
        """The inputs and outputs, for people to read."""
        sides = {"in ": self._inputs, "out": self._outputs}
        return "\n".join(
            f"{side} {helper.printable_value_info(each).lstrip('%')}"
            for side, values in sides.items()
            for each in values
        )

    def to_bytes(self, description: str) -> bytes:
        """The contents of a .onnx file."""
        graph = helper.make_graph(
            self._nodes, "champion", self._inputs, self._outputs, self._constants
        )
        model = helper.make_model(
            graph,
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
            producer_name=MARK,
            producer_version=__version__,
            doc_string=description,
        )
        onnx.checker.check_model(model, full_check=True)
        return bytes(model.SerializeToString())


def _declaration(name: str, dtype: DTypeLike, shape: Sequence[int]) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, kind, ["batch", *shape])
