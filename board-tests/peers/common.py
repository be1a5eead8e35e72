"""Shared by the runners: the test case, its graph, the timing loop and the JSON line."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray

Array = NDArray[Any]
START = time.perf_counter()


def load_case(model: str) -> tuple[Array, Array]:
    """The input and the expected output that make_models.py wrote beside the model."""
    path = Path(model)
    return np.load(path.with_suffix(".npy")), np.fromfile(path.with_suffix(".ref.bin"), np.float32)


class Node(NamedTuple):
    kind: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


def nodes_of(graph: onnx.GraphProto) -> list[Node]:
    """Its nodes in order. ONNX spells SiLU as a Sigmoid and a Mul, which the peers have as one operator."""
    nodes: list[Node] = []
    for node in graph.node:
        if (
            node.op_type == "Mul"
            and nodes[-1].kind == "Sigmoid"
            and list(node.input) == nodes[-1].inputs + nodes[-1].outputs
        ):
            nodes[-1] = Node("SiLU", nodes[-1].inputs, list(node.output), {})
        else:
            attributes = {given.name: onnx.helper.get_attribute_value(given) for given in node.attribute}
            nodes.append(Node(node.op_type, [name for name in node.input if name], list(node.output), attributes))
    return nodes


def errors(out: Array, ref: Array) -> dict[str, float]:
    diff = np.asarray(out, np.float64).ravel() - np.ravel(ref)
    return {"max_abs_err": float(np.abs(diff).max()), "rel_l2_err": float(np.linalg.norm(diff) / np.linalg.norm(ref))}


def time_calls(call: Callable[[], object]) -> dict[str, float]:
    """Warm up, then time at least 5 calls, for about BENCH_SECONDS (default 1)."""
    seconds = float(os.environ.get("BENCH_SECONDS", 1))
    for least, span in ((3, seconds * 0.3), (5, seconds)):
        times, end = list[float](), time.perf_counter() + span
        while len(times) < least or time.perf_counter() < end:
            t = time.perf_counter()
            call()
            times.append((time.perf_counter() - t) * 1e3)
    p10, p50, p90 = (round(float(v), 4) for v in np.percentile(times, [10, 50, 90]))
    return {"median_ms": p50, "p10_ms": p10, "p90_ms": p90, "runs": len(times)}


def bench(infer: Callable[[Array], Array], x: Array, ref: Array) -> dict[str, float]:
    """infer: host array in, host array out. The first call gets another input, so a stale output shows."""
    infer(-x)
    first = time.perf_counter() - START
    timing = time_calls(lambda: infer(x))
    return {**timing, **errors(infer(x), ref), "first_result_s": round(first, 3)}


def report(**fields: object) -> None:
    print(json.dumps(fields), flush=True)
