import pytest

import tercet
from tercet.mersenne import factor


def test_factors_are_ints():
    assert factor(29, 1, 20) == [233, 1103, 2089]
    assert factor(31, 1, 40) == []


def test_a_factor_past_64_bits():
    p, q = 50804297, 180620316395899877719
    k = (q - 1) // (2 * p)
    assert factor(p, 67, 68, k_range=(k - 1000, k + 1000)) == [q]


def test_progress_rises():
    seen = []
    factor(189503747, 1, 52, progress=seen.append, device="cpu")
    assert seen == sorted(seen)
    assert 0 < seen[-1] <= 1


@pytest.mark.parametrize("job", [(15, 1, 20), (-7, 1, 20), (2**64 + 13, 70, 71), (29, 20, 10), (29, 1, 121)])
def test_impossible_jobs_are_refused(job):
    with pytest.raises(tercet.UsageError):
        factor(*job)


def test_a_missing_device_is_named():
    with pytest.raises(tercet.DeviceError, match="cuda"):
        factor(29, 1, 20, device="cuda:99")
