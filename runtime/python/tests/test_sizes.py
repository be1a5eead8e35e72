"""Sizes that the options, the caller or the data decide, and state."""

import logging

import bamako
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from small_models import difference, model


def rows(count, columns=3):
    return np.arange(count * columns, dtype=np.float32).reshape(count, columns)


def test_an_open_axis_follows_the_input_and_recent_sizes_are_kept(caplog):
    network = bamako.load(difference("n, 3"))
    with caplog.at_level(logging.INFO, "bamako"):
        for count in 5, 2, 5, 1, 2:
            assert_array_equal(network(rows(count), rows(count))[1], 2 * rows(count))
        assert len(caplog.records) == 2
        for count in 6, 7, 5:
            network(rows(count), rows(count))
        assert len(caplog.records) == 5
    assert network.inputs[0].shape == (5, 3)
    with pytest.raises(bamako.ShapeError):
        network(rows(2, columns=4), rows(2, columns=4))


def test_a_model_that_needs_more_than_one_pixel_says_how_to_give_a_size():
    pool = model("(float[1, 1, h, w] x) => (float[1, 1, a, b] y) { y = MaxPool<kernel_shape = [2, 2]>(x) }")
    with pytest.raises(bamako.ArgumentError, match="shapes, dims and bounds"):
        bamako.load(pool)


def test_a_changed_file_is_not_taken_for_the_model(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(difference("n, 3"))
    network = bamako.load(path)
    path.write_bytes(difference("other, 3"))
    with pytest.raises(bamako.ShapeError, match="its file has changed"):
        network(rows(2), rows(2))


@pytest.mark.parametrize("options", [{"dims": {"n": 4}}, {"shapes": {"a": (4, 3)}}])
def test_an_axis_that_is_fixed_stays_so(options):
    network = bamako.load(difference("n, 3"), **options)
    assert network(rows(4), rows(4))[0].shape == (4, 3)
    with pytest.raises(bamako.ShapeError):
        network(rows(2), rows(2))


def test_a_bounded_axis_takes_any_size_up_to_its_bound():
    network = bamako.load(difference("n, 3"), bounds={"n": 8})
    assert (network.inputs[0].bounded_axes, network.outputs[0].bounded_axes) == ((0,), (0,))
    for count in 8, 0, 1, 5:
        assert_array_equal(network(rows(count), rows(count))[1], 2 * rows(count), strict=True)
    assert network.dimensions == {"n": bamako.Dimension(size=5, bound=8)}
    with pytest.raises(bamako.ShapeError, match="`n` is 9, above its bound of 8"):
        network(rows(9), rows(9))
    with pytest.raises(bamako.ShapeError, match="`a` is given as"):
        network(rows(2), rows(3))


def test_the_data_decides_a_shape():
    network = bamako.load(model("(float[4] x) => (int64[1, n] places) { places = NonZero(x) }"))
    assert network.outputs[0].bounded_axes == (1,)
    assert network([0, 5, 0, 5])[0].tolist() == [[1, 3]]
    assert network.submit([0, 0, 0, 0]).result()[0].shape == (1, 0)


def test_an_example_supplies_values_that_compiling_needs():
    reshape = model("(float[2, 3] x, int64[2] shape) => (float[a, b] y) { y = Reshape(x, shape) }")
    with pytest.raises(bamako.ArgumentError, match="example_inputs"):
        bamako.load(reshape)
    network = bamako.load(reshape, example_inputs=[rows(2), np.array([3, 2])])
    assert_array_equal(network(rows(2), [3, 2])[0], rows(3, columns=2))
    assert "shape" in network.notes[0]
    with pytest.raises(bamako.ArgumentError, match="compiled in"):
        network(rows(2), [6, 1])


def test_state_passes_from_run_to_run():
    total = model("(float[2] x, float[2] sum) => (float[2] y, float[2] next) { next = Add(x, sum) y = Neg(next) }")
    network = bamako.load(total, state={"next": "sum"})
    assert [network([1, 2])[0].tolist() for _ in range(2)] == [[-1, -2], [-2, -4]]
    network.profile([5, 5], runs=1)
    assert network.read_state("sum").tolist() == [2, 4]
    network.write_state(0, [10, 20])
    assert network([1, 2])[0].tolist() == [-11, -22]
    network.reset_state()
    assert network.read_state(0).tolist() == [0, 0]
    with pytest.raises(bamako.ShapeError):
        network.write_state("sum", [1, 2, 3])
    with pytest.raises(bamako.ArgumentError, match="no state 'x'"):
        network.read_state("x")


def test_state_grows_and_can_be_cut_short():
    history = model(
        "(float[1] x, float[n] past) => (float[1] sum, float[m] all)"
        "{ all = Concat<axis = 0>(past, x) sum = ReduceSum(all) }"
    )
    network = bamako.load(history, state={"all": "past"}, bounds={"n": 8})
    assert [network([x])[0].item() for x in (1, 2, 4)] == [1, 3, 7]
    network.set_dimension("n", 1)
    assert network([8])[0].item() == 9
    assert network.read_state("past").tolist() == [1, 8]


def test_a_seed_holds_for_every_size():
    noise = model("(float[n] x) => (float[n] y) { y = RandomUniformLike(x) }")
    early, late, zeros = bamako.load(noise), bamako.load(noise), np.zeros(4, np.float32)
    unseeded = late(zeros)
    for network in early, late:
        network.set_seed(2**64 - 1)
    assert_array_equal(early(zeros), late(zeros))
    assert not np.array_equal(late(zeros), unseeded)
