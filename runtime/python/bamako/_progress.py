"""Showing how far tuning has come."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Callable

from ._errors import ArgumentError

Callback = Callable[[int, int, str], object]

_BAR_WIDTH = 30


@contextmanager
def reporting(progress: bool | Callback | None) -> Iterator[Callback]:
    """The function that the tuner calls, for the `progress` of `load`."""
    if progress is None:
        progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    if not (callable(progress) or isinstance(progress, int)):
        raise ArgumentError(f"progress must be True, False or a function, and not {progress!r}")
    start, is_drawn = time.monotonic(), False

    # It is Python's own code even if it shows nothing, which gives Ctrl-C its chance.
    def report(done: int, total: int, task: str) -> None:
        nonlocal is_drawn
        if callable(progress):
            progress(done, total, task)
        elif progress:
            bar = "#" * (_BAR_WIDTH * done // max(total, 1))
            seconds, is_drawn = time.monotonic() - start, True
            print(f"\rtuning [{bar:{_BAR_WIDTH}}] {done}/{total} {seconds:.0f} s", end="", file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        if is_drawn:
            print(file=sys.stderr)
