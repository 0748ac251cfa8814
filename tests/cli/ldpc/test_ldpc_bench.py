"""tercet bench ldpc. These check what it reports, never how fast."""

import re


def test_a_case_gives_decoder_and_chain_with_conditions_and_error_rate(tercet):
    options = ["--case", "nms-1008", "--seconds", "0.01", "--device", "cpu", "--threads", "2"]
    rows = tercet.json("bench", "ldpc", *options, "--ebn0", "0")
    assert [row["case"] for row in rows] == [f"ldpc nms-1008 {part}" for part in ("decoder", "chain", "all cores")]
    for row in rows:
        assert (row["device"], row["unit"]) == ("cpu", "Mb/s")
        assert row["value"] > 0
        for condition in ("coded bits", "K 504, E 1008", "layered nms", "i8", "10 iterations", "Eb/N0 0 dB"):
            assert condition in row["conditions"]
        errors, frames = map(int, re.search(r"FER \S+ \((\d+) of (\d+)\)", row["conditions"]).groups())
        assert 0.9 * frames < errors <= frames


def test_every_case_runs(tercet):
    rows = tercet.json("bench", "ldpc", "--seconds", "0.001", "--device", "cpu", "--threads", "1")
    conditions = {row["case"].split()[1]: row["conditions"] for row in rows}
    assert len(rows) == 2 * len(conditions) == 16
    assert "information bits" in conditions["nr-9600"]
    assert "K 8448, E 9600" in conditions["nr-9600"]
    assert "flooding spa" in conditions["spa-1008"]
    assert "FER < " in conditions["wifi-floor"]


def test_the_survey_and_the_batches(tercet):
    options = ("bench", "ldpc", "--seconds", 0.001, "--device", "cpu", "--codes", "wifi-648-1/2,96")
    rows = tercet.json(*options, "--survey", "--decoders", "scms,fast")
    assert [row["case"] for row in rows] == [f"ldpc {c} {d}" for c in ("wifi-648-1/2", 96) for d in ("scms", "fast")]
    assert "flooding scms" in rows[0]["conditions"]
    assert "10 iterations, no early stop" in rows[1]["conditions"]
    rows += tercet.json(*options, "--batches", "--frames", "1,70", "--sent-bits", 400)
    assert [row["case"] for row in rows[-4:]] == [
        f"ldpc 96 fast x{n} {kind}" for n in (1, 70) for kind in ("f32", "i8")
    ]
    assert "400 LLRs a frame to packed bits" in rows[-1]["conditions"]
    assert all(row["value"] > 0 for row in rows)
    assert tercet(*options, "--survey", "--decoders", "fast,turbo", status=2).stdout == ""


def test_wrong_usage_is_refused_before_any_case_runs(tercet):
    result = tercet("bench", "ldpc", "--device", "cpu", "--case", "spa-1008,turbo", status=2)
    assert result.stdout == ""
    assert "'turbo'" in result.stderr
    assert "dvbs2-64800" in result.stderr
    assert "--seconds" in tercet("bench", "ldpc", "--device", "cpu", "--seconds", "0", status=2).stderr
