"""Cases for operators that only move elements."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

from builder import Builder, Shape


def move(b: Builder, name: str, shape: Shape, settings: list[Any], table: str = "", **options: Any) -> None:
    """An operator on one input, followed by constant lists of integers."""
    x = b.input(shape)
    b.then(name, [x, *map(b.constant, settings)], b.tensor([], like=x), table, **options)


def join(b: Builder, name: str, table: str) -> None:
    shape, count = b.shape(b.between(1, 3)), b.between(1, 3)
    first = b.input(shape)
    like = None if b.kind == "uint8" and name != "PACK" else first
    options = {"axis": b.between(-len(shape), len(shape) - 1)} | ({"valuesCount": count} if name == "PACK" else {})
    b.then(
        name, [first, *(b.input(shape, like=like) for _ in range(count - 1))], b.tensor([], like=like), table, **options
    )


def cut(b: Builder, name: str) -> None:
    shape, axis = b.shape(3), b.between(-3, 2)
    shape[axis] = 3 if name == "UNPACK" else 6
    x = b.input(shape)
    b.graph.outputs = parts = [b.tensor([], like=x) for _ in range(3)]
    match name:
        case "UNPACK":
            b.add(name, [x], parts, "Unpack", num=3, axis=axis)
        case "SPLIT":
            b.add(name, [b.constant(axis), x], parts, "Split", numSplits=3)
        case _:
            b.add(name, [x, b.constant([1, -1, 2]), b.constant(axis)], parts, "SplitV", numSplits=3)


def strided_slice(b: Builder) -> None:
    begins, ends = [b.between(-3, 1) for _ in range(3)], [b.between(-7, 7) for _ in range(3)]
    single, new, ellipsis = (1 << int(bit) for bit in b.random.permutation(6)[:3])
    steps = [1 if (single | ellipsis) >> entry & 1 else [-2, -1, 1, 1, 3][b.between(0, 4)] for entry in range(3)]
    masks = {"beginMask": b.between(0, 7) & ~single, "endMask": b.between(0, 7) | b.between(0, 7)}
    masks |= {"shrinkAxisMask": single & 7, "newAxisMask": new & 7, "ellipsisMask": ellipsis & 7}
    move(b, "STRIDED_SLICE", b.shape(4, 3, 6), [begins, ends, steps], "StridedSlice", **masks)


def margins(b: Builder, rank: int) -> list[Shape]:
    return [b.shape(2, 0, 2) for _ in range(rank)]


def pad_with_value(b: Builder) -> None:
    x = b.input(b.shape(3))
    b.then("PADV2", [x, b.constant(margins(b, 3)), b.weights([1], like=x)], b.tensor([], like=x))


def gather(b: Builder) -> None:
    batch = b.between(0, 1)
    x, indices = b.input([2, 4, 4, 3]), b.given(b.random.integers(0, 3, [2, *b.shape(b.between(0, 2))], "int32"))
    b.then("GATHER", [x, indices], b.tensor([], like=x), "Gather", axis=b.between(-3, -1), batchDims=batch)


def gather_nd(b: Builder) -> None:
    x = b.input([3, 4, 5])
    b.then("GATHER_ND", [x, b.given(b.random.integers(0, 3, [2, 3, b.between(1, 3)]))], b.tensor([], like=x))


def embedding(b: Builder) -> None:
    table = b.weights([9, 5])
    if b.quantized:
        b.quantize(table, list(b.random.uniform(0.01, 0.1, 9 if b.flip() else 1)), 0)
    b.then("EMBEDDING_LOOKUP", [b.given(b.random.integers(0, 9, 4, "int32")), table], b.tensor([], "float32"))


def batch_and_space(b: Builder, to_batch: bool) -> None:
    block = b.shape(b.between(1, 2), 1, 3)
    edges = margins(b, len(block))
    if to_batch:
        area = [side * 5 - sum(edge) for side, edge in zip(block, edges, strict=True)]
        move(b, "SPACE_TO_BATCH_ND", [2, *area, 3], [block, edges])
    else:
        move(b, "BATCH_TO_SPACE_ND", [2 * prod(block), *[5] * len(block), 3], [block, edges])


def reverse_sequence(b: Builder) -> None:
    shape, (time, batch) = b.shape(3, 2, 5), map(int, b.random.permutation(3)[:2])
    operands = [b.input(shape), b.given(b.random.integers(0, shape[time] + 1, shape[batch], "int32"))]
    b.then("REVERSE_SEQUENCE", operands, None, "ReverseSequence", seqDim=time, batchDim=batch)


def update_slice(b: Builder) -> None:
    b.then("DYNAMIC_UPDATE_SLICE", [b.input([4, 5, 3]), b.input(b.shape(3, 1, 3)), b.constant(b.shape(3, 0, 4))])


def scatter_nd(b: Builder) -> None:
    """Some updates share a place."""
    shape, depth = b.shape(3, 2, 4), b.between(1, 3)
    indices, updates = b.given(b.random.integers(0, 2, [6, depth], "int32")), b.input([6, *shape[depth:]])
    b.then("SCATTER_ND", [indices, updates, b.constant(shape)], b.tensor([], like=updates))


def fill(b: Builder) -> None:
    x = b.input([])
    filled = b.then("FILL", [b.constant([2, 1, 3]), x], b.tensor([], like=x))
    wide = b.then("BROADCAST_TO", [filled, b.constant([2, 4, 3])], b.tensor([], like=x))
    b.graph.outputs = [wide, b.then("SHAPE", [wide], b.tensor([], "int32"), "Shape", outType=2)]


def stored_embedding(b: Builder) -> None:
    table = b.weights([5, 4])
    b.then("EMBEDDING_LOOKUP", [b.given(b.random.integers(0, 5, [3], "int32")), table], b.tensor([], like=table))


def unique(b: Builder) -> None:
    x = b.given(b.random.integers(-4, 5, [19]).astype(b.kind))
    b.graph.outputs = [b.tensor([], like=x), b.tensor([], "int32")]
    b.add("UNIQUE", [x], b.graph.outputs, "Unique")


def one_hot(b: Builder) -> None:
    operands = [b.given(b.random.integers(-1, 5, [2, 3], "int32")), b.constant(4), b.weights([]), b.weights([])]
    b.then("ONE_HOT", operands, None, "OneHot", axis=b.between(-1, 2))


def shape_arithmetic(b: Builder) -> None:
    x = b.input([3, 7])
    shape = b.then("SHAPE", [x], b.tensor([], "int32"), "Shape", outType=2)
    ramp = b.then("RANGE", [b.constant(value, b.kind) for value in (9, -4, -2)])
    for term in (ramp, b.then("FILL", [shape, b.input([])]), b.then("ZEROS_LIKE", [x])):
        x = b.then("ADD", [x, term], None, "Add")
    wide = b.then("BROADCAST_ARGS", [shape, b.constant([2, 1, 1])], b.tensor([], "int32"))
    b.graph.outputs = [b.then("BROADCAST_TO", [x, wide]), b.then("RANK", [x], b.tensor([], "int32"))]


BYTES, ANY = "float32 int8", "float32 int8 int16"
CASES: list[tuple[str, str, Callable[[Builder], None]]] = [
    ("concatenation", f"{ANY} uint8", partial(join, name="CONCATENATION", table="Concatenation")),
    ("pack", f"{ANY} int64", partial(join, name="PACK", table="Pack")),
    *[(name.lower(), ANY, partial(cut, name=name)) for name in ("UNPACK", "SPLIT", "SPLIT_V")],
    ("strided_slice", f"{ANY} int32 bool", strided_slice),
    ("slice", ANY, lambda b: move(b, "SLICE", [5, 6, 4], [b.shape(3, 0, 2), [2, -1, 1]])),
    ("reshape", ANY, lambda b: move(b, "RESHAPE", [2, 3, 4], [[4, -1]])),
    ("reshape_by_option", ANY, lambda b: move(b, "RESHAPE", [2, 3, 4], [], "Reshape", newShape=[-1, 2, 2])),
    ("squeeze", ANY, lambda b: move(b, "SQUEEZE", [1, 3, 1], [], "Squeeze", squeezeDims=[-1][: b.between(0, 1)])),
    ("expand_dims", ANY, lambda b: move(b, "EXPAND_DIMS", [2, 3], [b.between(-3, 2)])),
    ("transpose", ANY, lambda b: move(b, "TRANSPOSE", b.shape(5), [b.random.permutation(5)])),
    ("reverse", ANY, lambda b: move(b, "REVERSE_V2", b.shape(3), [[b.between(-3, 2)]])),
    ("reverse_sequence", "float32 int16 int32", reverse_sequence),
    ("tile", ANY, lambda b: move(b, "TILE", b.shape(3), [b.shape(3, 1, 3)])),
    ("pad", f"{ANY} uint8", lambda b: move(b, "PAD", b.shape(4), [margins(b, 4)])),
    ("pad_with_value", ANY, pad_with_value),
    ("mirror_pad", ANY, lambda b: move(b, "MIRROR_PAD", [3, 4, 5], [margins(b, 3)], "MirrorPad", mode=b.between(0, 1))),
    ("depth_to_space", BYTES, lambda b: move(b, "DEPTH_TO_SPACE", [2, 3, 2, 12], [], "DepthToSpace", blockSize=2)),
    ("space_to_depth", BYTES, lambda b: move(b, "SPACE_TO_DEPTH", [2, 6, 3, 2], [], "SpaceToDepth", blockSize=3)),
    ("space_to_batch", ANY, partial(batch_and_space, to_batch=True)),
    ("batch_to_space", ANY, partial(batch_and_space, to_batch=False)),
    ("gather", ANY, gather),
    ("gather_nd", ANY, gather_nd),
    ("embedding", BYTES, embedding),
    ("embedding", "int16", stored_embedding),
    ("update_slice", "float32 int16", update_slice),
    ("scatter_nd", BYTES, scatter_nd),
    ("fill", "int16", fill),
    ("unique", "int16", unique),
    ("one_hot", "float32 int32", one_hot),
    ("shape_arithmetic", "float32 int32", shape_arithmetic),
]
