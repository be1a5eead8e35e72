#!/usr/bin/env python3
"""Reports on each kernel that plans launch or a command builds, on Mesa's Mali compiler, and fails if one spills.

It also fails if the compiler logs a fault. On Midgard, where spills are usual, it fails only then. --faults-only looks
for nothing else on any GPU, and is quicker since it asks for no listings.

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
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import NoReturn

from mali import MaliError
from mali.compiler import DEBUG_VARIABLES, WITH_LISTINGS, Compiler, lab
from mali.faults import logged_faults
from mali.plan import read_steps

MIDGARD = "t860"
GPUS = [MIDGARD, "g31", "g52", "g57", "g72", "g76", "g310", "g610", "g720"]
ENTRY = re.compile(r"impl __wrapped_(\w+) \{")
STATISTICS = re.compile(
    r"shader: (?P<instructions>\d+) instrs, .* (?P<threads>\d+) threads, .* (?P<spills>\d+):\d+ spills:fills, "
    r"(?P<spill_cost>\d+) spill cost, (?P<registers>\d+) registers used"
)
MIDGARD_STATISTICS = re.compile(
    r"shader: (?P<instructions>\d+) inst, .* (?P<registers>\d+) registers, (?P<threads>\d+) threads, "
    r".* (?P<spills>\d+):\d+ spills:fills"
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
    faults: list[str] = field(default_factory=list)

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
    name, code, faults = "", list[str](), list[str]()
    for line in lines:
        tail.append(line)
        faults += logged_faults(line)
        if entry := ENTRY.search(line):
            name, code = entry[1], []
        elif INSTRUCTION.match(line):
            code.append(line)
        elif statistics := STATISTICS.search(line) or MIDGARD_STATISTICS.search(line):
            counts = {"spill_cost": 0} | {key: int(count) for key, count in statistics.groupdict().items()}
            most_threads = 4 if statistics.re is MIDGARD_STATISTICS else 2
            length, multiply_adds = main_loop(code)
            if name or faults:
                yield Kernel(
                    name or "a kernel of the driver",
                    full_occupancy=counts.pop("threads") >= most_threads,
                    loop_instructions=length,
                    loop_multiply_adds=multiply_adds,
                    faults=faults,
                    **counts,
                )
            name, faults = "", []
            tail.clear()


def kernels(compiled: list[Kernel]) -> list[Kernel]:
    """Mesa compiles each kernel twice. The second is for launches without offsets, and is the one reported."""
    found: list[Kernel] = []
    while compiled:
        first = compiled.pop(0)
        kernel = compiled.pop(0) if compiled and compiled[0].name == first.name else first
        kernel = replace(kernel, faults=sorted({*first.faults, *kernel.faults}))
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
    parser.add_argument("--faults-only", action="store_true", help="only look for faults that the compiler logs")
    parser.add_argument("command", nargs="*")
    args = parser.parse_args()
    if bool(args.plan) == bool(args.command):
        parser.error("give either --plan or a command")
    if args.debian and (not args.plan or args.gpu not in ("g52", "g57", "g610")):
        parser.error("--debian needs --plan, and a G52, G57 or G610")
    if args.faults_only and (args.plan or args.main or args.json or args.log):
        parser.error("--faults-only takes only --gpu and a command")
    return args


def faults_of_command(args: argparse.Namespace) -> list[str]:
    """What went wrong. Without listings no kernel is named, so a fault comes with the command's next line."""
    environment = os.environ | dict.fromkeys(DEBUG_VARIABLES, "shaderdb")
    command = [lab("mali") / "run", args.gpu, *args.command]
    result = subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    faults, pending, own_lines, compiled = list[str](), list[str](), list[str](), 0
    for line in [*result.stdout.splitlines(), "(the end of the output)"]:
        if logged := logged_faults(line):
            pending += logged
        elif STATISTICS.search(line) or MIDGARD_STATISTICS.search(line):
            compiled += 1
        else:
            faults += [f"{fault}, before: {line}" for fault in dict.fromkeys(pending)]
            own_lines.append(line)
            pending = []
    print(f"{compiled} compilations for {args.gpu}")
    return faults + command_faults(compiled > 0, result.returncode, "\n".join(own_lines[-30:]))


def command_faults(has_compiled: bool, status: int, last_lines: str) -> list[str]:
    faults = [] if has_compiled else ["no kernel was compiled; was a program cache in use?"]
    return faults + ([f"the command ended with status {status}:\n{last_lines}"] if status else [])


def built_by_command(args: argparse.Namespace) -> tuple[list[Kernel], list[str]]:
    """The kernels, and what went wrong with the command."""
    environment = os.environ | WITH_LISTINGS
    command, tail = [lab("mali") / "run", args.gpu, *args.command], deque[str](maxlen=30)
    with (
        open(args.log or os.devnull, "w") as log,
        subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, errors="replace") as process,
    ):
        assert process.stderr
        found = kernels(list(compilations((line for line in process.stderr if log.write(line)), tail)))
    return found, command_faults(bool(found), process.returncode, "".join(tail))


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


def end(faults: list[str]) -> NoReturn:
    sys.exit("\n".join(f"error: {fault}" for fault in faults) or 0)


def main() -> None:
    args = parse_arguments()
    try:
        if args.faults_only:
            end(faults_of_command(args))
        found, faults = launched_by_plans(args) if args.plan else built_by_command(args)
    except (MaliError, OSError) as error:
        sys.exit(f"error: {error}")

    width = max((len(kernel.name) for kernel in found), default=6)
    print(f"{'kernel':{width}}  instructions  registers  occupancy  spills  spill cost  multiply-adds in the loop")
    for k in found:
        loop = f"{k.share:4.0%} ({k.loop_multiply_adds} of {k.loop_instructions})" if k.loop_instructions else "   -"
        occupancy = "full" if k.full_occupancy else "reduced" if args.gpu == MIDGARD else "half"
        counts = f"{k.instructions:12}  {k.registers:9}  {occupancy:>9}  {k.spills:6}  {k.spill_cost:10}"
        print(f"{k.name:{width}}  {counts}  {loop}")
    if args.json:
        args.json.write_text(json.dumps([asdict(kernel) for kernel in found], indent=1))

    faults += [f"{kernel.name}: {fault}" for kernel in found for fault in kernel.faults]
    if args.gpu != MIDGARD:
        faults += [f"{kernel.name} spills" for kernel in found if kernel.spills or kernel.spill_cost]
    if args.main:
        chosen = [kernel for kernel in found if re.search(args.main, kernel.name)]
        faults += [f"{k.name} has {k.share:.0%} multiply-adds in its loop" for k in chosen if k.share < args.share]
        faults += [] if chosen else [f"no kernel matches {args.main}"]
    end(faults)


if __name__ == "__main__":
    main()
