"""Starts the command that the wheel carries."""

import os
import signal
import sys
from pathlib import Path


def main(name: str = "tercet") -> None:
    # Python ignores these two, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / "tercet", [name, *sys.argv[1:]])


def md6sum() -> None:
    main("md6sum")


if __name__ == "__main__":
    main()
