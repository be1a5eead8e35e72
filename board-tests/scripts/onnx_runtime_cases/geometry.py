"""Cases of standard operators on volumes, boxes, grids and indices, in the forms that ONNX's own tests leave out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from one_node import Axis, OneNode

UNEVEN: dict[str, Any] = {"strides": [2, 1, 2], "dilations": [1, 2, 1], "pads": [1, 0, 2, 0, 1, 1]}


def conv(
    m: OneNode, operator: str, shape: tuple[int, ...], batch: Axis = 2, is_data: bool = False, **more: Any
) -> None:
    """`shape` is the filter's, which is an input if it `is_data`."""
    groups, make = more.get("group", 1), m.floats if is_data else m.weights
    inputs, outputs = (shape[1] * groups, shape[0]) if operator == "Conv" else (shape[0], shape[1] * groups)
    m.node(operator, [m.floats(batch, inputs, *(5, 6, 7)[5 - len(shape) :]), make(*shape), make(outputs)], **more)


def pool(m: OneNode, operator: str, outputs: str = "y", rank: int = 3, **more: Any) -> None:
    x = m.floats("batch" if outputs == "y" else 2, 3, *(5, 6, 7)[:rank])
    m.node(operator, [x], outputs, kernel_shape=[3, 2, 3][:rank], strides=[2] * rank, pads=[1] * 2 * rank, **more)


def unpool(m: OneNode) -> None:
    window: dict[str, Any] = {"kernel_shape": [2, 2], "strides": [2, 2]}
    m.node("MaxPool", [m.floats(2, 3, 7, 8)], "largest indices", **window)
    m.node("MaxUnpool", ["largest", "indices", m.constant(np.array([2, 3, 7, 8]))], **window)


def boxes(m: OneNode) -> np.typing.NDArray[np.float32]:
    corners = m.random.uniform(-4, 26, (m.sizes["source"], 2, 2))
    return np.sort(corners, axis=1).reshape(-1, 4).astype(np.float32)


def roi_align(m: OneNode, **more: Any) -> None:
    inputs = [m.floats("batch", 5, 9, 11), m.given(boxes(m), "source", 4), m.integers(0, 2, "source", kind="int64")]
    m.node("RoiAlign", inputs, output_height=3, output_width=2, spatial_scale=0.5, **more)


def roi_pool(m: OneNode) -> None:
    rows = np.column_stack([np.arange(m.sizes["source"], dtype=np.float32) % 2, boxes(m)])
    m.node("MaxRoiPool", [m.floats(2, 5, 9, 11), m.given(rows, "source", 5)], pooled_shape=[3, 2], spatial_scale=0.5)


def scatter_elements(m: OneNode, reduction: str) -> None:
    indices = m.integers(-5, 5, "batch", "source", 2, kind="int64")
    inputs = [m.floats("batch", "sequence", 3), indices, m.floats("batch", "source", 2)]
    m.node("ScatterElements", inputs, axis=1, reduction=reduction)


def scatter_tuples(m: OneNode, reduction: str, kind: str) -> None:
    data, updates = (m.integers(1, 100, axis, 3, kind=kind) for axis in ("sequence", "source"))
    m.node("ScatterND", [data, m.integers(-5, 5, "source", 1, kind="int64"), updates], reduction=reduction)


def grid_sample(m: OneNode, rank: int, **more: Any) -> None:
    inputs = [m.floats("batch", 3, *(4, 5, 6)[:rank]), m.floats("batch", *(3, 4, 2)[:rank], rank)]
    m.node("GridSample", inputs, **more)


def affine_grid(m: OneNode, size: list[int], **more: Any) -> None:
    m.node("AffineGrid", [m.floats(2, len(size), len(size) + 1), m.constant(np.array([2, 1, *size]))], **more)


def col2im(m: OneNode) -> None:
    """It is an image, since ONNX Runtime's result for a batch of volumes is not that of ONNX's reference."""
    settings = [m.constant(np.array(values)) for values in ([5, 6], [3, 2])]
    m.node("Col2Im", [m.floats("batch", 2 * 6, 2 * 5), *settings], strides=[2, 1], dilations=[1, 2], pads=[1, 0, 0, 1])


