"""A model as it is compiled for one set of input shapes, and the few such forms that a network keeps."""

from __future__ import annotations

import logging
import threading
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Callable

from . import _native
from ._arrays import lent, received
from ._errors import ArgumentError, ShapeError, UnsupportedError
from ._frames import FrameLayout
from ._ports import Port, has_fixed_axes_of, ports_of
from ._stages import Frame

if TYPE_CHECKING:
    from numpy.typing import NDArray

    # Compiles the model for these inputs, beside this form of it.
    Recompile = Callable[[Sequence[NDArray[Any]], _native.Network], _native.Network]

# Each form holds a copy of the weights on the device.
_MOST_FORMS = 4

_log = logging.getLogger("bamako")


class Compiled:
    """One loaded plan."""

    def __init__(self, native: _native.Network, frame: Frame | None = None) -> None:
        self.native = native
        ports = native.ports
        self.inputs = ports_of(ports["inputs"])
        self.outputs = ports_of(ports["outputs"])
        self.states = ports_of(ports["states"])
        self.frames = {at: FrameLayout(self.inputs[at].shape[0], height) for at, height in ports["frames"].items()}
        if frame:
            self.frames[0] = FrameLayout(self.frames[0].size, frame.height, frame.pitch, frame.format.lower())

    def misfit(self, arrays: Sequence[NDArray[Any]]) -> str | None:
        """Why it cannot take these arrays, if it cannot."""
        for port, array in zip(self.inputs, arrays):
            if not has_fixed_axes_of(port, array.shape):
                limit = " at most" if port.bounded_axes else ""
                return f"{port.name!r} takes{limit} the shape {port.shape}, but is given {array.shape}"
        return None

    def set_frame(self, index: int, frame: Frame) -> None:
        """Changes the size of an input's frames."""
        known = self.frames[index].format if index in self.frames else None
        if known not in (None, frame.format.lower()):
            raise ArgumentError(f"{self.inputs[index].name!r} takes frames in {known}, and not in {frame.format}")
        self.frames[index] = FrameLayout(self.native.set_frame(index, frame), frame.height, frame.pitch, known)

    def flatten_frames(self, arrays: list[NDArray[Any]]) -> None:
        """Gives each frame the shape of its port."""
        for index, layout in self.frames.items():
            arrays[index] = layout.flattened(arrays[index], self.inputs[index])


class Forms:
    """The forms of one model, of which those that were used last are kept."""

    def __init__(self, first: _native.Network, recompile: Recompile | None, frame: Frame | None) -> None:
        self.latest = Compiled(first, frame)
        self._kept = [self.latest]
        # Another form would have state and crops of its own.
        self._recompile = None if self.latest.states or self.latest.frames else recompile
        self._seed: int | None = None
        self._lock = threading.Lock()

    def taking(self, arrays: Sequence[NDArray[Any]]) -> tuple[Compiled, list[_native.Lent]]:
        """The form for these arrays, and the arrays as it takes them."""
        form = self.latest
        if misfit := form.misfit(arrays):
            with self._lock:
                form = next((it for it in self._kept if not it.misfit(arrays)), None) or self._compile(arrays, misfit)
                self._kept = [form, *(it for it in self._kept if it is not form)][:_MOST_FORMS]
                self.latest = form
        return form, [lent(array) for array in arrays]

    def set_seed(self, seed: int) -> None:
        """Seeds the present forms, and those to come."""
        with self._lock:
            self._seed = seed
            for form in self._kept:
                form.native.set_seed(seed)

    def _compile(self, arrays: Sequence[NDArray[Any]], misfit: str) -> Compiled:
        if not self._recompile:
            raise ShapeError(misfit)
        # Only the importer knows which axes the model leaves open.
        try:
            native = self._recompile(arrays, self.latest.native)
        except (ArgumentError, UnsupportedError, OSError) as error:
            raise ShapeError(f"{misfit}, and the model cannot be compiled for that: {error}") from None
        _log.info("compiled the model again, for the shapes %s", [array.shape for array in arrays])
        if self._seed is not None:
            native.set_seed(self._seed)
        return Compiled(native)


def outputs_of(outcome: _native.Outcome, ports: Sequence[Port]) -> list[NDArray[Any]]:
    """The arrays of a run, for a method that the user has called."""
    outputs, overflow = outcome
    if overflow:
        warnings.warn(overflow, RuntimeWarning, stacklevel=3)
    return [received(output, port) for output, port in zip(outputs, ports)]
