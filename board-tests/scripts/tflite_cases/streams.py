#!/usr/bin/env python3
"""Compares TFLite models that have state with LiteRT, over several runs and after a reset, through the C library."""

import argparse
import ctypes
import sys
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import layers
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from builder import Array, Builder, Shape

RUNS = 5


class ImportOptions(ctypes.Structure):
    """BamakoImportOptions, in which all that precedes the two flags is a pointer or a size."""

    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("unused", ctypes.c_size_t * 16),
        ("cache", ctypes.c_bool),
        ("keep_state", ctypes.c_bool),
    )


class Library:
    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path.resolve()))
        self.library.bamako_last_error.restype = ctypes.c_char_p
        self.queue = self.create("queue_create", self.create("context_create", None), None)

    def call(self, name: str, *arguments: Any) -> None:
        sizes = (ctypes.c_size_t(it) if isinstance(it, int) else it for it in arguments)
        if getattr(self.library, f"bamako_{name}")(*sizes):
            raise RuntimeError(self.library.bamako_last_error().decode())

    def create(self, name: str, *arguments: Any) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        self.call(name, *arguments, ctypes.byref(handle))
        return handle

    def load(self, file: bytes) -> ctypes.c_void_p:
        options = ImportOptions(struct_size=ctypes.sizeof(ImportOptions), keep_state=True)
        model = self.create("model_parse", file, len(file), ctypes.byref(options))
        return self.create("model_compile", model, self.queue, None)

    def run(self, network: ctypes.c_void_p, inputs: list[Array], like: list[Array]) -> list[Array]:
        for index, values in enumerate(inputs):
            self.call("network_write_input", network, index, values.tobytes(), values.nbytes)
        self.call("network_run", network)
        outputs = [np.zeros_like(output) for output in like]
        for index, output in enumerate(outputs):
            self.call("network_read_output", network, index, ctypes.c_void_p(output.ctypes.data), output.nbytes)
        return outputs


def handle(b: Builder, name: str) -> int:
    return b.then("VAR_HANDLE", [], b.tensor([], "resource"), "VarHandle", container="", sharedName=name)


def read(b: Builder, name: str, shape: Shape, like: int | None = None) -> int:
    return b.then("READ_VARIABLE", [handle(b, name)], b.tensor(shape, like=like))


def assign(b: Builder, name: str, value: int) -> None:
    b.add("ASSIGN_VARIABLE", [handle(b, name), value], [])


def initialize(b: Builder, values: dict[str, Array]) -> None:
    """Makes the second subgraph give the variables their first values."""
    main = b.graph
    b.add("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=1)
    b.begin_subgraph()
    for name, first in values.items():
        assign(b, name, b.constant(first, b.kind))
    b.graph.outputs, b.graph = [], main


def delay_line(b: Builder) -> None:
    """The last frames of a stream, as a wake-word model keeps them before each convolution."""
    history = [1, b.between(2, 4), 3]
    initialize(b, {"history": b.values(history)})
    x = b.input([1, 1, 3])
    window = b.tensor([1, history[1] + 1, 3], like=x)
    b.then("CONCATENATION", [read(b, "history", history, x), x], window, "Concatenation", axis=1)
    assign(
        b, "history", b.then("SLICE", [window, b.constant([0, 1, 0]), b.constant(history)], b.tensor(history, like=x))
    )
    b.graph.outputs = [window]


def exchange(b: Builder) -> None:
    """Two variables take each other's places, and one is read again after that."""
    initialize(b, {"first": np.zeros(4), "second": b.values([4])})
    x, first, second = b.input([4]), read(b, "first", [4]), read(b, "second", [4])
    assign(b, "first", second)
    assign(b, "second", b.then("ADD", [first, x]))
    b.graph.outputs = [b.then("SUB", [read(b, "first", [4]), first]), read(b, "second", [4])]


def gated(b: Builder) -> None:
    """A branch adds its input to a variable, whose handle it is given."""
    initialize(b, {"total": b.values([3])})
    x, result = b.input([3]), b.tensor([3])
    first = b.then("SLICE", [x, b.constant([0]), b.constant([1])])
    holds = b.then("LESS", [first, b.constant([0], "float32")], b.tensor([1], "bool"))
    b.add("IF", [holds, x, handle(b, "total")], [result], "If", thenSubgraphIndex=2, elseSubgraphIndex=3)
    b.then("SUB", [read(b, "total", [3]), result])
    for adds in (True, False):
        b.begin_subgraph()
        x, total = b.graph.inputs = [b.tensor([3]), b.tensor([], "resource")]
        if adds:
            b.add("ASSIGN_VARIABLE", [total, b.then("ADD", [b.then("READ_VARIABLE", [total], b.tensor([3])), x])], [])
        b.then("NEG", [x], b.tensor([3]))


def counting(b: Builder) -> None:
    """A loop that the input ends counts its turns in a variable."""
    initialize(b, {"turns": np.zeros(1)})
    b.then("WHILE", [b.input([1])], b.tensor([1]), "While", condSubgraphIndex=2, bodySubgraphIndex=3)
    read(b, "turns", [1])
    b.begin_subgraph()
    b.graph.inputs = [b.tensor([1])]
    b.then("LESS", [b.graph.inputs[0], b.constant([1.5], "float32")], b.tensor([1], "bool"))
    b.begin_subgraph()
    b.graph.inputs, one = [b.tensor([1])], b.constant([1], "float32")
    assign(b, "turns", b.then("ADD", [read(b, "turns", [1]), one]))
    b.then("ADD", [b.graph.inputs[0], one], b.tensor([1]))


def recurrent(name: str, table: str) -> Callable[[Builder], None]:
    return partial(layers.recurrent, name=name, table=table)


CASES: dict[str, Callable[[Builder], None]] = {
    "delay_line-float32": delay_line,
    "delay_line-int8": delay_line,
    "exchange-float32": exchange,
    "gated-float32": gated,
    "counting-float32": counting,
    "rnn-float32": recurrent("RNN", "RNN"),
    "lstm-float32": recurrent("UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM"),
    "lstm-int8": partial(layers.quantized_lstm, name="LSTM", table="LSTM"),
    "svdf-float32": layers.svdf,
    "svdf-int8": layers.svdf,
}


def agrees(library: Library, builder: Builder) -> bool:
    file = builder.pack()
    network = library.load(file)
    for _ in range(2):
        interpreter = Interpreter(model_content=file, experimental_op_resolver_type=builder.resolver)
        interpreter.allocate_tensors()
        for _ in range(RUNS):
            inputs = [builder.values(list(first.shape)) for first in builder.inputs]
            for detail, values in zip(interpreter.get_input_details(), inputs, strict=True):
                interpreter.set_tensor(detail["index"], values)
            interpreter.invoke()
            expected = [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]
            actual = library.run(network, inputs, expected)
            if not all(np.allclose(a, b, rtol=1e-4, atol=2e-5) for a, b in zip(actual, expected, strict=True)):
                return False
        library.call("network_reset_state", network)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="libbamako.so")
    library, failed = Library(parser.parse_args().library), []
    for name, build in CASES.items():
        builder = Builder(name.split("-")[1], np.random.default_rng(zlib.crc32(name.encode())))
        build(builder)
        if not agrees(library, builder):
            failed.append(name)
    print(f"{len(CASES) - len(failed)} of {len(CASES)} models with state agree with LiteRT")
    sys.exit(f"error: these differ: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
