"""The delegate in a real interpreter. BAMAKO_DELEGATE_MODELS names a folder from `tflite_cases/delegate_models.py`."""

import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np

from plugins.litert_host import NO_FALLBACK, invoke, open_model, open_reference, partitions
from plugins.shared_checks import assert_no_growth, assert_right_on_threads, assert_same, floats, said_by

IMAGE = floats(1, 16, 16, 8)
OTHER_SIZES = [floats(2, 9, 20, 8), floats(1, 1, 1, 8), floats(0, 4, 4, 8), IMAGE]


def model(name):
    return Path(os.environ["BAMAKO_DELEGATE_MODELS"]) / f"{name}.tflite"


class Answers(unittest.TestCase):
    def check(self, name, count, images=(IMAGE,), options=None):
        """One interpreter runs all images, with `count` partitions, and so does one that has XNNPACK too."""
        interpreters = [open_model(model(name), options), open_model(model(name), options, xnnpack=True)]
        reference = open_reference(model(name))
        for image in images:
            want = invoke(reference, [image])
            for interpreter in interpreters:
                assert_same(invoke(interpreter, [image]), want)
        self.assertEqual(partitions(interpreters[0]), count)

    def test_a_model_follows_its_resized_input(self):
        self.check("whole", 1, [IMAGE, *OTHER_SIZES])

    def test_a_foreign_node_in_the_middle(self):
        self.check("foreign_middle", 2, [IMAGE, *OTHER_SIZES])

    def test_half_weights_on_both_sides_of_a_foreign_node(self):
        self.check("half_weights", 2)

    def test_a_shape_crosses_from_one_partition_to_the_next(self):
        self.check("shape_across", 2, [IMAGE, floats(2, 9, 20, 8), floats(2, 20, 9, 8)])

    def test_a_small_partition_is_left_unless_it_is_asked_for(self):
        self.check("small_tail", 1)
        self.check("small_tail", 2, options={"small-partitions": True, "log": "quiet"})

    def test_a_model_of_small_pieces_stays_with_the_interpreter(self):
        self.check("small_pieces", 0)

    def test_sizes_that_the_data_decides(self):
        images = [IMAGE, floats(1, 16, 16, 8, seed=1), IMAGE]
        self.check("sized_by_data", 1, [*images, np.zeros_like(IMAGE)])
        self.check("sized_by_data", 1, images, {"log": "quiet", **NO_FALLBACK})

    def test_state_carries_on_from_run_to_run(self):
        ours, reference = open_model(model("stateful")), open_reference(model("stateful"))
        first = invoke(reference, [IMAGE])
        assert_same(invoke(ours, [IMAGE]), first)
        for interpreter in (ours, reference):
            interpreter.invoke()
        output = ours.get_output_details()[0]["index"]
        assert_same([ours.get_tensor(output)], [reference.get_tensor(output)])
        self.assertFalse(np.allclose(ours.get_tensor(output), first[0]))
        self.assertEqual(partitions(ours), 1)

    def test_random_values_differ_from_run_to_run(self):
        interpreter = open_model(model("random"))
        self.assertFalse(np.allclose(invoke(interpreter, [IMAGE])[0], invoke(interpreter, [IMAGE])[0]))
        self.assertEqual(partitions(interpreter), 1)

    def test_a_loop_with_and_without_its_body_on_the_device(self):
        reference = open_reference(model("loop"))
        inputs = [floats(*port["shape"]) for port in reference.get_input_details()]
        want = invoke(reference, inputs)
        for takes_body, lines in ((False, 1), (True, 3)):
            options = {"small-partitions": takes_body}
            said = said_by(
                lambda options=options: assert_same(invoke(open_model(model("loop"), options), inputs), want)
            )
            self.assertEqual(len(said), lines, said)

    def test_two_interpreters_on_two_threads(self):
        path = model("foreign_middle")

        def start():
            interpreter = open_model(path)
            return lambda image: invoke(interpreter, [image])

        images = (IMAGE, floats(2, 9, 20, 8))
        assert_right_on_threads(start, [(image, invoke(open_reference(path), [image])) for image in images])

    def test_cycles_do_not_grow_memory(self):
        assert_no_growth(lambda: invoke(open_model(model("whole")), [IMAGE]))


class Options(unittest.TestCase):
    def test_with_no_option_it_says_once_what_it_took(self):
        def run():
            interpreter = open_model(model("foreign_middle"), {}, xnnpack=True)
            for image in OTHER_SIZES[:2]:
                invoke(interpreter, [image])

        (line,) = said_by(run)
        self.assertRegex(line, r"^Bamako runs 4 of 5 nodes on .+, in 2 partitions\.$")

    def test_the_environment_stands_in_for_options_and_yields_to_them(self):
        with mock.patch.dict(os.environ, BAMAKO_LOG="nodes"):
            self.assertIn("(ATAN2): there is no support", said_by(lambda: open_model(model("foreign_middle"), {}))[1])
            self.assertEqual(said_by(lambda: open_model(model("whole"), {"logging-severity": "error"})), [])

    def test_arm_nns_options(self):
        want = invoke(open_reference(model("whole")), [IMAGE])[0]
        options = {"backends": "GpuAcc, CpuAcc", "logging-severity": "warning", "reduce-fp32-to-fp16": True}
        error = np.linalg.norm(invoke(open_model(model("whole"), options), [IMAGE])[0] - want) / np.linalg.norm(want)
        self.assertTrue(1e-5 < error < 1e-2, f"{error} is not the error of halves")

    def test_arm_nns_tuning_file_is_left_as_it_is(self):
        with tempfile.TemporaryDirectory() as folder:
            theirs = Path(folder) / "tuning.csv"
            theirs.write_text("kernel;1;2;3\n")
            options = {"gpu-tuning-level": 1, "gpu-tuning-file": theirs, "log": "quiet"}
            got = invoke(open_model(model("whole"), options), [IMAGE])
            assert_same(got, invoke(open_reference(model("whole")), [IMAGE]))
            self.assertEqual(theirs.read_text(), "kernel;1;2;3\n")
            self.assertIn(" = ", (Path(folder) / "tuning.csv.bamako").read_text())


class Errors(unittest.TestCase):
    def test_a_wrong_option_is_named(self):
        with self.assertRaisesRegex(ValueError, "there is no option `speed`"):
            open_model(model("whole"), {"speed": "fast"})

    def test_without_fallback_a_foreign_node_is_named(self):
        with self.assertRaisesRegex(RuntimeError, "ATAN2"):
            open_model(model("foreign_middle"), NO_FALLBACK)

    def test_without_a_device_the_host_stays_usable(self):
        with mock.patch.dict(os.environ, BAMAKO_OPENCL_LIBRARY="/no/such/libOpenCL.so"):
            with self.assertRaisesRegex(ValueError, "(?s)Bamako: .*/no/such/libOpenCL.so"):
                open_model(model("whole"))
            want = invoke(open_reference(model("whole")), [IMAGE])
        assert_same(invoke(open_model(model("whole")), [IMAGE]), want)

    def test_an_input_that_fits_no_network_fails_only_its_own_run(self):
        interpreter = open_model(model("whole"))
        with self.assertRaisesRegex(RuntimeError, "(?s)Bamako: cannot compile for .*16.*3.*CONV_2D"):
            invoke(interpreter, [floats(1, 16, 16, 3)])
        assert_same(invoke(interpreter, [IMAGE]), invoke(open_reference(model("whole")), [IMAGE]))
