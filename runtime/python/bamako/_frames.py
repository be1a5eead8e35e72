"""Checking a camera's frames, and bringing them into the form of their port."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ._errors import ShapeError
from ._ports import Port

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class FrameLayout:
    """The frames that an input takes at present. A plan tells only some of this."""

    # The bytes up to the last pixel.
    size: int
    height: int | None
    pitch: int | None = None
    format: str | None = None

    def flattened(self, array: NDArray[Any], port: Port) -> NDArray[Any]:
        """A frame's port has one axis, as long as the largest frame, while cameras and OpenCV give rows."""
        # The bytes of an image whose width and height are mixed up would fit.
        has_other_rows = self.height and array.ndim == 3 and array.shape[0] != self.height
        # A camera pads the last row like any other.
        if not 0 <= array.size - self.size < (self.pitch or 1) or has_other_rows:
            frames = f"frames of {self.size} bytes" + (f" and a height of {self.height}" if self.height else "")
            raise ShapeError(f"{port.name!r} takes {frames}, but is given the shape {array.shape}")
        flat = array.reshape(-1)[: self.size]
        return flat if flat.shape == port.shape else np.pad(flat, (0, port.shape[0] - flat.size))
