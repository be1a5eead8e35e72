#!/usr/bin/env python3
"""Writes case folders for run_cases.py: operators in forms that ONNX's tests lack, with ONNX Runtime's results.

Each case is written twice: at the sizes of its inputs, and as `-bounded` with a larger bound for each dimension.
"""

import argparse
import json
import zlib
from pathlib import Path

import geometry
import numpy as np
import onnxruntime
import operators
import quantized
import structures
from one_node import SIZES, Array, OneNode


def write(folder: Path, case: OneNode, outputs: list[Array]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(case.model())
    for kind, arrays in (("input", list(case.feeds.values())), ("output", outputs)):
        for index, array in enumerate(arrays):
            np.save(folder / f"{kind}_{index}.npy", array)
    # ONNX Runtime rescales in another order, so a value next to a tie may round the other way.
    rounds = case.is_quantizing and outputs[0].dtype.kind != "f"
    tolerance = {"max_abs": 1} if rounds else {"rtol": 1e-4, "atol": 2e-5}
    (folder / "case.json").write_text(json.dumps(tolerance))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    # Threads would each quantize their own rows of an LSTM's state.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    newer = geometry.CASES | structures.CASES
    for name, build in (operators.CASES | quantized.CASES | newer).items():
        opset = 20 if name in newer else 17
        case = OneNode(np.random.default_rng(zlib.crc32(name.encode())), opset)
        build(case)
        outputs = onnxruntime.InferenceSession(case.model(), options, ["CPUExecutionProvider"]).run(None, case.feeds)
        write(folder / name, case, outputs)
        if bounds := [f"--dim {dimension}=..{SIZES[dimension] + 3}" for dimension in sorted(case.dimensions)]:
            write(folder / f"{name}-bounded", case, outputs)
            (folder / f"{name}-bounded/options.txt").write_text(" ".join(bounds))


if __name__ == "__main__":
    main()
