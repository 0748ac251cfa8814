import json
import random

import pytest

from .gimps_folder import checksum_of, fill, json_lines, results

VERIFY = ("mersenne", "verify")


@pytest.fixture
def worked(tercet, tmp_path):
    fill(tmp_path, "Factor=1009,1,34\nFactor=11,1,9\n")
    tercet("mersenne", "work", "--witnesses", 1500)
    return tmp_path


def rewrite(path, change):
    records = json_lines(path)
    change(records[0])
    path.write_text("".join(json.dumps(record) + "\r\n" for record in records))


@pytest.mark.parametrize("name", ["audit.json.txt", "results.json.txt"])
def test_honest_work_passes(tercet, worked, name):
    large, tiny = tercet.json(*VERIFY, name, "--classes", "0-50,4000", "--sample", 5)
    assert (large["verdict"], large["factor_count"], tiny["verdict"]) == (
        "passed",
        1,
        "not audited",
    )
    assert large["witness_count"] > 1000
    assert large["classes_rerun"] > 10
    assert tercet(*VERIFY, name, "--exponent", 11).stdout.startswith("line 2: not audited: M11 ")


def test_a_quarter_of_the_classes_skipped_fails(tercet, worked):
    def skip(record):
        record["witnesses"] = [k for k in record["witnesses"] if int(k) % 4620 < 3465]

    rewrite(worked / "audit.json.txt", skip)
    assert "too few witnesses" in tercet(*VERIFY, "results.json.txt", status=1).stdout


def test_a_withheld_factor_shows_only_when_its_class_is_searched(tercet, worked):
    rewrite(worked / "audit.json.txt", lambda record: record["factors"].clear())
    tercet(*VERIFY, "audit.json.txt")
    assert "lacks the factor 3454817" in tercet(*VERIFY, "audit.json.txt", "--classes", 1712, status=1).stdout
    assert "no record" in tercet(*VERIFY, "results.json.txt", status=1).stdout


def test_a_changed_result_fails(tercet, worked):
    rewrite(
        worked / "results.json.txt",
        lambda result: result["program"].update(kernel="other"),
    )
    assert "checksum is wrong" in tercet(*VERIFY, "results.json.txt", status=1).stdout


@pytest.mark.parametrize(("factor", "status"), [("3454817", 0), ("3454819", 1)])
def test_another_programs_factors_are_checked(tercet, worked, factor, status):
    result = results(worked)[0] | {"factors": [factor]}
    result["program"]["name"] = "mfaktc"
    result["checksum"]["checksum"] = checksum_of(result)
    (worked / "theirs.txt").write_text(json.dumps(result))
    assert tercet.json(*VERIFY, "theirs.txt", status=status)[0]["verdict"] == ["not audited", "failed"][status]


@pytest.mark.parametrize(("known", "verdict"), [("3391", "not audited"), ("3393", "failed")])
def test_another_programs_known_factors_are_checked(tercet, worked, known, verdict):
    result = results(worked)[0] | {"exponent": 113, "factors": ["23279"], "known-factors": [known]}
    result["program"]["name"] = "Example"
    result["checksum"]["checksum"] = checksum_of(result)
    (worked / "theirs.txt").write_text(json.dumps(result))
    assert tercet.json(*VERIFY, "theirs.txt", status=None)[0]["verdict"] == verdict


def test_factor_can_keep_its_witnesses(tercet):
    for witnesses in (100, 0):
        tercet(
            "mersenne",
            "factor",
            1009,
            1,
            60,
            "--k-range",
            "5000:900000",
            "--witnesses",
            witnesses,
            "--audit",
            "a",
        )
    assert [check["verdict"] for check in tercet.json(*VERIFY, "a", "--classes", "all")] == ["passed", "not audited"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [("", "has no"), ('{"audit":1,"exp', "JSON"), ('{"audit":2}', "version 2")],
)
def test_unreadable_files_fail(tercet, tmp_path, text, reason):
    (tmp_path / "file").write_text(text)
    run = tercet(*VERIFY, "file", status=1)
    assert reason in run.stdout + run.stderr


def test_witness_counts_follow_the_model_for_exponents_of_every_size(tercet, tmp_path, full):
    generator = random.Random(1)
    lines = []
    for _ in range(300):
        exponent = int(2 ** generator.uniform(10, 63.9)) | 1
        while any(pow(base, exponent - 1, exponent) != 1 for base in (2, 3, 5, 7, 11, 13)):
            exponent += 2
        bits = exponent.bit_length() + 25
        lines.append(f"Factor={exponent},{generator.choice([1, bits - 1])},{bits}\n")
    fill(tmp_path, "".join(lines))
    tercet("mersenne", "work", "--witnesses", 1500)
    checks = tercet.json(*VERIFY, "results.json.txt")
    assert [check["verdict"] for check in checks] == ["passed"] * 300
    found, expected = (sum(check[key] for check in checks) for key in ("witness_count", "expected_witnesses"))
    assert abs(found - expected) < 3 * expected**0.5
