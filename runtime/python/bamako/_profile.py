"""The times of a network's layers."""

from __future__ import annotations

import dataclasses
import json
import os


@dataclasses.dataclass(frozen=True)
class LayerTimes:
    """One layer, over all runs of a profile.

    Attributes:
        name: The names of the model's nodes that it computes.
        operator: What kind of layer it is.
        runs: How many runs were timed.
        on_device: Whether these are the device's times. A step on the host has those of the wall clock.
        min_ms: Its shortest time, in milliseconds.
        mean_ms: Its mean time.
        max_ms: Its longest time.
        share: Its part of the time of all layers, from 0 to 1.
        gflops: Billions of arithmetic operations per second.
        gbps: Gigabytes of necessary traffic per second.
    """

    name: str
    operator: str
    runs: int
    on_device: bool
    min_ms: float
    mean_ms: float
    max_ms: float
    share: float
    gflops: float
    gbps: float


class Profile:
    """What `Network.profile` has measured. It prints as a table.

    Attributes:
        layers: The layers, in the order in which they ran.
    """

    def __init__(self, table: str, report: str, trace: str) -> None:
        fields = [field.name for field in dataclasses.fields(LayerTimes)]
        self.layers = [LayerTimes(*(layer[field] for field in fields)) for layer in json.loads(report)["layers"]]
        self._table, self._trace = table, trace

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes every launch in Chrome's trace format, which Perfetto opens."""
        with open(path, "w", encoding="utf-8") as file:
            file.write(self._trace)

    def __repr__(self) -> str:
        return self._table