def deform_conv(m: OneNode) -> None:
    offsets, mask = m.floats("batch", 3 * 6 * 2, 3, 5), m.floats("batch", 3 * 6, 3, 5)
    inputs = [m.floats("batch", 6, 6, 7), m.weights(4, 3, 3, 2), offsets, m.weights(4), mask]
    m.node("DeformConv", inputs, group=2, offset_group=3, strides=[2, 1], dilations=[1, 2], pads=[1, 0, 1, 0])


CASES: dict[str, Callable[[OneNode], None]] = {
    "Conv-volume": partial(conv, operator="Conv", shape=(5, 3, 3, 2, 3), batch="batch", **UNEVEN),
    "Conv-depth": partial(conv, operator="Conv", shape=(4, 3, 3, 1, 1), pads=[1, 0, 0, 1, 0, 0], strides=[2, 1, 1]),
    "Conv-planes": partial(conv, operator="Conv", shape=(4, 3, 1, 3, 3), auto_pad="SAME_LOWER", strides=[2, 2, 2]),
    "Conv-depthwise": partial(conv, operator="Conv", shape=(4, 1, 2, 3, 3), group=4, dilations=[2, 1, 1]),
    "Conv-data": partial(conv, operator="Conv", shape=(6, 2, 3, 2), batch="batch", is_data=True, group=2),
    "Conv-correlation": partial(conv, operator="Conv", shape=(5, 1, 4), is_data=True, group=5, pads=[2, 1]),
    "ConvTranspose-volume": partial(
        conv, operator="ConvTranspose", shape=(4, 3, 3, 2, 3), group=2, output_padding=[1, 0, 1], **UNEVEN
    ),
    "ConvTranspose-doubling": partial(conv, operator="ConvTranspose", shape=(3, 4, 2, 2, 2), strides=[2, 2, 2]),
    "ConvTranspose-depth": partial(conv, operator="ConvTranspose", shape=(3, 4, 3, 1, 1), strides=[2, 1, 1]),
    "ConvTranspose-gaps": partial(conv, operator="ConvTranspose", shape=(3, 2, 2, 2, 2), strides=[3, 1, 1]),
    "ConvTranspose-data": partial(
        conv, operator="ConvTranspose", shape=(4, 2, 3, 2), is_data=True, group=2, strides=[2, 3]
    ),
    "AveragePool-volume": partial(pool, operator="AveragePool", ceil_mode=1, count_include_pad=1),
    "MaxPool-volume": partial(pool, operator="MaxPool", outputs="y indices", ceil_mode=1),
    "MaxPool-columns": partial(pool, operator="MaxPool", outputs="y indices", storage_order=1),
    "MaxPool-line": partial(pool, operator="MaxPool", outputs="y indices", rank=1, dilations=[2]),
    "MaxUnpool": unpool,
    "RoiAlign": roi_align,
    "RoiAlign-old": partial(roi_align, sampling_ratio=2, coordinate_transformation_mode="output_half_pixel"),
    "RoiAlign-max": partial(roi_align, mode="max"),
    "MaxRoiPool": roi_pool,
    "ScatterElements-add": partial(scatter_elements, reduction="add"),
    "ScatterElements-min": partial(scatter_elements, reduction="min"),
    "ScatterND-mul": partial(scatter_tuples, reduction="mul", kind="int8"),
    "ScatterND-max": partial(scatter_tuples, reduction="max", kind="int64"),
    "GridSample-cubic": partial(grid_sample, rank=2, mode="cubic"),
    "GridSample-cubic-border": partial(grid_sample, rank=2, mode="cubic", padding_mode="border"),
    "GridSample-cubic-mirror": partial(grid_sample, rank=2, mode="cubic", padding_mode="reflection"),
    "GridSample-cubic-corners": partial(grid_sample, rank=2, mode="cubic", padding_mode="reflection", align_corners=1),
    "GridSample-volume": partial(grid_sample, rank=3, padding_mode="reflection"),
    "AffineGrid": partial(affine_grid, size=[3, 5], align_corners=1),
    "AffineGrid-volume": partial(affine_grid, size=[2, 1, 4]),
    "Col2Im": col2im,
    "DeformConv": deform_conv,
}
