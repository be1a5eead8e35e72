"""Which of a kernel's values depend on tensors' contents, and which its branches and addresses need."""

from . import MaliError
from .nir import Block, If, Instruction, Loop, Node, Source, walk
from .operations import family

# The position of the address among the sources.
ACCESSES = {"load_global": 0, "load_global_constant": 0, "load_shared": 0, "store_global": 1, "store_shared": 1}
LOADS = {"load_global", "load_global_constant", "load_shared", "load_scratch"}
# Random data is followed through these into an address, so that a byte that indexes a table stays inside it.
ADDRESS_ARITHMETIC = {"mov", "iadd", "isub", "imul", "iand", "ior", "ixor", "ishl", "ishr", "ushr", "u2u", "i2i"}


def address_of(access: Instruction) -> Source:
    return access.sources[ACCESSES[access.operation]]


class Dependences:
    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes
        self.blocks = {node.number: node for node in walk(nodes) if isinstance(node, Block)}
        instructions = [each for block in self.blocks.values() for each in block.phis + block.instructions]
        self.definitions = {each.value: each for each in instructions if each.value >= 0}
        self.accesses = [each for each in instructions if each.operation in ACCESSES]
        for each in instructions:
            if each.value < 0 and each.operation not in (*ACCESSES, "store_scratch", "barrier"):
                raise MaliError(f"the model does not know `{each.operation}`")
        self.unknown = {each.value for each in instructions if each.operation in LOADS}
        self.spread_unknown()
        self.needed = self.find_needed()
        self.outliving = self.find_outliving()

    def spread_unknown(self) -> None:
        count = -1
        while count != len(self.unknown):
            count = len(self.unknown)
            for value, definition in self.definitions.items():
                if any(source.value in self.unknown for source in definition.sources):
                    self.unknown.add(value)
            for node in walk(self.nodes):
                if isinstance(node, If) and node.condition in self.unknown:
                    # Blocks are numbered in order, so the next one is where the two sides meet.
                    last = max(block.number for block in walk(node.otherwise) if isinstance(block, Block))
                    self.unknown.update(phi.value for phi in self.blocks[last + 1].phis)

    def is_random(self, instruction: Instruction) -> bool:
        """Whether random bits stand in for its result."""
        operation = instruction.operation
        followed = family(operation) in ADDRESS_ARITHMETIC or operation.startswith(("pack_", "unpack_", "extract_"))
        return instruction.value in self.unknown and not followed

    def find_needed(self) -> set[int]:
        conditions = {node.condition for node in walk(self.nodes) if isinstance(node, If)}
        pending = [*(conditions - self.unknown), *(address_of(access).value for access in self.accesses)]
        needed = set()
        while pending:
            value = pending.pop()
            if value not in needed:
                needed.add(value)
                if not self.is_random(self.definitions[value]):
                    pending += (source.value for source in self.definitions[value].sources)
        return needed

    def find_outliving(self) -> set[int]:
        """The values that are read after their loop. A lane that has left the loop must keep its own."""
        outliving = set()
        for loop in (node for node in walk(self.nodes) if isinstance(node, Loop)):
            inside = {node.number for node in walk(loop.body) if isinstance(node, Block)}
            defined: set[int] = set()
            inner = {id(node) for node in walk(loop.body)}
            read = {node.condition for node in walk(self.nodes) if isinstance(node, If) and id(node) not in inner}
            for number, block in self.blocks.items():
                for each in block.phis + block.instructions:
                    if number in inside:
                        defined.add(each.value)
                    else:
                        read.update(source.value for source in each.sources)
            outliving |= defined & read
        return outliving

    def has_known_exit(self, nodes: list[Node]) -> bool:
        """Whether a loop with this body can end without a look at the data."""
        for node in nodes:
            if isinstance(node, Block) and node.jump == "break":
                return True
            sides = node.then + node.otherwise if isinstance(node, If) and node.condition not in self.unknown else []
            if self.has_known_exit(sides):
                return True
        return False
