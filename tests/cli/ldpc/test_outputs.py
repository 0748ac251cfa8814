"""What every output of the LDPC commands promises."""

import subprocess

import pytest

CODE = "ccsds-tc-128-1/2"
SIM = ("sim", CODE, "--ebn0", 1, "--frames", 20, "--device", "cpu")
WRITERS = {
    "make": ("make", "copy", "h", "-o"),
    "info": ("info", "h", "--svg"),
    "encode": ("encode", "h", "bits", "-o"),
    "decode": ("decode", "h", "llrs", "-o"),
    "report": ("decode", "h", "llrs", "--report"),
    "plot": ("plot", "run", "-o"),
    "merge": ("merge", "run", "-o"),
    "sim": (*SIM, "-o"),
}


@pytest.fixture(autouse=True)
def inputs(tercet, tmp_path):
    tercet("ldpc", "make", "copy", CODE, "-o", "h")
    tercet("ldpc", *SIM, "-o", "run")
    (tmp_path / "bits").write_text("0" * 64)
    (tmp_path / "llrs").write_text("-1 " + "4 " * 127)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_descriptor_is_written_to(tercet, tmp_path, writer):
    (tmp_path / "log").write_text("before\n")
    with (tmp_path / "log").open("a") as log:
        tercet("ldpc", *WRITERS[writer], "/dev/stdout", stdout=log)
    assert (tmp_path / "log").read_text().startswith("before\n")
    assert (tmp_path / "log").stat().st_size > 100


@pytest.mark.parametrize("writer", sorted(WRITERS.keys() - {"merge", "sim"}))
def test_inputs_and_names_of_other_formats_are_refused(tercet, tmp_path, writer):
    before = contents(tmp_path)
    for name in before.keys() & set(WRITERS[writer]):
        assert "also an input" in tercet("ldpc", *WRITERS[writer], f"./{name}", status=2).stderr
    assert "it can be ." in tercet("ldpc", *WRITERS[writer], "out.PDF", status=2).stderr
    assert contents(tmp_path) == before


def test_a_format_must_agree_with_the_name(tercet):
    tercet("ldpc", *WRITERS["make"], "h.mtx", "--format", "alist", status=2)
    tercet("ldpc", *WRITERS["decode"], "out.npy", "--output-format", "text", status=2)
    tercet("ldpc", *WRITERS["merge"], "out.csv", status=2)


def test_one_file_takes_one_writer(tercet, tmp_path):
    tercet("ldpc", *WRITERS["decode"], "out", "--report", "./out", status=2)
    with tercet.start("ldpc", "decode", "h", "-o", "out", "--json", "--batch", 1, stdin=subprocess.PIPE) as first:
        first.stdin.write((tmp_path / "llrs").read_text() + "\n")
        first.stdin.flush()
        assert "converged" in first.stdout.readline()
        assert "another run" in tercet("ldpc", *WRITERS["decode"], "out", status=1).stderr
        first.terminate()
    assert sorted(contents(tmp_path)) == ["bits", "h", "llrs", "run"]


def test_a_second_simulation_on_one_file_is_refused(tercet, tmp_path):
    endless = ("ldpc", "sim", CODE, "--ebn0", "0,9", "--device", "cpu", "--threads", 1, "--json", "-o", "both")
    with tercet.start(*endless) as first:
        first.stdout.readline()
        second = tercet("ldpc", *SIM, "-o", "both", status=None)
        merge = tercet("ldpc", "merge", "run", "-o", "both", status=None)
        first.terminate()
    assert "another run" in second.stderr
    assert "another run" in merge.stderr
    tercet("ldpc", *SIM, "-o", "both")
    assert {0, 1} <= {point["ebn0_db"] for point in tercet.json("ldpc", "merge", "both")}


def test_a_simulation_takes_any_name_with_a_notice(tercet):
    assert "JSON" in tercet("ldpc", *SIM, "-o", "run.csv").stderr
    assert tercet.json("ldpc", "merge", "run.csv")[0]["frames"] == 20
    assert "not a result file" in tercet("ldpc", "sim", "h", *SIM[2:], "-o", "h", status=1).stderr


def test_a_name_with_control_bytes_is_escaped(tercet, tmp_path):
    name = "a\nb\x1b[2J"
    (tmp_path / name).write_text("1 2 3 4\n3 4 5 6\n")
    for command in (("info",), ("sim", *SIM[2:]), ("sim", *SIM[2:], "--csv")):
        result = tercet("ldpc", command[0], name, *command[1:])
        assert r"a\x0ab\x1b[2J" in result.stdout
        assert "\x1b" not in result.stdout + result.stderr


def test_json_that_is_all_brackets_is_not_parsed(tercet, tmp_path):
    (tmp_path / "deep").write_text('{"format":"tercet-ldpc-results","points":' + "[" * 1_000_000)
    assert "not a result file" in tercet("ldpc", "merge", "deep", status=1).stderr
