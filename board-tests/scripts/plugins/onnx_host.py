"""Runs a model through the provider."""

import os
from pathlib import Path
from typing import Any

import onnxruntime
from run_cases import Array

LIBRARY = Path(os.environ.get("BAMAKO_LIBRARIES", "target/release")).resolve() / "libbamako_onnxruntime.so"
PROVIDER = "BamakoExecutionProvider"
FATAL_ONLY = 4

onnxruntime.register_execution_provider_library("bamako", str(LIBRARY))


def open_model(model: Path | bytes, options: dict[str, str] | None = None, session: Any = None) -> Any:
    """A session with the provider. After a failed run, Python would by default try again without it."""
    session = session or onnxruntime.SessionOptions()
    session.log_severity_level = FATAL_ONLY
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == PROVIDER]
    session.add_provider_for_devices(devices, {"log": "quiet", **(options or {})})
    return onnxruntime.InferenceSession(model, session, enable_fallback=False)


def open_reference(model: Path | bytes) -> Any:
    session = onnxruntime.SessionOptions()
    session.log_severity_level = FATAL_ONLY
    session.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, session, providers=["CPUExecutionProvider"])


def invoke(session: Any, inputs: list[Array]) -> list[Array]:
    return list(
        session.run(None, {port.name: values for port, values in zip(session.get_inputs(), inputs, strict=True)})
    )


def open_whole(model: Path | bytes) -> Any:
    """Fails unless the provider takes every node."""
    session = onnxruntime.SessionOptions()
    session.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return open_model(model, session=session)
