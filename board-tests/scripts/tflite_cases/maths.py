"""Cases for element-wise operators, reductions and normalisations."""

from collections.abc import Callable
from functools import partial

from ai_edge_litert.interpreter import OpResolverType
from builder import Builder

# The scale and the int8 zero point that TFLite prescribes for a result.
FIXED = {
    "LOGISTIC": (1 / 256, -128),
    "SOFTMAX": (1 / 256, -128),
    "TANH": (1 / 128, 0),
    "L2_NORMALIZATION": (1 / 128, 0),
    "LOG_SOFTMAX": (16 / 256, 127),
}
APPROXIMATED = ("SOFTMAX", "LOG_SOFTMAX", "L2_NORMALIZATION", "RSQRT", "DIV")


def unary(b: Builder, name: str) -> None:
    x, y = b.input([3, b.between(1, 5), 37], positive=name in ("LOG", "SQRT", "RSQRT"), span=8), b.tensor([], span=6)
    b.steps = name in APPROXIMATED
    if b.kind == "int16":
        b.steps = 0
        if name in FIXED:
            b.quantize(y, [1 / 32768], 0)
    elif b.quantized and name in FIXED:
        b.quantize(y, [FIXED[name][0]], FIXED[name][1] + (128 if b.kind == "uint8" else 0))
    match name:
        case "LEAKY_RELU":
            b.then(name, [x], y, "LeakyRelu", alpha=b.random.uniform(0, 1))
        case "GELU":
            b.then(name, [x], y, "Gelu", approximate=b.flip())
        case "SOFTMAX":
            b.then(name, [x], y, "Softmax", beta=b.random.uniform(0.5, 2))
        case "L2_NORMALIZATION":
            b.then(name, [x], y, "L2Norm")
        case _:
            b.then(name, [x], y)


def local_response(b: Builder) -> None:
    # The reference kernel leaves out the last neighbour, unlike the usual kernel and TensorFlow's definition.
    b.resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    options = {"radius": b.between(0, 3), "bias": 1.5, "alpha": 0.3, "beta": 0.7}
    b.then("LOCAL_RESPONSE_NORMALIZATION", [b.input(b.shape(4))], None, "LocalResponseNormalization", **options)


def convert(b: Builder, name: str, to: str) -> None:
    b.then(name, [b.input([3, 101], positive=name == "CAST" and to == "uint8")], b.tensor([], to))


def binary(b: Builder, name: str, gives: str = "") -> None:
    shape = [*b.shape(b.between(0, 3)), 19]
    # LiteRT's quantized division overflows where the numerator is close to 0.
    x = b.input(shape, positive=name == "POW" or (name == "DIV" and b.quantized))
    like = x if name in ("MAXIMUM", "MINIMUM") else None
    other = [extent if b.flip() else 1 for extent in shape][b.between(0, len(shape) - 1) :]
    kind = "int8" if name == "PRELU" and b.kind == "int16" else b.kind
    operands = [x, b.input(other, kind, positive="DIV" in name or "MOD" in name, like=like)]
    b.steps, y = name in APPROXIMATED, b.tensor([], gives, span=8, like=like)
    if name in ("ADD", "SUB", "MUL", "DIV"):
        b.then(name, operands, y, name.title(), fusedActivationFunction=b.between(0, 3))
    else:
        b.then(name, operands, y)


def plain_binary(b: Builder, name: str) -> None:
    """Its tensors have no scales."""
    binary(b, name)
    for tensor in b.graph.tensors:
        tensor.quantization = None


def many_products(b: Builder, name: str) -> None:
    """A multiplier that is worked out in floats, and not in doubles, changes about one result in 10,000."""
    x = b.input([200, 200])
    if name == "LEAKY_RELU":
        b.then(name, [x], None, "LeakyRelu", alpha=0.7)
    else:
        b.then(name, [x, b.input([200], "int8" if name == "PRELU" else "int16")])


