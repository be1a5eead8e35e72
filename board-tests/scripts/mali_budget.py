#!/usr/bin/env python3
"""Fails if a network's modelled clocks on a G610 have grown by 3% over the figures in mali_budget.json.

Each plan is named for its entry there, as resnet18-f16.plan is. Both load rules are checked, with the cost of the
launches. Another version of Mesa writes other code, so it only gets a report. The figures are never times.
"""

import argparse
import json
import sys
from pathlib import Path

from mali import MaliError
from mali.compiler import Compiler
from mali.plan import read_steps
from mali.python import restart_with_numpy

restart_with_numpy()
from mali.cost import RULES, model_steps, totals, with_launches  # noqa: E402

BUDGET = Path(__file__).resolve().with_suffix(".json")
MOST_GROWTH = 0.03

Figures = dict[str, dict[str, int]]


def compare(present: Figures, kept: Figures, release: Figures) -> list[str]:
    """Prints a table, and returns the figures that have grown too much."""
    grown = []
    width = max(map(len, present))
    print("Thousands of modelled clocks on a G610, launches included. They are not times.")
    print(f"{'plan':{width}}  rule         now        kept  change     release  release / now")
    for name, figures in present.items():
        for rule in RULES:
            now, budget = with_launches(figures, rule), with_launches(kept[name], rule)
            row = f"{name:{width}}  {rule}  {now / 1000:9.0f}  {budget / 1000:10.0f}  {now / budget - 1:+6.1%}"
            if name in release:
                released = with_launches(release[name], rule)
                row += f"  {released / 1000:10.0f}  {released / now:13.2f}"
            print(row)
            if now >= budget * (1 + MOST_GROWTH):
                grown.append(f"{name} has grown by {now / budget - 1:.1%} under the {rule} rule")
    return grown


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("plans", type=Path, nargs="+", metavar="PLAN")
    parser.add_argument("--rewrite", action="store_true", help="keep these plans' figures instead of checking them")
    args = parser.parse_args()
    try:
        compiler = Compiler("g610")
        present = {plan.stem: totals(model_steps(read_steps(plan), compiler)) for plan in args.plans}
    except (MaliError, OSError) as error:
        sys.exit(f"error: {error}")

    budget = json.loads(BUDGET.read_text())
    if args.rewrite:
        budget["kept"] = {"mesa": compiler.version, "plans": present}
        BUDGET.write_text(json.dumps(budget, indent=2) + "\n")
    kept = budget["kept"]
    if unmatched := present.keys() ^ kept["plans"].keys():
        sys.exit(f"error: each figure needs a plan, and each plan a figure: {', '.join(sorted(unmatched))}")
    grown = compare(present, kept["plans"], budget["release"]["plans"])
    if kept["mesa"] != compiler.version:
        print(f"Not checked: the figures were kept with Mesa {kept['mesa']}, and this is {compiler.version}.")
    elif grown:
        sys.exit("\n".join(f"error: {fault}" for fault in grown))


if __name__ == "__main__":
    main()
