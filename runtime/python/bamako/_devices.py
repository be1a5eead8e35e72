"""The machine's devices, and the choice of a back end."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from . import _native
from ._errors import ArgumentError

Api = Literal["opencl", "gles"]


@dataclass(frozen=True)
class Device:
    """A device of OpenCL or of OpenGL ES, which `load` takes as its `device`.

    Attributes:
        name: What the driver calls it.
        target: The kind of GPU that Bamako chooses kernels for.
        platform: The name of its driver.
        driver_version: The version of that driver.
        library: The OpenCL library in which it was found, or None under OpenGL ES.
        compute_units: Its number of cores.
        capabilities: The optional features that it has, such as "FP16".
        api: The back end that has found it.
        is_software: Whether it is the CPU, as it is for PoCL and llvmpipe.
    """

    name: str
    target: str
    platform: str
    driver_version: str
    library: Path | None
    compute_units: int
    capabilities: tuple[str, ...]
    api: Api
    is_software: bool


def devices(api: Api | None = None) -> list[Device]:
    """Lists the devices, the best first: Malis, other GPUs, and then the rest.

    Args:
        api: The back end to ask. The default is BAMAKO_API, or else "opencl".

    Raises:
        NoDeviceError: There is none. The message lists the libraries that were tried.
    """
    found = _native.devices(chosen_api(api))
    return [Device(**{**fields, "capabilities": tuple(fields["capabilities"])}) for fields in found]


def chosen_api(given: str | None) -> str:
    """The back end that an argument names, or else the environment."""
    source, name = ("BAMAKO_API", os.environ.get("BAMAKO_API") or "opencl") if given is None else ("api", given)
    if name not in ("opencl", "gles"):
        raise ArgumentError(f"{source} must be one of opencl, gles, and not {name!r}")
    return name