def right_shift(b: Builder) -> None:
    bits = b.given(b.random.integers(-2 if b.kind.startswith("int") else 0, 40, [19]).astype(b.kind))
    b.then("RIGHT_SHIFT", [b.given(b.random.integers(-(2**31), 2**31, [3, 19]).astype(b.kind)), bits])
    for tensor in b.graph.tensors:
        tensor.quantization = None


def shifting_sum(b: Builder, name: str) -> None:
    """Scales that are powers of two have a kernel of their own, unless the option turns it off."""
    x, other = b.input([3, 101]), b.input([3, 101])
    b.quantize(x, [2.0**-11], 0)
    b.quantize(other, [2.0 ** b.between(-14, -12)], 0)
    b.then(name, [x, other], b.tensor([], like=x), name.title(), potScaleInt16=b.between(0, 3) > 0)


def widen(b: Builder) -> None:
    b.then("QUANTIZE", [b.input([3, 101])], b.quantize(b.tensor([], "int32"), [1e-5], 0))


def add_n(b: Builder) -> None:
    b.then("ADD_N", [b.input([3, 5]) for _ in range(3)])


def select(b: Builder, name: str) -> None:
    x = b.input([3, 2, 3])
    b.then(name, [b.input([3] if b.flip() else [3, 2, 3], "bool"), x, b.input([3, 2, 3], like=x)], b.tensor([], like=x))


def reduce(b: Builder, name: str) -> None:
    rank = b.between(1, 4)
    x = b.input(b.shape(rank, 1, 2 if name == "REDUCE_PROD" else 7))
    axes = b.constant([b.between(-rank, rank - 1) for _ in range(b.between(1, 2))])
    y = b.tensor([], like=x if name in ("REDUCE_MAX", "REDUCE_MIN") or b.flip() else None)
    b.steps = name == "REDUCE_PROD" and b.quantized
    b.then(name, [x, axes], y, "Reducer", keepDims=b.flip())


def arg_extreme(b: Builder, name: str, table: str) -> None:
    operands, wide = [b.input(b.shape(3)), b.constant([b.between(-3, 2)])], b.flip()
    b.then(name, operands, b.tensor([], "int64" if wide else "int32"), table, outputType=4 if wide else 2)


def cumulative_sum(b: Builder) -> None:
    operands = [b.input(b.shape(3, 1, 7)), b.constant(b.between(-3, 2))]
    b.then("CUMSUM", operands, None, "Cumsum", exclusive=b.flip(), reverse=b.flip())


def top_k(b: Builder) -> None:
    x = b.input([*b.shape(b.between(0, 2)), 40])
    b.graph.outputs = [b.tensor([], like=x), b.tensor([], "int32")]
    b.add("TOPK_V2", [x, b.constant(b.between(1, 40))], b.graph.outputs)


def suppression(b: Builder, name: str) -> None:
    count, soft = b.between(5, 90), name.endswith("5")
    settings = [b.constant(value, b.kind) for value in (b.random.uniform(0.1, 0.6), b.random.uniform(-1, 1), 0)]
    operands = [b.input([count, 4]), b.input([count]), b.constant(b.between(1, 40)), *settings[: 2 + soft]]
    b.graph.outputs = [b.tensor([], kind) for kind in ("int32", *["float32"] * soft, "int32")]
    b.add(name, operands, b.graph.outputs)


Case = tuple[str, str, Callable[[Builder], None]]
REAL, SIGNED = "float32 int8 uint8", "float32 int8"


def each(build: Callable[..., None], kinds: str, names: str, **more: str) -> list[Case]:
    return [(name.lower(), kinds, partial(build, name=name, **more)) for name in names.split()]


