"""How to run each engine once. Every timing comes with a checked answer."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent
ON_NVIDIA = Path("/dev/nvidiactl").exists()
FP32_TOLERANCE, FP16_TOLERANCE = 1e-4, 2e-2

Result = dict[str, Any]


class Failure(Exception):
    """An engine failed, or gave a wrong answer."""


def run(*command: object, **environment: str) -> str:
    """Its output. BENCH_TIME_LIMIT, in seconds, keeps an engine that hangs from stopping the others."""
    words, limit = list(map(str, command)), float(os.environ.get("BENCH_TIME_LIMIT", 0)) or None
    try:
        done = subprocess.run(
            words, capture_output=True, text=True, errors="replace", env=os.environ | environment, timeout=limit
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"no answer within {limit} s") from None
    if done.returncode:
        raise Failure(f"exit status {done.returncode}: {(done.stdout + done.stderr).strip()[-400:]}")
    return done.stdout


def script(name: str, *arguments: object, **environment: str) -> list[Result]:
    lines = run(sys.executable, HERE / name, *arguments, **environment).splitlines()
    return [json.loads(line) for line in lines if line.startswith("{")]


def search_path(variable: str, first: Path) -> dict[str, str]:
    """The environment variable with one more folder in front."""
    return {variable: f"{first}:{os.environ.get(variable, '')}".rstrip(":")}


def checked(result: Result, tolerance: float = FP32_TOLERANCE) -> Result:
    if not result["rel_l2_err"] <= tolerance:
        raise Failure(f"wrong answer, relative error {result['rel_l2_err']:.2g}")
    return result


def caches_in(folder: str) -> dict[str, str]:
    """Moves Bamako's cache and the drivers' own."""
    return {name: f"{folder}/{name}" for name in ("BAMAKO_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR")}


@dataclass(frozen=True)
class Bamako:
    """The `bamako` command on one model: a generated one, or that of a case folder."""

    program: Path
    model: Path
    # For its tuning files and plans.
    work: Path
    precision: str = "f32"
    api: str = "opencl"

    @property
    def is_case(self) -> bool:
        return self.model.with_name("case.json").exists()

    def options(self, mode: str) -> list[str]:
        tuning = self.work / f"{self.model.parent.name}-{self.model.stem}-{self.precision}-{mode}.tuning"
        # A released command has no such option.
        api = [] if self.api == "opencl" else ["--api", self.api]
        return [*api, "--precision", self.precision, *([] if mode == "none" else ["--tuning", str(tuning)])]

    def call(self, verb: str, mode: str, *more: object, **environment: str) -> str:
        inputs = sorted(self.model.parent.glob("input_?.npy")) if self.is_case else [self.model.with_suffix(".npy")]
        given = [word for path in inputs for word in ("--input", path)]
        return run(self.program, verb, self.model, *given, *self.options(mode), *more, **environment)

    def compiled_for(self, target: str) -> "Bamako":
        """The same on the plan for a Mali. It lies beside the model, and so has the same input and answer."""
        plan = self.model.with_suffix(".plan")
        run(self.program, "compile", self.model, *self.options("none"), "--target", target, "--output", plan)
        return replace(self, model=plan)

    def tune(self, mode: str) -> float:
        """The seconds that tuning takes, with every cache empty."""
        with tempfile.TemporaryDirectory() as caches:
            start = time.perf_counter()
            self.call("tune", mode, "--tune", mode, **caches_in(caches))
            return time.perf_counter() - start

    def check(self, mode: str) -> None:
        if self.is_case:
            options = f"--options={shlex.join(self.options(mode))}"
            judge = HERE.parent / "scripts/run_cases.py"
            run(sys.executable, judge, self.model.parent, "--bamako", self.program, "--at-least", 1, options)
            return
        with tempfile.TemporaryDirectory() as outputs:
            self.call("run", mode, "--output-dir", outputs)
            got = np.load(Path(outputs, "output_0.npy")).ravel()
        want = np.fromfile(self.model.with_suffix(".ref.bin"), np.float32)
        error = float(np.linalg.norm(got - want) / np.linalg.norm(want))
        checked({"rel_l2_err": error}, FP32_TOLERANCE if self.precision == "f32" else FP16_TOLERANCE)

    def bench(self, mode: str, runs: int = 300 if ON_NVIDIA else 10, **environment: str) -> Result:
        return dict(json.loads(self.call("bench", mode, "--json", "--runs", runs, **environment)))

    def device_time(self, mode: str, runs: int = 50 if ON_NVIDIA else 3) -> Result:
        return dict(json.loads(self.call("bench", mode, "--json", "--device-time", "--runs", runs)))

    def layers(self, mode: str) -> list[Result]:
        return list(json.loads(self.call("profile", mode, "--json"))["layers"])


def acl(peers: Path, model: Path, tuned: bool = True, resident: bool = False, **environment: str) -> Result:
    # Its tuner fails on the ResNets through this runner, and the G710's rules do not compile on PoCL.
    options = ["target=g710"] if ON_NVIDIA else []
    options += ["resident"] if resident else []
    tuner = ["tune=exhaustive", f"tuner_file={model.with_suffix('.csv')}"]

    def once(*more: str) -> Result:
        output = run(peers / "acl", model, "uniform", *options, *more, **environment)
        return checked(json.loads(output.splitlines()[-1])) | {"tuned": bool(more)}

    if ON_NVIDIA and tuned and "mobilenet" in model.name:
        # It fails now and then on the others too. The result says which it was.
        with contextlib.suppress(Failure):
            return once(*tuner)
    return once()


def acl_without_upload(peers: Path, model: Path) -> Result:
    """Untuned. The wall clock stands in for the device's, and includes reading the scores back."""
    result = acl(peers, model, tuned=False, resident=True)
    return result | {"device_ms": result["median_ms"]}


def ncnn(peers: Path, model: Path, work: Path) -> Result:
    site = work / "ncnn"
    if not site.exists():
        wheel = next(peers.glob(f"ncnn-*-cp3{sys.version_info.minor}-*.whl"), None)
        if not wheel:
            raise Failure(f"{peers} has no ncnn wheel for Python 3.{sys.version_info.minor}")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
    paths = search_path("PYTHONPATH", site) | search_path("LD_LIBRARY_PATH", peers / "vulkan")
    return checked(script("run_ncnn.py", model, **paths)[-1])


def pytorch(model: Path) -> Result:
    return checked(script("run_torch.py", model)[-1])
