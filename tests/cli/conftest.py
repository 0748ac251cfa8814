"""Fixtures for tests of the command. $TERCET names the program; the default is build/tercet."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class Tercet:
    """Runs the command in a scratch folder."""

    def __init__(self, folder):
        self.path = Path(os.environ.get("TERCET", ROOT / "build" / "tercet")).absolute()
        self.folder = folder

    def command(self, *arguments):
        return [self.path, *(a if isinstance(a, bytes | Path) else str(a) for a in arguments)]

    def __call__(self, *arguments, status=0, **options):
        """Runs to the end and checks the exit status (None: any). Other options go to subprocess.run."""
        options = {"cwd": self.folder, "text": True, "timeout": 600} | options
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("stdout", subprocess.PIPE)
        options.setdefault("stderr", subprocess.PIPE)
        result = subprocess.run(self.command(*arguments), check=False, **options)
        assert status is None or result.returncode == status, (result.returncode, result.stderr)
        return result

    def json(self, *arguments, **options):
        """Adds --json, and returns the objects that were printed."""
        return [json.loads(line) for line in self(*arguments, "--json", **options).stdout.splitlines()]

    def start(self, *arguments, **options):
        """Starts it and returns the Popen."""
        defaults = {"cwd": self.folder, "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(self.command(*arguments), **(defaults | options))


@pytest.fixture
def tercet(tmp_path):
    return Tercet(tmp_path)


@pytest.fixture(scope="session")
def device_ids():
    return [device["id"] for device in Tercet(ROOT).json("devices")]


@pytest.fixture(params=["reference", "cpu", "cuda:0", "opencl:0"])
def device(request, device_ids):
    """Each back end in turn; one that the machine lacks is skipped."""
    if request.param not in device_ids:
        pytest.skip(f"no {request.param}")
    return request.param


@pytest.fixture(scope="session")
def shared():
    """The outside test data."""
    folder = Path(os.environ.get("TERCET_SHARED", ROOT.parent / "shared")).absolute()
    if not (folder / "README.md").exists():
        pytest.skip("no outside test data")
    return folder


@pytest.fixture
def full():
    """Skips a slow validation unless TERCET_FULL=1."""
    if os.environ.get("TERCET_FULL") != "1":
        pytest.skip("slow: set TERCET_FULL=1")
