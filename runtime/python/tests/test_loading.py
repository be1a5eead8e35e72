"""Files, options, devices and the errors of each."""

import os
import pickle
import re
import subprocess
import sys

import bamako
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from small_models import EDGES, difference, model

IMAGE = np.linspace(0, 1, 64, dtype=np.float32).reshape(1, 1, 8, 8) ** 2
SHAPES = {"image": IMAGE.shape}


def python(*arguments, **environment):
    line = [sys.executable, *arguments]
    return subprocess.run(line, env=os.environ | environment, capture_output=True, text=True, check=False)


class BytesPath:
    def __fspath__(self):
        return os.fsencode(EDGES)


@pytest.mark.parametrize("source", [EDGES, str(EDGES), BytesPath(), EDGES.read_bytes(), bytearray(EDGES.read_bytes())])
def test_a_model_is_a_path_or_its_contents(source):
    assert bamako.load(source, shapes=SHAPES).outputs[0].shape == IMAGE.shape


@pytest.mark.parametrize("binaries", [False, True])
def test_a_saved_plan_gives_the_same_answer(tmp_path, binaries):
    network, path = bamako.load(EDGES), tmp_path / "kanten-ü.plan"
    expected = network(IMAGE)
    network.save(path, binaries=binaries)
    for source in path, path.read_bytes():
        assert_array_equal(bamako.load(source)(IMAGE), expected)
    with pytest.warns(UserWarning, match="whatever precision may say"):
        plan = bamako.load(path, precision="f16")
    with pytest.raises(bamako.ShapeError):
        plan(IMAGE[..., :4])
    with pytest.raises(bamako.BadFileError):
        bamako.load(path.read_bytes()[:-9])
    with pytest.raises(FileNotFoundError):
        network.save(tmp_path / "absent" / "model.plan")
    with pytest.raises(bamako.ArgumentError, match="keep_plan"):
        bamako.load(path, keep_plan=False).save(path)


def test_half_precision_is_close_and_keeps_the_types():
    (exact,), (halved,) = (bamako.load(EDGES, precision, shapes=SHAPES)(IMAGE) for precision in ("f32", "f16"))
    assert halved.dtype == np.float32
    assert_allclose(halved, exact, atol=2e-2)


def test_calibration_keeps_large_values_in_fp32():
    weights = "<float[2, 2] w = {300, 0, 0, 300}, float[2, 2] v = {0.001, 0, 0, 0.001}>"
    there_and_back = model(
        f"(float[1, 2] x) => (float[1, 2] y) {weights} {{ large = MatMul(x, w) y = MatMul(large, v) }}"
    )
    sample = np.array([[1000, 2000]], np.float32)
    assert not np.isfinite(bamako.load(there_and_back, "f16")(sample)[0]).all()
    assert_allclose(bamako.load(there_and_back, "f16", calibrate=[[sample]])(sample)[0], 0.3 * sample, rtol=1e-2)
    with pytest.raises(bamako.ArgumentError, match="a sample for input `x`"):
        bamako.load(there_and_back, "f16", calibrate=[[sample.astype(np.int32)]])


def test_a_model_can_end_at_an_inner_tensor():
    (gradient,) = bamako.load(EDGES, outputs=["gradient"])(IMAGE)
    assert gradient.min() < 0
    assert_allclose(abs(gradient), bamako.load(EDGES)(IMAGE)[0], atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": "f64"}, "precision must be one of f32, f16"),
        ({"precision": 16}, "`precision`"),
        ({"tune": "hard"}, "tune must be one of"),
        ({"dims": {"depth": 2}}, "no dynamic dimension `depth`"),
        ({"dims": {"height": -2}}, "`dims`"),
        ({"bounds": [4]}, "bounds must be a dictionary"),
        ({"timeout": float("nan")}, "timeout must be"),
        ({"example_inputs": IMAGE}, "example_inputs must be a list"),
        ({"frame": "grey:2x2"}, "frame takes a bamako.Frame"),
        ({"frame": bamako.Frame("grey", -1, 2)}, "`frame.width`"),
        ({"frame": bamako.Frame("jpeg", 2, 2)}, "format must be one of"),
        ({"frame": bamako.Frame("grey", 2, 2, std=0)}, "std cannot be 0"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(bamako.ArgumentError, match=message):
        bamako.load(EDGES, **options)


def test_each_fault_of_a_file_has_its_class(tmp_path):
    foreign = model("(float[1] x) => (float[1] y) { [odd] y = other.Strange(x) }")
    faults = [
        (tmp_path / "absent.onnx", FileNotFoundError, "absent.onnx"),
        (tmp_path, bamako.FileError, "directory"),
        ("a\0b", bamako.FileError, "cannot read"),
        (b"", bamako.BadFileError, "empty"),
        (difference()[:40], bamako.BadFileError, "damaged"),
        (foreign, bamako.UnsupportedError, "odd.*Strange"),
        (None, bamako.ArgumentError, "must be a path"),
    ]
    for source, kind, message in faults:
        with pytest.raises(kind, match=message) as caught:
            bamako.load(source)
        copy = pickle.loads(pickle.dumps(caught.value))
        assert isinstance(copy, bamako.Error) and str(copy) == str(caught.value)


def test_a_device_is_chosen_by_itself_or_by_name():
    device = bamako.devices()[0]
    assert bamako.load(difference(), device=device).device == device.name
    with pytest.raises(bamako.NoDeviceError, match=re.escape(device.name)):
        bamako.load(difference(), device="no such thing")


def test_without_a_driver_the_error_says_what_to_do(tmp_path):
    for call in "devices()", f"load({str(EDGES)!r})":
        ended = python("-c", f"import bamako; bamako.{call}", BAMAKO_OPENCL_LIBRARY=str(tmp_path / "absent.so"))
        assert ended.returncode == 1
        assert "bamako.NoDeviceError: no OpenCL device was found" in ended.stderr and "absent.so" in ended.stderr


def test_built_programs_go_to_the_cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("BAMAKO_CACHE_DIR", str(tmp_path))
    bamako.load(difference(), cache_dir=False)
    assert not list(tmp_path.iterdir())
    bamako.load(difference())
    assert list(tmp_path.iterdir())


def test_the_command_has_its_output_and_its_exit_status():
    inspected = python("-m", "bamako", "inspect", EDGES)
    assert inspected.returncode == 0 and "Conv" in inspected.stdout
    assert python("-m", "bamako", "--version").stdout == f"bamako {bamako.__version__}\n"
    assert [python("-m", "bamako", *line).returncode for line in (["inspect", "absent.onnx"], ["--wrong"])] == [1, 2]
