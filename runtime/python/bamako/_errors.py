"""The exceptions. Each also derives from the built-in one that a caller would expect, where there is one."""


class Error(Exception):
    """The base of all of Bamako's exceptions. A network stays usable after any but a `DeviceError`."""


class ArgumentError(Error, ValueError):
    """An option or an argument is wrong, or contradicts the model."""


class ShapeError(ArgumentError):
    """An array has the wrong shape, or a size has passed its bound."""


class DataTypeError(ArgumentError, TypeError):
    """An array has the wrong type. No array is converted to another type in silence."""


class UnsupportedError(Error):
    """The model or the plan is valid, but Bamako or this device cannot run it. The message lists the nodes."""


class BadFileError(Error, ValueError):
    """A model, a plan or a tuning file is damaged, or is something else."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or its folder does not exist."""


class OutOfMemoryError(Error, MemoryError):
    """The process or the device has too little memory."""


class DeviceError(Error, RuntimeError):
    """The driver has failed, or cannot be used in this process. If later calls fail too, load the network again."""


class NoDeviceError(DeviceError):
    """No device was found, or none of this name. The message says what was tried."""


class DeviceTimeoutError(Error, TimeoutError):
    """The device did not finish in time. The work is still queued."""


class InternalError(Error, RuntimeError):
    """A bug in Bamako."""
