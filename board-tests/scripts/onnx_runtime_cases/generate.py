#!/usr/bin/env python3
"""Writes case folders for run_cases.py: ONNX Runtime's own operators and those of transformers, with its results.

Each case is written twice: at the sizes of its inputs, and as `-bounded` with a larger bound for each dimension.
"""

import argparse
import json
import zlib
from pathlib import Path

import numpy as np
import onnxruntime
from one_node import SIZES, Array, OneNode
from operators import CASES


def write(folder: Path, case: OneNode, outputs: list[Array]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(case.model())
    for kind, arrays in (("input", list(case.feeds.values())), ("output", outputs)):
        for index, array in enumerate(arrays):
            np.save(folder / f"{kind}_{index}.npy", array)
    (folder / "case.json").write_text(json.dumps({"rtol": 1e-4, "atol": 2e-5}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for name, build in CASES.items():
        case = OneNode(np.random.default_rng(zlib.crc32(name.encode())))
        build(case)
        outputs = onnxruntime.InferenceSession(case.model(), providers=["CPUExecutionProvider"]).run(None, case.feeds)
        write(folder / name, case, outputs)
        if bounds := [f"--dim {dimension}=..{SIZES[dimension] + 3}" for dimension in sorted(case.dimensions)]:
            write(folder / f"{name}-bounded", case, outputs)
            (folder / f"{name}-bounded/options.txt").write_text(" ".join(bounds))


if __name__ == "__main__":
    main()
