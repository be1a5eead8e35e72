"""Chooses the warps that stand for a launch, and lays out what they read: their ids and the kernel's arguments."""

import struct
from math import gcd, prod

import numpy as np

from . import MaliError
from .nir import Uniform
from .operations import Lanes, Vector
from .plan import Buffer, Launch, Local

LANES = 16
MOST_WARPS = 256
# Each pointer argument gets an address range of its own, so that an address says which argument it came from.
BUFFER_BITS = 40


def work_group_of(launch: Launch) -> list[int]:
    """The plan's work-group. Where the driver would choose, up to 64 items that divide the grid, from x on."""
    if launch.work_group:
        return list(launch.work_group)
    group: list[int] = []
    for items in launch.items:
        group.append(gcd(items, 64 // prod(group)))
    return group


def coordinates(index: Lanes, extents: list[int]) -> Vector:
    return [index % extents[0], index // extents[0] % extents[1], index // (extents[0] * extents[1])]


class Sample:
    """Warps as the rows of arrays, and their lanes as the columns."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.group = work_group_of(launch)
        self.groups = [-(-items // side) for items, side in zip(launch.items, self.group, strict=True)]
        warps_per_group = -(-prod(self.group) // LANES)
        self.all_warps = prod(self.groups) * warps_per_group
        self.warps = min(self.all_warps, MOST_WARPS)

        # One warp from each of equal stretches, and not at a fixed stride, which could meet only edges or none.
        # Multiples of the golden ratio spread evenly over every period, and are the same with any NumPy.
        index = np.arange(self.warps)
        within = index * (5**0.5 - 1) / 2 % 1 if self.warps < self.all_warps else 0
        chosen = ((index + within) * self.all_warps // self.warps).astype(np.uint64)[:, None]

        item = chosen % warps_per_group * LANES + np.arange(LANES, dtype=np.uint64)
        self.live = item < prod(self.group)
        self.local_id = coordinates(item, self.group)
        self.group_id = coordinates(chosen // warps_per_group, self.groups)
        self.global_id = [self.group_id[axis] * self.group[axis] + self.local_id[axis] for axis in range(3)]

    def argument_bytes(self, uniforms: list[Uniform]) -> bytes:
        """The buffer through which Mesa passes the arguments."""
        values, local_end = [], 0
        for index, argument in enumerate(self.launch.arguments):
            if isinstance(argument, Buffer):
                values.append(struct.pack("<Q", (index + 1) << BUFFER_BITS))
            elif isinstance(argument, Local):
                values.append(struct.pack("<Q", local_end))
                local_end += -(-(argument.fixed_bytes + argument.bytes_per_item * prod(self.group)) // 128) * 128
            else:
                values.append(argument)
        added = {
            "base_global_invocation_id": struct.pack("<3Q", *self.launch.first_item),
            "base_workgroup_id": bytes(24),
            "global_size": struct.pack("<3Q", *np.multiply(self.groups, self.group)),
            "num_workgroups": struct.pack("<3I", *self.groups),
            "constant_buffer_addr": struct.pack("<Q", (len(values) + 1) << BUFFER_BITS),
        }
        laid_out = b""
        for uniform in sorted(uniforms, key=lambda uniform: uniform.offset):
            value = values[uniform.index] if uniform.index < len(values) else added.get(uniform.name)
            if value is None or len(laid_out) > uniform.offset:
                raise MaliError(f"the launch has no value that fits the kernel's argument {uniform.name}")
            laid_out = laid_out.ljust(uniform.offset, b"\0") + value
        return laid_out
