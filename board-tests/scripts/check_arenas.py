#!/usr/bin/env python3
"""Fails if a model's arena is over 1.1 times the most that is alive at once. usage: check_arenas.py BAMAKO CASES"""

import json
import subprocess
import sys
from pathlib import Path

LIMIT = 1.1


def overhead(bamako: str, model: Path) -> float:
    inputs = [word for path in sorted(model.parent.glob("input_?.npy")) for word in ("--input", str(path))]
    report = json.loads(subprocess.check_output([bamako, "inspect", str(model), "--json", *inputs]))
    return float(report["arena_bytes"] / max(report["live_bytes"], 1))


if __name__ == "__main__":
    found = {model.parent.name: overhead(sys.argv[1], model) for model in sorted(Path(sys.argv[2]).glob("*/model.*"))}
    for name, ratio in found.items():
        print(f"{ratio:.3f}  {name}")
    sys.exit(max(found.values()) > LIMIT)
