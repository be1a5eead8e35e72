"""What a network takes and gives."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._errors import ArgumentError


@dataclass(frozen=True)
class Port:
    """An input, an output or a state tensor.

    Attributes:
        name: Its name in the model.
        shape: Its shape, with the bound of each axis whose length may change from run to run.
        dtype: The type of its arrays.
        quantization: Its scale and zero point, if a stored value `q` means `scale * (q - zero_point)`.
        bounded_axes: The axes whose lengths may change from run to run.
    """

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    quantization: tuple[float, int] | None
    bounded_axes: tuple[int, ...]


@dataclass(frozen=True)
class Dimension:
    """A size that may change from run to run.

    Attributes:
        size: What it is at present.
        bound: The most that it can be.
    """

    size: int
    bound: int


def ports_of(described: list[dict[str, Any]]) -> tuple[Port, ...]:
    """The ports that the extension module describes."""
    return tuple(
        Port(
            it["name"], tuple(it["shape"]), np.dtype(it["dtype"]), it["quantization"], tuple(sorted(it["bounded_axes"]))
        )
        for it in described
    )


def has_fixed_axes_of(port: Port, shape: tuple[int, ...]) -> bool:
    """Whether a shape agrees on the fixed axes. The runtime checks the others, and can name their dimensions."""
    if shape == port.shape:
        return True
    return len(shape) == len(port.shape) and all(
        given == fixed or axis in port.bounded_axes for axis, (given, fixed) in enumerate(zip(shape, port.shape))
    )


def index_of(key: int | str, ports: Sequence[Port], what: str) -> int:
    """Finds a port by its number or its name."""
    for index, port in enumerate(ports):
        if key in (index, port.name):
            return index
    raise ArgumentError(f"there is no {what} {key!r}; the network has {_listed(ports)}")


def in_order(ports: Sequence[Port], by_place: tuple[object, ...], by_name: Mapping[str, object]) -> Sequence[object]:
    """A value for each input, from the arguments of a call."""
    if len(by_place) == 1 and isinstance(by_place[0], Mapping):
        return _merged(ports, (), [*by_place[0].items(), *by_name.items()])
    if len(by_place) == len(ports) and not by_name:
        return by_place
    return _merged(ports, by_place, list(by_name.items()))


def _merged(ports: Sequence[Port], by_place: tuple[object, ...], by_name: list[tuple[str, object]]) -> list[object]:
    if len(by_place) > len(ports):
        raise ArgumentError(f"{len(by_place)} inputs were given, but the network has {_listed(ports)}")
    values = dict(enumerate(by_place))
    for name, value in by_name:
        index = index_of(name, ports, "input")
        if index in values:
            raise ArgumentError(f"input {name!r} is given twice")
        values[index] = value
    if missing := [port for index, port in enumerate(ports) if index not in values]:
        raise ArgumentError(f"the call lacks the input {_listed(missing)}")
    return [values[index] for index in range(len(ports))]


def _listed(ports: Sequence[Port]) -> str:
    return ", ".join(repr(port.name) for port in ports) or "none"
