"""Cases for operators with weights, windows or state."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from builder import Builder, Shape
from flatbuffers import flexbuffers


def window(b: Builder) -> dict[str, Any]:
    strides = {"strideW": b.between(1, 3), "strideH": b.between(1, 3)}
    return {"padding": b.between(0, 1), "fusedActivationFunction": b.between(0, 3), **strides}


def image(b: Builder, channels: int) -> int:
    return b.input([b.between(1, 3), *b.shape(2, 5, 9), channels])


def filter_and_bias(b: Builder, x: int, shape: Shape, axis: int = 0) -> list[int]:
    kind = "int8" if b.kind == "int16" else b.kind
    weights, outputs = b.constant(b.values(shape, kind), kind, span=0.5), shape[axis]
    if not b.quantized:
        return [weights, b.weights([outputs])]
    if kind == "int8":
        b.quantize(weights, list(b.random.uniform(0.0002, 0.004, outputs if b.flip() else 1)), 0, axis)
    reach, is_wide = (999999, axis == 3 or b.flip()) if b.kind == "int16" else (9999, False)
    bias = b.constant(b.random.integers(-reach, reach, outputs), "int64" if is_wide else "int32")
    return [weights, b.quantize(bias, [b.scales(x)[0] * scale for scale in b.scales(weights)], 0)]


def bias_type(b: Builder, bias: int) -> dict[str, int]:
    """The option that says how wide the sums of 16-bit activations are."""
    return {"quantizedBiasType": b.graph.tensors[bias].type} if b.kind == "int16" else {}


def conv(b: Builder, depthwise: bool) -> None:
    groups, depth, outputs = b.between(1, 3), 1 if depthwise else b.between(1, 5), b.between(1, 3)
    x, size = image(b, groups * depth), b.shape(2, 1, 3)
    options = window(b) | {"dilationWFactor": b.between(1, 2), "dilationHFactor": b.between(1, 2)}
    if depthwise:
        operands = [x, *filter_and_bias(b, x, [1, *size, groups * outputs], 3)]
        b.then("DEPTHWISE_CONV_2D", operands, None, "DepthwiseConv2D", depthMultiplier=outputs, **options)
    else:
        operands = [x, *filter_and_bias(b, x, [groups * outputs, *size, depth])]
        b.then("CONV_2D", operands, None, "Conv2D", **options, **bias_type(b, operands[2]))


def transposed_conv(b: Builder) -> None:
    options, size, outputs, depth = window(b), b.shape(2, 1, 4), b.between(1, 5), b.between(1, 5)
    area, strides = b.shape(2, 4, 9), [options["strideH"], options["strideW"]]
    reach = size if options["padding"] else [1, 1]
    x = b.input([2, *((area[i] - reach[i]) // strides[i] + 1 for i in (0, 1)), depth])
    weights, bias = filter_and_bias(b, x, [outputs, *size, depth])
    operands = [b.constant([2, *area, outputs]), weights, x, *([bias] if b.flip() else [])]
    b.then("TRANSPOSE_CONV", operands, None, "TransposeConv", **options, **bias_type(b, bias))


def conv3d(b: Builder, transposed: bool) -> None:
    options = window(b) | {"strideD": b.between(1, 3)} | {f"dilation{axis}Factor": b.between(1, 2) for axis in "DHW"}
    volume, size, channels = b.shape(3, 5, 7), b.shape(3, 1, 3), b.shape(2, 1, 4)
    weights = b.weights([*size, *channels], span=0.5)
    if transposed:
        reach = [
            (n - 1) * options[f"dilation{axis}Factor"] * options["padding"] for n, axis in zip(size, "DHW", strict=True)
        ]
        shrunk = [(volume[i] - reach[i] - 1) // options[f"stride{axis}"] + 1 for i, axis in enumerate("DHW")]
        operands = [b.constant([2, *volume, channels[0]]), weights, b.input([2, *shrunk, channels[1]])]
    else:
        operands = [b.input([2, *volume, channels[0]]), weights]
    operands += [b.weights([channels[0 if transposed else 1]])] if b.flip() else []
    b.then("CONV_3D_TRANSPOSE" if transposed else "CONV_3D", operands, None, "Conv3D", **options)


def fully_connected(b: Builder) -> None:
    shape = b.shape(b.between(1, 4), 1, 7)
    x, options = b.input(shape), {"fusedActivationFunction": b.between(0, 3), "keepNumDims": b.flip()}
    weights, bias = filter_and_bias(b, x, [b.between(1, 9), shape[-1]])
    if not b.quantized and b.flip():
        weights, bias = b.input([3, shape[-1]]), b.input([3])
    b.then(
        "FULLY_CONNECTED",
        [x, weights, bias if b.flip() else -1],
        None,
        "FullyConnected",
        **options | bias_type(b, bias),
    )


def long_sums(b: Builder) -> None:
    """Its sums need more than 32 bits."""
    x = b.input([2, 3000], positive=True)
    weights = b.quantize(b.constant(b.values([5, 3000], "int8", positive=True), "int8"), [0.00001], 0)
    b.then("FULLY_CONNECTED", [x, weights, -1], b.tensor([], span=8), "FullyConnected")


def ties(b: Builder) -> None:
    """Its scales are powers of two, so many sums lie halfway between two steps."""
    x, weights = b.quantize(b.input([9, 2]), [2.0**-10], 0), b.constant(b.random.integers(-3, 4, [7, 2]), "int8")
    operands = [x, b.quantize(weights, [2.0**-2], 0), -1]
    b.then("FULLY_CONNECTED", operands, b.tensor([], like=x), "FullyConnected", quantizedBiasType=2 * b.between(0, 2))


def stored_weights(b: Builder, kind: str) -> None:
    """Weights behind DEQUANTIZE."""
    weights = b.constant(b.values([4, 6], kind), kind)
    if kind == "int8":
        b.quantize(weights, [0.001, 1, 0.1, 0.02], 0)
    b.then("FULLY_CONNECTED", [b.input([2, 6]), b.then("DEQUANTIZE", [weights]), -1], None, "FullyConnected")


def sparse_weights(b: Builder) -> None:
    """Compressed rows of 1 x 2 blocks."""
    present = b.random.random((4, 3)) < 0.5
    present[0, 0] = True
    weights = b.weights([2 * int(present.sum())])
    segments = schema.Int32VectorT([0, *np.cumsum(present.sum(1)).tolist()])
    rows = schema.DimensionMetadataT(1, 0, 1, segments, 3, schema.Uint8VectorT(present.nonzero()[1].tolist()))
    levels = [schema.DimensionMetadataT(0, 4), rows, schema.DimensionMetadataT(0, 2)]
    b.graph.tensors[weights].shape = [4, 6]
    b.graph.tensors[weights].sparsity = schema.SparsityParametersT([0, 1, 2], [1], levels)
    b.then("FULLY_CONNECTED", [b.input([2, 6]), b.then("DENSIFY", [weights]), -1], None, "FullyConnected")


def batch_matmul(b: Builder) -> None:
    (m, k, n), swap_left, swap_right = b.shape(3, 1, 7), b.flip(), b.flip()
    x = b.input([3, 2, *([k, m] if swap_left else [m, k])])
    shape = [n, k] if swap_right else [k, n]
    y = b.weights(shape) if b.flip() else b.input([b.between(1, 2), *shape])
    b.then("BATCH_MATMUL", [x, y], b.tensor([], span=16), "BatchMatMul", adjX=swap_left, adjY=swap_right)


def pool(b: Builder, name: str) -> None:
    x, size = image(b, b.between(1, 6)), {"filterWidth": b.between(1, 4), "filterHeight": b.between(1, 4)}
    b.then(name, [x], b.tensor([], like=x), "Pool2D", **window(b), **size)


def resize(b: Builder, name: str, table: str) -> None:
    x, mode = image(b, b.between(1, 5)), b.between(0, 2)
    operands = [x, b.constant(b.shape(2, 1, 20))]
    b.then(name, operands, b.tensor([], like=x), table, alignCorners=mode == 1, halfPixelCenters=mode == 2)


def lstm_weights(b: Builder, features: int, units: int, width: int) -> list[int]:
    coupled, peeps = b.flip(), b.flip()

    def gates(shape: Shape, count: int = 4) -> list[int]:
        return [-1 if coupled and gate == 0 else b.weights(shape) for gate in range(count)]

    projection = [b.weights([width, units]), b.weights([width])] if width != units else [-1, -1]
    peepholes = gates([units], 3) if peeps else [-1] * 3
    return [*gates([units, features]), *gates([units, width]), *peepholes, *gates([units]), *projection]


def recurrent(b: Builder, name: str, table: str) -> None:
    features, units, directions = b.between(1, 5), b.between(2, 5), 2 if name.startswith("BI") else 1
    options: dict[str, Any] = {"fusedActivationFunction": 4 if b.flip() else 3}
    shape = [2, features]
    if "SEQUENCE" in name:
        options["timeMajor"] = b.flip()
        shape.insert(0 if options["timeMajor"] else 1, 3)
    operands = [b.input(shape)]
    if name.endswith("LSTM"):
        width = units - b.between(0, 1)
        options |= {"cellClip": b.between(0, 1) * 0.8, "projClip": b.between(0, 1) * 0.5}
        operands += [tensor for _ in range(directions) for tensor in lstm_weights(b, features, units, width)]
        operands += [b.variable([2, size]) for size in [width, units] * directions] + [-1] * 9 * (directions - 1)
    else:
        for _ in range(directions):
            operands += [b.weights([units, features]), b.weights([units, units]), b.weights([units])]
            operands += [b.variable([2, units])]
        operands += [-1] * 3 * (directions - 1)
    if directions == 2:
        # LiteRT mixes up the states of a batch when it merges the outputs of a batch-major LSTM.
        options["mergeOutputs"] = b.flip() and (options["timeMajor"] or name.endswith("RNN"))
    b.graph.outputs = [b.tensor([]) for _ in range(1 if options.get("mergeOutputs") else directions)]
    b.add(name, operands, b.graph.outputs, table, **options)


def symmetric(b: Builder, shape: Shape, kind: str, span: float) -> int:
    """Weights with a zero point of 0."""
    weights = b.constant(b.values(shape, kind), kind, span=span)
    return b.quantize(weights, b.scales(weights), 0)


def quantized_lstm(b: Builder, name: str, table: str) -> None:
    (features, units), coupled, peeps, projects = b.shape(2, 2, 9), b.flip(), b.flip(), b.flip()
    # LiteRT's integer kernel takes the projection's width for the length of the peepholes.
    width, time_major = units - (projects and not peeps), b.flip()
    options = {"fusedActivationFunction": 4, "cellClip": b.between(0, 1) * 0.8, "projClip": b.between(0, 1) * 0.5}
    shape = [2, features]
    if "SEQUENCE" in name:
        options["timeMajor"] = time_major
        shape.insert(0 if time_major else 1, 4)

    def bias(length: int) -> int:
        return b.constant(b.random.integers(-3000, 3000, length))

    def gates(make: Callable[[], int], count: int = 4) -> list[int]:
        return [-1 if coupled and gate == 0 else make() for gate in range(count)]

    operands = [b.input(shape), *gates(lambda: symmetric(b, [units, features], "int8", 3))]
    operands += gates(lambda: symmetric(b, [units, width], "int8", 3))
    operands += gates(lambda: symmetric(b, [units], "int16", 2), 3) if peeps else [-1] * 3
    operands += gates(lambda: bias(units))
    operands += [symmetric(b, [width, units], "int8", 2), bias(width)] if projects else [-1, -1]
    hidden, cell = b.variable([2, width], span=2), b.variable([2, units], "int16")
    b.quantize(cell, [2.0 ** b.between(-15, -9)], 0)
    inner = [*(b.tensor([], "int16") for _ in range(4)), b.tensor([], span=2, like=None if projects else hidden)]
    b.then(name, [*operands, hidden, cell, -1, -1, -1, -1], b.tensor([], like=hidden), table, **options)
    b.graph.operators[-1].intermediates = inner


def svdf(b: Builder) -> None:
    (batch, features, units, memory), rank = b.shape(4, 1, 6), b.between(1, 3)
    shapes = [[units * rank, features], [units * rank, memory]]
    if b.quantized:
        weights = [symmetric(b, shapes[0], "int8", 1), symmetric(b, shapes[1], "int16", 0.5)]
        weights.append(b.constant(b.random.integers(-(10**8), 10**8, units)))
    else:
        weights = [b.weights(shape) for shape in [*shapes, [units]]]
    state = b.variable([batch, units * rank * memory], "int16" if b.quantized else "")
    operands = [b.input([batch, features]), *weights[:2], weights[2] if b.flip() else -1, state]
    options = {"rank": rank, "fusedActivationFunction": 1 if b.quantized else b.between(0, 4)}
    b.then("SVDF", operands, b.tensor([], span=2), "SVDF", **options)


def loop(b: Builder) -> None:
    """Sums the rows of its input, with a tanh after each."""
    steps = b.between(1, 4)
    shapes: list[tuple[Shape, str]] = [([], "int32"), ([3], b.kind), ([steps, 3], b.kind)]
    results = [b.tensor(*entry) for entry in shapes]
    first = [b.constant(0), b.input([3]), b.input([steps, 3])]
    b.add("WHILE", first, results, "While", condSubgraphIndex=1, bodySubgraphIndex=2)
    b.graph.outputs = results[:2]

    b.begin_subgraph()
    b.graph.inputs = [b.tensor(*entry) for entry in shapes]
    b.then("LESS", [b.graph.inputs[0], b.constant(steps)], b.tensor([], "bool"))

    b.begin_subgraph()
    b.graph.inputs = count, state, rows = [b.tensor(*entry) for entry in shapes]
    state = b.then("TANH", [b.then("ADD", [state, b.then("GATHER", [rows, count], None, "Gather")], None, "Add")])
    b.graph.outputs = [b.then("ADD", [count, b.constant(1)], b.tensor([], "int32"), "Add"), state, rows]


def detections(b: Builder) -> None:
    anchors, classes = b.between(30, 700), b.between(2, 5)
    options = {"max_detections": 8, "max_classes_per_detection": 1, "use_regular_nms": b.flip(), "num_classes": classes}
    scales = {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    limits = {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.3, "detections_per_class": 4}
    priors = b.constant(b.values([anchors, 4], positive=True), b.kind, span=1)
    operands = [b.input([1, anchors, 4]), b.input([1, anchors, classes + b.between(0, 1)]), priors]
    b.graph.outputs = [b.tensor([], "float32") for _ in range(4)]
    custom = flexbuffers.Dumps(options | scales | limits)
    b.add("TFLite_Detection_PostProcess", operands, b.graph.outputs, custom=custom)


REAL, FLOAT = "float32 int8 uint8 int16", "float32"
CASES: list[tuple[str, str, Callable[[Builder], None]]] = [
    ("conv", REAL, partial(conv, depthwise=False)),
    ("depthwise", REAL, partial(conv, depthwise=True)),
    ("transposed_conv", REAL, transposed_conv),
    ("fully_connected", REAL, fully_connected),
    ("conv3d", FLOAT, partial(conv3d, transposed=False)),
    ("transposed_conv3d", FLOAT, partial(conv3d, transposed=True)),
    ("long_sums", "int16", long_sums),
    ("ties", "int16", ties),
    ("half_weights", FLOAT, partial(stored_weights, kind="float16")),
    ("channel_weights", FLOAT, partial(stored_weights, kind="int8")),
    ("sparse_weights", FLOAT, sparse_weights),
    ("batch_matmul", "float32 int8 int16", batch_matmul),
    ("max_pool", REAL, partial(pool, name="MAX_POOL_2D")),
    ("average_pool", REAL, partial(pool, name="AVERAGE_POOL_2D")),
    ("l2_pool", FLOAT, partial(pool, name="L2_POOL_2D")),
    ("bilinear", REAL, partial(resize, name="RESIZE_BILINEAR", table="ResizeBilinear")),
    ("nearest", REAL, partial(resize, name="RESIZE_NEAREST_NEIGHBOR", table="ResizeNearestNeighbor")),
    ("lstm_step", FLOAT, partial(recurrent, name="LSTM", table="LSTM")),
    ("lstm", FLOAT, partial(recurrent, name="UNIDIRECTIONAL_SEQUENCE_LSTM", table="UnidirectionalSequenceLSTM")),
    ("lstm_both", FLOAT, partial(recurrent, name="BIDIRECTIONAL_SEQUENCE_LSTM", table="BidirectionalSequenceLSTM")),
    ("lstm_step", "int8", partial(quantized_lstm, name="LSTM", table="LSTM")),
    ("lstm", "int8", partial(quantized_lstm, name="UNIDIRECTIONAL_SEQUENCE_LSTM", table="UnidirectionalSequenceLSTM")),
    ("svdf", "float32 int8", svdf),
    ("rnn_step", FLOAT, partial(recurrent, name="RNN", table="RNN")),
    ("rnn", FLOAT, partial(recurrent, name="UNIDIRECTIONAL_SEQUENCE_RNN", table="SequenceRNN")),
    ("rnn_both", FLOAT, partial(recurrent, name="BIDIRECTIONAL_SEQUENCE_RNN", table="BidirectionalSequenceRNN")),
    ("loop", FLOAT, loop),
    ("detections", "float32 uint8", detections),
]
