"""The cases of the operators that ONNX Runtime's quantizer writes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from one_node import Array, Axis, OneNode
from operators import HEADS, POSITIONS, WIDTH, padding


def middle(kind: str) -> int:
    return (int(np.iinfo(kind).min) + int(np.iinfo(kind).max) + 1) // 2


def scales(m: OneNode, span: float, *shape: int) -> Array:
    return np.asarray(span * m.random.uniform(0.7, 1.4, shape) / 255, np.float32)


def near_middle(m: OneNode, kind: str, reach: int, *shape: int) -> str:
    return m.constant(np.asarray(middle(kind) + m.random.integers(-reach, reach + 1, shape), kind))


def weights(m: OneNode, kind: str, *shape: int) -> str:
    """They have 7 bits, since ONNX Runtime's sums of two products saturate on some processors."""
    return near_middle(m, kind, 63, *shape)


def parameters(m: OneNode, kind: str, span: float = 6, *shape: int) -> list[str]:
    return [m.constant(scales(m, span, *shape)), near_middle(m, kind, 20, *shape)]


def values(m: OneNode, kind: str, *axes: Axis) -> list[str]:
    """An input with its scale and zero point."""
    return [m.integers(np.iinfo(kind).min, np.iinfo(kind).max + 1, *axes, kind=kind), *parameters(m, kind)]


def unary(m: OneNode, operator: str, kind: str, span: float = 6, **attributes: Any) -> None:
    axes: tuple[Axis, ...] = ("batch", "source", 6, 5) if attributes.get("channels_last") else ("batch", 5, "source", 6)
    m.node(f"com.microsoft.QLinear{operator}", values(m, kind, *axes) + parameters(m, kind, span), **attributes)


def softmax(m: OneNode, kind: str, **attributes: Any) -> None:
    result = [m.constant(np.array(1 / 256, np.float32)), m.constant(np.array(np.iinfo(kind).min, kind))]
    m.node("com.microsoft.QLinearSoftmax", values(m, kind, "batch", 3, 7) + result, **attributes)


def binary(m: OneNode, operator: str, kind: str, computed: bool = False) -> None:
    inputs = values(m, kind, "batch", 4, "sequence") + values(m, kind, 4, 1) + parameters(m, kind, 10)
    if computed:
        inputs[1], inputs[2], inputs[6] = m.given(scales(m, 6)), m.given(np.array(9, kind)), m.given(scales(m, 10))
    m.node(f"com.microsoft.QLinear{operator}", inputs)


def concat(m: OneNode, kind: str) -> None:
    first, second = values(m, kind, "batch", 3, 5), values(m, kind, "batch", 3, 2)
    m.node("com.microsoft.QLinearConcat", first[1:] + first + second, axis=-1)


def where(m: OneNode) -> None:
    inputs = [m.integers(0, 2, "sequence", 1, kind="bool"), *values(m, "uint8", "sequence", 7), *values(m, "uint8", 7)]
    m.node("com.microsoft.QLinearWhere", inputs + parameters(m, "uint8"))


def gemm(m: OneNode, kind: str, to_floats: bool, **attributes: Any) -> None:
    x = values(m, kind, 12, "sequence") if attributes.get("transA") else values(m, kind, "sequence", 12)
    matrix = weights(m, "int8", 7, 12) if attributes.get("transB") else weights(m, "int8", 12, 7)
    inputs = [*x, matrix, *(parameters(m, "int8", 1, 7) if to_floats else parameters(m, "int8", 1))]
    inputs.append(near_middle(m, "int32", 5000, 7))
    m.node("com.microsoft.QGemm", inputs + ([] if to_floats else parameters(m, kind)), **attributes)


def conversion(m: OneNode, kind: str, quantizes: bool) -> None:
    if quantizes:
        m.node("com.microsoft.QuantizeLinear", [m.floats("batch", 3, 5), *parameters(m, kind, 0.01, 3)], axis=1)
    else:
        m.node("com.microsoft.DequantizeLinear", values(m, kind, "batch", 3, 5))


