"""What the Mali scripts share: reading plans, building their kernels with Mesa, and the cost model.

Mesa prints each kernel twice over: as NIR, its portable form, and as Valhall instructions, with the same numbers on
their basic blocks. NIR still names the kernel's arguments, so `warps` runs that to learn how often each block is
entered and which cache lines it touches. `valhall` says what each block issues, and `cost` multiplies the two.
"""


class MaliError(Exception):
    """A plan cannot be read, built or modelled."""
