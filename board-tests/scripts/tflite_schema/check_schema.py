#!/usr/bin/env python3
"""Checks the TFLite importer's schema against LiteRT's, and that `generated.rs` was made from it.

Needs the Python package `ai-edge-litert`, whose generated module gives the position, type and default of each field.
"""

import inspect
import re
import sys
from collections.abc import Iterator

from ai_edge_litert import schema_py_generated as litert
from make_accessors import FOLDER, GENERATED, SCHEMA, schema_digest

# The schema's scalar types, as the Python builder calls them. Every other field is an offset.
SCALARS = {
    "bool": "Bool",
    "byte": "Int8",
    "ubyte": "Uint8",
    "int": "Int32",
    "uint": "Uint32",
    "long": "Int64",
    "ulong": "Uint64",
    "float": "Float32",
    "ushort": "Uint16",
}
OFFSET = "UOffsetTRelative"


def check_table(table: str, body: str, scalars: dict[str, str], unions: set[str]) -> Iterator[str]:
    slot = 0
    for field, kind, default, deprecated in re.findall(r"(\w+): ([\w\[\]]+)(?: = (\S+))?( \(deprecated\))?;", body):
        # A union takes two slots: its tag, and its table.
        slot += 2 if kind in unions else 1
        if deprecated:
            continue
        name = field.title().replace("_", "")
        adder = getattr(litert, f"{table}Add{name}", None)
        found = adder and re.search(r"Prepend(\w+)Slot\((\d+), .*, (\S+)\)", inspect.getsource(adder))
        theirs = found and (found[1], int(found[2]), float(found[3]))
        ours = (scalars.get(kind, OFFSET), slot - 1, float({"": 0, "false": 0, "true": 1}.get(default, default)))
        if ours != theirs:
            yield f"{table}.{field} has the type, slot and default {ours}, but LiteRT's has {theirs}"
        elif (element := SCALARS.get(kind[1:-1])) and not has_elements(table, name, element):
            yield f"{table}.{field} is not a vector of {element} in LiteRT"


def has_elements(table: str, field: str, element: str) -> bool:
    getter = inspect.getsource(getattr(getattr(litert, table), field))
    return f".{element}Flags, a +" in getter or (element == "Uint8" and ".String(" in getter)


def check_values(enum: str, values: list[tuple[str, int]]) -> Iterator[str]:
    for name, ours in values:
        theirs = getattr(getattr(litert, enum), name, None)
        if ours != theirs:
            yield f"{enum}.{name} is {ours}, but LiteRT's is {theirs}"


def problems() -> Iterator[str]:
    if schema_digest() not in GENERATED.read_text():
        yield "generated.rs is older than tflite.fbs; run make_accessors.py"

    schema = re.sub(r"//.*", "", SCHEMA.read_text())
    scalars = dict(SCALARS)
    for enum, kind, body in re.findall(r"enum (\w+) : (\w+) \{(.*?)\}", schema, re.DOTALL):
        scalars[enum] = SCALARS[kind]
        yield from check_values(enum, [(name, int(value)) for name, value in re.findall(r"(\w+) = (\d+)", body)])
    unions = dict(re.findall(r"union (\w+) \{(.*?)\}", schema, re.DOTALL))
    for union, body in unions.items():
        members = re.findall(r"(\w+)(?:: Unread)?", body)
        yield from check_values(union, [(name, tag) for tag, name in enumerate(members, 1)])
    for table, body in re.findall(r"table (\w+) \{(.*?)\}", schema, re.DOTALL):
        yield from check_table(table, body, scalars, set(unions))

    lists = dict(re.findall(r'const (\w+): &str = "(.*?)";', (FOLDER.parent / "names.rs").read_text(), re.DOTALL))
    for constant, enum in [("OPERATORS", "BuiltinOperator"), ("TYPES", "TensorType")]:
        yield from check_values(enum, [(name, code) for code, name in enumerate(re.findall(r"\w+", lists[constant]))])


if __name__ == "__main__":
    if found := list(problems()):
        sys.exit("\n".join(found))
    print("the TFLite schema agrees with LiteRT's")
