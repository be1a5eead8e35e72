#!/usr/bin/env python3
"""Copies case folders with one seeded axis of the first input made dynamic, and bounded above its size.

The expected outputs stay as they are, so run_cases.py then shows an operator that takes a bound for a length.
"""

import argparse
import random
import shutil
from pathlib import Path

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema


def loosen_onnx(path: Path, shape: list[int], axis: int) -> str:
    """Inputs of the same shape share the dimension. Returns its name."""
    model = onnx.load(path)
    for value in model.graph.input:
        dimensions = value.type.tensor_type.shape.dim
        if [dimension.dim_value for dimension in dimensions] == shape:
            dimensions[axis].dim_param = "length"
    onnx.save(model, path)
    return "length"


def loosen_tflite(path: Path, shape: list[int], axis: int) -> str:
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    tensor = model.subgraphs[0].tensors[model.subgraphs[0].inputs[0]]
    tensor.shapeSignature = [*shape[:axis], -1, *shape[axis + 1 :]]
    builder = flatbuffers.Builder(1024)
    builder.Finish(model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())
    return f"{tensor.name.decode()}:{axis}"


def loosen(case: Path, folder: Path, seed: int) -> None:
    try:
        shape = list(np.load(case / "input_0.npy").shape)
    except (OSError, ValueError):
        return
    if not shape:
        return
    choice = random.Random(f"{case.name} {seed}")
    axis = choice.randrange(len(shape))
    copy = shutil.copytree(case, folder / f"{case.name}-axis{axis}", dirs_exist_ok=True)
    (model,) = copy.glob("model.*")
    name = (loosen_onnx if model.suffix == ".onnx" else loosen_tflite)(model, shape, axis)
    (copy / "options.txt").write_text(f"--dim {name}=..{shape[axis] + choice.randint(1, 5)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    for case in sorted(file.parent for file in args.cases.glob("*/case.json")):
        for seed in range(args.seeds):
            loosen(case, args.folder, seed)


if __name__ == "__main__":
    main()
