"""The provider in a real ONNX Runtime."""

import json
import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
import onnxruntime

from plugins.onnx_host import PROVIDER, invoke, open_model, open_reference, open_whole
from plugins.shared_checks import assert_no_growth, assert_right_on_threads, assert_same, floats, said_by

IMAGE = floats(1, 4, 16, 16)
OTHER_SIZES = [floats(2, 4, 9, 20), floats(1, 4, 1, 1), floats(0, 4, 4, 4), IMAGE]
ANY_IMAGE = "float[n, 4, h, w]"
CONV = "Conv<pads = [1, 1, 1, 1]>"
# ONNX Runtime has this operator and Bamako has not.
FOREIGN = "com.microsoft.ExpandDims"
# Gives `b`, which equals `a`.
DETOUR = f"""
    axis = Constant<value = int32 {{0}}>()
    wide = {FOREIGN}(a, axis)
    first = Constant<value = int64[1] {{0}}>()
    b = Squeeze(wide, first)
"""


def model(body, signature=f"({ANY_IMAGE} x) => ({ANY_IMAGE} y)", **more):
    """A model in ONNX's own text. It may read the filter `w`."""
    parsed = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]> model {signature} {{ {body} }}'
    )
    constants = {"w": floats(4, 4, 3, 3) / 8, **more}
    parsed.graph.initializer.extend(onnx.numpy_helper.from_array(values, name) for name, values in constants.items())
    return parsed


def text_model(*arguments, **more):
    return model(*arguments, **more).SerializeToString()


WHOLE = text_model(f"a = {CONV}(x, w) y = Relu(a)")
FIXED = text_model(f"y = {CONV}(x, w)", "(float[1, 4, 16, 16] x) => (float[1, 4, 16, 16] y)")
SPLIT = text_model(f"a = {CONV}(x, w) {DETOUR} c = {CONV}(b, w) y = Add(a, c)")


