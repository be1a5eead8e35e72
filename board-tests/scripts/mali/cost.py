"""The modelled clocks of a plan on a Mali-G610 with four cores. They are lower bounds from a model, and never times."""

import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace

from . import MaliError, valhall
from .compiler import CORES as HOST_CORES
from .compiler import Compiler
from .plan import Launch, Step
from .sampling import Sample
from .warps import Run

CORES = 4
ARITHMETIC_UNITS = 4  # In each core.
SFU_CLOCKS = 4
DRAM_BYTES_PER_CLOCK = 25
LAUNCH_CLOCKS = 20_000
RULES = ("lines", "bytes")
# A sample of warps can miss the very ends of a buffer.
SPAN_TOLERANCE = 0.05


@dataclass(frozen=True)
class Cost:
    """One step. The instruction counts are a warp's average, and the rest are the whole GPU's clocks."""

    layer: str = ""
    kernel: str = ""
    on_host: bool = False
    registers: int = 0
    warps: int = 0
    fma: float = 0
    cvt: float = 0
    sfu: float = 0
    arithmetic: float = 0
    load_lines: float = 0
    load_bytes: float = 0
    dram: float = 0
    guessed_a_loop: bool = False

    @property
    def lines(self) -> float:
        return max(self.arithmetic, self.load_lines, self.dram)

    @property
    def bytes(self) -> float:
        return max(self.arithmetic, self.load_bytes, self.dram)


def model_launch(launch: Launch, listing: str) -> Cost:
    """Its DRAM term is for all the bytes that the launch's addresses span."""
    sample = Sample(launch)
    run, blocks = Run(listing, sample), valhall.read_blocks(listing)
    in_nir = {number: len(accesses) for number, accesses in run.accesses.items() if accesses}
    in_code = {number: block.addressed_accesses for number, block in blocks.items() if block.addressed_accesses}
    if in_nir != in_code or not blocks.keys() <= run.accesses.keys():
        raise MaliError("the blocks of its NIR and of its Valhall code do not match")

    entered = [(block, run.entries[number]) for number, block in blocks.items()]
    fma, cvt, sfu = (sum(block.issued[pipe] * times for block, times in entered) for pipe in ("fma", "cvt", "sfu"))
    scale = sample.all_warps / sample.warps / CORES
    return Cost(
        registers=int(re.findall(r"(\d+) registers used", listing)[-1]),
        warps=sample.all_warps,
        fma=fma / sample.warps,
        cvt=cvt / sample.warps,
        sfu=sfu / sample.warps,
        # A G610's three pipes share one issue slot.
        arithmetic=max(fma + cvt + sfu, SFU_CLOCKS * sfu) / ARITHMETIC_UNITS * scale,
        load_lines=(run.lines + sum(block.lines * times for block, times in entered)) * scale,
        load_bytes=(run.words + sum(block.words * times for block, times in entered)) * scale,
        dram=run.bytes_spanned() / DRAM_BYTES_PER_CLOCK,
        guessed_a_loop=run.guessed_a_loop,
    )


def model_named_launch(launch: Launch, listing: str) -> Cost:
    try:
        return model_launch(launch, listing) if all(launch.items) else Cost()
    except MaliError as error:
        raise MaliError(f"{launch.kernel.name}: {error}") from None


def model_steps(steps: list[Step], compiler: Compiler) -> list[Cost]:
    listings = compiler.listings(step.launch for step in steps if step.launch)
    with ProcessPoolExecutor(HOST_CORES) as pool:
        modelled = dict(zip(listings, pool.map(model_named_launch, listings, listings.values()), strict=True))
    costs = []
    for step in steps:
        if not step.launch:
            costs.append(Cost(layer=step.layer, kernel=step.operator, on_host=True))
            continue
        cost, stated = modelled[step.launch], step.traffic / DRAM_BYTES_PER_CLOCK
        # A launch cannot move more than it addresses. Some plans count fp16 weights as floats, and so claim to.
        dram = cost.dram if cost.dram < stated * (1 - SPAN_TOLERANCE) else stated
        costs.append(replace(cost, layer=step.layer, kernel=step.launch.kernel.name, dram=dram))
    return costs


def totals(costs: list[Cost]) -> dict[str, int]:
    return {
        "lines": round(sum(cost.lines for cost in costs)),
        "bytes": round(sum(cost.bytes for cost in costs)),
        "launches": sum(not cost.on_host for cost in costs),
    }


def with_launches(total: dict[str, int], rule: str) -> int:
    return total[rule] + LAUNCH_CLOCKS * total["launches"]
