"""A loaded network."""

from __future__ import annotations

import operator
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._arrays import lent, received, typed
from ._compiled import Compiled, Forms, outputs_of
from ._errors import ArgumentError
from ._job import Job
from ._ports import Dimension, Port, in_order, index_of
from ._profile import Profile
from ._stages import Frame

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Network:
    """A model that is ready to run on a device. `bamako.load` makes one.

    Threads can share a network, and their calls then take turns. As a context manager, it closes itself.
    """

    def __init__(self, forms: Forms) -> None:
        self._open_forms: Forms | None = forms

    def __call__(self, /, *inputs: ArrayLike | Mapping[str, ArrayLike], **named: ArrayLike) -> list[NDArray[Any]]:
        """Runs the network with the GIL released, and returns a new array for each output, in the model's order.

        Inputs are given in the model's order, by name, or as one dictionary of names. An array must have its port's
        type, but may have any strides and byte order. Lists and Python's numbers are converted.

        If the model leaves an axis open and no option of `load` has settled it, an input of a new size compiles the
        model again. That takes as long as loading, so give `bounds` for a size that changes often.

        Raises:
            DataTypeError: An array has the wrong type.
            ShapeError: An array has the wrong shape, or a size has passed its bound.
            ArgumentError: An input is missing, unknown or given twice.
        """
        form, arrays = self._prepare(inputs, named)
        return outputs_of(form.native.run(arrays), form.outputs)

    def submit(self, /, *inputs: ArrayLike | Mapping[str, ArrayLike], **named: ArrayLike) -> Job:
        """Queues a run on inputs that are given as for a call, and returns without waiting for its outputs.

        The inputs have been copied by then, so their arrays can be filled with the next frame.
        """
        form, arrays = self._prepare(inputs, named)
        return Job(form.native.submit(arrays), form.outputs)

    @property
    def inputs(self) -> tuple[Port, ...]:
        """The inputs, in the model's order. An open axis has the size of the latest call."""
        return self._latest.inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        """The outputs, in the order in which a call returns them."""
        return self._latest.outputs

    @property
    def states(self) -> tuple[Port, ...]:
        """The tensors that stay on the device from one run to the next."""
        return self._latest.states

    @property
    def dimensions(self) -> dict[str, Dimension]:
        """The sizes that may change from run to run, by name. A call sets those that are axes of its inputs."""
        return {name: Dimension(size, bound) for name, size, bound in self._latest.native.dimensions()}

    @property
    def device(self) -> str:
        """The name of the device that it runs on."""
        return self._latest.native.device

    @property
    def api(self) -> str:
        """The back end that it runs on: "opencl" or "gles"."""
        return self._latest.native.api

    @property
    def notes(self) -> list[str]:
        """What the importer had to assume, and what calibration and the tuning file have decided, as sentences."""
        return list(self._latest.native.remarks["notes"])

    def set_dimension(self, name: str, size: int) -> None:
        """Sets a dimension that no input sets. Making a dimension of state smaller forgets the end of that state."""
        self._latest.native.set_dimension(name, _unsigned(size, "a size", bits=63))

    def set_seed(self, seed: int) -> None:
        """Seeds the model's random operators. A seed gives the same values in every run, until the next is set."""
        self._forms.set_seed(_unsigned(seed, "a seed", bits=64))

    def set_crop(self, x: int, y: int, width: int, height: int, *, input: int | str = 0) -> NDArray[np.float32]:
        """Makes the runs that follow look at this part of an input's frames.

        Returns:
            A 2x3 matrix. Times a point (x, y, 1) of the model's image, it gives the point of the frame.
        """
        crop = [_unsigned(value, "a crop's corner or side", bits=32) for value in (x, y, width, height)]
        return np.array(self._latest.native.set_crop(index_of(input, self.inputs, "input"), crop), np.float32)

    def set_frame(self, frame: Frame, *, input: int | str = 0) -> None:
        """Makes the runs that follow take frames of this width, height and pitch, and look at the whole of each.

        The frame must have the format that the network was compiled for, and no more bytes, so load the network for the
        largest frame. Its other fields have no effect.
        """
        if not isinstance(frame, Frame):
            raise ArgumentError(f"set_frame takes a bamako.Frame, and not {type(frame).__name__}")
        for side in frame.width, frame.height, frame.pitch or 0:
            _unsigned(side, "a frame's width, height or pitch", bits=32)
        self._latest.set_frame(index_of(input, self.inputs, "input"), frame)

    def read_state(self, state: int | str) -> NDArray[Any]:
        """Waits for the queued runs, and returns a copy of a state tensor, which is given by number or name."""
        index = index_of(state, self.states, "state")
        return received(self._latest.native.read_state(index), self.states[index])

    def write_state(self, state: int | str, values: ArrayLike) -> None:
        """Sets a state tensor. If that changes the length of an axis, write all others that have this axis too."""
        index = index_of(state, self.states, "state")
        self._latest.native.write_state(index, lent(typed(values, self.states[index])))

    def reset_state(self) -> None:
        """Makes the state what it was after loading: zeros, and empty where it grows."""
        self._latest.native.reset_state()

    def profile(self, /, *inputs: ArrayLike | Mapping[str, ArrayLike], runs: int = 10, **named: ArrayLike) -> Profile:
        """Times each layer over so many runs, on inputs that are given as for a call.

        It loads a second copy of the network for that, so this one keeps its state and its speed. Each of the runs
        starts from empty state, and looks at the whole of a frame.
        """
        if _unsigned(runs, "runs", bits=32) == 0:
            raise ArgumentError("a profile needs at least one run")
        form, arrays = self._prepare(inputs, named)
        return Profile(*form.native.profile(arrays, runs))

    def save(self, path: str | os.PathLike[str], *, binaries: bool = True) -> None:
        """Writes the plan, with its precision, tuning and stages, for `load`, the command or a program in Rust or C.

        An open axis is fixed at the size of the latest call. With `binaries`, a new plan also gets this driver's
        compiled programs, so that loading it here builds nothing.
        """
        self._latest.native.save(os.fsdecode(path), bool(binaries))

    def close(self) -> None:
        """Frees its memory as soon as the calls and jobs under way have ended. Dropping a network does so too."""
        self._open_forms = None

    def __enter__(self) -> Network:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        if not self._open_forms:
            return "<bamako.Network, closed>"
        inputs, outputs = (
            ", ".join(f"{port.name}: {port.dtype}{list(port.shape)}" for port in ports)
            for ports in (self.inputs, self.outputs)
        )
        return f"<bamako.Network ({inputs}) -> ({outputs}) on {self.device}>"

    def __reduce__(self) -> str:
        raise TypeError("a network lives on its device, and cannot be pickled or copied; save a plan and load that")

    @property
    def _forms(self) -> Forms:
        forms = self._open_forms
        if forms is None:
            raise ArgumentError("the network is closed")
        return forms

    @property
    def _latest(self) -> Compiled:
        return self._forms.latest

    def _prepare(self, inputs: tuple[object, ...], named: Mapping[str, object]) -> tuple[Compiled, list[_native.Lent]]:
        forms = self._forms
        ports = forms.latest.inputs
        arrays = [typed(value, port) for value, port in zip(in_order(ports, inputs, named), ports)]
        forms.latest.flatten_frames(arrays)
        return forms.taking(arrays)


def _unsigned(value: int, what: str, bits: int) -> int:
    number = operator.index(value)
    if not 0 <= number < 1 << bits:
        raise ArgumentError(f"{what} must be from 0 to 2^{bits} - 1, and not {number}")
    return number