class Answers(unittest.TestCase):
    def check(self, source, count, runs=([IMAGE],), options=None):
        """One session takes all runs, and its profile shows that `count` nodes of the provider's ran."""
        with tempfile.TemporaryDirectory() as folder:
            settings = onnxruntime.SessionOptions()
            settings.enable_profiling, settings.profile_file_prefix = True, f"{folder}/profile"
            session, reference = open_model(source, options, settings), open_reference(source)
            for inputs in runs:
                assert_same(invoke(session, inputs), invoke(reference, inputs))
            events = json.loads(Path(session.end_profiling()).read_text())
        ours = {event["name"] for event in events if event.get("args", {}).get("provider") == PROVIDER}
        self.assertEqual(len(ours), count, ours)

    def test_free_dimensions_with_fewer_networks_than_shapes(self):
        self.check(WHOLE, 1, [[image] for image in OTHER_SIZES * 2], {"max-networks": "2"})

    def test_a_foreign_node_in_the_middle_with_a_path_around_it(self):
        self.check(SPLIT, 2, [[image] for image in OTHER_SIZES])

    def test_small_partitions_can_be_left(self):
        source = text_model(f"a = {CONV}(x, w) {DETOUR} y = Tanh(b)")
        self.check(source, 2)
        self.check(source, 1, options={"small_partitions": "false"})

    def test_a_shape_crosses_from_one_partition_to_the_next(self):
        body = f"a = {CONV}(x, w) {DETOUR} s = Shape(a) t = Gather(s, order) r = Reshape(b, t) y = {CONV}(r, w)"
        source = text_model(body, f"({ANY_IMAGE} x) => (float[n, 4, w, h] y)", order=np.array([0, 1, 3, 2]))
        self.check(source, 2, [[IMAGE], [floats(2, 4, 9, 20)], [floats(2, 4, 20, 9)]])

    def test_a_shape_that_is_an_input_is_followed(self):
        body = f"a = {CONV}(x, w) y = Reshape(a, shape)"
        source = text_model(body, f"({ANY_IMAGE} x, int64[2] shape) => (float[r, c] y)")
        self.check(source, 1, [[IMAGE, np.array(shape)] for shape in ([4, 256], [32, -1])])

    def test_quantized_weights_on_both_sides_of_a_foreign_node(self):
        body = f"v = DequantizeLinear(q, scale) a = {CONV}(x, v) {DETOUR} y = {CONV}(b, v)"
        self.check(text_model(body, q=(floats(4, 4, 3, 3) * 60).astype(np.int8), scale=np.float32(0.01)), 2)

    def test_sizes_that_the_data_decides(self):
        body = f"a = {CONV}(x, w) large = Greater(a, limit) y = NonZero(large)"
        source = text_model(body, f"({ANY_IMAGE} x) => (int64[4, k] y)", limit=np.float32(1))
        runs = [[IMAGE], [np.zeros_like(IMAGE)], [floats(2, 4, 9, 20)]]
        self.check(source, 1, runs)
        whole = open_whole(source)
        for inputs in runs:
            assert_same(invoke(whole, inputs), invoke(open_reference(source), inputs))

    def test_each_side_of_a_branch_and_what_it_captures(self):
        side = f"side () => ({ANY_IMAGE} z) {{ z = {CONV}(%s, w) }}"
        body = f"a = {CONV}(x, w) y = If<then_branch = {side % 'a'}, else_branch = {side % 'x'}>(flag)"
        source = text_model(body, f"({ANY_IMAGE} x, bool flag) => ({ANY_IMAGE} y)")
        self.check(source, 3, [[IMAGE, np.array(flag)] for flag in (True, False)])

    def test_a_loop_whose_value_changes_its_shape(self):
        body = """body (int64 turn, bool on, float[a, b] v) => (bool still, float[b, a] next) {
            still = Identity(on) t = Transpose(v) next = Tanh(t) }"""
        source = text_model(
            f'y = Loop<body = {body}>(turns, "", x)', "(float[2, 3] x) => (float[a, b] y)", turns=np.int64(3)
        )
        self.check(source, 1, [[floats(2, 3)]], {"small-partitions": "true"})

    def test_float64_keeps_its_precision(self):
        source = text_model("y = Add(x, x)", "(double[2] x) => (double[2] y)")
        values = np.array([1 + 2.0**-40, 3])
        np.testing.assert_array_equal(invoke(open_model(source), [values])[0], 2 * values)

    def test_random_values_differ_from_run_to_run(self):
        session = open_model(text_model(f"noise = RandomUniformLike(x) y = {CONV}(noise, w)"))
        self.assertFalse(np.allclose(invoke(session, [IMAGE])[0], invoke(session, [IMAGE])[0]))

    def test_an_initializer_that_a_run_replaces(self):
        source = text_model("y = Add(x, bias)", "(float[3] x, float[3] bias) => (float[3] y)", bias=floats(3))
        session, x = open_whole(source), floats(3, seed=1)
        assert_same(session.run(None, {"x": x}), [x + floats(3)])
        assert_same(session.run(None, {"x": x, "bias": x}), [x + x])

    def test_weights_in_another_file(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "model.onnx"
            onnx.save(model(f"y = {CONV}(x, w)"), path, save_as_external_data=True, size_threshold=0)
            assert_same(invoke(open_whole(path), [IMAGE]), invoke(open_reference(path), [IMAGE]))

    def test_two_threads_with_a_session_each_and_with_one_together(self):
        cases = [(image, invoke(open_reference(SPLIT), [image])) for image in (IMAGE, floats(2, 4, 9, 20))]

        def runner(session):
            return lambda image: invoke(session, [image])

        assert_right_on_threads(lambda: runner(open_model(SPLIT)), cases)
        shared = open_model(SPLIT)
        assert_right_on_threads(lambda: runner(shared), cases)

    def test_cycles_do_not_grow_memory(self):
        assert_no_growth(lambda: invoke(open_whole(FIXED), [IMAGE]))


class Messages(unittest.TestCase):
    def test_it_says_once_what_it_took_and_why_not_the_rest(self):
        summary, left = said_by(lambda: invoke(open_model(SPLIT, {"log": "nodes"}), [IMAGE]))
        self.assertRegex(summary, r"^Bamako runs 4 of 5 nodes on .+, in 2 partitions\.$")
        self.assertIn("(ExpandDims): the operator is not supported", left)

    def test_a_wrong_option_is_named(self):
        with self.assertRaisesRegex(Exception, "`precision` must be one of f32, f16"):
            open_model(WHOLE, {"precision": "f8"})

    def test_without_a_device_the_host_stays_usable(self):
        with mock.patch.dict(os.environ, BAMAKO_OPENCL_LIBRARY="/no/such/libOpenCL.so"):
            with self.assertRaisesRegex(Exception, "(?s)Bamako: .*/no/such/libOpenCL.so"):
                open_model(WHOLE)
            want = invoke(open_reference(WHOLE), [IMAGE])
        assert_same(invoke(open_whole(WHOLE), [IMAGE]), want)

    def test_an_input_that_fits_no_network_fails_only_its_own_run(self):
        source = text_model("y = Add(x, z)", "(float[n] x, float[m] z) => (float[n] y)")
        session = open_whole(source)
        session.enable_fallback()
        with self.assertRaisesRegex(Exception, "(?s)Bamako: cannot compile for `x` as .*3.*, `z` as .*2.*Add"):
            invoke(session, [floats(3), floats(2)])
        assert_same(invoke(session, [floats(3), floats(3)]), [2 * floats(3)])
        self.assertIn(PROVIDER, session.get_providers())
