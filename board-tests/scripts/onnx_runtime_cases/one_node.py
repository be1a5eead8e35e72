"""ONNX models of one node, with random contents."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
# A name is a dimension, or a sum of them.
Axis = int | str
SIZES = {"batch": 2, "sequence": 5, "past": 7, "source": 9}


class OneNode:
    def __init__(self, random: np.random.Generator, opset: int) -> None:
        self.random, self.opset, self.sizes = random, opset, dict(SIZES)
        self.feeds: dict[str, Array] = {}
        self.dimensions: set[str] = set()
        self.graph = helper.make_graph([], "case", [], [])
        self.functions: list[onnx.FunctionProto] = []

    def shape(self, axes: tuple[Axis, ...]) -> list[int]:
        return [sum(self.sizes[it] for it in axis.split(" + ")) if isinstance(axis, str) else axis for axis in axes]

    def given(self, values: Array, *axes: Axis) -> str:
        """An input that has these values."""
        name = f"input_{len(self.feeds)}"
        self.feeds[name] = values.reshape(self.shape(axes))
        self.dimensions.update(part for axis in axes if isinstance(axis, str) for part in axis.split(" + "))
        self.graph.input.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(values.dtype), axes)
        )
        return name

    def floats(self, *axes: Axis) -> str:
        return self.given(self.random.standard_normal(self.shape(axes), np.float32), *axes)

    def integers(self, low: int, high: int, *axes: Axis, kind: str = "int32") -> str:
        return self.given(self.random.integers(low, high, self.shape(axes)).astype(kind), *axes)

    def constant(self, values: Array) -> str:
        self.graph.initializer.append(numpy_helper.from_array(values, f"constant_{len(self.graph.initializer)}"))
        return str(self.graph.initializer[-1].name)

    def weights(self, *shape: int) -> str:
        return self.constant(self.random.uniform(-0.5, 0.5, shape).astype(np.float32))

    def node(self, operator: str, inputs: list[str], outputs: str = "y", **attributes: Any) -> None:
        """The outputs are words, with `_` for one that is left out. An operator with no domain is a standard one."""
        domain, _, name = operator.rpartition(".")
        names = [word.strip("_") for word in outputs.split()]
        self.graph.node.append(helper.make_node(name, inputs, names, domain=domain, **attributes))
        self.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name)

    @property
    def is_quantizing(self) -> bool:
        return any(node.op_type.startswith(("QLinear", "QGemm", "Quantize")) for node in self.graph.node)

    def model(self) -> bytes:
        is_new = self.graph.node[0].op_type in ("Attention", "RotaryEmbedding") and not self.graph.node[0].domain
        domains = {"": 23 if is_new else self.opset, "com.microsoft": 1} | {it.domain: 1 for it in self.functions}
        opsets = [helper.make_opsetid(domain, version) for domain, version in domains.items()]
        model = helper.make_model(self.graph, opset_imports=opsets, ir_version=10, functions=self.functions)
        return bytes(model.SerializeToString())
