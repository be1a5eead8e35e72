#!/usr/bin/env python3
"""Writes case folders for run_cases.py: each TFLite operator with seeded options, and LiteRT's reference result."""

import argparse
import json
import zlib
from pathlib import Path

import layers
import maths
import movement
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from builder import Array, Builder


def reference(model: bytes, builder: Builder) -> list[Array]:
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=builder.resolver)
    interpreter.allocate_tensors()
    for detail, values in zip(interpreter.get_input_details(), builder.inputs, strict=True):
        interpreter.set_tensor(detail["index"], values)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def write(folder: Path, builder: Builder) -> None:
    model = builder.pack()
    outputs = reference(model, builder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.tflite").write_bytes(model)
    for kind, arrays in (("input", builder.inputs), ("output", outputs)):
        for index, array in enumerate(arrays):
            np.save(folder / f"{kind}_{index}.npy", array)
    has_floats = any(output.dtype.kind == "f" for output in outputs)
    tolerance = {"rtol": 1e-4, "atol": 2e-5} if has_floats else {"max_abs": int(builder.steps)}
    (folder / "case.json").write_text(json.dumps(tolerance))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=1, help="cases for each operator and type")
    args = parser.parse_args()
    for operator, kinds, build in layers.CASES + maths.CASES + movement.CASES:
        for name, kind in ((f"{operator}-{kind}-{seed}", kind) for kind in kinds.split() for seed in range(args.seeds)):
            builder = Builder(kind, np.random.default_rng(zlib.crc32(name.encode())))
            build(builder)
            write(args.folder / name, builder)


if __name__ == "__main__":
    main()
