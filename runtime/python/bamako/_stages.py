"""The settings of the stages that run before and behind a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Frame:
    """A camera's frames, which the device converts, resizes and normalises into the model's image.

    The network's first input then takes a frame as `uint8`, in any shape, or as `bytes`.

    Attributes:
        format: How its samples lie. OpenCV's images are "bgr".
        width: Its width in pixels.
        height: Its height in pixels.
        mean: Is subtracted from each pixel, which is from 0 to 255: one number, or one for each channel.
        std: Divides the pixel after that. Without either, pixels are stored as they are, or as a detector wants them.
        fit: How it is fitted to the image. The default is "stretch", and "letterbox" for a YOLO with `detect`.
        rotate: Turns it clockwise, by 0, 90, 180 or 270 degrees.
        bgr: Gives the model blue, green and red.
        pitch: The bytes from one row to the next, if rows are padded.
        bt709: Reads YUV by BT.709, and not by BT.601.
        full_range: Reads YUV from 0 to 255, and not in the limited range.
        crops: Makes a batch of up to so many crops of each frame, at the places that a further input names.
        regions: What that input holds for each crop: left, top, right and bottom, a row of detections, or a 2x3 matrix.
    """

    format: Literal["nv12", "nv21", "nv16", "nv24", "i420", "yuyv", "rgb", "bgr", "rgba", "grey"]
    width: int
    height: int
    mean: float | Sequence[float] | None = None
    std: float | Sequence[float] | None = None
    fit: Literal["stretch", "letterbox"] | None = None
    rotate: int = 0
    bgr: bool = False
    pitch: int | None = None
    bt709: bool = False
    full_range: bool = False
    crops: int | None = None
    regions: Literal["boxes", "detections", "warps"] = "boxes"


@dataclass(frozen=True)
class Detector:
    """Replaces a detector's outputs with one: a row of left, top, right, bottom, score and class for each box.

    The best box comes first, and rows of zeros follow the last. With a `Frame`, boxes are in the frame's pixels.

    Attributes:
        min_score: Only a box with a higher score counts.
        max_overlap: A box is dropped where its intersection over union with a better one of its class is above this.
        max_boxes: The number of rows.
        head: What the model's outputs hold. By default their shapes tell.
        box_units: What its boxes are measured in. The default is shares of the image in TFLite, and pixels in ONNX.
        classes: How many of a raw head's values are scores, where key points or an angle follow them.
    """

    min_score: float = 0.25
    max_overlap: float = 0.7
    max_boxes: int = 100
    head: Literal["raw", "objectness", "end-to-end", "ssd"] | None = None
    box_units: Literal["pixels", "shares"] | None = None
    classes: int | None = None
