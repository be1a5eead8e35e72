#!/usr/bin/env python3
"""Builds OpenGL ES shaders with Mesa's Mali compiler, and fails if one has a fault or, except on Midgard, spills.

It takes the shaders that `bamako-board-tests --write-shaders` writes, and plans from `bamako compile --api gles`:
    mali_shaders.py --gpu g610 shaders/*.comp mobilenet.plan

The compiler is Debian's arm64 build, which is what a board runs. It runs under qemu, and executes nothing.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from mali import MaliError
from mali.compiler import CORES, HERE, lab
from mali.faults import logged_faults
from mali.plan import read_steps

MIDGARD = "t860"
STATISTICS = re.compile(
    r"shader: (?P<instructions>\d+) inst.* (?P<spills>\d+):\d+ spills:fills(?:, (?P<spill_cost>\d+) spill cost)?"
)
REGISTERS = re.compile(r"(\d+) registers")


@dataclass
class Shader:
    name: str
    # What the compiler printed for it.
    log: str

    def faults(self, gpu: str) -> list[str]:
        statistics = STATISTICS.search(self.log)
        if not statistics or "not linked" in self.log:
            return [f"it does not build:\n{self.log}"]
        # A private array that stays in memory has a cost, and counts as no spill.
        spills = int(statistics["spills"]) or int(statistics["spill_cost"] or 0)
        return logged_faults(self.log) + (["it spills"] if spills and gpu != MIDGARD else [])

    def row(self) -> str:
        statistics, registers = STATISTICS.search(self.log), REGISTERS.search(self.log)
        if not (statistics and registers):
            return f"{'':31}  {self.name}"
        return f"{statistics['instructions']:>12}  {registers[1]:>9}  {statistics['spills']:>6}  {self.name}"


def distinct_sources(paths: list[Path]) -> dict[str, str]:
    """Each source, with a name for the first place that has it."""
    names: dict[str, str] = {}
    for path in paths:
        if path.suffix != ".plan":
            names.setdefault(path.read_text(), path.stem)
            continue
        for index, step in enumerate(read_steps(path)):
            if step.launch:
                names.setdefault(step.launch.kernel.source, f"{step.launch.kernel.name} ({path.name}, step {index})")
    return names


def build(gpu: str, names: dict[str, str], scratch: Path) -> list[Shader]:
    builder, runner = scratch / "build_shaders", lab("mali-gles") / "run"
    subprocess.run(["aarch64-linux-gnu-gcc", HERE / "build_shaders.c", "-o", builder, "-ldl"], check=True)
    files = {scratch / f"{index}.comp": source for index, source in enumerate(names)}
    for path, source in files.items():
        path.write_text(source)

    def build_some(paths: list[Path]) -> list[Shader]:
        done = subprocess.run([runner, gpu, builder, *paths], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        before, *logs = done.stdout.decode(errors="replace").split("building: ")
        if done.returncode or f"Mali-{gpu.upper()}" not in before:
            culprit = names[files[paths[len(logs) - 1]]] if logs else "anything"
            raise MaliError(f"Mesa cannot build {culprit} (status {done.returncode}):\n{[before, *logs][-1]}")
        return [Shader(names[files[path]], log) for path, log in zip(paths, logs, strict=True)]

    with ThreadPoolExecutor() as pool:
        parts = pool.map(build_some, (list(files)[core::CORES] for core in range(CORES)))
        return sorted((shader for part in parts for shader in part), key=lambda shader: shader.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gpu", default="g610", choices=[MIDGARD, "g31", "g52", "g610"])
    parser.add_argument("--table", action="store_true", help="print each shader's instructions, registers and spills")
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            shaders = build(args.gpu, distinct_sources(args.files), Path(scratch))
    except (MaliError, OSError) as error:
        sys.exit(f"error: {error}")
    if args.table:
        print("instructions  registers  spills  shader", *(shader.row() for shader in shaders), sep="\n")
    print(f"{len(shaders)} shaders for {args.gpu}")
    faults = [f"error: {shader.name}: {fault}" for shader in shaders for fault in shader.faults(args.gpu)]
    sys.exit("\n".join(faults) or (0 if shaders else "error: there was no shader"))


if __name__ == "__main__":
    main()
