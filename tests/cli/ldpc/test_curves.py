"""Error rates against published curves, and reduced precision against float32."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[3] / "bench" / "ldpc_validation.py"


def validate(tercet, *arguments):
    """Returns the rows of the script's table."""
    environment = os.environ | {"TERCET": str(tercet.path)}
    result = subprocess.run([sys.executable, SCRIPT, *arguments], capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stdout + result.stderr
    return [line for line in result.stdout.splitlines() if line.startswith("| ")][1:]


@pytest.mark.usefixtures("shared")
def test_the_top_of_every_curve(tercet):
    assert len(validate(tercet, "curves", "--device", "cpu", "--min-fer", "0.5", "--errors", "24")) == 12


@pytest.mark.usefixtures("shared")
def test_the_waterfall_of_the_short_codes(tercet):
    short = "ccsds|wifi|nrbg1z12"
    assert len(validate(tercet, "curves", "--device", "cpu", "--min-fer", "1e-2", "--only", short)) == 3


@pytest.mark.usefixtures("shared")
def test_a_short_curve_on_every_device(tercet, device):
    assert (
        len(validate(tercet, "curves", "--device", device, "--min-fer", "0.5", "--only", "wifi", "--errors", "50")) == 1
    )


@pytest.mark.usefixtures("shared", "full")
def test_every_curve_in_full(tercet):
    assert len(validate(tercet, "curves")) == 12


@pytest.mark.usefixtures("full")
def test_reduced_precision_on_the_benchmarked_codes(tercet):
    assert len(validate(tercet, "precision")) == 6


@pytest.mark.usefixtures("full")
def test_reduced_precision_adds_no_floor(tercet):
    assert len(validate(tercet, "floor", "--rule", "oms")) == 3
