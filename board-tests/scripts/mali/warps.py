"""Runs a kernel's branches and address arithmetic for a sample of warps, all in step under a mask of active lanes."""

import re
import struct
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import MaliError, nir
from .dependences import ACCESSES, Dependences, address_of
from .nir import Block, If, Instruction, Loop, Node, Source
from .operations import Lanes, Vector, vector_function
from .sampling import BUFFER_BITS, Sample

LINE_BITS = 6
# For a loop that only the data can end.
GUESSED_TRIPS = 8
MOST_TRIPS = 1 << 20


class Mask:
    """The lanes that reach a place in the kernel."""

    def __init__(self, lanes: Lanes) -> None:
        self.lanes = lanes
        self.in_warp: Lanes = np.asarray(lanes.any(axis=1))
        self.warps = int(np.count_nonzero(self.in_warp))
        self.is_full = bool(lanes.all())
        # Where each lane finds an active lane of its warp, itself if it can. Copying that one adds no cache line.
        own = np.arange(lanes.size).reshape(lanes.shape)
        self.stand_ins = np.where(lanes, own, own[:, :1] + lanes.argmax(axis=1)[:, None])[self.in_warp]

    def __or__(self, other: "Mask") -> "Mask":
        if other is self or not other.warps:
            return self
        return Mask(self.lanes | other.lanes) if self.warps else other

    def of_active_warps(self, lanes: Lanes) -> Lanes:
        whole = lanes if lanes.shape == self.lanes.shape else np.broadcast_to(lanes, self.lanes.shape)
        return whole if self.is_full else whole.take(self.stand_ins)


@dataclass
class Access:
    """A load or a store of global or local memory."""

    address: Source
    size: int
    may_straddle: bool
    is_global: bool


