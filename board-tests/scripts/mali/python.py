"""Finds NumPy for a script that was started without it."""

import importlib.util
import os
import sys

from .compiler import lab


def restart_with_numpy() -> None:
    if not importlib.util.find_spec("numpy"):
        python = str(lab("python") / "env/bin/python")
        os.execv(python, [python, "-B", *sys.argv])
