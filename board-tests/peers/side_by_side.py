#!/usr/bin/env python3
"""Times Bamako beside its peers on one device, checking every answer. run.sh sets everything up and calls this.

sections:
  networks   fp32, tuned and untuned, in interleaved rounds with Arm Compute Library and PyTorch; the tuning time
  floor      each network's distance from what the device's arithmetic, bandwidth and launch cost allow
  cold       the first result with every cache empty
  rapid      what rapid tuning takes and gives
  sgemm      five matrix products against CLBlast
  others     MobileNetV2 in fp16, and each --case

The result is saved after every model, so a run that is cut short keeps what it measured.
"""

import argparse
import functools
import importlib.util
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import engines
import report
from engines import ON_NVIDIA, Bamako, Failure, Result

NETWORKS = ["mobilenet_v1", "mobilenet_v2", "resnet18", "resnet50"]
SHAPES = ["1024x1024x1024", "12544x64x147", "3136x64x576", "196x256x2304", "49x1280x320"]
SECTIONS = ["networks", "floor", "cold", "rapid", "sgemm", "others"]


class Benchmark:
    def __init__(self, args: argparse.Namespace, work: Path) -> None:
        self.args, self.work, self.mode = args, work, args.tune
        self.result: Result = {"tune": args.tune, "devices": [], "sections": {}, "failures": []}
        self.tuning_seconds: dict[tuple[Path, str, str], float] = {}

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        try:
            yield
        except Failure as why:
            self.result["failures"].append(f"{what}: {why}")
            print(f"FAILED {what}: {why}", file=sys.stderr, flush=True)

    @contextmanager
    def row(self, section: str, name: str) -> Iterator[Result]:
        start, row = time.perf_counter(), self.result["sections"].setdefault(section, {}).setdefault(name, {})
        with self.attempt(f"{section}, {name}"):
            yield row
        (self.args.output / "result.json").write_text(json.dumps(self.result, indent=1))
        figures = ", ".join(f"{key} {report.cell(value)}" for key, value in row.items() if key != "layers")
        print(f"{section}, {name} ({time.perf_counter() - start:.0f} s): {figures}", file=sys.stderr, flush=True)

    def seen(self, result: Result) -> Result:
        if result["device"] not in self.result["devices"]:
            self.result["devices"].append(result["device"])
        return result

    def model(self, name: str) -> Path:
        path = self.work / f"{name}.onnx"
        if not path.exists():
            engines.script("make_models.py", self.work, name)
            if name in NETWORKS:
                engines.script("flatten_onnx.py", path)
        return path

    def bamako(self, model: Path, mode: str, row: Result, precision: str = "f32") -> Bamako:
        """Tunes and checks a model, once for all sections."""
        bamako, key = Bamako(self.args.bamako, model, self.work, precision), (model, precision, mode)
        if key not in self.tuning_seconds:
            seconds = 0 if mode == "none" else bamako.tune(mode)
            bamako.check(mode)
            self.tuning_seconds[key] = seconds
        if mode != "none":
            row[f"{mode} tuning s"] = self.tuning_seconds[key]
        return bamako

    def network(self, name: str, row: Result) -> None:
        model = self.model(name)
        runners: dict[str, Callable[[], Result]] = {}
        for label, mode in {"bamako-untuned": "none", "bamako": self.mode}.items():
            if label == "bamako-untuned" or mode != "none":
                with self.attempt(f"{name}, {label}"):
                    runners[label] = functools.partial(self.bamako(model, mode, row).bench, mode)
        if "acl" in self.args.against:
            runners["acl"] = lambda: engines.acl(self.args.peers, model)
        if "pytorch-cuda" in self.args.against and ON_NVIDIA and importlib.util.find_spec("torch"):
            runners["pytorch-cuda"] = lambda: engines.pytorch(model)
        results: dict[str, list[Result]] = {}
        for _ in range(self.args.rounds):
            for label, runner in runners.items():
                with self.attempt(f"{name}, {label}"):
                    result = self.seen(runner())
                    results.setdefault(label, []).append(result)
        ms = {label: statistics.median(one["median_ms"] for one in found) for label, found in results.items()}
        row |= {f"{label} ms": value for label, value in ms.items()}
        row |= {"acl tuned": all(one["tuned"] for one in results["acl"])} if "acl" in results else {}
        for ours in (label for label in ms if label.startswith("bamako")):
            row |= {f"{peer} / {ours}": ms[peer] / ms[ours] for peer in self.args.against if peer in ms}
            row |= {f"{ours} {key}": results[ours][0][key] for key in ("dispatches", "arena_bytes")}

    @functools.cached_property
    def ceilings(self) -> Result:
        with self.row("ceilings", "measured") as row:
            row |= self.seen(engines.script("run_ceilings.py", BENCH_SECONDS="0.2")[0])
        return row

    def profile(self, bamako: Bamako, row: Result) -> None:
        """A layer's floor is the largest of its arithmetic, its traffic and one launch."""
        peak, layers = self.ceilings, bamako.layers(self.mode)
        if not peak:
            raise Failure("the device's ceilings are not known")
        for layer in layers:
            bounds = layer["operations"] / peak["gflops"] / 1e6, layer["bytes"] / peak["gbps"] / 1e6
            layer["floor_ms"] = max(*bounds, peak["launch_ms"])
        ms, floor = self.seen(bamako.bench(self.mode))["median_ms"], sum(layer["floor_ms"] for layer in layers)
        row |= {"ms": ms, "layers ms": sum(layer["mean_ms"] for layer in layers), "floor ms": floor}
        row |= {"ms / floor": ms / floor, "layers": layers}

    def floor(self, name: str, row: Result) -> None:
        self.profile(self.bamako(self.model(name), self.mode, row), row)

    def cold(self, name: str, row: Result) -> None:
        bamako = self.bamako(self.model(name), "none", row)
        with tempfile.TemporaryDirectory() as caches:
            result = self.seen(bamako.bench("none", 1, **engines.caches_in(caches)))
        row |= {"bamako s": result["first_result_ms"] / 1e3, "programs built": result["programs_built"]}
        if "acl" in self.args.against:
            with tempfile.TemporaryDirectory() as caches:
                acl = engines.acl(self.args.peers, bamako.model, False, BENCH_SECONDS="0", **engines.caches_in(caches))
            row |= {"acl s": acl["first_result_s"], "acl / bamako": acl["first_result_s"] / row["bamako s"]}

    def rapid(self, name: str, row: Result) -> None:
        row["ms"] = self.seen(self.bamako(self.model(name), "rapid", row).bench("rapid"))["median_ms"]

    @functools.cached_property
    def clblast(self) -> dict[str, Result]:
        libraries = f"{self.args.peers}/lib:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")
        lines = engines.script("run_clblast.py", *self.args.shapes, LD_LIBRARY_PATH=libraries, BENCH_SECONDS="0.2")
        return {line["model"]: self.seen(line) for line in lines}

    def sgemm(self, shape: str, row: Result) -> None:
        bamako = self.bamako(self.model(shape), self.mode, row)
        ours = self.seen(bamako.bench(self.mode))
        ours["device_ms"] = sum(layer["mean_ms"] for layer in bamako.layers(self.mode))
        m, n, k = map(int, shape.split("x"))
        row |= {"bamako GFLOP/s": 2e-6 * m * n * k / ours["device_ms"], "bamako round trip ms": ours["median_ms"]}
        if "clblast" in self.args.against:
            peer = engines.checked(self.clblast[shape])
            row |= {"clblast GFLOP/s": 2e-6 * m * n * k / peer["device_ms"], "clblast round trip ms": peer["median_ms"]}
            row["clblast / bamako, on the device"] = peer["device_ms"] / ours["device_ms"]
            row["clblast / bamako, round trip"] = peer["median_ms"] / ours["median_ms"]

    def other(self, name: str, row: Result) -> None:
        case = next((case for case in self.args.case if case.name == name), None)
        model, precision = (next(case.glob("model.*")), "f32") if case else (self.model("mobilenet_v2"), "f16")
        row["untuned ms"] = self.bamako(model, "none", row, precision).bench("none")["median_ms"]
        self.profile(self.bamako(model, self.mode, row, precision), row)

    def run(self) -> None:
        models, others = self.args.models, ["mobilenet_v2, fp16", *(case.name for case in self.args.case)]
        sections = {
            "networks": (self.network, models),
            "floor": (self.floor, models),
            "cold": (self.cold, models),
            "rapid": (self.rapid, models),
            "sgemm": (self.sgemm, self.args.shapes),
            "others": (self.other, others),
        }
        for section in self.args.sections:
            measure, names = sections[section]
            for name in names:
                with self.row(section, name) as row:
                    measure(name, row)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bamako", type=Path, required=True, help="the command")
    parser.add_argument("--peers", type=Path, required=True, help="the folder that setup.sh made")
    parser.add_argument("--output", type=Path, default=Path("target/benchmark"), help="for result.json and chart.svg")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--models", nargs="+", choices=NETWORKS, default=NETWORKS)
    parser.add_argument("--shapes", nargs="+", default=SHAPES, metavar="MxNxK")
    peers = ["acl", "pytorch-cuda", "clblast"]
    parser.add_argument("--against", nargs="*", choices=peers, default=peers)
    parser.add_argument("--case", action="append", type=Path, default=[], help="a case folder, as for run_cases.py")
    parser.add_argument("--tune", choices=["none", "rapid", "normal", "exhaustive"], default="normal")
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    args.bamako, args.peers = args.bamako.resolve(), args.peers.resolve()
    for path in (args.bamako, args.peers / "acl", *(case / "case.json" for case in args.case)):
        if not path.exists():
            parser.error(f"{path} does not exist")
    return args


def main() -> None:
    args = parse_arguments()
    args.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        os.environ.pop("POCL_WORK_GROUP_SPECIALIZATION", None)
        os.environ["BAMAKO_CACHE_DIR"] = f"{work}/cache"
        if ON_NVIDIA:
            # Containers often have NVIDIA's driver without its registration, and without an OpenCL loader.
            Path(work, "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
            os.environ.pop("OCL_ICD_FILENAMES", None)
            os.environ["OCL_ICD_VENDORS"] = work
            os.environ["LD_LIBRARY_PATH"] = f"{os.environ.get('LD_LIBRARY_PATH', '')}:{args.peers}/lib".lstrip(":")
        benchmark = Benchmark(args, Path(work))
        benchmark.run()
    result = benchmark.result
    print(report.tables(result))
    if "networks" in result["sections"] and result["devices"]:
        report.chart(result, args.output / "chart.svg")
    sys.exit(1 if result["failures"] else 0)


if __name__ == "__main__":
    main()
