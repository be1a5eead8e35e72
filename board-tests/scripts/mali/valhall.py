"""What each basic block of a kernel's Valhall code issues."""

import re
from dataclasses import dataclass, field

from . import MaliError

# The pipes are those of Mesa's description of the instruction set.
PIPES = {
    "fma": "FADD FADD_IMM FADD_LSCALE FMA FMA_RSCALE FMA_RSCALE_LEFT FMA_RSCALE_N FMA_RSCALE_SCALE16 IDPADD LDEXP",
    "cvt": """BRANCHZ CLZ CSEL FCMP_AND FCMP_OR FLUSH FMAX FMIN FREXPE FREXPM FROUND HADD IABS IADD IADD_IMM ICMP_AND
        ICMP_MULTI ICMP_OR ISUB MKVEC MOV NOP SEG_ADD SHADDX WMASK""",
    "sfu": """BITREV CLPER FATAN_ASSIST FCOS_TABLE FEXP FEXP_TABLE FLOGD FLOG_TABLE FPCLASS FRCP FRCP_APPROX FRSQ
        FRSQ_APPROX FSINCOS_OFFSET FSIN_TABLE IMUL IMULD LSHIFT_AND LSHIFT_OR LSHIFT_XOR MUX POPCOUNT RSHIFT_AND
        RSHIFT_OR RSHIFT_XOR""",
}
PIPE_OF = {name: pipe for pipe, names in PIPES.items() for name in names.split()}
CONVERSION = re.compile(r"(V2)?[FSU]\d+_TO_(V2)?[FSU]\d+")
INSTRUCTION = re.compile(r"\s+(?:(\S+) = )?([A-Z]\w*)(\S*)")


@dataclass
class Block:
    issued: dict[str, int] = field(default_factory=lambda: dict.fromkeys(PIPES, 0))
    # Loads and stores of global and local memory, whose cost depends on their addresses.
    addressed_accesses: int = 0
    # The load/store clocks of the rest, under each rule.
    lines: int = 0
    words: int = 0

    def add(self, destination: str, name: str, modifiers: list[str]) -> None:
        if name in PIPE_OF or CONVERSION.fullmatch(name):
            # A 64-bit result takes two slots.
            self.issued[PIPE_OF.get(name, "cvt")] += destination.count(":") + 1
        elif name == "BARRIER":
            self.lines += 1
            self.words += 1
        elif name in ("LOAD", "STORE", "LD_PKA"):
            words = (int(modifiers[0].removeprefix("i")) + 31) // 32
            if name == "LD_PKA":  # An argument that is not in a uniform register: all lanes read the same line.
                self.lines += 1
                self.words += words
            elif "tl" in modifiers:  # Spills and private arrays: a word of each of 16 lanes fills a line.
                self.lines += words
                self.words += words
            else:
                self.addressed_accesses += 1
        else:
            raise MaliError(f"the model has no cost for the instruction {name}")


def read_blocks(listing: str) -> dict[int, Block]:
    """Reads Mesa's last form before encoding. The disassembly after it omits the block numbers and some shifts."""
    blocks: dict[int, Block] = {}
    final_form = listing[listing.rindex("\nblock0 {") :]
    for number, body in re.findall(r"^block(\d+) \{\n(.*?)^\}", final_form, re.MULTILINE | re.DOTALL):
        block = blocks[int(number)] = Block()
        for line in body.splitlines():
            instruction = INSTRUCTION.match(line)
            if not instruction:
                raise MaliError(f"cannot read the instruction `{line.strip()}`")
            block.add(instruction[1] or "", instruction[2], instruction[3].split(".")[1:])
    return blocks
