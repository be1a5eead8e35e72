"""Calling a network with whatever a user of NumPy may pass."""

import gc

import bamako
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from small_models import difference, model, transpose

A = np.arange(6, dtype=np.float32).reshape(2, 3) ** 2
B = np.ones((2, 3), np.float32)


@pytest.fixture(scope="module")
def network():
    return bamako.load(difference())


def test_inputs_go_in_order_by_name_or_in_a_dictionary(network):
    for outputs in network(A, B), network(b=B, a=A), network(A, b=B), network({"b": B, "a": A}), network({"a": A}, b=B):
        assert type(outputs) is list
        assert_array_equal(outputs, [A - B, A + B])


def test_ports_describe_the_model(network):
    assert network.inputs[1] == bamako.Port("b", (2, 3), np.dtype(np.float32), None, ())
    assert [port.name for port in network.outputs] == ["less", "more"]
    assert "a: float32[2, 3]" in repr(network)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


class ArrayLike:
    def __array__(self, dtype=None, copy=None):
        return A


@pytest.mark.parametrize(
    "given",
    [
        np.asfortranarray(A),
        np.repeat(A, 2, axis=1)[:, ::2],
        A[::-1, ::-1].copy()[::-1, ::-1],
        A.astype(">f4"),
        unaligned(A),
        np.ma.masked_array(A),
        memoryview(A),
        ArrayLike(),
        A.tolist(),
        A.astype(int).tolist(),
    ],
    ids=range(10),
)
def test_any_layout_gives_the_same_answer(network, given):
    read_only_and_repeated = np.broadcast_to(np.float32(1), (2, 3))
    assert_array_equal(network(given, read_only_and_repeated)[0], A - B)


def test_outputs_belong_to_the_caller():
    network = bamako.load(difference())
    first = network(A, B)
    network(B, A)[0][:] = 7
    del network
    gc.collect()
    assert_array_equal(first, [A - B, A + B])
    assert first[0].flags.writeable and first[0].flags.aligned and first[0].flags.c_contiguous


@pytest.mark.parametrize("element", ["bool", "float16", "int8", "uint8", "uint16", "int32", "int64", "uint64"])
def test_each_type_keeps_its_values(element):
    values = np.array([[0, 1, 0], [5, 0, 2**40 + 3]]).clip(max=2**62 if "64" in element else 99).astype(element)
    (output,) = bamako.load(transpose(element))(values)
    assert output.dtype == values.dtype
    assert_array_equal(output, values.T)


def test_a_scalar_has_no_axes():
    network = bamako.load(model("(float a, float b) => (float less) { less = Sub(a, b) }"))
    for given in np.array(5, np.float32), np.float32(5), 5.0, 5:
        (less,) = network(given, 2)
        assert (type(less), less.shape, less) == (np.ndarray, (), 3)
    with pytest.raises(bamako.DataTypeError):
        network(np.float64(5), 2)


@pytest.mark.parametrize("given", [A.astype(np.float64), A.astype(np.int32), None, "text", [["a"] * 3] * 2, A + 0j])
def test_a_wrong_type_is_refused(network, given):
    with pytest.raises(bamako.DataTypeError, match="'a' takes float32, but is given") as caught:
        network(given, B)
    assert isinstance(caught.value, TypeError)


def test_a_list_is_converted_only_if_its_values_fit():
    network = bamako.load(transpose("uint8"))
    assert network([[1, 2, 3], [4, 5, 255]])[0][2, 1] == 255
    for last in 256, -1, 0.5:
        with pytest.raises(bamako.DataTypeError):
            network([[1, 2, 3], [4, 5, last]])


@pytest.mark.parametrize("given", [A.T, A.ravel(), A[None], A[:1], A[:0], A[0, 0], np.zeros((1,) * 9, np.float32)])
def test_a_wrong_shape_is_refused_and_does_no_harm(network, given):
    with pytest.raises(bamako.ShapeError, match=r"'a' takes the shape \(2, 3\), but is given"):
        network(given, B)
    assert_array_equal(network(A, B)[0], A - B)


def test_wrong_arguments_are_named(network):
    calls = {
        "lacks the input 'b'": lambda: network(A),
        "lacks the input 'a', 'b'": network,
        "3 inputs were given": lambda: network(A, B, B),
        "no input 'c'; the network has 'a', 'b'": lambda: network(a=A, c=B),
        "'a' is given twice": lambda: network(A, a=A),
    }
    for message, call in calls.items():
        with pytest.raises(bamako.ArgumentError, match=message):
            call()


def test_an_input_may_have_any_name():
    network = bamako.load(model('(float[1] self, float[1] "in:0") => (float[1] y) { y = Sub(self, "in:0") }'))
    assert network(self=[3], **{"in:0": [1]}) == [2]


def test_a_closed_network_says_so():
    with bamako.load(difference()) as network:
        job = network.submit(A, B)
    assert_array_equal(job.result()[0], A - B)
    with pytest.raises(bamako.ArgumentError, match="closed"):
        network(A, B)
