"""tercet ldpc floor."""

import csv
import io
import json
import shutil
import signal
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

DECODER = ("ccsds-tc-128-1/2", "--preset", "fast", "--device", "cpu")
FLOOR = ("ldpc", "floor", *DECODER, "--population", 64)
STORED = Path(__file__).parents[2] / "fuzz" / "ldpc" / "floor" / "version-1.json"


def timeless(point):
    return {name: value for name, value in point.items() if name not in ("seconds", "device")}


def svg_texts(text):
    return {node.text for node in ElementTree.fromstring(text).iter("{http://www.w3.org/2000/svg}text")}


def test_the_three_forms_of_output_agree(tercet):
    job = (*FLOOR, "--ebn0", 5, "--runs", 40)
    (point,) = tercet.json(*job)
    assert point["fer_low"] < point["fer"] < point["fer_high"] and point["doubt"] is None
    assert point["fer"] == pytest.approx(point["covered_fer"] + point["remainder_fer"])
    (row,) = csv.DictReader(io.StringIO(tercet(*job, "--csv").stdout))
    assert (float(row["fer"]), row["ended_by"]) == (point["fer"], "runs")
    table = tercet(*job).stdout
    assert f"{point['fer']:.2e} [{point['fer_low']:.2e},{point['fer_high']:.2e}]" in table
    assert "ends on ({a},{b})".format(**point["classes"][0]) in table


def test_its_frame_fails_in_decode(tercet):
    (point,) = tercet.json(*FLOOR, "--ebn0", 7, "--runs", 1)
    frame = point["frame"]
    decode = ("ldpc", "decode", *DECODER, "--llr-scale", point["llr_scale"], "--codeword")
    bits = tercet(*decode, input=" ".join(map(str, frame["llrs"]))).stdout.split()
    wrong = [column for column, bit in enumerate(bits) if int(bit) != frame["codeword"][column]]
    assert wrong == frame["wrong_columns"] != []


def test_too_little_time_gives_a_lower_bound(tercet):
    job = ("ldpc", "floor", "wifi-648-1/2", "--ebn0", 5, "--device", "cpu", "--seconds", 0.3)
    (point,) = tercet.json(*job)
    assert (point["ended_by"], point["fer_high"], point["undetected_fer_high"]) == ("seconds", None, None)
    assert "at least" in tercet(*job).stdout


def test_a_signal_saves_and_the_same_command_carries_on(tercet):
    job = (*FLOOR, "--ebn0", 6, "-o", "floor.json")
    process = tercet.start(*job, "--runs", 10**9, "--threads", 1)
    file = tercet.folder / "floor.json"
    while not (file.exists() and json.loads(file.read_text() or "{}").get("points", [{}])[0].get("runs")):
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    assert process.returncode == 130
    runs = json.loads(file.read_text())["points"][0]["runs"] + 3
    (resumed,) = tercet.json(*job, "--runs", runs)
    assert timeless(resumed) == timeless(*tercet.json(*FLOOR, "--ebn0", 6, "--runs", runs))


def test_a_file_of_version_1_is_read_and_carried_on(tercet):
    shutil.copy(STORED, tercet.folder / "floor.json")
    (stored,) = json.loads(STORED.read_text())["points"]
    job = (
        "ldpc",
        "floor",
        "nr-bg2-z2",
        "--sent-bits",
        40,
        "--preset",
        "fast",
        "--ebn0",
        8,
        "--device",
        "cpu",
        "-o",
        "floor.json",
    )
    (read,) = tercet.json(*job, "--runs", 1)
    assert (read["fer"], read["runs"]) == (pytest.approx(stored["fer"]), 30)
    assert read["frame"]["llrs"] == pytest.approx(stored["frame"]["llrs"])
    (longer,) = tercet.json(*job, "--runs", 60)
    assert longer["runs"] == 60 and stored["fer_low"] < longer["fer"] < stored["fer_high"]


def test_files_of_the_other_kind_are_refused_and_kept(tercet):
    tercet(*FLOOR, "--ebn0", 5, "--runs", 1, "-o", "floor.json")
    tercet("ldpc", "sim", *DECODER, "--ebn0", 2, "-o", "run.json")
    before = {path: path.read_bytes() for path in tercet.folder.iterdir()}
    assert "floor file" in tercet(*FLOOR, "--ebn0", 5, "-o", "run.json", status=1).stderr
    assert "result file" in tercet("ldpc", "sim", *DECODER, "--ebn0", 2, "-o", "floor.json", status=1).stderr
    assert "iterations" in tercet(*FLOOR, "--ebn0", 5, "--iterations", 7, "-o", "floor.json", status=1).stderr
    assert {path: path.read_bytes() for path in tercet.folder.iterdir()} == before


def test_a_plot_continues_the_curve_and_says_what_is_estimated(tercet):
    tercet(*FLOOR, "--ebn0", "5,6", "--runs", 2, "-o", "floor.json")
    tercet("ldpc", "sim", *DECODER, "--ebn0", "2,3", "-o", "run.json")
    tercet("ldpc", "sim", DECODER[0], "--rule", "amin", "--ebn0", 2, "--device", "cpu", "-o", "amin.json")
    assert {"FER", "FER estimated, not counted"} <= svg_texts(tercet("ldpc", "plot", "floor.json", "run.json").stdout)
    beside = svg_texts(tercet("ldpc", "plot", "amin.json", "floor.json").stdout)
    assert any("A-min*" in text for text in beside)
    assert any(text.endswith(", FER estimated, not counted") for text in beside)
    assert "FER alone" in tercet("ldpc", "plot", "floor.json", "--show", "ber", status=2).stderr
