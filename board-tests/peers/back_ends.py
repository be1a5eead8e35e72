#!/usr/bin/env python3
"""Times the four benchmark networks through OpenGL ES and through OpenCL on one GPU, both untuned."""

import argparse
import statistics
import tempfile
from pathlib import Path

import engines
from engines import Bamako, Result

NETWORKS = ["mobilenet_v1", "mobilenet_v2", "resnet18", "resnet50"]
APIS = ["gles", "opencl"]
# The time on the device, and that of a whole frame with its transfers.
MEASURES = ["device_ms", "median_ms"]


def compare(sides: list[Bamako], rounds: int) -> str:
    for side in sides:
        side.check("none")
    # They take turns, so that a drift of the machine's speed reaches both alike.
    reports: list[Result] = [side.device_time("none") for side in sides * rounds]
    parts = []
    for measure in MEASURES:
        gles, opencl = (statistics.median(report[measure] for report in reports[turn::2]) for turn in (0, 1))
        parts.append(f"{measure} {gles:.3f} against {opencl:.3f}, ratio {gles / opencl:.2f}")
    return f"{'; '.join(parts)} ({reports[0]['device']})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bamako", type=Path, required=True)
    parser.add_argument("--batch", type=int, default=24, help="the frames that fill the GPU")
    parser.add_argument("--precision", default="f32", choices=["f32", "f16"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--work", type=Path, help="keeps the generated models in this folder")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        work = (args.work or Path(scratch)) / f"batch-{args.batch}"
        for name in NETWORKS:
            model = work / f"{name}.onnx"
            if not model.exists():
                engines.script("make_models.py", work, name, "--batch", args.batch)
            sides = [Bamako(args.bamako, model, work, args.precision, api) for api in APIS]
            print(f"{name}, batch {args.batch}, {args.precision}: {compare(sides, args.rounds)}", flush=True)


if __name__ == "__main__":
    main()
