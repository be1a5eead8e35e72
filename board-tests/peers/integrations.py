#!/usr/bin/env python3
"""Times a model through each integration, as a ratio to `bamako bench` on the same file in the same run.

It needs NumPy, onnxruntime and ai-edge-litert, and times the package `bamako` too if that can be imported. A frame sets
the inputs, runs, and gets the outputs. Each engine has a process of its own, and the engines take turns, so that none
shares the device and a drifting clock treats all alike.
"""

import argparse
import importlib
import importlib.util
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Frame = Callable[[], object]
WARM_UP_SECONDS = 0.2
BENCH = "bamako bench"


def sample(shape: list[Any], dtype: Any) -> Any:
    """A free dimension is 1, as it is for `bamako bench`."""
    extents = [extent if isinstance(extent, int) else 1 for extent in shape]
    return np.random.default_rng(0).uniform(0, 100, extents).astype(dtype)


def through_delegate(model: Path, args: argparse.Namespace) -> Frame:
    from ai_edge_litert.interpreter import Interpreter, load_delegate

    delegate = load_delegate(str(args.delegate.resolve()), {"disable-tflite-runtime-fallback": True, "log": "quiet"})
    interpreter = Interpreter(model_path=str(model), experimental_delegates=[delegate])
    interpreter.allocate_tensors()
    inputs = [
        (port["index"], sample(port["shape"].tolist(), port["dtype"])) for port in interpreter.get_input_details()
    ]
    outputs = [port["index"] for port in interpreter.get_output_details()]

    def frame() -> object:
        for index, values in inputs:
            interpreter.set_tensor(index, values)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return frame


def through_provider(model: Path, args: argparse.Namespace) -> Frame:
    import onnxruntime

    onnxruntime.register_execution_provider_library("bamako", str(args.provider.resolve()))
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    devices = [device for device in onnxruntime.get_ep_devices() if "Bamako" in device.ep_name]
    options.add_provider_for_devices(devices, {"log": "quiet"})
    session = onnxruntime.InferenceSession(model, options, enable_fallback=False)
    inputs = {port.name: sample(port.shape, np.float32) for port in session.get_inputs()}
    return lambda: session.run(None, inputs)


def through_python(model: Path, _args: argparse.Namespace) -> Frame:
    network = importlib.import_module("bamako").load(str(model))
    inputs = [sample(list(port.shape), port.dtype) for port in network.inputs]
    return lambda: network(*inputs)


ENGINES = {"LiteRT delegate": through_delegate, "ONNX Runtime provider": through_provider, "Python": through_python}


def median_ms(frame: Frame, runs: int) -> float:
    frame()
    warm = time.perf_counter() + WARM_UP_SECONDS
    while time.perf_counter() < warm:
        frame()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        frame()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def measure(engine: str, model: Path, args: argparse.Namespace) -> float:
    if engine == BENCH:
        command = [str(args.bamako), "bench", str(model), "--json", "--runs", str(args.runs)]
    else:
        command = [sys.executable, __file__, *sys.argv[1:], "--child", engine, str(model)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"error: {engine} failed on {model}:\n{done.stderr}")
    return float(json.loads(done.stdout)["median_ms"])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("onnx", type=Path, help="an ONNX model with float inputs, such as MobileNetV2")
    parser.add_argument("tflite", type=Path, help="a TFLite model")
    parser.add_argument("--bamako", type=Path, default=Path("target/release/bamako"))
    parser.add_argument("--delegate", type=Path, default=Path("target/release/libbamako_delegate.so"))
    parser.add_argument("--provider", type=Path, default=Path("target/release/libbamako_onnxruntime.so"))
    parser.add_argument("--runs", type=int, default=500, help="timed frames in each round")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    if args.child:
        frame = ENGINES[args.child[0]](Path(args.child[1]), args)
        print(json.dumps({"median_ms": median_ms(frame, args.runs)}))
        return
    python = ["Python"] if importlib.util.find_spec("bamako") else []
    engines = {args.onnx: [BENCH, "ONNX Runtime provider", *python], args.tflite: [BENCH, "LiteRT delegate", *python]}
    for model, names in engines.items():
        rounds = [{name: measure(name, model, args) for name in names} for _ in range(args.rounds)]
        times = {name: statistics.median(each[name] for each in rounds) for name in names}
        print(model)
        for name in names:
            own = [each[name] for each in rounds]
            spread = f"rounds from {min(own):.3f} to {max(own):.3f}"
            print(f"  {name:24} {times[name]:9.3f} ms {times[name] / times[BENCH]:6.2f} x   {spread}", flush=True)


if __name__ == "__main__":
    main()
