"""Runs TFLite and ONNX models on Arm Mali GPUs, and on any other device of OpenCL or OpenGL ES.

    network = bamako.load("mobilenet.tflite")
    (scores,) = network(image)

`load` has the options, and `Network` all that can be done with its result. `delegate_path` and `provider_path` bring
Bamako into a program that uses LiteRT or ONNX Runtime.
"""

from . import _native
from ._devices import Device, devices
from ._errors import (
    ArgumentError,
    BadFileError,
    DataTypeError,
    DeviceError,
    DeviceTimeoutError,
    Error,
    FileError,
    InternalError,
    MissingFileError,
    NoDeviceError,
    OutOfMemoryError,
    ShapeError,
    UnsupportedError,
)
from ._job import Job
from ._load import load
from ._network import Network
from ._plugins import delegate_path, provider_path
from ._ports import Dimension, Port
from ._profile import LayerTimes, Profile
from ._stages import Detector, Frame

__version__: str = _native.VERSION

__all__ = [
    "ArgumentError",
    "BadFileError",
    "DataTypeError",
    "Detector",
    "Device",
    "DeviceError",
    "DeviceTimeoutError",
    "Dimension",
    "Error",
    "FileError",
    "Frame",
    "InternalError",
    "Job",
    "LayerTimes",
    "MissingFileError",
    "Network",
    "NoDeviceError",
    "OutOfMemoryError",
    "Port",
    "Profile",
    "ShapeError",
    "UnsupportedError",
    "delegate_path",
    "devices",
    "load",
    "provider_path",
]

# Tracebacks and pickles then name `bamako.Error`, and not a private module.
for _name in __all__:
    if isinstance(globals()[_name], type) and issubclass(globals()[_name], Error):
        globals()[_name].__module__ = __name__
