"""Checking the caller's arrays, and moving arrays to the extension module and back as plain bytes."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from ._errors import DataTypeError, ShapeError
from ._ports import Port

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._native import Lent, Returned

# What Python writes without a type of NumPy's.
_UNTYPED = (list, tuple, range, bool, int, float)


def typed(value: object, port: Port) -> NDArray[Any]:
    """An array of the port's type. Only lists and Python's numbers are converted to it."""
    array = as_array(value, repr(port.name))
    if array.dtype == port.dtype:
        return array
    # NumPy's float64 is one of Python's floats too.
    if isinstance(value, _UNTYPED) and not isinstance(value, np.generic) and _holds(port.dtype, array):
        return array.astype(port.dtype)
    raise DataTypeError(f"{port.name!r} takes {port.dtype}, but is given {array.dtype}")


def as_array(value: object, what: str) -> NDArray[Any]:
    """An array in the machine's byte order, which is the value itself if it is one."""
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ShapeError(f"{what} is given no regular array: {error}") from error
    except TypeError as error:
        raise DataTypeError(f"{what} is given no array: {error}") from error
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _holds(dtype: np.dtype[Any], array: NDArray[Any]) -> bool:
    if array.size == 0 or array.dtype.kind == "b":
        return True
    if dtype.kind == "f":
        return array.dtype.kind in "iuf"
    if array.dtype.kind not in "iu":
        return False
    lowest, highest = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return lowest <= int(array.min()) and int(array.max()) <= highest


def lent(array: NDArray[Any]) -> Lent:
    """What the extension module takes. Only an array that is not in row-major order is copied."""
    if array.dtype.kind not in "biuf":
        raise DataTypeError(f"a network takes no arrays of {array.dtype}")
    return _name_of(array.dtype), array.shape, np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def received(returned: Returned, port: Port) -> NDArray[Any]:
    """The array that the extension module has filled, which nothing else refers to."""
    shape, contents = returned
    return contents.view(port.dtype).reshape(shape)


# NumPy takes microseconds to spell a type.
@functools.cache
def _name_of(dtype: np.dtype[Any]) -> str:
    return dtype.name
