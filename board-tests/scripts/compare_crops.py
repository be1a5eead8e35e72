#!/usr/bin/env python3
"""Compares the input stage's crops of an NV12 frame with OpenCV's, for boxes and for affine warps."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
from numpy.typing import NDArray

Array = NDArray[Any]
WIDTH, HEIGHT = 600, 400
CROP_WIDTH, CROP_HEIGHT = 96, 64
TOLERANCE = 3
# One that shrinks, one that grows, the whole frame, and two that pass its edges by up to the margin.
BOXES = [(101, 33, 460, 310), (300, 200, 331, 217), (0, 0, WIDTH, HEIGHT), (-30, -20, 90, 50), (550, 340, 640, 420)]
MARGIN = 50
# The frame's point that becomes the crop's corner, the angle in degrees and the scale.
WARPS = [((200, 100), 25, 0.4), ((310, 220), -100, 1.7), ((540, 330), 10, 0.6), ((-20, 10), -15, 1.0)]


def nv12_frame(photo: Path) -> Array:
    picture = cv2.imread(str(photo))
    if picture is None:
        sys.exit(f"error: {photo} is no photo")
    planar = cv2.cvtColor(cv2.resize(picture, (WIDTH, HEIGHT)), cv2.COLOR_BGR2YUV_I420)
    return np.vstack([planar[:HEIGHT], planar[HEIGHT:].reshape(2, -1).T.reshape(-1, WIDTH)])


def warp_matrix(corner: tuple[int, int], angle: float, scale: float) -> Array:
    matrix = np.array(cv2.getRotationMatrix2D(corner, angle, scale))
    matrix[:, 2] -= corner
    return matrix


def our_crops(bamako: str, frame: Array, kind: str, regions: Array, folder: Path) -> Array:
    """Runs the stage before a model that returns its image."""
    image = f"float[1, {CROP_HEIGHT}, {CROP_WIDTH}, 3]"
    model = f'<ir_version: 8, opset_import: ["": 17]> same ({image} x) => ({image} y) {{ y = Relu(x) }}'
    onnx.save(onnx.parser.parse_model(model), folder / "same.onnx")
    np.save(folder / "frame.npy", frame.ravel())
    np.save(folder / "regions.npy", regions.astype(np.float32))
    stage = [f"--frame=nv12:{WIDTH}x{HEIGHT}", f"--crops={len(regions)}", f"--regions={kind}", "--mean=0", "--std=1"]
    files = [f"--input={folder}/frame.npy", f"--input={folder}/regions.npy", f"--output-dir={folder}"]
    subprocess.run([bamako, "run", folder / "same.onnx", *stage, *files], check=True)
    return np.asarray(np.load(folder / "output_0.npy"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bamako")
    parser.add_argument("photo", type=Path)
    args = parser.parse_args()
    frame, size = nv12_frame(args.photo), (CROP_WIDTH, CROP_HEIGHT)
    rgb = cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12)
    padded = np.pad(rgb, [(MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)])
    boxes, warps = np.array(BOXES), np.array([warp_matrix(*warp) for warp in WARPS])
    parts = [padded[top:bottom, left:right] for left, top, right, bottom in boxes + MARGIN]
    cases = {
        "boxes": (boxes, [cv2.resize(part, size) for part in parts]),
        "warps": (warps, [cv2.warpAffine(rgb, warp, size) for warp in warps]),
    }
    for kind, (regions, expected) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            difference = np.abs(our_crops(args.bamako, frame, kind, regions, Path(folder)) - np.array(expected)).max()
        print(f"{kind}: at most {difference:.2f} of 255 from OpenCV's")
        if not difference <= TOLERANCE:
            sys.exit(f"error: that is more than {TOLERANCE}")


if __name__ == "__main__":
    main()
