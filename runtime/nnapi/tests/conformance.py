#!/usr/bin/env python3
"""Runs Android's NNAPI test vectors through a built libneuralnetworks.so."""

import argparse
import ctypes
import json
import math
import sys
from array import array
from collections.abc import Iterator
from contextlib import ExitStack
from ctypes import POINTER, byref, c_bool, c_float, c_int32, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

HEADER = Path(__file__).parent.parent / "include/NeuralNetworks.h"
Json = dict[str, Any]


class OperandType(ctypes.Structure):
    _fields_ = (
        ("type", c_int32),
        ("count", c_uint32),
        ("dimensions", POINTER(c_uint32)),
        ("scale", c_float),
        ("zero_point", c_int32),
    )


class Library:
    """Calls functions by their short names, with the header's codes."""

    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path.resolve()))
        lines = (line.strip(" ,").split(" = ") for line in HEADER.read_text().splitlines() if " = " in line)
        self.codes = {name.removeprefix("ANEURALNETWORKS_"): int(code) for name, code in lines}

    def call(self, name: str, *arguments: object) -> None:
        if status := self.library["ANeuralNetworks" + name](*arguments):
            raise RuntimeError(f"{name} returned {status}")

    def make(self, stack: ExitStack, kind: str, *parents: c_void_p, maker: str = "") -> c_void_p:
        handle = c_void_p()
        self.call(maker or kind + "_create", *parents, byref(handle))
        stack.callback(self.library[f"ANeuralNetworks{kind}_free"], handle)
        return handle


def counted(numbers: list[int]) -> tuple[int, Any]:
    return len(numbers), (c_uint32 * len(numbers))(*numbers)


def stored(operand: Json, values: list[Any]) -> "array[Any]":
    if "FLOAT" in operand["type"]:
        return array("f", values)
    return array("B" if "QUANT8" in operand["type"] else "i", map(int, values))


def buffer(values: "array[Any]") -> tuple[c_void_p, c_size_t]:
    return c_void_p(values.buffer_info()[0] if values else None), c_size_t(len(values) * values.itemsize)


def ports(case: Json, role: str) -> list[int]:
    return [index for index, operand in enumerate(case["operands"]) if operand["role"].endswith(role)]


def compile_case(library: Library, stack: ExitStack, case: Json) -> c_void_p:
    model = library.make(stack, "Model")
    for index, operand in enumerate(case["operands"]):
        meaning = operand.get("scale", 0), operand.get("zero_point", 0)
        declared = OperandType(library.codes[operand["type"]], *counted(operand["dimensions"]), *meaning)
        library.call("Model_addOperand", model, byref(declared))
        if "values" in operand:
            values = stored(operand, operand["values"])
            library.call("Model_setOperandValue", model, index, *buffer(values))
    operation = case["operation"]
    operands = *counted(operation["inputs"]), *counted(operation["outputs"])
    library.call("Model_addOperation", model, library.codes[operation["type"]], *operands)
    inputs, outputs = counted(ports(case, "input")), counted(ports(case, "output"))
    library.call("Model_identifyInputsAndOutputs", model, *inputs, *outputs)
    library.call("Model_relaxComputationFloat32toFloat16", model, c_bool(case["relaxed"]))
    library.call("Model_finish", model)
    compilation = library.make(stack, "Compilation", model)
    library.call("Compilation_finish", compilation)
    return compilation


def tolerance(case: Json, operand: Json, expected: float) -> float:
    """Android's own, except that plain integers must be exact."""
    if "FLOAT" not in operand["type"]:
        return 1 if "QUANT8" in operand["type"] else 0
    return 5 * 2**-10 * (1 + abs(expected)) if case["relaxed"] else 1e-5 + 5 * 2**-23 * abs(expected)


def faults(library: Library, case: Json) -> Iterator[str]:
    operands = case["operands"]
    with ExitStack() as stack:
        compilation = compile_case(library, stack, case)
        for run in case["runs"]:
            execution, data = library.make(stack, "Execution", compilation), {}
            for port, index in enumerate(ports(case, "input")):
                data[index] = stored(operands[index], run[str(index)])
                library.call("Execution_setInput", execution, port, None, *buffer(data[index]))
            for port, index in enumerate(ports(case, "output")):
                data[index] = stored(operands[index], [77] * math.prod(operands[index]["dimensions"]))
                library.call("Execution_setOutput", execution, port, None, *buffer(data[index]))
            library.call("Event_wait", library.make(stack, "Event", execution, maker="Execution_startCompute"))
            for index in (index for index in data if operands[index]["role"] == "output"):
                for at, (found, expected) in enumerate(zip(data[index], run[str(index)], strict=True)):
                    if not abs(found - expected) <= tolerance(case, operands[index], expected):
                        yield f"operand {index} has {found} at {at}, not {expected}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("cases", type=Path, help="one case a line, as JSON")
    parser.add_argument("--at-least", type=int, default=1, help="fail with fewer cases")
    arguments = parser.parse_args()
    library, failed = Library(arguments.library), 0
    cases = [json.loads(line) for line in arguments.cases.read_text().splitlines()]
    for case in cases:
        try:
            found = list(faults(library, case))
        except RuntimeError as error:
            found = [str(error)]
        if found:
            failed += 1
            print(f"FAILED {case['name']}: {found[0]}", flush=True)
    print(f"{len(cases) - failed} of {len(cases)} cases pass")
    return int(failed > 0 or len(cases) < arguments.at_least)


if __name__ == "__main__":
    sys.exit(main())
