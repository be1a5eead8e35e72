"""Reads the steps of a plan. docs/plans.md gives the format."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import MaliError

Triple = tuple[int, int, int]


@dataclass(frozen=True)
class Kernel:
    source: str
    options: str
    name: str


@dataclass(frozen=True)
class Buffer:
    """A global pointer."""


@dataclass(frozen=True)
class Local:
    """A local pointer."""

    fixed_bytes: int
    bytes_per_item: int


Argument = bytes | Buffer | Local


@dataclass(frozen=True)
class Launch:
    kernel: Kernel
    arguments: tuple[Argument, ...]
    first_item: Triple
    items: Triple
    work_group: Triple | None


@dataclass(frozen=True)
class Step:
    layer: str
    operator: str
    traffic: int
    launch: Launch | None  # A host step has none.


class Reader:
    def __init__(self, data: memoryview) -> None:
        self.rest = data

    def take(self, length: int) -> memoryview:
        if length > len(self.rest):
            raise MaliError("the plan is truncated")
        taken, self.rest = self.rest[:length], self.rest[length:]
        return taken

    def fields(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack("<" + layout, self.take(struct.calcsize("<" + layout)))

    def number(self, layout: str) -> int:
        return int(self.fields(layout)[0])

    def blob(self) -> bytes:
        return bytes(self.take(self.number("I")))

    def text(self) -> str:
        return self.blob().decode()

    def skip_region(self) -> None:
        self.fields("IBBfi")
        rank = self.number("B")
        self.take(8 * rank + 4)


def read_sections(path: Path) -> dict[bytes, Reader]:
    data = memoryview(path.read_bytes())
    if bytes(data[:8]) != b"BMKPLAN\0":
        raise MaliError(f"{path} is not a plan")
    header = Reader(data[8:])
    version, _checksum, length = header.fields("IIQ")
    if version not in (1, 2):
        raise MaliError(f"{path} has format {version}, and only formats 1 and 2 can be read")
    body, sections = Reader(header.take(length - 24)), {}
    while body.rest:
        tag, section_version, _flags, size = body.fields("4sHHQ")
        if section_version != 1 and tag in (b"PROG", b"PRMS", b"STEP"):
            raise MaliError(f"{path} has version {section_version} of {tag.decode()}, and only 1 can be read")
        sections[tag] = Reader(body.take(size))
    return sections


def read_argument(record: Reader, parameters: list[bytes]) -> Argument:
    match record.number("B"):
        case 0:
            return record.blob()
        case 1:
            return parameters[record.number("I")]
        case 2:
            record.number("I")
            return Buffer()
        case 3:
            _slot, offset = record.fields("II")
            return struct.pack("<I", offset)
        case 4:
            return Local(*record.fields("II"))
        case kind:
            raise MaliError(f"the plan has an argument of unknown kind {kind}")


def read_launch(record: Reader, programs: list[tuple[str, str]], parameters: list[bytes]) -> Launch:
    kernel = Kernel(*programs[record.number("I")], record.text())
    arguments = tuple(read_argument(record, parameters) for _ in range(record.number("B")))
    spans = [record.fields("III") for _ in range(3)]
    first_x, first_y, first_z = (start // step for start, _, step in spans)
    x, y, z = ((end - start + step - 1) // step for start, end, step in spans)
    _grouping, width, height, depth, _batch_modifier = record.fields("BIIIb")
    return Launch(kernel, arguments, (first_x, first_y, first_z), (x, y, z), (width, height, depth) if width else None)


def skip_host_call(record: Reader) -> None:
    _operator, _version, _settings = record.text(), record.number("I"), record.blob()
    for _ in range(record.number("B")):
        record.skip_region()


def read_steps(path: Path) -> list[Step]:
    sections, empty = read_sections(path), Reader(memoryview(b""))
    programs, parameters, steps = [], [], []
    record = sections.get(b"PROG", empty)
    while record.rest:
        source, options, _binary, _driver = record.text(), record.text(), record.blob(), record.text()
        programs.append((source, options))
    record = sections.get(b"PRMS", empty)
    while record.rest:
        _name, value = record.text(), record.blob()
        parameters.append(value)
    record = sections.get(b"STEP", empty)
    while record.rest:
        layer, operator, _port = record.text(), record.text(), record.text()
        record.skip_region()
        _operations, traffic, on_host = record.fields("QQB")
        if on_host:
            skip_host_call(record)
        steps.append(Step(layer, operator, traffic, None if on_host else read_launch(record, programs, parameters)))
    return steps
