"""Fixtures for the tests of `tercet md6`."""

import subprocess
import sys

import pytest

# A child's peak starts at its parent's size, so the parent must be a small process and not pytest.
MEASURE = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(status, usage.ru_maxrss)
"""


@pytest.fixture
def peak_mebibytes(tercet):
    """Runs the command, which must succeed, and returns its greatest resident size."""

    def run(*arguments):
        command = [sys.executable, "-S", "-c", MEASURE, *tercet.command(*arguments)]
        status, kibibytes = subprocess.check_output(command, cwd=tercet.folder).split()[-2:]
        assert int(status) == 0
        return int(kibibytes) / 1024

    return run
