import pytest

import tercet
from tercet.mersenne import factor, sweep, verify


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


def test_forms():
    assert factor(29, 1, 30, form="wagstaff") == [59, 3033169]
    with pytest.raises(tercet.UsageError, match="form"):
        factor(29, 1, 30, form="fermat")


@pytest.mark.parametrize("form", ["mersenne", "wagstaff"])
def test_a_sweep_equals_its_jobs(form):
    seen = []
    found = sweep(10, 40, 1, 22, form=form, progress=seen.append, device="cpu")
    assert list(found.items()) == [(p, factor(p, 1, 22, form=form)) for p in (11, 13, 17, 19, 23, 29, 31, 37)]
    assert any(found.values())
    assert seen[-1] == 1
    assert sweep(24, 28, 1, 22) == {}


def test_verify_judges_what_factor_recorded(tmp_path):
    file = tmp_path / "audit.txt"
    factor(1009, 1, 32, audit=file, witnesses=300)
    sweep(1010, 1015, 1, 32, form="wagstaff", audit=str(file), witnesses=300)
    first, second = verify(file, classes=range(20), sample=2)
    assert (first.line, first.form, first.exponent, first.verdict, first.factor_count) == (
        1,
        "mersenne",
        1009,
        "passed",
        1,
    )
    assert (second.form, second.exponent, second.verdict) == ("wagstaff", 1013, "passed")
    assert first.classes_rerun > 2

    file.write_text(file.read_text().replace('"3454817"', ""))
    (check,) = verify(file, exponent=1009, classes="all")
    assert (check.verdict, check.problems) == ("failed", ["the record lacks the factor 3454817"])
    with pytest.raises(FileNotFoundError):
        factor(189503747, 73, 74, audit=tmp_path / "no" / "folder")
    with pytest.raises(tercet.UsageError):
        verify(file, classes=[4620])