def attention(m: OneNode) -> None:
    (x, x_scale, x_zero), (scale, zero) = values(m, "uint8", 2, "sequence", 12), parameters(m, "int8", 1)
    inputs = [x, weights(m, "int8", 12, 3 * WIDTH), m.weights(3 * WIDTH), x_scale, scale, padding(m, 2, "sequence")]
    m.node("com.microsoft.QAttention", [*inputs, x_zero, zero], num_heads=HEADS)


def embedding(m: OneNode) -> None:
    inputs = [m.integers(0, 30, "batch", "sequence"), m.integers(0, 2, "batch", "sequence")]
    inputs += [weights(m, "uint8", *shape) for shape in ([30, 12], [POSITIONS, 12], [2, 12], [12], [12])]
    each_scale, each_zero = zip(*(parameters(m, "uint8") for _ in range(5)), strict=True)
    m.node("com.microsoft.QEmbedLayerNormalization", [*inputs, "", *each_scale, *each_zero], "y counts")


def lstm(m: OneNode, direction: str) -> None:
    count, units = 2 if direction == "bidirectional" else 1, 5
    inputs = [m.floats("sequence", 3, 6), weights(m, "int8", count, 6, 4 * units)]
    inputs += [weights(m, "int8", count, units, 4 * units), m.weights(count, 8 * units), ""]
    inputs += [m.floats(count, 3, units), m.floats(count, 3, units), m.weights(count, 3 * units)]
    shape = [count, 4 * units][:count]
    for _ in range(2):
        inputs += [m.constant(scales(m, 2, *shape)), near_middle(m, "int8", 20 if count == 1 else 0, *shape)]
    m.node("com.microsoft.DynamicQuantizeLSTM", inputs, "y hidden cell", direction=direction, hidden_size=units)


WINDOW: dict[str, Any] = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1]}
CASES: dict[str, Callable[[OneNode], None]] = {
    "QLinearAdd": partial(binary, operator="Add", kind="uint8"),
    "QLinearAdd-computed": partial(binary, operator="Add", kind="int8", computed=True),
    "QLinearMul": partial(binary, operator="Mul", kind="int8"),
    "QLinearSigmoid": partial(unary, operator="Sigmoid", kind="uint8", span=2),
    "QLinearLeakyRelu": partial(unary, operator="LeakyRelu", kind="int8", alpha=0.2),
    "QLinearAveragePool": partial(unary, operator="AveragePool", kind="uint8", count_include_pad=1, **WINDOW),
    "QLinearAveragePool-last": partial(unary, operator="AveragePool", kind="int8", channels_last=1, **WINDOW),
    "QLinearGlobalAveragePool": partial(unary, operator="GlobalAveragePool", kind="int8", span=2),
    "QLinearGlobalAveragePool-last": partial(unary, operator="GlobalAveragePool", kind="uint8", channels_last=1),
    "QLinearSoftmax": partial(softmax, kind="int8", axis=1, opset=13),
    "QLinearSoftmax-old": partial(softmax, kind="uint8", axis=1, opset=11),
    "QLinearConcat": partial(concat, kind="uint8"),
    "QLinearWhere": where,
    "QGemm": partial(gemm, kind="uint8", to_floats=False, transB=1),
    "QGemm-floats": partial(gemm, kind="int8", to_floats=True, transA=1, alpha=0.7),
    "QuantizeLinear": partial(conversion, kind="int16", quantizes=True),
    "DequantizeLinear": partial(conversion, kind="uint16", quantizes=False),
    "QAttention": attention,
    "QEmbedLayerNormalization": embedding,
    **{f"DynamicQuantizeLSTM-{way}": partial(lstm, direction=way) for way in ("reverse", "bidirectional")},
}
