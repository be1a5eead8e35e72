"""Runs a model through each plugin of the installed package, in a Python that has LiteRT and ONNX Runtime.

usage: through_plugins.py CASE      where the folder CASE has a quantized model.tflite, input_0.npy and output_0.npy
"""

import sys
from pathlib import Path

import bamako
import numpy as np
import onnxruntime
from ai_edge_litert import interpreter as litert
from small_models import EDGES


def through_litert(case: Path) -> None:
    interpreter = litert.Interpreter(
        str(case / "model.tflite"),
        experimental_delegates=[litert.load_delegate(bamako.delegate_path())],
        experimental_op_resolver_type=litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    # With LiteRT's own delegate turned off, such a node can only be ours.
    assert "DELEGATE" in [node["op_name"] for node in interpreter._get_ops_details()]
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.load(case / "input_0.npy"))
    interpreter.invoke()
    output = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    np.testing.assert_allclose(output.astype(int), np.load(case / "output_0.npy"), atol=1)


def through_onnxruntime() -> None:
    onnxruntime.register_execution_provider_library("bamako", bamako.provider_path())
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices([it for it in onnxruntime.get_ep_devices() if "Bamako" in it.ep_name], {})
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    image = np.array([[[[1, 0], [0, 0]]]], np.float32)
    (edges,) = onnxruntime.InferenceSession(EDGES, options).run(None, {"image": image})
    assert edges.ravel().tolist() == [0, 2, 0, 1]

    # ONNX Runtime closes the library, which the package must outlive.
    onnxruntime.unregister_execution_provider_library("bamako")
    np.testing.assert_array_equal(bamako.load(EDGES)(image)[0], edges)


if __name__ == "__main__":
    through_litert(Path(sys.argv[1]))
    through_onnxruntime()
