"""Finds the faults that Mesa's compiler logs. It still reports success after them, and its code is then wrong."""

import re

# Searched for anywhere in a line, since a listing on the other stream may run into one.
FAULT = re.compile(r"(?:MESA: error:|ERROR:|Unhandled \w+|panfrost: Gave up).*")


def logged_faults(log: str) -> list[str]:
    """Each distinct fault in a part of the compiler's output."""
    return list(dict.fromkeys(FAULT.findall(log)))
