"""Where LiteRT and ONNX Runtime find Bamako.

Both plugins are part of the extension module, which exports their entry points beside its own. So the wheel holds the
importers, the kernels and the runtime once. But the module imports Python's symbols, and loads only where those are.
The plugins use none of them, so a copy in which these imports are weak loads in any program.
"""

from __future__ import annotations

import hashlib
import logging
import os
import struct
import tempfile
from pathlib import Path

from . import _native
from ._load import cache_folder

# For each class of ELF file: the place, size and count of its section headers; a section's type, place, size, link and
# size of entry; and the place of `st_info` in a symbol.
_LAYOUTS = {1: ("=32xI10xHH", "=4xI8xIII8xI", 12), 2: ("=40xQ10xHH", "=4xI16xQQI12xQ", 4)}
_SHT_DYNSYM = 11
_STB_WEAK = 2

_log = logging.getLogger("bamako")


def delegate_path() -> str:
    """The library to give LiteRT's `load_delegate`. It can be copied elsewhere, and needs no Python."""
    return _library("libbamako_delegate.so")


def provider_path() -> str:
    """The library to give ONNX Runtime's `register_execution_provider_library`. It too needs no Python."""
    return _library("libbamako_onnxruntime.so")


def _library(name: str) -> str:
    module = Path(_native.__file__)
    # Each installation has a folder of its own, which an upgrade does not move.
    installation = hashlib.sha256(os.fsencode(module)).hexdigest()[:16]
    try:
        if not (cache := cache_folder(None)):
            raise OSError("there is no cache folder")
        library = Path(cache, "plugins", installation, name)
        _keep_in(library, _with_weak_python(bytearray(module.read_bytes())))
        if not os.access(library, os.X_OK):
            raise OSError(f"{library} may not be executed")
    except OSError as error:
        _log.warning("Bamako cannot make %s, so it gives a library that loads only in Python: %s", name, error)
        return str(module)
    return str(library)


def _keep_in(path: Path, contents: bytearray) -> None:
    """Another process may have the file loaded, so it is replaced whole, and only if it differs."""
    if path.exists() and path.read_bytes() == contents:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(contents)
        draft.chmod(0o755)
        draft.replace(path)


def _with_weak_python(elf: bytearray) -> bytearray:
    header, section, info_at = _LAYOUTS[elf[4]]
    first, step, count = struct.unpack_from(header, elf)
    sections = [struct.unpack_from(section, elf, first + index * step) for index in range(count)]
    for kind, start, size, link, entry_size in sections:
        if kind != _SHT_DYNSYM:
            continue
        names = sections[link][1]
        for symbol in range(start, start + size, entry_size):
            (name,) = struct.unpack_from("=I", elf, symbol)
            info, defined_in = struct.unpack_from("=BxH", elf, symbol + info_at)
            if not defined_in and elf.startswith((b"Py", b"_Py"), names + name):
                elf[symbol + info_at] = _STB_WEAK << 4 | info & 0xF
    return elf
