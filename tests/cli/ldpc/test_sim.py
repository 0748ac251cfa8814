"""tercet ldpc sim and merge."""

import csv
import io
import json
import os
import pty
import shutil
import signal
import time
from pathlib import Path

import pytest

SIM = ("ldpc", "sim", "ccsds-tc-128-1/2")
FAST = (*SIM, "--preset", "fast", "--device", "cpu")
COUNTS = ("frames", "frame_errors", "bit_errors", "undetected_errors", "iteration_histogram")


def counts(point):
    return [point[name] for name in COUNTS]


def saved_frames(path):
    return json.loads(path.read_text())["points"][0]["frames"] if path.exists() else 0


def test_a_point_has_its_statistics_and_conditions(tercet, device):
    (point,) = tercet.json(*SIM, "--ebn0", 2, "--iterations", 8, "--errors", 20, "--device", device)
    assert (point["frame_errors"], point["ended_by"], point["device"]) == (20, "errors", device)
    assert point["fer_low"] < point["fer"] == 20 / point["frames"] < point["fer_high"]
    assert point["ber_low"] < point["ber"] == point["bit_errors"] / point["frames"] / 64 < point["ber_high"]
    histogram = point["iteration_histogram"]
    assert point["mean_iterations"] == pytest.approx(sum(i * n for i, n in enumerate(histogram)) / point["frames"])
    assert point["decoder_seconds"] is None or 0 < point["decoder_seconds"] <= point["seconds"]
    assert (point["n"], point["info_bits"], point["sent_bits"], point["rate"]) == (128, 64, 128, 0.5)
    assert point["esn0_db"] == pytest.approx(2 - 3.0103)


def test_the_default_is_sum_product_and_never_the_reference(tercet):
    (default,) = tercet.json(*SIM, "--ebn0", 2, "--frames", 50)
    assert (default["rule"], default["precision"], default["device"]) == ("spa", "f32", "cpu")
    assert counts(*tercet.json(*SIM, "--ebn0", 2, "--frames", 50, "--preset", "accurate")) == counts(default)
    (fast,) = tercet.json(*FAST, "--ebn0", 2, "--frames", 50)
    assert (fast["rule"], fast["schedule"], fast["layer_order"], fast["precision"]) == (
        "oms",
        "layered",
        "grouped",
        "i8",
    )
    assert tercet.json(*FAST, "--ebn0", 2, "--frames", 1, "--factor", 0.8)[0]["factor"] == 0.8125


def test_the_table_shows_a_bound_where_there_are_no_errors(tercet):
    result = tercet(*FAST, "--ebn0", "1,9", "--frames", 1000)
    assert "N 128, K 64, E 128, R 0.5" in result.stdout
    *_, noisy, clean = result.stdout.splitlines()
    assert noisy.split()[:2] == ["1.000", "-2.01"] and noisy.endswith("errors")
    assert "<2.99e-03" in clean and clean.endswith("frames")
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("text", "points"),
    [("0.1:0.5:0.1", [0.1, 0.2, 0.3, 0.4, 0.5]), ("-1:0:0.4", [-1, -0.6, -0.2]), ("2:1:0.5, -3", [2, 1.5, 1, -3])],
)
def test_sweeps(tercet, text, points):
    assert [point["ebn0_db"] for point in tercet.json(*FAST, "--ebn0", text, "--frames", 1)] == points


def test_other_axes_and_nr(tercet):
    nr = ("ldpc", "sim", "nr", "--info-bits", 100, "--sent-bits", 400, "--modulation", "16QAM", "--frames", 20)
    (point,) = tercet.json(*nr, "--esn0", 6, "--rv", "0,2")
    assert (point["code"], point["sent_bits"], point["frame_errors"]) == ("nr-bg2-z18", 800, 0)
    assert point["ebn0_db"] == pytest.approx(9.0103)
    (point,) = tercet.json(*SIM, "--channel", "bec", "--probability", 0.9, "--frames", 20, "--zero-word")
    assert (point["probability"], point["ebn0_db"], point["fer"]) == (0.9, None, 1)


