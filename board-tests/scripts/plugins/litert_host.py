"""Runs a model through the delegate, in `ai-edge-litert` or else in `tflite-runtime`."""

import os
from pathlib import Path
from typing import Any

from run_cases import Array

try:
    from ai_edge_litert import interpreter as litert
except ImportError:
    from tflite_runtime import interpreter as litert

LIBRARY = Path(os.environ.get("BAMAKO_LIBRARIES", "target/release")).resolve() / "libbamako_delegate.so"
NO_FALLBACK = {"disable-tflite-runtime-fallback": True}


def open_model(model: Path, options: dict[str, Any] | None = None, *, xnnpack: bool = False) -> Any:
    """An interpreter with the delegate. Without XNNPACK, every delegated node in it is Bamako's."""
    kinds = litert.OpResolverType
    return litert.Interpreter(
        model_path=str(model),
        experimental_delegates=[litert.load_delegate(str(LIBRARY), {"log": "quiet"} if options is None else options)],
        experimental_op_resolver_type=kinds.AUTO if xnnpack else kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )


def open_reference(model: Path) -> Any:
    return litert.Interpreter(model_path=str(model), experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF)


def partitions(interpreter: Any) -> int:
    return sum(node["op_name"] == "DELEGATE" for node in interpreter._get_ops_details())


def invoke(interpreter: Any, inputs: list[Array]) -> list[Array]:
    """Resizes the inputs where they need it."""
    ports = interpreter.get_input_details()
    for port, values in zip(ports, inputs, strict=True):
        if tuple(port["shape"]) != values.shape:
            interpreter.resize_tensor_input(port["index"], values.shape)
    interpreter.allocate_tensors()
    for port, values in zip(ports, inputs, strict=True):
        interpreter.set_tensor(port["index"], values)
    interpreter.invoke()
    return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]


def open_whole(model: Path) -> Any:
    """Fails unless the delegate takes every node."""
    interpreter = open_model(model, {"log": "quiet", **NO_FALLBACK})
    if partitions(interpreter) != 1:
        raise RuntimeError("the model is not one partition")
    return interpreter
