"""Error floors."""

import math
import pickle

import numpy as np
import pytest

import tercet
from tercet import ldpc

CHAIN = np.eye(4, 5, dtype=int) + np.eye(4, 5, 1, dtype=int)
OPTIONS = {"rule": "ms", "iterations": 8, "early_stop": False, "population": 128, "device": "cpu"}


def test_a_repetition_code_has_the_error_rate_of_bpsk(tmp_path):
    seen = []
    floor = ldpc.estimate_floor(CHAIN, [10, 14], runs=30, progress=seen.append, output=tmp_path / "f.json", **OPTIONS)
    for point in floor:
        assert point["fer"] == pytest.approx(math.erfc(10 ** (point["ebn0_db"] / 20)) / 2, rel=0.1, abs=0)
    assert seen[-1] == floor[-1] and seen[0]["ended_by"] == "running"
    assert floor.classes(-1) == [(5, 0, pytest.approx(1))]
    assert list(floor.frame(0).wrong_columns) == [0, 1, 2, 3, 4]
    assert ldpc.Floor.load(tmp_path / "f.json") == pickle.loads(pickle.dumps(floor)) == floor
    assert "FER estimated, not counted" in ldpc.plot(floor)


def test_refusals():
    with pytest.raises(tercet.UsageError, match="bpsk and qpsk"):
        ldpc.estimate_floor("wifi-648-1/2", 5, modulation="16qam")
    with pytest.raises(TypeError, match="errors"):
        ldpc.estimate_floor("wifi-648-1/2", 5, errors=100)
