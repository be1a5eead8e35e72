#!/usr/bin/env python3
"""Prints the modelled clocks of each launch of a plan on a Mali-G610 with four cores, and of the whole plan.

They are lower bounds from a model of Mesa's code, and never times. A launch takes the largest of its arithmetic, its
loads and stores, and its DRAM traffic. Two rules bracket the cost of a load: `lines` is a clock for each cache line
that a warp touches, and `bytes` also allows only 64 bytes a clock into registers. docs/testing.md has the details.
"""

import argparse
import json
import sys
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

from mali import MaliError
from mali.compiler import Compiler
from mali.plan import read_steps
from mali.python import restart_with_numpy

restart_with_numpy()
from mali.cost import LAUNCH_CLOCKS, RULES, Cost, model_steps, totals, with_launches  # noqa: E402

TERMS = ("arithmetic", "load_lines", "load_bytes", "dram", "lines", "bytes")
TERM_HEADINGS = "arithmetic  load lines  load bytes        DRAM       lines       bytes"
LAYER_WIDTH = 36


def terms(costs: list[Cost]) -> str:
    return "  ".join(f"{sum(getattr(cost, term) for cost in costs) / 1000:10.1f}" for term in TERMS)


def print_tables(costs: list[Cost], mesa: str) -> None:
    width = max(len(name) for name in ["kernel", *(cost.kernel for cost in costs)])
    print(f"Thousands of modelled clocks on a G610, from the code of Mesa {mesa}. They are not times.")
    print("FMA, CVT and SFU are the instructions of an average warp.\n")
    print(f"step  {'layer':{LAYER_WIDTH}}  {'kernel':{width}}  registers   warps    FMA    CVT    SFU  {TERM_HEADINGS}")
    by_kernel = defaultdict(list)
    for index, cost in enumerate(costs):
        names = f"{index:4}  {cost.layer[-LAYER_WIDTH:]:{LAYER_WIDTH}}  {cost.kernel:{width}}"
        if cost.on_host:
            print(f"{names}  on the host, and not counted")
            continue
        by_kernel[cost.kernel].append(cost)
        counts = f"{cost.registers:9} {cost.warps:7} {cost.fma:6.0f} {cost.cvt:6.0f} {cost.sfu:6.0f}"
        caveat = "  (the data decides a loop's length)" if cost.guessed_a_loop else ""
        print(f"{names}  {counts}  {terms([cost])}{caveat}")

    print(f"\n{'kernel':{width}}  launches  {TERM_HEADINGS}")
    rows = sorted(by_kernel.items(), key=lambda row: -totals(row[1])["bytes"])
    for kernel, launches in [*rows, ("all", [cost for cost in costs if not cost.on_host])]:
        print(f"{kernel:{width}}  {len(launches):8}  {terms(launches)}")
    by_lines, by_bytes = (with_launches(totals(costs), rule) / 1000 for rule in RULES)
    print(f"\nWith {LAUNCH_CLOCKS:,} clocks a launch: {by_lines:.1f} by lines, {by_bytes:.1f} by bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("plan", type=Path)
    parser.add_argument("--json", action="store_true", help="print JSON, in clocks")
    args = parser.parse_args()
    try:
        steps, compiler = read_steps(args.plan), Compiler("g610")
        costs = model_steps(steps, compiler)
    except (MaliError, OSError) as error:
        sys.exit(f"error: {error}")
    if args.json:
        rows = [asdict(cost) | {"lines": cost.lines, "bytes": cost.bytes} for cost in costs]
        print(json.dumps({**totals(costs), "mesa": compiler.version, "steps": rows}, indent=1))
    else:
        print_tables(costs, compiler.version)


if __name__ == "__main__":
    main()
