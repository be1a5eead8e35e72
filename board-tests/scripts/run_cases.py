#!/usr/bin/env python3
"""Runs case folders through `bamako run`, and fails on any wrong answer or failure. Exit status 3 is only counted.

A case is a folder with model.onnx or model.tflite, input_N.npy, output_N.npy and case.json, which holds one tolerance:
rel_l2, max_abs, differing (a share of the elements), rtol with atol, or detections_above.
An options.txt holds further options for that case.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
UNSUPPORTED = 3


class Outcome(NamedTuple):
    case: str
    verdict: str
    reason: str = ""


def numbered(folder: Path, kind: str) -> list[Path]:
    return [folder / f"{kind}_{index}.npy" for index in range(len(list(folder.glob(f"{kind}_*.npy"))))]


def difference(got: Array, want: Array, tolerance: dict[str, float]) -> str | None:
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"{got.dtype}{list(got.shape)} instead of {want.dtype}{list(want.shape)}"
    got, want = got.astype(np.float64), want.astype(np.float64)
    if "rtol" in tolerance:
        far = np.count_nonzero(~np.isclose(got, want, tolerance["rtol"], tolerance["atol"], equal_nan=True))
        return f"{far} of {got.size} values differ" if far else None
    if tolerance.get("same_top") and got.argmax() != want.argmax():
        return f"the top class is {got.argmax()}, not {want.argmax()}"
    ((measure, limit),) = (entry for entry in tolerance.items() if entry[0] != "same_top")
    match measure:
        case "rel_l2":
            error = float(np.linalg.norm(got - want)) / max(float(np.linalg.norm(want)), 1e-30)
        case "max_abs":
            error = float(np.abs(got - want).max(initial=0))
        case "differing":
            error = float(np.mean(got != want))
        case _:
            raise ValueError(f"unknown tolerance {measure}")
    return None if error <= limit else f"{measure} is {error:.3g}, above {limit:.3g}"


def detections(outputs: list[Array], threshold: float) -> Array:
    """A (class, score, box) row for each confident detection, sorted so that ties do not matter."""
    boxes, classes, scores = (output[0] for output in outputs[:3])
    rows: Array = np.column_stack([classes, scores, boxes])[scores > threshold]
    return rows[np.lexsort(rows.round(2).T[::-1])]


def mismatch(case: Path, results: Path, tolerance: dict[str, float]) -> str | None:
    names = [path.name for path in numbered(case, "output")]
    if not names:
        return "the case has no expected output"
    try:
        got, want = ([np.load(folder / name) for name in names] for folder in (results, case))
    except (OSError, ValueError, EOFError) as error:
        return f"an output is missing or unreadable: {error}"
    if threshold := tolerance.get("detections_above"):
        return difference(detections(got, threshold), detections(want, threshold), {"max_abs": 0.01})
    for name, ours, theirs in zip(names, got, want, strict=True):
        if why := difference(ours, theirs, tolerance):
            return f"{name}: {why}"
    return None


def run_case(case: Path, args: argparse.Namespace) -> Outcome:
    model = case / ("model.onnx" if (case / "model.onnx").exists() else "model.tflite")
    command = [args.bamako, "run", str(model), *shlex.split(args.options)]
    command += [word for path in case.glob("options.txt") for word in shlex.split(path.read_text())]
    command += ["--device", args.device] if args.device else []
    command += [word for path in numbered(case, "input") for word in ("--input", str(path))]
    with tempfile.TemporaryDirectory() as results:
        try:
            command += ["--output-dir", results]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=args.timeout)
        except subprocess.TimeoutExpired:
            return Outcome(case.name, "failed", f"no result after {args.timeout} s")
        message = " ".join(done.stderr.replace(f"{case}{os.sep}", "").split())
        if done.returncode == UNSUPPORTED:
            return Outcome(case.name, "unsupported", message)
        if done.returncode:
            return Outcome(case.name, "failed", f"exit status {done.returncode}: {message}")
        why = mismatch(case, Path(results), args.tolerance or json.loads((case / "case.json").read_text()))
    return Outcome(case.name, "wrong", why) if why else Outcome(case.name, "passed")


def find_cases(args: argparse.Namespace) -> list[Path]:
    files = (file for folder in args.folders for glob in ("case.json", "*/case.json") for file in folder.glob(glob))
    cases = sorted(file.parent for file in files if re.search(args.filter, file.parent.name))
    return [case for case in cases if not (args.skip and re.search(args.skip, case.name))]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="cases, or folders of cases")
    parser.add_argument("--bamako", default=str(Path(__file__).resolve().parents[2] / "target/release/bamako"))
    parser.add_argument("--filter", default="", metavar="REGEX", help="only cases whose names match")
    parser.add_argument("--skip", metavar="REGEX", help="leave out cases whose names match, such as _expanded")
    parser.add_argument("--device", help="part of a device's name, or host")
    parser.add_argument("--options", default="", help="more for `bamako run`, as in --options='--precision f16'")
    parser.add_argument("--tolerance", type=json.loads, metavar="JSON", help="replaces each case.json")
    parser.add_argument("--at-least", type=int, default=0, metavar="N", help="fail unless this many pass")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--timeout", type=float, default=600, help="seconds for one case")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write each case's verdict and reason")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    if not (cases := find_cases(args)):
        sys.exit("error: no case was found")
    outcomes = []
    with ThreadPoolExecutor(args.jobs) as pool:
        for outcome in pool.map(lambda case: run_case(case, args), cases):
            outcomes.append(outcome)
            if outcome.verdict in ("wrong", "failed"):
                print(f"{outcome.verdict.upper()} {outcome.case}: {outcome.reason[:400]}", flush=True)
    if args.json:
        args.json.write_text(json.dumps([outcome._asdict() for outcome in outcomes], indent=1))

    # Without their numbers, the reasons of one operator's cases fall together.
    reasons = Counter(re.sub(r"\b\d+\b", "N", o.reason)[:200] for o in outcomes if o.verdict == "unsupported")
    for reason, count in reasons.most_common(40):
        print(f"{count:5} {reason}")
    counts = Counter(outcome.verdict for outcome in outcomes)
    verdicts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in ("passed", "unsupported", "wrong", "failed"))
    print(f"{len(cases)} cases: {verdicts}")
    if counts["passed"] < args.at_least:
        sys.exit(f"error: fewer than {args.at_least} cases passed")
    sys.exit(1 if counts["wrong"] or counts["failed"] else 0)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"error: {error}")
