"""The standard links in list, info, encode, decode, sim, merge and plot."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

NR = ["nr-tb", "--mcs", 16, "--prbs", 4, "--rnti", 17]
HARQ = ["nr-tb", "--mcs", 10, "--prbs", 2, "--harq", "0,2,3,1", "--preset", "fast", "--device", "cpu", "--errors", 0]


def noisy(symbols, esn0_db):
    noise = np.random.default_rng(3).standard_normal((*symbols.shape, 2)) @ [1, 1j]
    return symbols + noise * math.sqrt(10 ** (-esn0_db / 10) / 2)


def test_list_and_info(tercet):
    assert len(tercet.json("ldpc", "list", "--links")) == 177
    assert "dvbs2-8psk-3/5 " in tercet("ldpc", "list").stdout
    assert all("sha256" in code for code in tercet.json("ldpc", "list", "dvbt2"))
    sizes = ["--payload-bits", 12040, "--target-rate", "517/1024", "--modulation", "16qam", "--sent-bits", 23992]
    (info,) = tercet.json("ldpc", "info", "NR-TB", *sizes, "--layers", 2)
    wanted = {"payload_bits": 12040, "sent_bits": 23992, "base_graph": 1, "blocks": 2, "lifting_size": 288}
    assert wanted.items() <= info.items()
    assert "threshold esn0 db    5.5\n" in tercet("ldpc", "info", "dvbs2-8psk-3/5").stdout


@pytest.mark.parametrize(
    ("link", "rule"),
    [
        ("nr-tb", "needs mcs and prbs"),
        ("nr-tb --mcs 29 --prbs 1", "entries 0 to 28"),
        ("nr-tb --mcs 1 --prbs 276", "from 1 to 275"),
        ("nr-tb --mcs 1 --prbs 9 --modulation 64qam", "has the modulation qpsk"),
        ("nr-tb --mcs 1 --prbs 9 --layers 2 --sent-bits 1002", "multiple of 4"),
        ("nr-tb --mcs 1 --prbs 9 --payload-bits 77", "this allocation has payload-bits"),
        ("nr-tb --mcs 1 --prbs 9 --scrambling-id 1", "need rnti"),
        ("nr-tb --mcs 1 --prbs 9 --harq 0,4", "0 to 3"),
        ("nr-tb --mcs 1 --prbs 9 --bytes 3", "takes no bytes"),
        ("nr-tb --mcs 1 --payload-bits 9000 --sent-bits 4", "each of the 3 code blocks"),
        ("wifi-vht --mcs 9 --bytes 100", "whole number of data bits"),
        ("wifi-ht --mcs 8 --bytes 100", "MCS 0 to 7"),
        ("wifi-ht --mcs 1 --bytes 100 --bandwidth 80", "20 or 40"),
        ("wifi-ht --symbol-bits 52 --code-rate 3/5 --bytes 1", "1/2, 2/3, 3/4 and 5/6"),
        ("dvbs2-8psk-1/2", "similar names: dvbs2-8psk-3/5"),
        ("dvbs2-qpsk-1/2 --info-bits 100", "takes no info-bits"),
        ("wifi-648-1/2 --mcs 3", "a code alone"),
    ],
)
def test_a_size_that_does_not_fit_is_refused_with_its_rule(tercet, link, rule):
    assert rule in tercet("ldpc", "info", *link.split(), status=2).stderr


@pytest.mark.parametrize(
    ("link", "esn0"),
    [
        (NR, 13),
        ([*NR, "--rv", "0,2"], 7),
        (["wifi-vht", "--mcs", 8, "--bytes", 300, "--scrambler-seed", 5], 26),
        (["dvbt2-64qam-2/3-short"], 16),
        (["dvbs2x-bpsks-1/5-short"], -8),
        (["ccsds-c2-8160"], 5),
    ],
)
def test_symbols_come_back_with_a_verdict_for_each_frame(tercet, tmp_path, link, esn0):
    (info,) = tercet.json("ldpc", "info", *link)
    payloads = np.random.default_rng(1).integers(0, 2, (3, info["payload_bits"]), dtype=np.uint8)
    np.save(tmp_path / "payloads.npy", payloads)
    tercet("ldpc", "encode", *link, "payloads.npy", "--modulate", "-o", "sent.cfile")
    sent = np.fromfile(tmp_path / "sent.cfile", np.complex64).reshape(3, info["sent_symbols"])
    assert np.mean(abs(sent) ** 2) == pytest.approx(1, abs=0.1)
    received = noisy(sent, esn0)
    received[1] = received[1, ::-1]
    np.save(tmp_path / "received.npy", np.asfortranarray(received))
    frames = tercet.json("ldpc", "decode", *link, "received.npy", "--esn0", esn0, "-o", "out.npy", "--report", "r.csv")
    assert [frame["passed"] for frame in frames] == [True, False, True]
    assert np.array_equal(np.load(tmp_path / "out.npy")[::2], payloads[::2])
    assert list(np.genfromtxt(tmp_path / "r.csv", delimiter=",", names=True)["passed"]) == [1, 0, 1]


def test_llrs_on_every_device_and_symbols_of_a_code_alone(tercet, tmp_path, device):
    for link, length in [(NR, 1608), (["wifi-648-1/2", "--modulation", "16qam"], 324)]:
        bits = np.random.default_rng(1).integers(0, 2, (2, length), dtype=np.uint8)
        np.save(tmp_path / "bits.npy", bits)
        tercet("ldpc", "encode", *link, "bits.npy", "-o", "sent.npy")
        tercet("ldpc", "encode", *link, "bits.npy", "--modulate", "-o", "symbols.npy")
        np.save(tmp_path / "llrs.npy", 8.0 * np.load(tmp_path / "sent.npy") - 4)
        for given in (["llrs.npy", "--positive-means", 1], ["symbols.npy", "--n0", 0.05]):
            tercet("ldpc", "decode", *link, *given, "-o", "out.npy", "--device", device)
            assert np.array_equal(np.load(tmp_path / "out.npy"), bits)


def test_neither_the_noise_level_nor_the_format_of_symbols_is_guessed(tercet, tmp_path):
    np.save(tmp_path / "symbols.npy", np.ones(624, np.complex64))
    assert "--esn0 or --n0" in tercet("ldpc", "decode", *NR, "symbols.npy", status=1).stderr
    piped = tercet(
        "ldpc", "decode", *NR, "--n0", 1, input=(tmp_path / "symbols.npy").read_bytes(), text=False, status=1
    )
    assert b"--input-format npy" in piped.stderr


def test_harq_resumes_merges_and_plots(tercet, tmp_path):
    def run(frames, *options):
        (point,) = tercet.json("ldpc", "sim", *HARQ, "--esn0", -1, "--frames", frames, *options)
        return point

    whole = run(500)
    after = whole["frame_errors_after"]
    assert 500 == after[0] > after[1] > after[2] >= after[3] == whole["frame_errors"]
    assert whole["fer_after_2"] == after[1] / 500
    assert whole["mean_transmissions"] == pytest.approx(1 + sum(after[:3]) / 500, abs=0.02)
    assert whole["throughput"] == pytest.approx(whole["rate"] * 4 / whole["mean_transmissions"], rel=0.02)
    assert whole["ebn0_db"] == pytest.approx(-1 - 10 * math.log10(4 * whole["payload_bits"] / whole["sent_bits"]))

    run(123, "-o", "a.json")
    counts = ["frame_errors_after", "transmissions", "block_errors", "rejected_frames", "iteration_histogram"]
    resumed = run(500, "-o", "a.json")
    assert [resumed[name] for name in counts] == [whole[name] for name in counts]
    other = run(100, "-o", "b.json", "--seed", 2)
    (merged,) = tercet.json("ldpc", "merge", "a.json", "b.json")
    assert merged["transmissions"] == whole["transmissions"] + other["transmissions"]
    assert "nr-tb MCS 10" in tercet("ldpc", "plot", "a.json").stdout
    refused = tercet("ldpc", "sim", *HARQ, "--harq", "0,0", "--esn0", 0, "-o", "a.json", status=1)
    assert "harq 0 2 3 1, not 0 0" in refused.stderr
    assert json.loads((tmp_path / "a.json").read_text())["version"] == 2


def test_target_fer_and_replay(tercet):
    link = ["wifi-ht", "--mcs", 3, "--bytes", 150, "--preset", "fast", "--device", "cpu"]
    *points, found = tercet.json("ldpc", "sim", *link, "--target-fer", 0.1, "--esn0", 7, "--list-failures")
    assert 6.5 < found["esn0_db"] < 8.5
    point = next(point for point in points if point["failed_frames"])
    (frame,) = tercet.json("ldpc", "sim", *link, "--esn0", point["esn0_db"], "--replay", point["failed_frames"][0])
    assert frame["bit_errors"] > 0
    assert len(frame["llrs"]) == point["blocks"] * point["n"]


@pytest.mark.parametrize("name", ["awgn.json", "nr.json", "harq.json"])
def test_stored_results_of_each_version_open_whole(tercet, name):
    path = Path(__file__).parents[2] / "fuzz" / "ldpc" / "results" / name
    stored = json.loads(path.read_text())
    for point, read in zip(stored["points"], tercet.json("ldpc", "merge", path), strict=True):
        fields = (stored["conditions"] | point).items()
        wanted = {key: value for key, value in fields if key in read and not isinstance(value, float)}
        assert len(wanted) > 20
        assert wanted.items() <= read.items()


@pytest.mark.parametrize("mode", ["dvbs2-8psk-3/5-short", "dvbs2-16apsk-8/9-short"])
def test_a_published_point_of_an_interleaved_mode(tercet, shared, mode):
    lines = (shared / "ldpc" / "links" / "curves" / "dvbs2-short-links.tsv").read_text().splitlines()
    _, _, ebn0, esn0, frames, errors, _ = next(line.split("\t") for line in lines if line.startswith(mode))
    run = ["--schedule", "layered", "--ebn0", ebn0, "--frames", 128, "--errors", 0, "--device", "cpu"]
    (point,) = tercet.json("ldpc", "sim", mode, *run)
    assert point["esn0_db"] == pytest.approx(float(esn0), abs=0.001)
    assert point["fer"] == pytest.approx(int(errors) / int(frames), abs=0.18)  # 3.3 standard deviations
