"""Small TFLite models with random contents."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = list[int]
TYPES = {"float32": 0, "float16": 1, "int32": 2, "uint8": 3, "int64": 4, "bool": 6, "complex64": 8, "int8": 9}
TYPES |= {"int16": 7, "resource": 13, "uint32": 15, "uint16": 16}
QUANTIZED = ("int8", "uint8", "int16")


class Builder:
    """One model. Its tensors are of the type `kind`, unless they say otherwise."""

    def __init__(self, kind: str, random: np.random.Generator) -> None:
        self.kind, self.random = kind, random
        self.model = schema.ModelT()
        self.model.version, self.model.operatorCodes, self.model.subgraphs = 3, [], []
        self.model.buffers = [schema.BufferT()]
        self.inputs: list[Array] = []
        # How many steps an 8-bit result may be off, where LiteRT approximates a function in fixed point.
        self.steps = 0
        self.resolver = OpResolverType.BUILTIN_REF
        self.begin_subgraph()

    def begin_subgraph(self) -> None:
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.inputs, self.graph.outputs, self.graph.operators = [], [], [], []
        self.model.subgraphs.append(self.graph)

    @property
    def quantized(self) -> bool:
        return self.kind in QUANTIZED

    def between(self, low: int, high: int) -> int:
        return int(self.random.integers(low, high + 1))

    def flip(self) -> bool:
        return bool(self.between(0, 1))

    def shape(self, rank: int, low: int = 1, high: int = 5) -> Shape:
        return [self.between(low, high) for _ in range(rank)]

    def tensor(self, shape: Shape, kind: str = "", span: float = 4, like: int | None = None) -> int:
        """A quantized tensor covers about `span`, or is quantized like another."""
        tensor, kind = schema.TensorT(), kind or self.kind
        tensor.shape, tensor.type, tensor.name = shape, TYPES[kind], f"t{len(self.graph.tensors)}"
        self.graph.tensors.append(tensor)
        if like is not None:
            tensor.quantization = self.graph.tensors[like].quantization
        elif kind in ("int8", "uint8"):
            zero = self.between(-30, 30) + (128 if kind == "uint8" else 0)
            self.quantize(len(self.graph.tensors) - 1, [span * self.random.uniform(0.7, 1.4) / 255], zero)
        elif kind == "int16":
            self.quantize(len(self.graph.tensors) - 1, [span * self.random.uniform(0.7, 1.4) / 65535], 0)
        return len(self.graph.tensors) - 1

    def quantize(self, tensor: int, scales: list[float], zero: int, axis: int = 0) -> int:
        self.graph.tensors[tensor].quantization = entry = schema.QuantizationParametersT()
        entry.scale, entry.zeroPoint, entry.quantizedDimension = scales, [zero] * len(scales), axis
        return tensor

    def scales(self, tensor: int) -> list[float]:
        return list(self.graph.tensors[tensor].quantization.scale)

    def values(self, shape: Shape, kind: str = "", positive: bool = False) -> Array:
        kind = kind or self.kind
        if kind in ("int8", "uint8"):
            low = (170 if positive else 1) - (128 if kind == "int8" else 0)
            return self.random.integers(low, np.iinfo(kind).max + 1, shape).astype(kind)
        if kind == "int16":
            return self.random.integers(1000 if positive else -32768, 32768, shape).astype(kind)
        if kind == "bool":
            return np.asarray(self.random.random(shape) < 0.5)
        reals = self.random.uniform(0.2 if positive else -2, 2, shape)
        return np.asarray(reals if kind.startswith("float") else reals * 10).astype(kind)

    def input(self, shape: Shape, kind: str = "", positive: bool = False, **more: Any) -> int:
        return self.given(self.values(shape, kind, positive), **more)

    def given(self, values: Array, **more: Any) -> int:
        self.inputs.append(values)
        self.graph.inputs.append(self.tensor(list(values.shape), values.dtype.name, **more))
        return int(self.graph.inputs[-1])

    def constant(self, values: Any, kind: str = "int32", **more: Any) -> int:
        array = np.asarray(values, kind)
        tensor, buffer = self.tensor(list(array.shape), kind, **more), schema.BufferT()
        buffer.data, self.graph.tensors[tensor].buffer = (
            np.frombuffer(array.tobytes(), np.uint8),
            len(self.model.buffers),
        )
        self.model.buffers.append(buffer)
        return tensor

    def weights(self, shape: Shape, **more: Any) -> int:
        return self.constant(self.values(shape), self.kind, **more)

    def variable(self, shape: Shape, kind: str = "", **more: Any) -> int:
        tensor = self.tensor(shape, kind, **more)
        self.graph.tensors[tensor].isVariable = True
        return tensor

    def add(self, name: str, inputs: list[int], outputs: list[int], table: str = "", **options: Any) -> None:
        """`table` names the options' table; for a custom operator, the option `custom` holds their bytes."""
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode, code.customCode = min(code.builtinCode, 127), name
        code.version = 2 if name == "BROADCAST_TO" else 1
        operator.opcodeIndex, operator.inputs, operator.outputs = len(self.model.operatorCodes), inputs, outputs
        if table:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{table}Options")
            operator.builtinOptions = getattr(schema, f"{table}OptionsT")(**options)
        elif options:
            operator.customOptions = list(options["custom"])
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)

    def then(self, name: str, inputs: list[int], output: int | None = None, table: str = "", **options: Any) -> int:
        """An operator with one result, whose shape the interpreter works out. The last one's is the model's output."""
        output = self.tensor([]) if output is None else output
        self.add(name, inputs, [output], table, **options)
        self.graph.outputs = [output]
        return output

    def pack(self) -> bytes:
        builder = flatbuffers.Builder(1024)
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())
