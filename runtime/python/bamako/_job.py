"""A run that has been queued."""

from __future__ import annotations

import os
from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._compiled import outputs_of
from ._ports import Port

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Job:
    """A run that `Network.submit` has queued. Later runs do not disturb its outputs.

    `await job` gives its result without blocking the event loop. Dropping a job neither waits nor cancels.
    """

    def __init__(self, native: _native.Job, ports: Sequence[Port]) -> None:
        # The outputs replace the run, which frees its place on the device for a later job.
        self._state: _native.Job | list[NDArray[Any]] = native
        self._ports = ports

    def done(self) -> bool:
        """Whether the run has ended, so that `result` will not wait."""
        state = self._state
        return isinstance(state, list) or state.is_over()

    def result(self, timeout: float | None = None) -> list[NDArray[Any]]:
        """Waits for the run with the GIL released, and returns its outputs.

        Raises:
            DeviceTimeoutError: The run has not ended after `timeout` seconds. It can be waited for again.
        """
        state = self._state
        if not isinstance(state, list):
            state = self._state = outputs_of(state.wait(timeout), self._ports)
        return list(state)

    def __await__(self) -> Generator[Any, None, list[NDArray[Any]]]:
        # Whoever awaits has imported it already, and nobody else should pay for that.
        import asyncio

        state = self._state
        if not isinstance(state, list):
            loop, ended, descriptor = asyncio.get_running_loop(), asyncio.Event(), state.open_descriptor()
            try:
                loop.add_reader(descriptor, ended.set)
                yield from ended.wait().__await__()
            finally:
                loop.remove_reader(descriptor)
                os.close(descriptor)
        return self.result()