def test_csv_has_the_json_fields_and_keeps_a_name_as_text(tercet):
    name = '=a,"b".alist'
    tercet("ldpc", "make", "regular", 96, 3, 6, "-o", name)
    arguments = ("ldpc", "sim", name, "--ebn0", "1,2", "--frames", 10)
    rows = list(csv.DictReader(io.StringIO(tercet(*arguments, "--csv").stdout)))
    points = tercet.json(*arguments)
    assert list(rows[1]) == list(points[1])
    assert (rows[1]["code"], float(rows[1]["fer_high"])) == ("'" + name, points[1]["fer_high"])


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_a_run_resumes_after_a_signal(tercet, tmp_path, blow):
    arguments = (*FAST, "--ebn0", 3, "--errors", 0, "--threads", 1)
    process = tercet.start(*arguments, "--output", "run.json")
    while saved_frames(tmp_path / "run.json") == 0:
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(blow)
    process.communicate()
    assert process.returncode == (130 if blow == signal.SIGINT else -9)

    frames = saved_frames(tmp_path / "run.json") + 777
    (resumed,) = tercet.json(*arguments, "--frames", frames, "--output", "run.json")
    (whole,) = tercet.json(*arguments, "--frames", frames, "--threads", 2)
    assert counts(resumed) == counts(whole)


def test_a_finished_run_is_extended_and_another_is_refused(tercet, tmp_path):
    arguments = (*FAST, "--ebn0", "1,2", "--output", "run.json")
    first = tercet.json(*arguments, "--errors", 10)
    assert tercet.json(*arguments, "--errors", 10) == first
    longer = tercet.json(*arguments, "--errors", 30)
    assert list(map(counts, longer)) == list(map(counts, tercet.json(*FAST, "--ebn0", "1,2", "--errors", 30)))
    before = (tmp_path / "run.json").read_bytes()
    assert "iterations 20, not 21" in tercet(*arguments, "--iterations", 21, status=1).stderr
    assert (tmp_path / "run.json").read_bytes() == before
    assert "missing/run.json" in tercet(*FAST, "--ebn0", 9, "--output", "missing/run.json", status=1).stderr


@pytest.mark.parametrize(
    ("info_bits", "sent_bits", "ebn0", "stored", "chosen"),
    [(304, 360, 3.5, "nr-bg1-z14", "nr-bg2-z40"), (3840, 7648, 1, "nr-bg1-z176", "nr-bg2-z384")],
)
def test_a_run_of_the_first_release_keeps_its_nr_code(tercet, tmp_path, info_bits, sent_bits, ebn0, stored, chosen):
    shutil.copy(Path(__file__).parent / "release-0.1.0" / f"nr-{info_bits}.json", tmp_path / "run.json")
    link = ("--info-bits", info_bits, "--sent-bits", sent_bits, "--ebn0", ebn0, "--errors", 6, *FAST[3:])
    assert "left as it is" in tercet("ldpc", "sim", chosen, *link, "--output", "run.json", status=1).stderr
    resumed = tercet("ldpc", "sim", "nr", *link, "--output", "run.json", "--json")
    assert f"keeps its code, {stored}" in resumed.stderr
    point = json.loads(resumed.stdout)
    (unbroken,) = tercet.json("ldpc", "sim", stored, *link)
    assert (point["code"], counts(point)) == (stored, counts(unbroken))
    for _ in range(2):
        anew = tercet("ldpc", "sim", "nr", *link, "--output", "new.json", "--json")
        assert json.loads(anew.stdout)["code"] == chosen and "keeps" not in anew.stderr


