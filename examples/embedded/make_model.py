#!/usr/bin/env python3
"""Writes edges.onnx: the strength of the vertical edges in a grey image of any size."""

from pathlib import Path

from onnx import TensorProto, helper, save

SHAPE: list[int | str] = [1, 1, "height", "width"]
sobel = helper.make_tensor("sobel", TensorProto.FLOAT, [1, 1, 3, 3], [-1, 0, 1, -2, 0, 2, -1, 0, 1])
nodes = [
    helper.make_node("Conv", ["image", "sobel"], ["gradient"], "gradient", pads=[1, 1, 1, 1]),
    helper.make_node("Abs", ["gradient"], ["edges"], "strength"),
]
image, edges = (helper.make_tensor_value_info(name, TensorProto.FLOAT, SHAPE) for name in ("image", "edges"))
graph = helper.make_graph(nodes, "edges", [image], [edges], [sobel])
model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
save(model, Path(__file__).with_name("edges.onnx"))
