#!/usr/bin/env python3
"""Times Bamako beside its peers on one device, checking every answer. run.sh sets everything up and calls this.

sections:
  networks   fp32, tuned and untuned, in interleaved rounds with Arm Compute Library and PyTorch; the tuning time
  filled     a batch that fills a large GPU as one frame fills a Mali, without transfers; also ncnn and a G610's plan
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

CLASSIFIERS = ["mobilenet_v1", "mobilenet_v2", "resnet18", "resnet50"]
NETWORKS = [*CLASSIFIERS, "detector"]
SHAPES = ["1024x1024x1024", "12544x64x147", "3136x64x576", "196x256x2304", "49x1280x320"]
SECTIONS = ["networks", "filled", "floor", "cold", "rapid", "sgemm", "others"]
OURS = ["g610", "untuned", "tuned"]
PEERS = ["acl", "ncnn", "pytorch-cuda", "clblast"]
# A frame of the detector has the pixels of about this many of a classifier's.
DETECTOR_FRAME = 8

Runners = dict[str, Callable[[], Result]]


def compare(results: dict[str, list[Result]], key: str) -> Result:
    """Each engine's median over its rounds, and the others' times as multiples of Bamako's."""
    ms = {label: statistics.median(one[key] for one in found) for label, found in results.items()}
    row = {f"{label} ms": value for label, value in ms.items()}
    for ours in (label for label in ms if label.startswith("bamako")):
        others = [*PEERS, ours.replace("bamako", "baseline")]
        row |= {f"{other} / {ours}": ms[other] / ms[ours] for other in others if other in ms}
        row |= {f"{ours} {count}": results[ours][0][count] for count in ("dispatches", "arena_bytes")}
    return row


