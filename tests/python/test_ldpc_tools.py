"""Construction, files, searches, sums, replay and plots, each against the command that does the same."""

import json
import os
import pickle
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import tercet
from tercet import ldpc

CODE = "ccsds-tc-128-1/2"
PROGRAM = Path(os.environ.get("TERCET", Path(__file__).parents[2] / "build" / "tercet")).absolute()


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(line):
    return subprocess.run([PROGRAM, "ldpc", *line.split()], capture_output=True, check=True, text=True).stdout


def run(ebn0=(1, 2), **options):
    return ldpc.simulate(CODE, ebn0, device="cpu", **{"errors": 10} | options)


def counts(results):
    return [(point["frames"], point["bit_errors"]) for point in results]


def test_construction_and_saving():
    ldpc.Code.regular(96, 3, 6, seed=5).save("h.alist")
    assert Path("h.alist").read_text() == command("make regular 96 3 6 --seed 5")
    peg = ldpc.Code.peg(200, 100, {2: 0.4, 3: 0.6}, edge_perspective=True)
    peg.save(Path("h"), "mtx")
    assert Path("h").read_text() == command("make peg 200 100 --degrees 2:0.4,3:0.6 --edge-perspective --format mtx")
    assert peg.graph().column_degrees == {2: 100, 3: 100}
    assert peg.graph().girth == json.loads(command("info h --json"))["girth"]
    assert "100 rows" in peg.svg()
    assert ldpc.Code("h", transposed=True).n == 100
    with pytest.warns(RuntimeWarning, match="punctured"):
        ldpc.Code("nr-bg2-z2").save("nr.alist")
    with pytest.raises(tercet.UsageError, match="alist"):
        peg.save("h.mat")


def test_codes_can_be_pickled():
    for code in (
        ldpc.Code.peg(40, 20, 3),
        ldpc.Code([[1, 1, 0]], punctured=[1]),
        ldpc.Code("nr-bg2-z2", punctured=[7]),
    ):
        copy = pickle.loads(pickle.dumps(code))
        assert (repr(copy), copy.sha256, list(copy.punctured)) == (repr(code), code.sha256, list(code.punctured))
    assert ldpc.simulate(copy, 1, frames=1, redundancy_versions=[2], device="cpu")[0]["buffer_bits"] == 103


def test_result_files_are_carried_on_and_merged():
    run().save("one.json")
    with pytest.warns(RuntimeWarning, match="carrying on"):
        longer = run(errors=20, output="one.json")
    assert counts(longer) == counts(run(errors=20)) == counts(ldpc.Results.load("one.json"))
    other = pickle.loads(pickle.dumps(run(seed=2)))
    both = ldpc.merge("one.json", other, output="both.json")
    assert [point["frame_errors"] for point in both] == [30, 30]
    assert counts(both) == counts(map(json.loads, command("merge both.json --json").splitlines()))
    with pytest.raises(tercet.InputError, match="left as it is"):
        ldpc.merge(other, output="both.json")


def test_a_run_of_the_first_release_keeps_its_nr_code():
    shutil.copy(Path(__file__).parents[1] / "cli" / "ldpc" / "release-0.1.0" / "nr-304.json", "run.json")
    options = {"info_bits": 304, "sent_bits": 360, "preset": "fast", "device": "cpu"}
    for code, errors in [("nr", 6), (ldpc.Code.nr(304, 360), 9)]:
        with pytest.warns(RuntimeWarning, match="keeps its code, nr-bg1-z14|carrying on"):
            longer = ldpc.simulate(code, 3.5, errors=errors, output="run.json", **options)
        assert counts(longer) == counts(ldpc.simulate("nr-bg1-z14", 3.5, errors=errors, **options))


def test_the_search_for_a_fer():
    found = ldpc.find_threshold(CODE, 0.1, errors=20, device="cpu")
    line = json.loads(command(f"sim {CODE} --target-fer 0.1 --errors 20 --device cpu --json").splitlines()[-1])
    assert found[:3] == (line["ebn0_db"], line["ebn0_db_low"], line["ebn0_db_high"])
    assert found.results[0]["fer"] > 0.1 > found.results[-1]["fer"]
    assert 0.03 < ldpc.find_threshold(CODE, 0.1, channel="bsc", errors=20, device="cpu").value < 0.1


def test_a_failed_frame_is_replayed():
    failure = run(seed=3).failed_frames(-1)[4]
    frame = ldpc.replay(CODE, failure.frame, 2, seed=failure.seed, device="cpu")
    assert frame.bit_errors == failure.bit_errors == (frame.decisions != frame.codeword)[:64].sum()


def test_plots():
    results = run(output="run.json")
    assert ldpc.plot(results, show="fer", output="a.svg") == command("plot run.json --show fer")
    assert Path("a.svg").read_text() == ldpc.plot(Path("run.json"), show="fer")
    columns = {key: [point[key] for point in results] for key in ("ebn0_db", "frames", "frame_errors")}
    pictures = {ldpc.plot(table, show="fer") for table in (columns, pd.DataFrame(results), list(results))}
    assert len(pictures) == 1
    assert "paper, FER" in ldpc.plot(results, columns, labels=["mine", "paper"])
