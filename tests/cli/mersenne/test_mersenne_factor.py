import json
import os
import pty
import re
import signal

import pytest

from .gimps_folder import FACTORS, REFERENCE, json_lines, names, outcomes, read_until


def test_json_has_the_fixed_fields_and_no_file_is_written(tercet, device, tmp_path):
    (result,) = tercet.json("mersenne", "factor", 29, 1, 22, "--device", device)
    wanted = {
        "exponent": 29,
        "bitlo": 1,
        "bithi": 22,
        "factors": ["233", "1103", "2089"],
        "rangecomplete": True,
    }
    assert {key: result[key] for key in wanted} == wanted
    assert names(tmp_path) == []


def test_text(tercet):
    run = tercet("mersenne", "factor", "M11", 1, 11, "--quiet")
    assert run.stdout == "M11 has a factor: 23\nM11 has a factor: 89\nfound 2 factors for M11 from 2^1 to 2^11\n"
    assert run.stderr == ""
    assert tercet("mersenne", "factor", 13, 1, 20).stdout == "no factor for M13 from 2^1 to 2^20\n"


@pytest.mark.parametrize(
    ("window", "bit_hi", "factors"),
    [("55:60", 39, FACTORS[:2]), ("56:59", 39, []), ("0:132", 26, FACTORS[:2])],
)
def test_k_range_narrows_the_bit_range(tercet, window, bit_hi, factors):
    assert tercet.json("mersenne", "factor", 458069, 1, bit_hi, "--k-range", window)[0]["factors"] == factors


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ((189503749, 50, 51), "composite"),
        ((1, 1, 9), "not prime"),
        ((2**64 + 13, 70, 71), "below 2^64"),
        ((2**2048 - 1, 1, 60), "no other kind of number"),
        (("abc", 1, 9), "not a whole number"),
        ((11, 9, 9), "empty"),
        (("20:10", 1, 9), "range of exponents is empty"),
        (("10:20", 9, 9), "empty"),
        (("10:", 1, 9), "not a whole number"),
        (("M10:W20", 1, 9), "different forms"),
        (("M11", 1, 9, "--form", "wagstaff"), "--form"),
        (("W2", 1, 9), "odd exponent"),
        ((11, 1, 9, "--gpu-share", 0), "--gpu-share"),
        ((11, 1, 9, "--gpu-share", "101%"), "--gpu-share"),
        ((11, 1, 9, "--nice", 20), "--nice"),
        ((11, 1, 121), "120"),
        ((11, 1, 9, "--k-range", "7"), "--k-range"),
        ((11, 1, 9, "--k-range", "7:3"), "empty"),
        ((11, 1, 9, "--witnesses", 10001), "--witnesses"),
        ((11, 1, 9, "--kernel", "nonesuch"), "nonesuch"),
        ((11, 1, 9, "--k-range", "1:3", "--folder", "."), "--folder"),
    ],
)
def test_wrong_usage_is_refused_with_the_reason(tercet, arguments, reason):
    run = tercet("mersenne", "factor", *arguments, status=2)
    assert reason in run.stderr
    assert run.stdout == ""


def test_outside_divisors_past_the_limits_are_refused(tercet, shared):
    rows = [line.split("\t") for line in (shared / "mersenne/factors.tsv").read_text().splitlines()[1:]]
    past = [(p, int(bits)) for p, _, bits, _ in rows if int(p) >= 2**64 or int(bits) > 120]
    assert past
    for exponent, bits in past:
        assert re.search(
            r"2\^64|120 bits",
            tercet("mersenne", "factor", exponent, bits - 1, bits, status=2).stderr,
        )


def test_size_and_eta_come_at_once_and_an_interrupt_keeps_the_factors(tercet):
    with tercet.start("mersenne", "factor", 458069, 1, 50, *REFERENCE, "--json") as process:
        assert f" {(2**49 - 1) // 458069} values of k" in process.stderr.readline()
        read_until(process.stderr, FACTORS[0])
        process.send_signal(signal.SIGINT)
        result = json.loads(process.stdout.read())
    assert process.returncode == 130
    assert FACTORS[0] in result["factors"]
    assert not result["rangecomplete"]


def test_even_the_largest_job_gets_an_eta(tercet):
    with tercet.start("mersenne", "factor", 1009, 119, 120, "--device", "cpu", "--threads", 1) as process:
        assert "years" in read_until(process.stderr, "ETA")
        process.terminate()


def test_progress_line_on_a_terminal(tercet):
    ours, theirs = pty.openpty()
    with tercet.start("mersenne", "factor", 189503747, 60, 61, *REFERENCE, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"GHz-d/day" not in shown:
            shown += os.read(ours, 4096)
        process.terminate()
    os.close(ours)
    assert re.search(rb"class \d+/4620 +[\d.]+% +ETA .* [\d.]+ GHz-d/day", shown)


def test_mfaktc_flags(tercet, tmp_path):
    assert "has a factor: 23" in tercet("mersenne", "-d", "c", "-v", 0, "-tf", 11, 1, 6).stdout
    assert outcomes(tmp_path) == [(11, 1, 6, ["23"])]
    assert "passed" in tercet("mersenne", "-st", "-d", "c").stdout
    (tmp_path / "worktodo.txt").write_text("Factor=11,6,9\n")
    assert "cuda" in tercet("mersenne", "-d", 99, status=1).stderr.lower()
    assert "has a factor: 89" in tercet("mersenne", "-d", "c").stdout


def test_an_audit_file_is_checked_before_the_work(tercet, tmp_path):
    weeks = ("mersenne", "factor", 189503747, 73, 74, *REFERENCE)
    assert (
        "no/such/folder/a: No such file" in tercet(*weeks, "--audit", "no/such/folder/a", status=1, timeout=30).stderr
    )
    assert "directory" in tercet(*weeks, "--audit", ".", status=1, timeout=30).stderr
    assert ".json" in tercet(*weeks, "--audit", "a.pdf", status=2, timeout=30).stderr
    assert names(tmp_path) == []


def test_an_audit_record_follows_a_link_or_a_descriptor(tercet, tmp_path):
    job = ("mersenne", "factor", 11, 1, 9, "--json", "--audit")
    (tmp_path / "link").symlink_to("target")
    tercet(*job, "link")
    with (tmp_path / "target").open("a") as log:
        tercet(*job, "/dev/stdout", stdout=log)
    assert ["audit" in line for line in json_lines(tmp_path / "target")] == [True, False, True]
