"""The machine's OpenCL devices."""

from dataclasses import dataclass
from pathlib import Path

from . import _native


@dataclass(frozen=True)
class Device:
    """An OpenCL device, which `load` takes as its `device`.

    Attributes:
        name: What the driver calls it.
        target: The kind of GPU that Bamako chooses kernels for.
        platform: The name of its driver.
        driver_version: The version of that driver.
        library: The OpenCL library in which it was found.
        compute_units: Its number of cores.
        capabilities: The optional features that it has, such as "FP16".
    """

    name: str
    target: str
    platform: str
    driver_version: str
    library: Path
    compute_units: int
    capabilities: tuple[str, ...]


def devices() -> list[Device]:
    """Lists the devices, the best first: Malis, other GPUs, and then the rest.

    Raises:
        NoDeviceError: There is none. The message lists the libraries that were tried.
    """
    return [Device(**{**fields, "capabilities": tuple(fields["capabilities"])}) for fields in _native.devices()]
