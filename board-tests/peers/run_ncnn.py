#!/usr/bin/env python3
"""ncnn on Vulkan in fp32, without matrix units.

usage: run_ncnn.py MODEL.onnx     (the operators of make_models.py only)

ncnn has no batches, so the frames are stacked into one tall image, and its answer is checked on the first frame alone.
Its wheel gives no device times: `device_ms` is the whole time less that of a network that only uploads the image.
"""

import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import common
import ncnn
import numpy as np
import onnx
from common import Array, Node

# Reading back more values than this would be a visible part of the time, so then only a corner is read.
SMALL_OUTPUT = 1 << 16
# A weight array starts with a tag for its type, which is 0 for float32.
FLOAT32_TAG = bytes(4)
FUSED_ACTIVATIONS = {"Relu": "9=1", "Clip": "9=3 -23310=2,0.0,6.0"}
SHORTCUTS = ["use_fp16_packed", "use_fp16_storage", "use_fp16_arithmetic", "use_bf16_storage", "use_cooperative_matrix"]


def layer_of(node: Node, constants: dict[str, Array]) -> str:
    """The layer's type, and its numbered settings."""
    given = node.attributes
    if "kernel_shape" in given:
        size, stride, pad = (given[key][0] for key in ("kernel_shape", "strides", "pads"))
    match node.kind:
        case "Conv":
            weights = constants[node.inputs[1]]
            shape = f"0={len(weights)} 1={size} 3={stride} 4={pad} 5=1 6={weights.size}"
            return f"ConvolutionDepthWise {shape} 7={given['group']}" if given["group"] > 1 else f"Convolution {shape}"
        case "Gemm":
            weights = constants[node.inputs[1]]
            return f"InnerProduct 0={len(weights)} 1=1 2={weights.size}"
        case "MaxPool":
            return f"Pooling 0=0 1={size} 2={stride} 3={pad} 5=1"
        case "Concat":
            return f"Concat 0={given['axis'] - 1}"
        case "Split":
            return "Slice -23300=2,{},{} 1=0".format(*constants[node.inputs[1]])
        case "Reshape":
            return f"Reshape 0=-1 1={constants[node.inputs[1]][1]}"
    return {
        "Add": "BinaryOp 0=0",
        "Clip": "Clip 0=0.0 1=6.0",
        "Flatten": "Flatten",
        "GlobalAveragePool": "Pooling 0=1 4=1",
        "Relu": "ReLU",
        "Resize": "Interp 0=1 1=2.0 2=2.0",
        "SiLU": "Swish",
    }[node.kind]


def convert(graph: onnx.GraphProto) -> tuple[list[str], bytes]:
    """The lines of ncnn's parameter file, and its weights."""
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = common.nodes_of(graph)
    readers = Counter(name for node in nodes for name in node.inputs)
    lines, weights, copies = ["Input in 0 1 input"], list[bytes](), dict[str, list[str]]()

    def share(blob: str) -> None:
        """A blob may have only one reader, so a Split layer gives each a name of its own."""
        count = readers[blob]
        copies[blob] = [blob] if count < 2 else [f"{blob}_{index}" for index in range(count)]
        if count > 1:
            lines.append(f"Split split_{blob} 1 {count} {blob} {' '.join(copies[blob])}")

    share("input")
    while nodes:
        node = nodes.pop(0)
        kind, _, settings = layer_of(node, constants).partition(" ")
        sources, results = [copies[name].pop() for name in node.inputs if name in copies], node.outputs
        if node.kind in ("Conv", "Gemm"):
            weights += [FLOAT32_TAG, *(constants[name].tobytes() for name in node.inputs[1:])]
            if nodes and nodes[0].kind in FUSED_ACTIVATIONS and nodes[0].inputs[0] == results[0]:
                activation = nodes.pop(0)
                settings, results = f"{settings} {FUSED_ACTIVATIONS[activation.kind]}", activation.outputs
        lines.append(f"{kind} to_{results[0]} {len(sources)} {len(results)} {' '.join(sources + results)} {settings}")
        for blob in results:
            share(blob)
    return lines, b"".join(weights)


def load(model: Path, lines: list[str], weights: bytes) -> Callable[[Array, str], Array]:
    """A function from an image and a blob's name to that blob."""
    blobs = sum(int(line.split()[3]) for line in lines)
    parameter_file, weight_file = model.with_suffix(".param"), model.with_suffix(".ncnn")
    parameter_file.write_text("\n".join(["7767517", f"{len(lines)} {blobs}", *lines, ""]))
    weight_file.write_bytes(weights)
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    for option in SHORTCUTS:
        if hasattr(net.opt, option):
            setattr(net.opt, option, False)
    if net.load_param(str(parameter_file)) or net.load_model(str(weight_file)):
        sys.exit("ncnn refused the model")

    def infer(image: Array, blob: str) -> Array:
        with net.create_extractor() as extractor:
            extractor.input("input", ncnn.Mat(image))
            status, values = extractor.extract(blob)
            if status:
                sys.exit(f"ncnn failed with {status}")
            return np.array(values)

    return infer


def measure(model: Path) -> dict[str, float]:
    frames, expected = common.load_case(str(model))
    expected = expected.reshape(len(frames), -1)[0]
    first, tall = np.ascontiguousarray(frames[0]), np.ascontiguousarray(np.concatenate(frames, axis=1))
    lines, weights = convert(onnx.load(model).graph)
    timed = "output"
    if expected.size > SMALL_OUTPUT:
        lines, timed = [*lines, "Crop crop 1 1 output corner 0=0 1=0 3=4 4=4"], "corner"
    infer = load(model, lines, weights)
    upload = load(model, ["Input in 0 1 input", f"Pooling p 1 1 input output 0=0 1=1 2={first.shape[-1]} 5=1"], b"")
    whole_ms = common.time_calls(lambda: infer(tall, timed))["median_ms"]
    upload_ms = common.time_calls(lambda: upload(tall, "output"))["median_ms"]
    errors = common.errors(infer(first, "output"), expected)
    return {"median_ms": whole_ms, "device_ms": whole_ms - upload_ms, **errors}


if __name__ == "__main__":
    if not ncnn.get_gpu_count():
        sys.exit("ncnn found no Vulkan device")
    device = ncnn.get_gpu_info(ncnn.get_default_gpu_index()).device_name()
    common.report(peer="ncnn", version=ncnn.__version__, device=device, **measure(Path(sys.argv[1])))
