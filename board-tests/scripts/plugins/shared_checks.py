"""The checks that are the same for both plugins."""

import ctypes
import gc
import os
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from run_cases import Array

ROUNDS = 10
CYCLES_PER_ROUND = 100
# The hosts' own heaps drift by about 100 bytes a cycle, and their tables now and then double.
USUAL_BYTES_PER_CYCLE = 256
TOTAL_BYTES = 1 << 20
RUNS_PER_THREAD = 30


class HeapUse(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _fields_ = [
        ("before_mapped", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),
        ("before_allocated", ctypes.c_size_t * 2),
        ("allocated", ctypes.c_size_t),
        ("rest", ctypes.c_size_t * 2),
    ]


def heap_bytes() -> int:
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = HeapUse
    use = mallinfo()
    return int(use.allocated + use.mapped)


def assert_no_growth(cycle: Callable[[], object]) -> None:
    """The first round only warms up."""
    sizes = []
    for _ in range(1 + ROUNDS):
        for _ in range(CYCLES_PER_ROUND):
            cycle()
        sizes.append(heap_bytes())
    growth = np.diff(sizes)
    is_steady = np.median(growth) < CYCLES_PER_ROUND * USUAL_BYTES_PER_CYCLE and growth.sum() < TOTAL_BYTES
    assert is_steady, f"the rounds grew the heap by {growth} bytes"


def floats(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).uniform(-2, 2, shape).astype(np.float32)


def assert_same(got: list[Array], want: list[Array]) -> None:
    for ours, theirs in zip(got, want, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), f"{ours.shape} instead of {theirs.shape}"
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)


def assert_right_on_threads(
    start: Callable[[], Callable[[Array], list[Array]]], cases: list[tuple[Array, list[Array]]]
) -> None:
    """Each case gets a thread, which calls `start` and then runs its input over and over through what that gives."""

    def work(case: tuple[Array, list[Array]]) -> None:
        run = start()
        for _ in range(RUNS_PER_THREAD):
            assert_same(run(case[0]), case[1])

    with ThreadPoolExecutor(len(cases)) as pool:
        list(pool.map(work, cases))


def said_by(action: Callable[[], object]) -> list[str]:
    """The lines that Bamako writes to the process's standard error during an action."""
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile("w+") as file:
        os.dup2(file.fileno(), 2)
        try:
            action()
        finally:
            os.dup2(original, 2)
            os.close(original)
        file.seek(0)
        return [line.strip() for line in file if line.startswith(("Bamako", "  It leaves"))]
