"""Light codewords and trapping sets."""

import numpy as np
import pytest

import tercet
from tercet import ldpc


def test_the_weights_of_the_hamming_code():
    hamming = np.array([[column >> bit & 1 for column in range(1, 8)] for bit in range(3)])
    found = ldpc.find_sets(hamming, "codeword", max_size=7)
    assert [entry[:5] for entry in found.classes] == [(3, 0, 7, 7, True), (4, 0, 7, 7, True), (7, 0, 1, 1, True)]
    assert found[1:5] == (1, 7, 0, "finished")


def test_orbits_and_a_drawing(tmp_path):
    code = ldpc.Code("wifi-648-1/2")
    reports = []
    found = ldpc.find_sets(code, "elementary", max_size=4, max_odd=2, progress=lambda *now: reports.append(now))
    assert reports[-1] == ("roots of size 4", 24, 24)
    sets = {
        tuple(ldpc.shift_set(columns, -shift, found.circulant_size))
        for columns, shifts in found.classes[-1].listed
        for shift in range(shifts)
    }
    assert len(sets) == found.classes[-1].count == 216
    assert {len(ldpc.odd_checks(code, np.array(columns))) for columns in sets} == {2}
    svg = ldpc.set_svg(code, min(sets), tmp_path / "set.svg")
    assert "(4,2) set of wifi-648-1/2" in svg
    assert (tmp_path / "set.svg").read_text() == svg


def test_an_exception_from_progress_ends_the_search():
    with pytest.raises(ZeroDivisionError):
        ldpc.find_sets("wifi-648-1/2", max_size=100, progress=lambda *now: 1 / 0)


@pytest.mark.parametrize("options", [{"max_size": -1}, {"max_size": 2**32 + 4}, {"max_size": 4, "kind": "absorbing"}])
def test_bad_requests(options):
    with pytest.raises(tercet.UsageError):
        ldpc.find_sets("wifi-648-1/2", **options)
