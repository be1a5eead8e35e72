"""The tests' models, in ONNX's text format."""

from pathlib import Path

import onnx.parser

# Sobel's filter over a grey image of any size.
EDGES = Path(__file__).parents[3] / "examples/embedded/edges.onnx"


def model(graph: str) -> bytes:
    """The contents of a file with this graph."""
    header = '<ir_version: 8, opset_import: ["" : 17, "other" : 1]>'
    contents: bytes = onnx.parser.parse_model(f"{header} graph {graph}").SerializeToString()
    return contents


def difference(shape: str = "2, 3") -> bytes:
    """Its first output tells the inputs apart."""
    return model(
        f"(float[{shape}] a, float[{shape}] b) => (float[{shape}] less, float[{shape}] more)"
        "{ less = Sub(a, b) more = Add(a, b) }"
    )


def transpose(element: str) -> bytes:
    return model(f"({element}[2, 3] x) => ({element}[3, 2] y) {{ y = Transpose(x) }}")


def image_negative() -> bytes:
    return model("(float[1, 3, 2, 2] image) => (float[1, 3, 2, 2] negative) { negative = Neg(image) }")
