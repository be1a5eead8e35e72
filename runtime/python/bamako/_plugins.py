"""Where LiteRT and ONNX Runtime find Bamako.

Both plugins are part of the extension module, which exports their entry points beside its own. So the wheel holds the
importers, the kernels and the runtime once.
"""

from . import _native


def delegate_path() -> str:
    """The library to give LiteRT's `load_delegate`, in a program that is written in Python."""
    return _native.__file__


def provider_path() -> str:
    """The library to give ONNX Runtime's `register_execution_provider_library`, in a program in Python."""
    return _native.__file__
