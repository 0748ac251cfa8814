"""What all commands share."""

import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest

PACKAGING = Path(__file__).resolve().parents[2] / "packaging"
JOBS = [
    ("md6", "/dev/null"),
    ("ldpc", "sim", "wifi-648-1/2", "--ebn0", 1, "--frames", 10),
    ("mersenne", "factor", 29, 1, 20),
]
NO_DRIVERS = os.environ | {"OCL_ICD_VENDORS": "/nonexistent", "OCL_ICD_FILENAMES": "", "CUDA_VISIBLE_DEVICES": ""}


def commands_of(tercet, *path):
    text = tercet(*path, "--help").stdout
    yield path, text
    for name in re.findall(r"^  ([a-z]\S*)", text.partition("\nCommands:")[2].partition("\n\n")[0], re.MULTILINE):
        yield from commands_of(tercet, *path, name)


def test_version_is_that_of_the_python_package(tercet):
    version = re.search(r'^version = "(.*)"', (PACKAGING.parent / "pyproject.toml").read_text(), re.MULTILINE)[1]
    assert tercet("--version").stdout == f"tercet {version}\n"


def test_every_command_has_examples_and_names_a_wrong_option(tercet):
    for path, text in commands_of(tercet):
        assert "Examples:" in text, path
        result = tercet(*path, "--frobnicate", status=2)
        assert "--frobnicate" in result.stderr
        assert result.stdout == ""


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("option", [("--device", "abacus"), ("--threads", "-1"), ("--threads", "two")])
def test_a_wrong_value_names_its_option(tercet, job, option):
    assert option[0] in tercet(*job, *option, status=2).stderr


@pytest.mark.parametrize("job", JOBS)
def test_without_drivers_jobs_run_on_the_cpu_and_gpus_are_refused(tercet, job):
    for device in ("auto", "all"):
        assert tercet(*job, "--device", device, env=NO_DRIVERS).stdout
    for device in ("cuda", "opencl"):
        assert f"cannot use {device}: " in tercet(*job, "--device", device, env=NO_DRIVERS, status=1).stderr


@pytest.mark.parametrize("job", JOBS)
def test_a_failed_write_is_a_failure(tercet, job):
    with open("/dev/full", "w") as full:
        assert "standard output" in tercet(*job, stdout=full, status=1).stderr


def test_devices(tercet):
    devices = tercet.json("devices", env=NO_DRIVERS)
    assert [device["id"] for device in devices] == ["reference", "cpu"]
    assert all(device["name"] for device in devices)


def test_selftest_covers_every_engine(tercet):
    rows = tercet.json("selftest", "--device", "reference,cpu")
    assert len({(row["engine"], row["device"]) for row in rows if row["passed"]}) == len(rows) == 6


def test_bench_reports_every_engine(tercet):
    rows = tercet.json("bench", "--device", "cpu", "--threads", 1)
    assert all(list(row) == ["case", "device", "value", "unit", "conditions"] and row["value"] > 0 for row in rows)
    assert len({row["unit"] for row in rows}) >= 3


def test_progress_is_for_terminals_only(tercet):
    job = ("mersenne", "factor", 189503747, 80, 81, "--device", "cpu", "--threads", 1)
    ours, theirs = pty.openpty()
    with tercet.start(*job, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"\x1b[K" not in shown:
            shown += os.read(ours, 4096)
        process.kill()
    os.close(ours)
    assert b"ETA" in shown
    assert "%" not in tercet("mersenne", "factor", 189503747, 1, 58, "--device", "cpu").stderr


@pytest.mark.parametrize(
    ("line", "expected"),
    [("ld", "ldpc"), ("ldpc si", "sim"), ("ldpc sim x --sched", "--schedule"), ("ldpc sim x --schedule l", "layered")],
)
def test_bash_completion(tercet, line, expected):
    script = f"""source "$0"; COMP_WORDS=("$1" {line}); COMP_CWORD={len(line.split())}
        _tercet "$1" "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}\""""
    shell = [shutil.which("bash"), "-c", script, PACKAGING / "completion.bash", tercet.path]
    assert subprocess.check_output(shell, text=True).strip() == expected
