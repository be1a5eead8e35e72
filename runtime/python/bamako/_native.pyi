"""The extension module. Its sources in `src/` explain it."""

from collections.abc import Callable, Sequence
from typing import Any, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

__all__ = ["VERSION", "Job", "Network", "command", "devices"]

VERSION: str

# The name of an array's type, its shape and its bytes.
Lent = tuple[str, tuple[int, ...], NDArray[np.uint8]]
# An array's shape and its bytes.
Returned = tuple[list[int], NDArray[np.uint8]]
# The outputs, and a message if `max_rows` has left boxes out.
Outcome = tuple[list[Returned], str | None]

@type_check_only
class Ports(TypedDict):
    inputs: list[dict[str, Any]]
    outputs: list[dict[str, Any]]
    states: list[dict[str, Any]]
    frames: dict[int, int | None]

@type_check_only
class Remarks(TypedDict):
    was_plan: bool
    notes: list[str]
    warnings: list[str]

def devices() -> list[dict[str, Any]]: ...
def command(command_line: Sequence[str]) -> int: ...

@final
class Network:
    def __new__(
        cls,
        source: str | bytes,
        options: dict[str, Any],
        examples: list[Lent],
        samples: list[list[Lent]],
        progress: Callable[[int, int, str], object],
        sibling: Network | None,
    ) -> Network: ...
    @property
    def ports(self) -> Ports: ...
    @property
    def remarks(self) -> Remarks: ...
    @property
    def device(self) -> str: ...
    def run(self, inputs: list[Lent]) -> Outcome: ...
    def submit(self, inputs: list[Lent]) -> Job: ...
    def dimensions(self) -> list[tuple[str, int, int]]: ...
    def set_dimension(self, name: str, size: int) -> None: ...
    def set_seed(self, seed: int) -> None: ...
    def set_crop(self, input: int, crop: list[int]) -> list[list[float]]: ...
    def read_state(self, index: int) -> Returned: ...
    def write_state(self, index: int, array: Lent) -> None: ...
    def reset_state(self) -> None: ...
    def profile(self, inputs: list[Lent], runs: int) -> tuple[str, str, str]: ...
    def save(self, path: str, binaries: bool) -> None: ...

@final
class Job:
    def is_over(self) -> bool: ...
    def open_descriptor(self) -> int: ...
    def wait(self, timeout: float | None) -> Outcome: ...
