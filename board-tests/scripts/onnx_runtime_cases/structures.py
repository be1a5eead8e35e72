"""Cases of several nodes, in ONNX's text form: sequences, optionals, functions, loops and views of many dimensions."""

from collections.abc import Callable
from functools import partial

import numpy as np
import onnx.parser
from one_node import OneNode

SEQUENCES = """(float[5,4] x, int64 at) => (stacked, joined, picked, count) <int64 two = {2}, int64 last = {-1}> {
    parts = SplitToSequence(x, two)
    fewer = SequenceErase(parts, last)
    negated = Neg(x)
    more = SequenceInsert(fewer, negated, last)
    doubled = SequenceMap(more) <body = twice (float[] a) => (float[] b) { b = Add(a, a) }>
    joined = ConcatFromSequence<axis = 0>(doubled)
    count = SequenceLength(more)
    columns = SplitToSequence<axis = 1, keepdims = 0>(x)
    picked = SequenceAt(columns, at)
    stacked = ConcatFromSequence<axis = -1, new_axis = 1>(columns)
}"""
SEQUENCE_IN_LOOP = """(float[3,4] x) => (y) <int64 turns = {3}, bool yes = {1}> {
    none = SequenceEmpty()
    rows = Loop(turns, yes, none) <body = turn (int64 i, bool on, seq(float[4]) old)
        => (bool still, seq(float[4]) new) {
        row = Gather(x, i)
        new = SequenceInsert(old, row)
        still = Identity(on)
    }>
    y = ConcatFromSequence<axis = 0>(rows)
}"""
OPTIONALS = """(float[3] x) => (y) {
    maybe = Optional(x)
    has = OptionalHasElement(maybe)
    y = If(has) <
        then_branch = some () => (float[3] a) { inner = OptionalGetElement(maybe) a = Neg(inner) },
        else_branch = none () => (float[3] b) { b = Identity(x) }>
}"""
FUNCTIONS = """(float[2,3] x) => (y, z) {
    a = own.Leak<slope = 0.5>(x)
    b = own.Leak(a)
    y, z = own.Both<slope = 0.1>(b, x)
}
<domain: "own", opset_import: ["" : 20]>
Leak <slope: float = 0.25> (x) => (y) { a = LeakyRelu<alpha: float = @slope>(x) y = Neg(a) }
<domain: "own", opset_import: ["" : 20, "own" : 1]>
Both <slope> (x, b) => (y, z) { a = own.Leak<slope: float = @slope>(x) y = Add(a, b) z = Mul(y, a) }"""
ROWS_OF_A_SELECTION = """(float[6] x) => (grown, rows, total)
<float zero = {0}, bool yes = {1}, float[1,2] first = {7, 8}, float[1,2] signs = {1, -1}> {
    positive = Greater(x, zero)
    kept = Compress(x, positive)
    count = Size(kept)
    grown, total, rows = Loop(count, yes, first, zero) <
        body = turn (int64 i, bool on, float[N,2] old, float sum)
            => (bool still, float[M,2] new, float more, float value) {
            value = Gather(kept, i)
            row = Mul(value, signs)
            new = Concat<axis = 0>(old, row)
            more = Add(sum, value)
            still = Identity(on)
        }>
}"""
MANY_DIMENSIONS = """(float[2,192] x, float[6] scale) => (shuffled, reduced, best, cut) <
    int64[8] parts = {2, 2, 3, 2, 2, 2, 2, 2}, int64[7] row = {2, 3, 1, 1, 1, 1, 1}, int64[2] flat = {0, -1},
    int64[2] axes = {1, -2}, int64[1] one = {1}, int64[1] three = {3}, int64[1] third = {2}, int64 zero = {0},
    float[1,1,1,1,1,1,2] offsets = {3, 4}
> {
    a = Reshape(x, parts)
    b = Reshape(scale, row)
    c = Mul(a, b)
    d = Add(c, offsets)
    e = Transpose<perm = [7, 0, 2, 4, 6, 1, 3, 5]>(d)
    shuffled = Reshape(e, flat)
    f = Softmax<axis = 2>(d)
    g = Transpose<perm = [0, 3, 4, 1, 2, 5, 6, 7]>(f)
    reduced = ReduceMax<keepdims = 0>(g, axes)
    h = Slice(c, one, three, third)
    left, right = Split<axis = 4, num_outputs = 2>(h)
    i = Concat<axis = -1>(right, left)
    j = Gather<axis = 3>(i, zero)
    cut = Flatten<axis = 3>(j)
    k = ArgMax<axis = 2, keepdims = 0>(d)
    shape = Shape(k)
    l = Expand(k, shape)
    best = Reshape(l, flat)
}"""


def parsed(m: OneNode, text: str) -> None:
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 20, "own" : 1]> case {text}')
    m.graph, m.functions = model.graph, list(model.functions)
    for value in m.graph.input:
        shape = [axis.dim_value for axis in value.type.tensor_type.shape.dim]
        is_float = value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT
        m.feeds[value.name] = m.random.standard_normal(shape, np.float32) if is_float else np.full(shape, -2)


CASES: dict[str, Callable[[OneNode], None]] = {
    "sequences": partial(parsed, text=SEQUENCES),
    "sequence-in-loop": partial(parsed, text=SEQUENCE_IN_LOOP),
    "optionals": partial(parsed, text=OPTIONALS),
    "functions": partial(parsed, text=FUNCTIONS),
    "rows-of-a-selection": partial(parsed, text=ROWS_OF_A_SELECTION),
    "many-dimensions": partial(parsed, text=MANY_DIMENSIONS),
}
