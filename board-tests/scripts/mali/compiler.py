"""Builds kernels with Mesa's Mali compiler, and keeps its listings in the user's cache folder."""

import gzip
import hashlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import MaliError
from .plan import Kernel, Launch

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bamako-lab/mali-listings"
CORES = len(os.sched_getaffinity(0))
END_OF_COMPILATION = re.compile(r"^\w+ shader: \d+ inst(?:rs)?, .*\n", re.MULTILINE)
# Mesa prints a listing if these variables ask for `shaders`, and statistics for `shaderdb`.
DEBUG_VARIABLES = ["BIFROST_MESA_DEBUG", "MIDGARD_MESA_DEBUG"]
WITH_LISTINGS = dict.fromkeys(DEBUG_VARIABLES, "shaders,shaderdb")


def lab(name: str) -> Path:
    """The folder of a tool of board-tests/lab, once it is installed."""
    result = subprocess.run([HERE.parents[1] / "lab/tool", name], capture_output=True, text=True)
    if result.returncode:
        raise MaliError(f"cannot install the lab's `{name}`:\n{result.stderr}")
    return Path(result.stdout.strip())


def isolated(kernel: Kernel) -> str:
    """The program's source, with macros that turn its other kernels into unused functions.

    Mesa compiles every kernel of a program, and its statistics do not say whose they are.
    """
    preprocess = ["gcc", "-E", "-P", "-w", "-x", "c", "-"]
    expanded = subprocess.run(preprocess, input=kernel.source, capture_output=True, text=True).stdout
    names = re.findall(r"\b(?:__)?kernel\s+(?:__attribute__\s*\(\(.*?\)\)\s*)*void\s+(\w+)", expanded)
    macros = [
        f"#define {name}(...) declared_{name}(void); static inline void unused_{name}(__VA_ARGS__)\n"
        for name in names
        if name != kernel.name
    ]
    return "".join(macros) + "#line 1\n" + kernel.source


class Compiler:
    """The lab's native build of Mesa, or Debian's arm64 build under qemu, for one GPU."""

    def __init__(self, gpu: str, debian: bool = False) -> None:
        self.gpu = gpu
        self.folder = lab("arm64" if debian else "mali")
        self.c_compiler = "aarch64-linux-gnu-gcc" if debian else "gcc"
        if debian:
            packages = (self.folder / "root/packages.txt").read_text()
            self.version = dict(line.split() for line in packages.splitlines())["mesa-opencl-icd"]
            self.identity = packages  # LLVM's version matters as much as Mesa's.
        else:
            self.version = (self.folder / "MESA_VERSION").read_text().strip()
            self.identity = self.version + (self.folder / ".done").read_text()

    def listings(self, launches: Iterable[Launch]) -> dict[Launch, str]:
        """What Mesa prints for the code that each launch runs, from its NIR to its statistics."""
        launches = list(launches)
        kernels = list(dict.fromkeys(launch.kernel for launch in launches))
        missing = [kernel for kernel in kernels if not self.cache_file(kernel).exists()]
        with ThreadPoolExecutor() as pool:
            list(pool.map(self.build, (missing[core::CORES] for core in range(min(CORES, len(missing))))))
        compilations = {kernel: self.compilations(kernel) for kernel in kernels}
        # Mesa compiles a kernel for any launch, and then again for launches without offsets.
        return {launch: compilations[launch.kernel][0 if any(launch.first_item) else -1] for launch in launches}

    def cache_file(self, kernel: Kernel) -> Path:
        key = repr((self.identity, self.gpu, kernel.source, kernel.options, kernel.name))
        return CACHE / f"{hashlib.sha256(key.encode()).hexdigest()}.gz"

    def compilations(self, kernel: Kernel) -> list[str]:
        log = gzip.decompress(self.cache_file(kernel).read_bytes()).decode(errors="replace")
        ends = [found.end() for found in END_OF_COMPILATION.finditer(log)]
        parts = [log[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        own = [part for part in parts if f"impl __wrapped_{kernel.name} {{" in part]
        if not own:
            raise MaliError(f"Mesa printed no listing for {kernel.name}")
        return own

    def build(self, kernels: list[Kernel]) -> None:
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            builder = Path(scratch, "build_programs")
            subprocess.run([self.c_compiler, HERE / "build_programs.c", "-o", builder, "-ldl"], check=True)
            logs = [Path(scratch, f"{index}.log") for index in range(len(kernels))]
            command: list[str | Path] = [self.folder / "run", self.gpu, builder]
            for kernel, log in zip(kernels, logs, strict=True):
                log.with_suffix(".cl").write_text(isolated(kernel))
                command += [log.with_suffix(".cl"), kernel.options, log]
            environment = os.environ | WITH_LISTINGS | {"MESA_SHADER_CACHE_DISABLE": "true"}
            result = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
            if result.returncode:
                started = [kernel.name for kernel, log in zip(kernels, logs, strict=True) if log.exists()]
                culprit = started[-1] if started else "anything"
                raise MaliError(
                    f"Mesa cannot build {culprit} (status {result.returncode}):\n{result.stdout}{result.stderr}"
                )
            for kernel, log in zip(kernels, logs, strict=True):
                # Renamed into place, so that another run never reads half a file.
                log.write_bytes(gzip.compress(log.read_bytes(), compresslevel=3))
                log.replace(self.cache_file(kernel))