def test_merge(tercet, tmp_path):
    runs = [tercet.json(*FAST, "--ebn0", 2, "--seed", seed, "--output", f"{seed}.json")[0] for seed in (1, 2, 3)]
    (total,) = tercet.json("ldpc", "merge", "1.json", "2.json", "--output", "sum.json")
    assert (total["frame_errors"], total["frames"], total["seeds"]) == (
        200,
        runs[0]["frames"] + runs[1]["frames"],
        [1, 2],
    )
    assert tercet.json("ldpc", "merge", "sum.json", "3.json", "--output", "sum.json")[0]["frame_errors"] == 300
    assert "counted twice" in tercet("ldpc", "merge", "sum.json", "2.json", status=1).stderr
    assert "left as it is" in tercet("ldpc", "merge", "1.json", "2.json", "--output", "3.json", status=1).stderr
    assert json.loads((tmp_path / "3.json").read_text())["seeds"] == [3]


def test_failed_frames_are_listed_and_replayed(tercet):
    (point,) = tercet.json(*FAST, "--ebn0", 3, "--errors", 3, "--list-failures")
    frames = [tercet.json(*FAST, "--ebn0", 3, "--replay", index)[0] for index in point["failed_frames"]]
    assert sum(frame["bit_errors"] for frame in frames) == point["bit_errors"]
    assert len(frames[0]["llrs"]) == 128
    assert "unsatisfied checks" in tercet(*FAST, "--ebn0", 3, "--replay", point["failed_frames"][0]).stdout


def test_target_fer(tercet):
    *points, found = tercet.json(*FAST, "--target-fer", 0.01)
    assert points and found["ebn0_db_low"] < found["ebn0_db"] < found["ebn0_db_high"] < found["ebn0_db_low"] + 0.2
    (check,) = tercet.json(*FAST, "--ebn0", found["ebn0_db"], "--errors", 400, "--seed", 2)
    assert check["fer"] == pytest.approx(0.01, rel=0.4)


def test_a_terminal_sees_the_point_grow(tercet):
    ours, theirs = pty.openpty()
    result = tercet(*FAST, "--ebn0", 9, "--seconds", 0.4, "--threads", 1, stderr=theirs)
    os.close(theirs)
    assert b"Eb/N0 9.000 dB: 0 errors in" in os.read(ours, 4096)
    os.close(ours)
    assert result.stdout.splitlines()[-1].endswith("seconds")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "--ebn0"),
        ("--ebn0 1:0.5:3", "FROM:TO:STEP"),
        ("--ebn0 1:2", "FROM:TO:STEP"),
        ("--ebn0 0:10:1e-9", "10000 points"),
        ("--ebn0 1 --esn0 1", "excludes"),
        ("--probability 0.1", "bsc or bec"),
        ("--ebn0 1 --precision i8", "use precision f32"),
        ("--ebn0 1 --factor 0.8", "needs the rule nms"),
        ("--ebn0 1 --iterations 0", "iterations must be"),
        ("--ebn0 1 --rv 1", "5G NR"),
        ("--ebn0 1 --puncture 5-2", "range of columns"),
        ("--ebn0 1,2 --replay 3", "one point"),
        ("--target-fer 1e-6 --frames 1000", "cannot show"),
    ],
)
def test_wrong_usage_is_named_before_anything_runs(tercet, arguments, cause):
    result = tercet(*SIM, *arguments.split(), status=2)
    assert cause in result.stderr and result.stdout == ""


def test_a_kernel_is_printed_without_its_device(tercet):
    def kernel(*arguments):
        return tercet("ldpc", "kernel", "wifi-648-1/2", "--preset", "fast", *arguments).stdout

    assert kernel("--target", "sm_86").startswith("// circulant, 2 frames to a word\n")
    assert "#define LDPC_Z 27\n" in kernel("--target", "gfx1030")
    assert "#define LDPC_HALVES 0\n" in kernel("--target", "sm_61")
    assert kernel("--target", "sm_90", "--kind", "gather").startswith("// gather")
