#!/usr/bin/env python3
"""Reports on each kernel that plans launch or a command builds, on Mesa's Mali compiler, and fails if one spills.

Plans can be checked with Debian's arm64 build of Mesa too, which is what a board runs:
    mali_check.py --gpu g52 --debian --plan first.plan second.plan

Nothing executes there, so a command must not check results. It must build from source, one program at a time:
    mali_check.py --gpu g610 -- target/release/bamako bench model.tflite --runs 1 --no-cache

The loop is the innermost one with the most multiply-adds and dot products. It is read from Valhall's disassembly,
so Bifrost GPUs such as the G52 have none.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from mali import MaliError
from mali.compiler import Compiler, lab
from mali.plan import read_steps

GPUS = ["t860", "g31", "g52", "g57", "g72", "g76", "g310", "g610", "g720"]
ENTRY = re.compile(r"impl __wrapped_(\w+) \{")
STATISTICS = re.compile(
    r"shader: (\d+) instrs, .* (\d+) threads, .* (\d+):\d+ spills:fills, (\d+) spill cost, (\d+) registers used"
)
# The final listing is indented by three spaces, and shows an instruction that it cannot decode as just those.
INSTRUCTION = re.compile(r"   (?:[A-Z]|$)")
BACK_BRANCH = re.compile(r"BRANCHZ.*offset:-(\d+)")
MULTIPLY_ADD = re.compile(r"\s*(?:FMA|IDP|IDPADD)\.")


@dataclass
class Kernel:
    name: str
    instructions: int
    registers: int
    full_occupancy: bool
    spills: int
    # Also above 0 for a private array that stays in memory, which `spills` does not count.
    spill_cost: int
    loop_instructions: int
    loop_multiply_adds: int

    @property
    def share(self) -> float:
        return self.loop_multiply_adds / max(self.loop_instructions, 1)


def main_loop(code: list[str]) -> tuple[int, int]:
    """The length and the multiply-adds of the innermost loop that has the most of them."""
    branches = ((index + 1, BACK_BRANCH.search(line)) for index, line in enumerate(code))
    # A `continue` branches back too: a loop ends at the last branch to its head.
    loops = {end - int(branch[1]): end for end, branch in branches if branch}

    def work(start: int) -> int:
        return sum(bool(MULTIPLY_ADD.match(line)) for line in code[start : loops[start]])

    innermost = [start for start, end in loops.items() if not any(start < other < end for other in loops)]
    best = max(innermost, key=work, default=None)
    return (0, 0) if best is None else (loops[best] - best, work(best))


def compilations(lines: Iterable[str], tail: deque[str]) -> Iterator[Kernel]:
    """Each compilation in the compiler's log. `tail` keeps what follows the last."""
    name, code = "", list[str]()
    for line in lines:
        tail.append(line)
        if entry := ENTRY.match(line):
            name, code = entry[1], []
        elif INSTRUCTION.match(line):
            code.append(line)
        elif statistics := STATISTICS.search(line):
            instructions, threads, spills, spill_cost, registers = map(int, statistics.groups())
            if name:
                yield Kernel(name, instructions, registers, threads > 1, spills, spill_cost, *main_loop(code))
            name = ""
            tail.clear()


def kernels(compiled: list[Kernel]) -> list[Kernel]:
    """Mesa compiles each kernel twice. The second is for launches without offsets, and is the one reported."""
    found: list[Kernel] = []
    while compiled:
        first = compiled.pop(0)
        kernel = compiled.pop(0) if compiled and compiled[0].name == first.name else first
        if kernel not in found:
            found.append(kernel)
    return sorted(found, key=lambda kernel: kernel.name)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gpu", default="g610", choices=GPUS)
    parser.add_argument("--main", metavar="REGEX", help="kernels whose loop must reach --share")
    parser.add_argument("--share", type=float, default=0.65, help="of multiply-adds in those loops (default 0.65)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the table there too")
    parser.add_argument("--log", type=Path, metavar="FILE", help="keep the compiler's output, with the disassembly")
    parser.add_argument("--plan", type=Path, nargs="+", help="check the kernels that these plans launch")
    parser.add_argument("--debian", action="store_true", help="build the plans with Debian's arm64 Mesa, under qemu")
    parser.add_argument("command", nargs="*")
    args = parser.parse_args()
    if bool(args.plan) == bool(args.command):
        parser.error("give either --plan or a command")
    if args.debian and (not args.plan or args.gpu not in ("g52", "g57", "g610")):
        parser.error("--debian needs --plan, and a G52, G57 or G610")
    return args


def built_by_command(args: argparse.Namespace) -> tuple[list[Kernel], list[str]]:
    """The kernels, and what went wrong with the command."""
    environment = os.environ | {"BIFROST_MESA_DEBUG": "shaders,shaderdb"}
    command, tail = [lab("mali") / "run", args.gpu, *args.command], deque[str](maxlen=30)
    with (
        open(args.log or os.devnull, "w") as log,
        subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, errors="replace") as process,
    ):
        assert process.stderr
        found = kernels(list(compilations((line for line in process.stderr if log.write(line)), tail)))
    faults = [] if found else ["no kernel was compiled; was a program cache in use?"]
    faults += [f"the command ended with status {process.returncode}:\n{''.join(tail)}"] if process.returncode else []
    return found, faults


def launched_by_plans(args: argparse.Namespace) -> tuple[list[Kernel], list[str]]:
    """The kernels, each named with the first step that launches it, and the plans that launch nothing."""
    places, faults = {}, []
    for plan in args.plan:
        launches = [(index, step.launch) for index, step in enumerate(read_steps(plan)) if step.launch]
        faults += [] if launches else [f"{plan} launches no kernel"]
        for index, launch in launches:
            if launch not in places:
                places[launch] = f"{launch.kernel.name} ({plan.name}, step {index})"
    names: dict[str, str] = {}
    for launch, listing in Compiler(args.gpu, args.debian).listings(places).items():
        names.setdefault(listing, places[launch])
    if args.log:
        args.log.write_text("".join(names))
    found = []
    for listing, name in names.items():
        (kernel,) = compilations(listing.splitlines(), deque(maxlen=0))
        found.append(replace(kernel, name=name))
    return found, faults


def main() -> None:
    args = parse_arguments()
    try:
        found, faults = launched_by_plans(args) if args.plan else built_by_command(args)
    except (MaliError, OSError) as error:
        sys.exit(f"error: {error}")

    width = max((len(kernel.name) for kernel in found), default=6)
    print(f"{'kernel':{width}}  instructions  registers  occupancy  spills  spill cost  multiply-adds in the loop")
    for k in found:
        loop = f"{k.share:4.0%} ({k.loop_multiply_adds} of {k.loop_instructions})" if k.loop_instructions else "   -"
        occupancy = "full" if k.full_occupancy else "half"
        counts = f"{k.instructions:12}  {k.registers:9}  {occupancy:>9}  {k.spills:6}  {k.spill_cost:10}"
        print(f"{k.name:{width}}  {counts}  {loop}")
    if args.json:
        args.json.write_text(json.dumps([asdict(kernel) for kernel in found], indent=1))

    faults += [f"{kernel.name} spills" for kernel in found if kernel.spills or kernel.spill_cost]
    if args.main:
        chosen = [kernel for kernel in found if re.search(args.main, kernel.name)]
        faults += [f"{k.name} has {k.share:.0%} multiply-adds in its loop" for k in chosen if k.share < args.share]
        faults += [] if chosen else [f"no kernel matches {args.main}"]
    sys.exit("\n".join(f"error: {fault}" for fault in faults) or 0)


if __name__ == "__main__":
    main()
