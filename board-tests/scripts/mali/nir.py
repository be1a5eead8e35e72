"""Parses the NIR that Mesa prints for a kernel: a tree of blocks, ifs and loops over values that are assigned once."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from . import MaliError

INSTRUCTION = re.compile(r"(?:(\d+)(?:x(\d+))? +%(\d+) = )?@?(\w+)\S*(.*)")
SOURCE = re.compile(r"%(\d+)(?:\.([a-z]+))?")
UNIFORM = re.compile(r"^decl_var uniform .* (\S+) \((\d+), (\d+), \d+\)$", re.MULTILINE)


@dataclass
class Source:
    value: int
    # The components that it selects; none means all, in order.
    swizzle: list[int]


@dataclass(eq=False)
class Instruction:
    operation: str
    value: int  # -1 if it has no result.
    bits: int
    components: int
    sources: list[Source]
    text: str


@dataclass
class Block:
    number: int
    phis: list[Instruction] = field(default_factory=list)
    instructions: list[Instruction] = field(default_factory=list)
    successors: list[int] = field(default_factory=list)
    jump: str | None = None


@dataclass
class If:
    condition: int
    then: list["Node"]
    otherwise: list["Node"]


@dataclass
class Loop:
    body: list["Node"]


Node = Block | If | Loop


@dataclass
class Uniform:
    """A kernel argument, or a value that the driver adds after them."""

    name: str
    index: int
    offset: int


def parse_instruction(line: str) -> Instruction:
    parts = INSTRUCTION.fullmatch(line)
    if not parts:
        raise MaliError(f"cannot read the NIR line `{line}`")
    bits, components, value, operation, text = parts.groups()
    sources = []
    for number, letters in SOURCE.findall(text):
        # Vectors of more than four components count from `a`.
        swizzle = ["xyzw".index(letter) if letter in "xyzw" else ord(letter) - ord("a") for letter in letters]
        sources.append(Source(int(number), swizzle))
    return Instruction(operation, int(value or -1), int(bits or 0), int(components or 1), sources, text)


def parse_nodes(lines: Iterator[str]) -> list[Node]:
    """Reads up to the closing brace."""
    nodes: list[Node] = []
    block = Block(-1)
    for line in lines:
        code, _, comment = (part.strip() for part in line.partition("//"))
        if code.startswith("}"):
            break
        if label := re.fullmatch(r"block b(\d+):", code):
            block = Block(int(label[1]))
            nodes.append(block)
        elif branch := re.match(r"if %(\d+)", code):
            nodes.append(If(int(branch[1]), parse_nodes(lines), parse_nodes(lines)))
        elif code.startswith("loop "):
            nodes.append(Loop(parse_nodes(lines)))
        elif code in ("break", "continue"):
            block.jump = code
        elif code:
            instruction = parse_instruction(code)
            (block.phis if instruction.operation == "phi" else block.instructions).append(instruction)
        if "succs:" in comment:
            block.successors = [int(number) for number in re.findall(r"b(\d+)", comment.partition("succs:")[2])]
    return nodes


def parse(listing: str) -> list[Node]:
    return parse_nodes(iter(listing[listing.index("\nimpl ") :].splitlines()[2:]))


def uniforms(listing: str) -> list[Uniform]:
    return [Uniform(name, int(index), int(offset)) for name, index, offset in UNIFORM.findall(listing)]


def walk(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        if isinstance(node, If):
            yield from walk(node.then + node.otherwise)
        elif isinstance(node, Loop):
            yield from walk(node.body)
