#!/usr/bin/env python3
"""Writes the models of `plugins/test_delegate.py`, which also runs where LiteRT's schema is not installed."""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path

import layers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from builder import Builder

CHANNELS = 8
SIDE = 16


def image(b: Builder) -> int:
    """A tensor whose batch, height and width are free."""
    tensor = b.tensor([1, SIDE, SIDE, CHANNELS])
    b.graph.tensors[tensor].shapeSignature = [-1, -1, -1, CHANNELS]
    return tensor


def image_input(b: Builder) -> int:
    b.graph.inputs.append(image(b))
    return int(b.graph.inputs[-1])


def conv(b: Builder, x: int, *, halves: bool = False) -> int:
    values = b.values([CHANNELS, 3, 3, CHANNELS]) / 8
    weights = b.constant(values, "float16" if halves else "float32")
    if halves:
        weights = b.then("DEQUANTIZE", [weights], b.tensor(list(values.shape)))
    return b.then("CONV_2D", [x, weights, b.weights([CHANNELS])], image(b), "Conv2D", strideW=1, strideH=1)


def foreign(b: Builder, x: int) -> int:
    """Ends in an operator that LiteRT has and Bamako has not."""
    return b.then("ATAN2", [x, b.then("LOGISTIC", [x], image(b))], image(b))


def whole(b: Builder) -> None:
    conv(b, conv(b, image_input(b)))


def foreign_middle(b: Builder, *, halves: bool = False) -> None:
    first = conv(b, image_input(b), halves=halves)
    b.then("ADD", [conv(b, foreign(b, first), halves=halves), first], image(b), "Add")


def small_tail(b: Builder) -> None:
    b.then("TANH", [foreign(b, conv(b, image_input(b)))], image(b))


def shape_across(b: Builder) -> None:
    """The second partition needs a shape that the first one computes."""
    first = conv(b, image_input(b))
    shape = b.then("SHAPE", [first], b.tensor([4], "int32"), "Shape", outType=schema.TensorType.INT32)
    swapped = b.then("GATHER", [shape, b.constant([0, 2, 1, 3])], b.tensor([4], "int32"), "Gather")
    conv(b, b.then("RESHAPE", [foreign(b, first), swapped], image(b)))


def sized_by_data(b: Builder) -> None:
    is_large = b.then("GREATER", [conv(b, image_input(b)), b.constant(3, "float32")], b.tensor([], "bool"))
    b.then("CAST", [b.then("WHERE", [is_large], b.tensor([], "int64"))], b.tensor([]))


def stateful(b: Builder) -> None:
    rows = b.then("RESHAPE", [conv(b, image_input(b)), b.constant([SIDE * SIDE, CHANNELS])])
    operands = [rows, b.weights([4, CHANNELS]), b.weights([4, 4]), b.weights([4]), b.variable([SIDE * SIDE, 4])]
    b.then("RNN", operands, None, "RNN", fusedActivationFunction=schema.ActivationFunctionType.TANH)


def random_values(b: Builder) -> None:
    noise = b.then("RANDOM_UNIFORM", [b.constant([CHANNELS])], b.tensor([CHANNELS]), "Random")
    conv(b, b.then("ADD", [image_input(b), noise], image(b), "Add"))


MODELS: dict[str, Callable[[Builder], object]] = {
    "whole": whole,
    "foreign_middle": foreign_middle,
    "half_weights": lambda b: foreign_middle(b, halves=True),
    "small_tail": small_tail,
    "small_pieces": lambda b: b.then("TANH", [foreign(b, image_input(b))], image(b)),
    "shape_across": shape_across,
    "sized_by_data": sized_by_data,
    "stateful": stateful,
    "random": random_values,
    "loop": layers.loop,
}


def repair(case: Path, folder: Path) -> None:
    """Copies a case whose vectors name a quantized axis that they lack, for which LiteRT refuses the file."""
    copy = shutil.copytree(case, folder / case.name, dirs_exist_ok=True) / "model.tflite"
    builder = Builder("int8", np.random.default_rng())
    builder.model = schema.ModelT.InitFromPackedBuf(copy.read_bytes())
    for tensor in builder.model.subgraphs[0].tensors:
        if tensor.quantization and len(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    copy.write_bytes(builder.pack())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repair", type=Path, metavar="CASE", help="also write a copy of this case that LiteRT loads")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for name, build in MODELS.items():
        builder = Builder("float32", np.random.default_rng(1))
        build(builder)
        (args.folder / f"{name}.tflite").write_bytes(builder.pack())
    if args.repair:
        repair(args.repair, args.folder)


if __name__ == "__main__":
    main()
