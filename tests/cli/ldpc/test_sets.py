"""tercet ldpc sets."""

import signal
from xml.etree import ElementTree

import pytest

WIFI = ("ldpc", "sets", "wifi-648-1/2")
SMALL = (*WIFI, "--kind", "elementary", "--max-size", 8, "--max-odd", 2)
SVG = "{http://www.w3.org/2000/svg}"


def counts(classes):
    return {(entry["a"], entry["b"]): entry["count"] for entry in classes}


def test_counts_and_lists(tercet):
    classes = tercet.json(*SMALL, "--list", "--max-listed", 10)
    assert counts(classes[3:]) == {(4, 2): 216, (5, 2): 189, (6, 2): 189, (7, 2): 297, (8, 2): 621}
    for entry in classes:
        assert entry["exhaustive"] is True
        assert len(entry["listed"]) == min(entry["orbits"], 10)
        assert {(len(o["columns"]), len(o["odd_checks"]), o["shifts"]) for o in entry["listed"]} == {
            (entry["a"], 2, 27)
        }
    lines = tercet(*SMALL, "--list", "--max-listed", 10).stdout.splitlines()
    assert lines[8].split() == ["8", "2", "621", "23", "yes"]
    assert lines[-3].split() == ["10", "27", *map(str, classes[-1]["listed"][-1]["columns"])]
    assert lines[-1] == "exhaustive up to a = 8"


def test_heavy_codewords_are_found_at_random_and_said_to_be(tercet):
    *lighter, last = tercet.json(*WIFI, "--kind", "codeword", "--max-size", 18, "--list")
    assert [(entry["a"], entry["count"], entry["exhaustive"]) for entry in lighter] == [(15, 27, True)]
    assert (last["a"], last["count"], last["exhaustive"]) == (18, 27, False)
    word = [81, 82, 260, 298, 352, 379, 406, 432, 449, 459, 512, 578, 579, 606, 633]
    assert lighter[0]["listed"] == [{"columns": word, "shifts": 27, "odd_checks": []}]


def test_a_drawing(tercet):
    tercet("ldpc", "make", "copy", "wifi-648-1/2", "-o", "a<b&.alist")
    job = ("ldpc", "sets", "a<b&.alist", *SMALL[3:])
    chosen = tercet.json(*job, "--list", "--svg", "set.svg", "--draw", "8,2,3")[-1]["listed"][2]
    nodes = ElementTree.parse(tercet.folder / "set.svg").getroot().findall(SVG + "g")
    assert [int(label.text) for shape, label in nodes if shape.tag == SVG + "circle"] == chosen["columns"]
    assert sorted(int(label.text) for shape, label in nodes if shape.get("fill") == "#d55e00") == chosen["odd_checks"]
    before = (tercet.folder / "set.svg").read_text()
    assert "no (8,1) set" in tercet(*job, "--svg", "set.svg", "--draw", "8,1", status=1).stderr
    assert (tercet.folder / "set.svg").read_text() == before
    assert tercet(*job, "--svg", "-", "--draw", "8,2,3").stdout == before


def test_time_and_ctrl_c_end_it_with_what_was_found(tercet):
    endless = (*WIFI, "--kind", "elementary", "--max-size", 100, "--max-odd", 2, "--threads", 1)
    assert tercet(*endless, "--seconds", 0.05).stdout.endswith("; out of time\n")
    process = tercet.start(*endless, "--json", "--verbose")
    assert any("size 4 took" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    output, errors = process.communicate(timeout=60)
    assert process.returncode == 130
    assert '{"a":4,"b":2,"count":216,"exhaustive":true' in output
    assert errors.endswith("; interrupted\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--draw", "8,2"), "needs --svg"),
        (("--svg", "a.svg", "--draw", "8,2,0"), "neither a class"),
        (("--svg", "a.png"), ".svg"),
        (("--device", "opencl"), "runs on the device cpu"),
    ],
)
def test_wrong_usage(tercet, options, message):
    assert message in tercet(*SMALL, *options, status=2).stderr


@pytest.mark.usefixtures("full")
@pytest.mark.parametrize(
    ("code", "kind", "size", "odd"),
    [
        ("floors/tanner-155-64.alist", "leafless", 12, 4),
        ("floors/tanner-155-64.alist", "codeword", 22, 0),
        ("floors/margulis-2640-1320.alist", "leafless", 12, 4),
        ("matrices/mackay-1008-504.alist", "leafless", 8, 3),
        ("wifi-648-1/2", "codeword", 24, 0),
        ("wifi-648-1/2", "elementary", 12, 2),
        ("wifi-1296-1/2", "codeword", 24, 0),
        ("ccsds-tc-128-1/2", "codeword", 18, 0),
    ],
)
def test_known_counts(tercet, shared, code, kind, size, odd):
    rows = [line.split("\t") for line in (shared / "ldpc/floors/counts.tsv").read_text().splitlines()]
    known = {(int(r[2]), int(r[3])): r[4] for r in rows if r[0] in code and r[1] == kind}
    known = {(a, b): int(count) for (a, b), count in known.items() if a <= size and b <= odd}
    source = shared / "ldpc" / code if code.endswith(".alist") else code
    found = counts(tercet.json("ldpc", "sets", source, "--kind", kind, "--max-size", size, "--max-odd", odd))
    assert known
    assert known.items() <= found.items()
