"""The OpenGL ES back end, on llvmpipe."""

import asyncio
import os
import threading

import bamako
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from small_models import EDGES, difference, image_negative, model
from test_concurrency import check_calls_from_threads
from test_loading import IMAGE, SHAPES, python

ZEROS = np.zeros(1 << 18, np.float32)


def load(source, *arguments, **options):
    return bamako.load(source, *arguments, device=bamako.devices("gles")[-1], **options)


@pytest.fixture(scope="module")
def network():
    return load(difference("n"))


@pytest.mark.parametrize(("precision", "tolerance"), [("f32", 1e-6), ("f16", 2e-2)])
def test_it_agrees_with_opencl_at_each_new_size(precision, tolerance):
    ours, reference = load(EDGES, precision), bamako.load(EDGES)
    assert (ours.api, reference.api) == ("gles", "opencl")
    for image in IMAGE, IMAGE[..., :3, ::2], IMAGE:
        assert_allclose(ours(image), reference(image), atol=tolerance)
    with pytest.raises(bamako.ShapeError):
        load(EDGES, shapes=SHAPES)(IMAGE[..., :4])


def test_the_environment_chooses_and_a_software_renderer_is_named(monkeypatch):
    monkeypatch.setenv("BAMAKO_API", "gles")
    device = bamako.devices()[-1]
    assert (device.api, device.is_software, device.library) == ("gles", True, None)
    assert "a software renderer" in device.name
    assert bamako.devices("opencl")[0].api == "opencl"
    if len(bamako.devices()) == 1:
        with pytest.warns(RuntimeWarning, match="on the CPU, in llvmpipe"):
            assert bamako.load(difference()).device == device.name
    monkeypatch.setenv("BAMAKO_API", "vulkan")
    with pytest.raises(bamako.ArgumentError, match="BAMAKO_API must be one of opencl, gles, and not 'vulkan'"):
        bamako.load(EDGES)
    with pytest.raises(bamako.ArgumentError, match="^api must be one of"):
        bamako.devices("gl")


def test_state_survives_a_profile():
    total = load(difference("2"), state={"more": "a"})
    total.write_state("a", [10, 20])
    assert total([1, 2])[0].tolist() == [9, 18]
    profile = total.profile([1, 2], runs=3)
    assert profile.layers and all(layer.runs == 3 for layer in profile.layers)
    assert total.read_state("a").tolist() == [11, 22]
    with pytest.raises(bamako.ShapeError):
        total.write_state("a", [[1], [2]])
    total.reset_state()
    assert total.read_state("a").tolist() == [0, 0]


@pytest.mark.parametrize("binaries", [False, True])
def test_a_plan_runs_only_on_its_own_back_end(tmp_path, binaries):
    ours, path = load(EDGES, shapes=SHAPES), tmp_path / "model.plan"
    ours.save(path, binaries=binaries)
    assert_array_equal(load(path)(IMAGE), ours(IMAGE))
    with pytest.raises(bamako.UnsupportedError, match='for OpenGL ES, not OpenCL; load it with api="gles"'):
        bamako.load(path)
    bamako.load(EDGES).save(path, binaries=binaries)
    with pytest.raises(bamako.UnsupportedError, match='for OpenCL, not OpenGL ES; load it with api="opencl"'):
        load(path)


def test_built_programs_go_to_the_cache_folder(tmp_path):
    load(difference(), cache_dir=tmp_path)
    assert list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (model("(uint8[1, 2] x) => (int32[1, 1] y) <uint8[2, 1] w = {1, 2}> { y = MatMulInteger(x, w) }"), {}, "GL ES"),
        (model("(float[2] x) => (float[2] y) { y = RandomUniformLike(x) }"), {}, "OpenGL ES"),
        (difference("n"), {"bounds": {"n": 8}}, "no run-time sizes"),
        (image_negative(), {"frame": bamako.Frame("bgr", 4, 2)}, "OpenGL ES"),
        (difference(), {"tune": "rapid"}, "only OpenCL's kernels can be tuned"),
    ],
    ids=["quantized", "random", "bounds", "frame", "tune"],
)
def test_what_it_cannot_do_is_refused_with_the_cause(source, options, cause):
    with pytest.raises(bamako.UnsupportedError, match=cause):
        load(source, **options)


def test_threads_share_a_network_and_its_forms(network):
    check_calls_from_threads(network, calls=60, lengths=6)


def test_jobs_outlive_a_network_that_another_thread_drops():
    ours = load(difference("1"))
    jobs = [ours.submit([number], [1]) for number in range(4)]
    closing = threading.Thread(target=ours.close)
    closing.start()
    closing.join()

    async def all_results():
        return await asyncio.gather(*jobs[1:])

    assert [less.item() for less, _ in asyncio.run(all_results())] == [0, 1, 2]
    assert jobs[0].done() and jobs[0].result()[0] == -1


def test_a_job_can_be_waited_for_after_a_timeout(network):
    # Now and then the device is faster than this thread.
    with pytest.raises(bamako.DeviceTimeoutError):
        for _ in range(1000):
            job = network.submit(ZEROS, ZEROS)
            job.result(timeout=0)
    assert_array_equal(job.result()[0], ZEROS)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_errors_and_does_not_hang(network):
    job = network.submit([3], [1])
    child = os.fork()
    if child == 0:
        try:
            for call in job.result, lambda: network([1], [1]), lambda: load(EDGES), lambda: bamako.devices("gles"):
                with pytest.raises(bamako.DeviceError, match="forked"):
                    call()
            network.close()
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert job.result()[0] == network([3], [1])[0] == 2


def test_a_program_can_end_while_work_is_queued():
    program = f"""if True:
        import bamako, numpy, threading
        image = numpy.zeros((1, 1, 256, 256), "float32")
        network = bamako.load({str(EDGES)!r}, api="gles", example_inputs=[image])
        threading.Thread(target=lambda: [network(image) for _ in range(9999)], daemon=True).start()
        jobs = [network.submit(image) for _ in range(50)]
    """
    ended = python("-c", program)
    assert ended.returncode == 0, ended.stderr


def test_without_opencl_the_error_points_to_it(tmp_path):
    absent = str(tmp_path / "absent.so")
    for call in "devices()", f"load({str(EDGES)!r})":
        assert 'try api="gles"' in python("-c", f"import bamako; bamako.{call}", BAMAKO_OPENCL_LIBRARY=absent).stderr
    neither = {"BAMAKO_OPENCL_LIBRARY": absent, "BAMAKO_EGL_LIBRARY": absent}
    assert "gles" not in python("-c", "import bamako; bamako.devices()", **neither).stderr.replace(absent, "")
    ended = python("-c", "import bamako; bamako.devices('gles')", **neither)
    assert "bamako.NoDeviceError: no OpenGL ES 3.1 device was found" in ended.stderr
