#!/usr/bin/env python3
"""Times a model in one plan with a bounded dimension, beside a plan of fixed size for each of several sizes."""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--bamako", required=True)
    parser.add_argument("--dim", default="sequence_length")
    parser.add_argument("--sizes", type=int, nargs="+", default=[16, 512], help="the largest is the bound")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    def bamako(*words: str | Path) -> str:
        return subprocess.run([args.bamako, *words], check=True, stdout=subprocess.PIPE, text=True).stdout

    with tempfile.TemporaryDirectory() as folder:
        bounded, fixed = Path(folder, "bounded.plan"), Path(folder, "fixed.plan")
        bamako("compile", args.model, "--dim", f"{args.dim}=..{max(args.sizes)}", "--output", bounded)
        for size in args.sizes:
            at_size = ["--dim", f"{args.dim}={size}"]
            bamako("compile", args.model, *at_size, "--output", fixed)
            # The plans take turns, so that a drift of the machine's speed reaches both alike.
            turns = [[str(bounded), *at_size], [str(fixed)]] * args.rounds
            reports = [json.loads(bamako("bench", *words, "--runs", "200", "--json")) for words in turns]
            ours, theirs = (statistics.median(report["median_ms"] for report in reports[side::2]) for side in (0, 1))
            times = f"bounded {ours:.3f} ms, fixed {theirs:.3f} ms, ratio {ours / theirs:.2f}"
            print(f"{reports[0]['device']}, {args.dim} = {size}: {times}", flush=True)


if __name__ == "__main__":
    main()
