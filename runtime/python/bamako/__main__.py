"""The `bamako` command, which is also `python -m bamako`."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command line, and returns the exit status."""
    # Python's own handler would keep Ctrl-C waiting until the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["bamako", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