class Run:
    """Totals over the sample: the warps that enter each block, and the load/store clocks under each rule."""

    def __init__(self, listing: str, sample: Sample) -> None:
        self.kernel = Dependences(nir.parse(listing))
        self.sample = sample
        # The second buffer holds the driver's own values, of which OpenCL needs only this one.
        self.uniform_buffers = [sample.argument_bytes(nir.uniforms(listing)), struct.pack("<3I", *sample.group)]
        self.random = np.random.PCG64(0)
        self.values: dict[int, Vector] = {}
        self.nobody = Mask(np.zeros_like(sample.live))
        self.continuing = self.nobody

        self.entries = Counter[int]()
        self.lines = self.words = 0
        self.guessed_a_loop = False
        # The start and the end of the addresses seen, by pointer argument.
        self.ranges: dict[int, tuple[int, int]] = {}

        blocks = self.kernel.blocks.values()
        self.computations = {block.number: self.computations_of(block) for block in blocks}
        self.accesses = {block.number: self.accesses_of(block) for block in blocks}
        self.phi_moves = {block.number: self.phi_moves_of(block) for block in blocks}
        with np.errstate(all="ignore"):
            self.run(self.kernel.nodes, Mask(sample.live))

    def computations_of(self, block: Block) -> list[tuple[int, Callable[[], Vector]]]:
        random_phis = [phi for phi in block.phis if self.kernel.is_random(phi)]
        needed = (each for each in random_phis + block.instructions if each.value in self.kernel.needed)
        return [(each.value, self.evaluator(each)) for each in needed]

    def accesses_of(self, block: Block) -> list[Access]:
        accesses = []
        for each in block.instructions:
            if each.operation in ACCESSES:
                data = each if each.value >= 0 else self.kernel.definitions[each.sources[0].value]
                size = data.bits * data.components // 8
                alignment = re.search(r"align_mul=(\d+), align_offset=(\d+)", each.text)
                may_straddle = not alignment or int(alignment[2]) + size > int(alignment[1])
                accesses.append(Access(address_of(each), size, may_straddle, "global" in each.operation))
        return accesses

    def phi_moves_of(self, block: Block) -> list[tuple[int, int]]:
        """The phis that take a value when control leaves this block, each with that value."""
        return [
            (phi.value, int(source))
            for successor in block.successors
            for phi in self.kernel.blocks[successor].phis
            if phi.value in self.kernel.needed and not self.kernel.is_random(phi)
            for source in re.findall(rf"\bb{block.number}: %(\d+)", phi.text)
        ]

    def evaluator(self, instruction: Instruction) -> Callable[[], Vector]:
        operation, bits, components = instruction.operation, instruction.bits, instruction.components
        if self.kernel.is_random(instruction):
            shape = self.sample.live.shape
            return lambda: [self.random.random_raw(shape) >> (64 - bits) for _ in range(components)]
        if operation == "load_ubo":
            return lambda: self.load_uniform(instruction)
        fixed = {
            "load_global_invocation_id": self.sample.global_id,
            "load_local_invocation_id": self.sample.local_id,
            "load_workgroup_id": self.sample.group_id,
            "undefined": [np.zeros((1, 1), np.uint64)] * components,
        }.get(operation)
        if operation == "load_const":
            words = re.findall(r"0x[0-9a-f]+", instruction.text)[:components]
            fixed = [np.full((1, 1), int(word, 16), np.uint64) for word in words]
        if fixed:
            return lambda: fixed
        sources = instruction.sources
        source_bits = self.kernel.definitions[sources[0].value].bits if sources else 0
        function = vector_function(operation, source_bits, bits, components)
        return lambda: function(*map(self.read, sources))

    def read(self, source: Source) -> Vector:
        vector = self.values[source.value]
        return [vector[component] for component in source.swizzle] if source.swizzle else vector

    def load_uniform(self, instruction: Instruction) -> Vector:
        (buffer,), (offset,) = map(self.read, instruction.sources)
        size, contents = instruction.bits // 8, self.uniform_buffers[int(buffer.flat[0]) & 0xFF]
        if contents is self.uniform_buffers[1] and int(offset.max()) >= len(contents):
            raise MaliError("the kernel reads a value from the driver that the model does not know")
        # Idle lanes may index past the end, and a vector may reach into padding.
        elements = np.frombuffer(contents + bytes(16 - len(contents) % 8), f"<u{size}").astype(np.uint64)
        first = (offset // size).astype(np.int64)
        return [elements.take(first + component, mode="clip") for component in range(instruction.components)]

    def assign(self, value: int, vector: Vector, mask: Mask) -> None:
        """Changes the active lanes only."""
        if value in self.values and not mask.is_full:
            vector = [np.where(mask.lanes, new, old) for new, old in zip(vector, self.values[value], strict=True)]
        self.values[value] = vector

    def run(self, nodes: list[Node], mask: Mask) -> Mask:
        """Returns the lanes that reach the end of these nodes."""
        for node in nodes:
            if not mask.warps:
                break
            if isinstance(node, Block):
                mask = self.run_block(node, mask)
            elif isinstance(node, If):
                mask = self.run_if(node, mask)
            else:
                self.run_loop(node, mask)
        return mask

    def run_block(self, block: Block, mask: Mask) -> Mask:
        self.entries[block.number] += mask.warps
        for value, evaluate in self.computations[block.number]:
            if value in self.kernel.outliving:
                self.assign(value, evaluate(), mask)
            else:
                self.values[value] = evaluate()
        for access in self.accesses[block.number]:
            self.count(access, mask)
        # Phis may read each other, so all are read before any is written.
        for phi, vector in [(phi, self.values[source]) for phi, source in self.phi_moves[block.number]]:
            self.assign(phi, vector, mask)
        if block.jump == "continue":
            self.continuing |= mask
        return self.nobody if block.jump else mask

    def run_if(self, branch: If, mask: Mask) -> Mask:
        if branch.condition in self.kernel.unknown:
            taking, others = mask, mask
        else:
            taken = mask.lanes & (self.values[branch.condition][0] != 0)
            if not taken.any():
                taking, others = self.nobody, mask
            elif np.array_equal(taken, mask.lanes):
                taking, others = mask, self.nobody
            else:
                taking, others = Mask(taken), Mask(mask.lanes & ~taken)
        after_then, after_else = self.run(branch.then, taking), self.run(branch.otherwise, others)
        return mask if after_then is taking and after_else is others else after_then | after_else

    def run_loop(self, loop: Loop, mask: Mask) -> None:
        outer_continuing, is_bounded = self.continuing, self.kernel.has_known_exit(loop.body)
        self.guessed_a_loop |= not is_bounded
        for _ in range(MOST_TRIPS if is_bounded else GUESSED_TRIPS):
            self.continuing = self.nobody
            mask = self.run(loop.body, mask) | self.continuing
            if not mask.warps:
                break
        if is_bounded and mask.warps:
            raise MaliError(f"a loop has not ended after {MOST_TRIPS} trips")
        self.continuing = outer_continuing

    def count(self, access: Access, mask: Mask) -> None:
        addresses = mask.of_active_warps(self.read(access.address)[0])
        if access.is_global:
            self.widen_ranges(addresses, access.size)
        if access.may_straddle:
            addresses = np.hstack([addresses, addresses + (access.size - 1)])
        # NumPy sorts 32-bit numbers much faster. The buffer's number is folded into bits that no offset reaches.
        lines = ((addresses >> LINE_BITS) + (addresses >> BUFFER_BITS << 26)).astype(np.uint32)
        lines.sort(axis=1)
        distinct = 1 + (lines[:, 1:] != lines[:, :-1]).sum(axis=1)
        self.lines += int(distinct.sum())
        self.words += int(np.maximum(distinct, (access.size + 3) // 4).sum())

    def widen_ranges(self, addresses: Lanes, size: int) -> None:
        lowest, highest = int(addresses.min()), int(addresses.max())
        buffer = lowest >> BUFFER_BITS
        if highest >> BUFFER_BITS != buffer:
            in_first = addresses >> BUFFER_BITS == buffer
            self.widen_ranges(addresses[in_first], size)
            self.widen_ranges(addresses[~in_first], size)
        else:
            start, end = self.ranges.get(buffer, (lowest, highest))
            self.ranges[buffer] = min(start, lowest), max(end, highest + size)

    def bytes_spanned(self) -> int:
        """From the lowest address to the highest, summed over the pointer arguments."""
        return sum(end - start for start, end in self.ranges.values())