class Benchmark:
    def __init__(self, args: argparse.Namespace, work: Path) -> None:
        self.args, self.work, self.mode = args, work, args.tune
        self.result: Result = {"tune": args.tune, "devices": [], "sections": {}, "failures": []}
        self.tuning_seconds: dict[tuple[Bamako, str], float] = {}

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        try:
            yield
        # The last three come of a missing program, or of output that is not what it should be.
        except (Failure, OSError, LookupError, ValueError) as why:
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

    def model(self, name: str, batch: int = 1) -> Path:
        path = self.work / f"batch-{batch}" / f"{name}.onnx"
        if not path.exists():
            engines.script("make_models.py", path.parent, name, "--batch", batch)
            if name in CLASSIFIERS:
                engines.script("flatten_onnx.py", path)
        return path

    def bamako(self, model: Path, mode: str, row: Result, precision: str = "f32", baseline: bool = False) -> Bamako:
        """Tunes and checks a model, once for all sections."""
        program, work = (self.args.baseline, self.work / "baseline") if baseline else (self.args.bamako, self.work)
        work.mkdir(exist_ok=True)
        bamako = Bamako(program, model, work, precision)
        if (bamako, mode) not in self.tuning_seconds:
            seconds = 0 if mode == "none" else bamako.tune(mode)
            bamako.check(mode)
            self.tuning_seconds[bamako, mode] = seconds
        if mode != "none":
            row[f"{'baseline ' if baseline else ''}{mode} tuning s"] = self.tuning_seconds[bamako, mode]
        return bamako

    def modes(self) -> dict[str, str]:
        """The tuning modes that are asked for, by the ending of their labels."""
        modes = {"-untuned": "none"} if "untuned" in self.args.ours else {}
        return modes | ({"": self.mode} if "tuned" in self.args.ours and self.mode != "none" else {})

    def can_run(self, peer: str, name: str) -> bool:
        """Whether a peer is asked for, and has a runner for this network on this machine."""
        if peer == "pytorch-cuda" and not (ON_NVIDIA and importlib.util.find_spec("torch")):
            return False
        return peer in self.args.against and (peer != "acl" or name in CLASSIFIERS)

    def interleave(self, name: str, runners: Runners, key: str) -> dict[str, list[Result]]:
        """Gives each engine a turn in each round, so that a drift of the machine's speed reaches all alike."""
        results: dict[str, list[Result]] = {}
        for done in range(self.args.rounds):
            for label, runner in runners.items():
                has_failed = len(results.get(label, [])) < done
                if has_failed or label in PEERS and done >= (self.args.peer_rounds or self.args.rounds):
                    continue
                with self.attempt(f"{name}, {label}"):
                    result = self.seen(runner())
                    print(f"  {name}, {label}: {result[key]:.4g} ms", file=sys.stderr, flush=True)
                    results.setdefault(label, []).append(result)
        return results

    def network(self, name: str, row: Result) -> None:
        model = self.model(name)
        runners: Runners = {}
        for ending, mode in self.modes().items():
            for command in ["bamako", "baseline"] if self.args.baseline else ["bamako"]:
                with self.attempt(f"{name}, {command}{ending}"):
                    bamako = self.bamako(model, mode, row, baseline=command == "baseline")
                    runners[command + ending] = functools.partial(bamako.bench, mode)
        if self.can_run("acl", name):
            runners["acl"] = lambda: engines.acl(self.args.peers, model)
        if self.can_run("pytorch-cuda", name):
            runners["pytorch-cuda"] = lambda: engines.pytorch(model)
        results = self.interleave(name, runners, "median_ms")
        row |= compare(results, "median_ms")
        row |= {"acl tuned": all(one["tuned"] for one in results["acl"])} if "acl" in results else {}

    def filled(self, name: str, row: Result) -> None:
        row["batch"] = self.args.batch if name in CLASSIFIERS else max(1, self.args.batch // DETECTOR_FRAME)
        model, peers = self.model(name, row["batch"]), self.args.peers
        runners: Runners = {}
        if "g610" in self.args.ours:
            with self.attempt(f"{name}, bamako-g610"):
                plan = Bamako(self.args.bamako, model, self.work).compiled_for("g610")
                plan.check("none")
                runners["bamako-g610"] = functools.partial(plan.device_time, "none")
        for ending, mode in self.modes().items():
            with self.attempt(f"{name}, bamako{ending}"):
                runners[f"bamako{ending}"] = functools.partial(self.bamako(model, mode, row).device_time, mode)
        others: Runners = {
            "acl": lambda: engines.acl_without_upload(peers, model),
            "ncnn": lambda: engines.ncnn(peers, model, self.work),
            "pytorch-cuda": lambda: engines.pytorch(model),
        }
        runners |= {peer: runner for peer, runner in others.items() if self.can_run(peer, name)}
        row |= compare(self.interleave(name, runners, "device_ms"), "device_ms")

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
        if self.can_run("acl", name):
            with tempfile.TemporaryDirectory() as caches:
                environment = engines.caches_in(caches) | {"BENCH_SECONDS": "0"}
                acl = engines.acl(self.args.peers, bamako.model, tuned=False, resident=False, **environment)
            row |= {"acl s": acl["first_result_s"], "acl / bamako": acl["first_result_s"] / row["bamako s"]}

    def rapid(self, name: str, row: Result) -> None:
        row["ms"] = self.seen(self.bamako(self.model(name), "rapid", row).bench("rapid"))["median_ms"]

    @functools.cached_property
    def clblast(self) -> dict[str, Result]:
        libraries = engines.search_path("LD_LIBRARY_PATH", self.args.peers / "lib")
        lines = engines.script("run_clblast.py", *self.args.shapes, **libraries, BENCH_SECONDS="0.2")
        return {line["model"]: self.seen(line) for line in lines}

    def sgemm(self, shape: str, row: Result) -> None:
        bamako = self.bamako(self.model(shape), self.mode, row)
        ours = self.seen(bamako.bench(self.mode))
        if self.args.baseline:
            with self.attempt(f"{shape}, baseline"):
                baseline = self.bamako(bamako.model, self.mode, row, baseline=True)
                row["baseline round trip ms"] = baseline.bench(self.mode)["median_ms"]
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
            "filled": (self.filled, models),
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
    parser.add_argument("--baseline", type=Path, help="another build of the command, for `networks` and `sgemm`")
    parser.add_argument("--peers", type=Path, required=True, help="the folder that setup.sh made")
    parser.add_argument("--output", type=Path, default=Path("target/benchmark"), help="for result.json and chart.svg")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--models", nargs="+", choices=NETWORKS, default=NETWORKS)
    parser.add_argument("--shapes", nargs="+", default=SHAPES, metavar="MxNxK")
    parser.add_argument("--ours", nargs="*", choices=OURS, default=OURS, help="in `networks` and `filled`")
    parser.add_argument("--against", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--batch", type=int, default=24, help="a classifier's frames in `filled`")
    parser.add_argument("--case", action="append", type=Path, default=[], help="a case folder, as for run_cases.py")
    parser.add_argument("--tune", choices=["none", "rapid", "normal", "exhaustive"], default="normal")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--peer-rounds", type=int, help="runs the peers in only this many of the rounds")
    args = parser.parse_args()
    args.bamako, args.peers = args.bamako.resolve(), args.peers.resolve()
    args.baseline = args.baseline and args.baseline.resolve()
    for path in (args.bamako, args.baseline, args.peers / "acl", *(case / "case.json" for case in args.case)):
        if path and not path.exists():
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