def fourier(b: Builder, name: str) -> None:
    """LiteRT takes only powers of two. A height of 1 is how the converter writes a transform along one axis."""
    height = b.between(2, 5) if b.flip() else 1
    lengths = [2 ** b.between(1, 2) if height > 1 else 1, 2 ** b.between(1, 5)]
    x = b.input([b.between(1, 3), height, b.between(3, 20)])
    spectrum = b.then("RFFT2D", [x, b.constant(lengths)], b.tensor([], "complex64"))
    b.then(name, [b.then("RESHAPE", [spectrum, b.constant([-1, lengths[1] // 2 + 1])], b.tensor([], "complex64"))])


CASES: list[Case] = [
    *each(unary, REAL, "RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 LOGISTIC TANH HARD_SWISH LEAKY_RELU GELU"),
    *each(unary, REAL, "SOFTMAX LOG_SOFTMAX L2_NORMALIZATION"),
    *each(unary, SIGNED, "ABS ELU EXP LOG RSQRT"),
    *each(unary, "float32", "CEIL COS FLOOR NEG ROUND SIGN SIN SQRT SQUARE"),
    *each(unary, "bool", "LOGICAL_NOT"),
    *each(binary, f"{REAL} int32", "ADD SUB MUL DIV MAXIMUM MINIMUM"),
    *each(binary, REAL, "PRELU"),
    *each(binary, SIGNED, "SQUARED_DIFFERENCE"),
    *each(binary, "float32 int32", "FLOOR_DIV FLOOR_MOD"),
    *each(binary, "float32", "POW"),
    *each(binary, "int32", "BITWISE_XOR"),
    *each(binary, "float32 int64", "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL", gives="bool"),
    *each(binary, "bool", "LOGICAL_AND LOGICAL_OR"),
    *each(select, f"{SIGNED} int64", "SELECT SELECT_V2"),
    *each(reduce, f"{REAL} int32", "MEAN SUM REDUCE_MAX REDUCE_MIN"),
    *each(reduce, "float32 int32", "REDUCE_PROD"),
    *each(reduce, "bool", "REDUCE_ANY REDUCE_ALL"),
    *each(arg_extreme, REAL, "ARG_MAX", table="ArgMax"),
    *each(arg_extreme, REAL, "ARG_MIN", table="ArgMin"),
    *[(f"quantize_{to}", REAL, partial(convert, name="QUANTIZE", to=to)) for to in ("int8", "uint8")],
    *[
        (f"cast_{to}", "float32 int64 uint8 int16", partial(convert, name="CAST", to=to))
        for to in ("float32", "int32", "bool")
    ],
    *each(unary, "int16", "RELU RELU6 LOGISTIC TANH LEAKY_RELU GELU SOFTMAX ABS EXP LOG RSQRT NEG SQRT"),
    *each(binary, "int16", "ADD SUB MUL DIV MAXIMUM MINIMUM PRELU"),
    *each(binary, "int16", "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL", gives="bool"),
    *each(plain_binary, "int16", "FLOOR_DIV FLOOR_MOD BITWISE_XOR"),
    *[(f"shifting_{name.lower()}", "int16", partial(shifting_sum, name=name)) for name in ("ADD", "SUB")],
    *each(select, "int16", "SELECT SELECT_V2"),
    *each(reduce, "int16", "MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD"),
    ("quantize_int8", "int16", partial(convert, name="QUANTIZE", to="int8")),
    ("quantize_int16", "float32 int8 int16", partial(convert, name="QUANTIZE", to="int16")),
    ("cast_int16", "float32 int32", partial(convert, name="CAST", to="int16")),
    ("right_shift", "int16 uint16 uint32", right_shift),
    *[(f"many_{it.lower()}", "int16", partial(many_products, name=it)) for it in ("MUL", "PRELU", "LEAKY_RELU")],
    ("quantize_int32", "int16", widen),
    ("dequantize", "int8 uint8 int16", partial(convert, name="DEQUANTIZE", to="float32")),
    ("local_response", "float32", local_response),
    ("cumulative_sum", "float32 int32", cumulative_sum),
    ("top_k", f"{REAL} int16 int32", top_k),
    *each(suppression, "float32", "NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5"),
    *each(fourier, "float32", "COMPLEX_ABS REAL IMAG"),
    ("add_n", "float32 int32", add_n),
]
