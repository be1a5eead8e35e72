"""NIR's arithmetic, on many lanes at once. Every value is held as its bits, widened with zeros to 64."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import MaliError

Lanes = NDArray[Any]
Vector = list[Lanes]


def signed(lanes: Lanes, bits: int) -> Lanes:
    return (lanes << (64 - bits)).view(np.int64) >> (64 - bits)


def as_float(lanes: Lanes, bits: int) -> Lanes:
    return lanes.astype(f"u{bits // 8}").view(f"f{bits // 8}").astype(np.float64)


def float_bits(lanes: Lanes, bits: int) -> Lanes:
    return lanes.astype(f"f{bits // 8}").view(f"u{bits // 8}").astype(np.uint64)


def bit_length(lanes: Lanes) -> Lanes:
    return np.asarray(np.frexp(lanes.astype(np.float64))[1], np.int64)


def same(lanes: Lanes) -> Lanes:
    return lanes


# How sources are read (unsigned, signed or float), and the function. A result of floats or truths is encoded after.
TABLE: dict[str, tuple[str, Callable[..., Any]]] = {
    "mov": ("u", same),
    "iadd": ("u", np.add),
    "isub": ("u", np.subtract),
    "imul": ("u", np.multiply),
    "ineg": ("u", np.negative),
    "iand": ("u", np.bitwise_and),
    "ior": ("u", np.bitwise_or),
    "ixor": ("u", np.bitwise_xor),
    "inot": ("u", np.invert),
    "iabs": ("i", np.abs),
    "imin": ("i", np.minimum),
    "imax": ("i", np.maximum),
    "umin": ("u", np.minimum),
    "umax": ("u", np.maximum),
    "usub_sat": ("u", lambda a, b: a - np.minimum(a, b)),
    "uhadd": ("u", lambda a, b: (a & b) + ((a ^ b) >> 1)),
    "ihadd": ("i", lambda a, b: (a & b) + ((a ^ b) >> 1)),
    "bit_count": ("u", lambda a: np.unpackbits(a[..., None].view(np.uint8), axis=-1).sum(axis=-1)),
    "ufind_msb": ("u", lambda a: bit_length(a) - 1),
    "uclz": ("u", lambda a: 32 - bit_length(a)),
    "bitfield_select": ("u", lambda mask, a, b: (a & mask) | (b & ~mask)),
    "ieq": ("u", np.equal),
    "ine": ("u", np.not_equal),
    "ult": ("u", np.less),
    "uge": ("u", np.greater_equal),
    "ilt": ("i", np.less),
    "ige": ("i", np.greater_equal),
    "bcsel": ("u", np.where),
    "b2b": ("u", lambda a: a != 0),
    "b2i": ("u", lambda a: a & 1),
    "b2f": ("u", lambda a: (a & 1).astype(np.float64)),
    "u2u": ("u", same),
    "i2i": ("i", same),
    "extract_u8": ("u", lambda a, index: (a >> 8 * index) & 0xFF),
    "extract_u16": ("u", lambda a, index: (a >> 16 * index) & 0xFFFF),
    "extract_i8": ("u", lambda a, index: signed(a >> 8 * index, 8)),
    "extract_i16": ("u", lambda a, index: signed(a >> 16 * index, 16)),
    "pack_64_2x32_split": ("u", lambda low, high: low | high << 32),
    "pack_32_2x16_split": ("u", lambda low, high: low | high << 16),
    "unpack_64_2x32_split_x": ("u", same),
    "unpack_64_2x32_split_y": ("u", lambda a: a >> 32),
    "unpack_32_2x16_split_x": ("u", same),
    "unpack_32_2x16_split_y": ("u", lambda a: a >> 16),
    # Integer division goes through floats, and so do the coordinates of a resize.
    "u2f": ("u", lambda a: a.astype(np.float64)),
    "i2f": ("i", lambda a: a.astype(np.float64)),
    "f2u": ("f", lambda a: np.clip(np.nan_to_num(a), 0, 2**32 - 1).astype(np.int64)),
    "f2i": ("f", lambda a: np.clip(np.nan_to_num(a), -(2**31), 2**31 - 1).astype(np.int64)),
    "f2f": ("f", same),
    "fadd": ("f", np.add),
    "fmul": ("f", np.multiply),
    "ffma": ("f", lambda a, b, c: a * b + c),
    "frcp": ("f", np.reciprocal),
    "fneg": ("f", np.negative),
    "fabs": ("f", np.abs),
    "fmin": ("f", np.fmin),
    "fmax": ("f", np.fmax),
    "fsat": ("f", lambda a: np.clip(a, 0, 1)),
    "ffloor": ("f", np.floor),
    "fceil": ("f", np.ceil),
    "ftrunc": ("f", np.trunc),
    "fround_even": ("f", np.rint),
    "feq": ("f", np.equal),
    "fneu": ("f", np.not_equal),
    "flt": ("f", np.less),
    "fge": ("f", np.greater_equal),
}


def family(operation: str) -> str:
    """The name without the size of its result, as `ult` for `ult32`."""
    return operation if "_" in operation else re.sub(r"(8|16|32|64)(?=$|csel)", "", operation)


def scalar_function(operation: str, source_bits: int, bits: int) -> Callable[..., Lanes]:
    """What an operation does to one component."""
    mask = np.uint64(2**bits - 1)
    match operation:
        case "ishl":
            return lambda a, by: (a << (by & (bits - 1))) & mask
        case "ushr":
            return lambda a, by: a >> (by & (bits - 1))
        case "ishr":
            return lambda a, by: (signed(a, bits) >> (by & (bits - 1)).view(np.int64)).view(np.uint64) & mask
    if family(operation) not in TABLE:
        raise MaliError(f"an address or a branch depends on `{operation}`, which operations.py does not define")
    reading, function = TABLE[family(operation)]
    read = {"i": signed, "f": as_float}.get(reading)

    def apply(*sources: Lanes) -> Lanes:
        result: Lanes = function(*(read(source, source_bits) for source in sources)) if read else function(*sources)
        match result.dtype.kind:
            case "b":
                return result * mask
            case "f":
                return float_bits(result, bits)
        return result.view(np.uint64) if bits == 64 else result.view(np.uint64) & mask

    return apply


def vector_function(operation: str, source_bits: int, bits: int, components: int) -> Callable[..., Vector]:
    """What an operation does to whole vectors."""
    if re.fullmatch(r"vec\d+", operation):
        return lambda *sources: [source[0] for source in sources]
    if re.fullmatch(r"pack_\d+_\dx\d+", operation):
        return lambda parts: [sum((part << i * source_bits for i, part in enumerate(parts[1:], 1)), parts[0])]
    if re.fullmatch(r"unpack_\d+_\dx\d+", operation):
        return lambda whole: [(whole[0] >> i * bits) & (2**bits - 1) for i in range(components)]
    function = scalar_function(operation, source_bits, bits)
    return lambda *sources: list(map(function, *sources))
