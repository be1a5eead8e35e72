#!/usr/bin/env python3
"""Prints the tables of a result of side_by_side.py, and draws its chart. usage: report.py RESULT.json [CHART.svg]"""

import json
import sys
from pathlib import Path
from typing import Any

# The engines, in the chart's order, with their colours.
ENGINES = {"bamako": "#0b6e4f", "bamako-untuned": "#8ac4a9", "pytorch-cuda": "#8a8f98", "acl": "#c9803a"}


def cell(value: object) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def tables(result: dict[str, Any]) -> str:
    """A Markdown table for each section, with a column for each model."""
    lines = [f"Device: {', '.join(result['devices'])}"]
    for section, models in result["sections"].items():
        rows = dict.fromkeys(key for row in models.values() for key, value in row.items() if key != "layers")
        lines += ["", f"| {section} | {' | '.join(models)} |", "|---" * (len(models) + 1) + "|"]
        lines += [f"| {key} | {' | '.join(cell(row.get(key)) for row in models.values())} |" for key in rows]
    return "\n".join(lines + [f"FAILED {failure}" for failure in result["failures"]])


def chart(result: dict[str, Any], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    networks = result["sections"]["networks"]
    figure = Figure(figsize=(7, 0.5 + 1.25 * len(networks)), layout="constrained")
    figure.suptitle(f"Median milliseconds, fp32, on {result['devices'][0]}", fontsize=10)
    for place, (name, row) in enumerate(networks.items(), 1):
        times = {engine: row[f"{engine} ms"] for engine in ENGINES if f"{engine} ms" in row}
        axes = figure.add_subplot(len(networks), 1, place)
        bars = axes.barh(list(times), list(times.values()), color=[ENGINES[engine] for engine in times])
        axes.bar_label(bars, fmt="%.3g", padding=3)
        axes.set_title(name, loc="left", fontsize=10, fontweight="bold")
        axes.set(xticks=[], frame_on=False)
        axes.tick_params(length=0)
        axes.invert_yaxis()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "bamako"}):
        figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    loaded = json.loads(Path(sys.argv[1]).read_text())
    print(tables(loaded))
    for target in sys.argv[2:]:
        chart(loaded, Path(target))
