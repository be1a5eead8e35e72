#!/usr/bin/env python3
"""Runs case folders through a plugin in its host, with the host's own kernels turned off. See run_cases.py for a case.

It fails on any wrong answer or failed run. A model that cannot be opened so is only counted. BAMAKO_LIBRARIES names the
folder of the plugins, which is otherwise target/release.
"""

import argparse
import importlib
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path
from types import ModuleType

import numpy as np
from run_cases import Outcome, find_cases, mismatch, numbered

HOSTS = {"tflite": "plugins.litert_host", "onnx": "plugins.onnx_host"}


def run_case(host: ModuleType, model: Path) -> Outcome:
    case = model.parent
    # The hosts raise classes of their own, which have no base but this one.
    try:
        opened = host.open_whole(model)
    except Exception as error:
        return Outcome(case.name, "refused", str(error))
    try:
        outputs = host.invoke(opened, [np.load(path) for path in numbered(case, "input")])
    except Exception as error:
        return Outcome(case.name, "failed", str(error))
    with tempfile.TemporaryDirectory() as results:
        for index, output in enumerate(outputs):
            np.save(Path(results) / f"output_{index}.npy", output)
        why = mismatch(case, Path(results), json.loads((case / "case.json").read_text()))
    return Outcome(case.name, "wrong", why) if why else Outcome(case.name, "passed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("format", choices=HOSTS, help="cases of the other format are left out")
    parser.add_argument("folders", nargs="+", type=Path, help="cases, or folders of cases")
    parser.add_argument("--filter", default="", metavar="REGEX", help="only cases whose names match")
    parser.add_argument("--skip", metavar="REGEX", help="leave out cases whose names match")
    parser.add_argument("--at-least", type=int, default=1, metavar="N", help="fail unless this many pass")
    parser.add_argument("--refusals", action="store_true", help="print why each refused case is refused")
    args = parser.parse_args()
    host, counts = importlib.import_module(HOSTS[args.format]), Counter[str]()
    for model in filter(Path.exists, (case / f"model.{args.format}" for case in find_cases(args))):
        case, verdict, reason = run_case(host, model)
        counts[verdict] += 1
        if verdict != "passed" and (verdict != "refused" or args.refusals):
            print(f"{verdict.upper()} {case}: {' '.join(reason.split())[:400]}", flush=True)
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in ("passed", "refused", "wrong", "failed")))
    if counts["passed"] < args.at_least:
        sys.exit(f"error: fewer than {args.at_least} cases passed")
    sys.exit(1 if counts["wrong"] or counts["failed"] else 0)


if __name__ == "__main__":
    main()
