"""ldpc list, info, make and plot, and the layouts' benchmark."""

import json
import xml.etree.ElementTree as ET

import numpy as np
import pytest
import scipy.sparse


def svg_texts(path):
    return ["".join(element.itertext()) for element in ET.parse(path).iterfind(".//{*}text")]


def test_list(tercet):
    assert len(tercet("ldpc", "list").stdout.splitlines()) == 299 + 177  # codes and links
    assert [code["k"] for code in tercet.json("ldpc", "list", "WiFi-648")] == [324, 432, 486, 540]
    assert "turbo" in tercet("ldpc", "list", "turbo", status=1).stderr


def test_info_takes_k_from_the_rank_and_the_rate_from_the_bits_sent(tercet):
    [ethernet] = tercet.json("ldpc", "info", "10gbaset-2048-1723")
    assert (ethernet["m"], ethernet["rank"], ethernet["k"], ethernet["girth"]) == (384, 325, 1723, 6)
    assert ethernet["row_degrees"] == {"32": 384}
    [ar4ja] = tercet.json("ldpc", "info", "ccsds-ar4ja-k1024-1/2")
    assert (ar4ja["n"], ar4ja["punctured"], ar4ja["rate"]) == (2560, 512, 0.5)
    assert ar4ja["punctured_positions"] == "2048-2559"
    assert "nr-bg2-z104" in tercet("ldpc", "info", "nr", "--info-bits", 1000, "--sent-bits", 2000).stdout


def test_info_draws_the_matrix(tercet, tmp_path):
    (tmp_path / "a&b.txt").write_text("1 1 0\n0 1 1\n")
    tercet("ldpc", "info", "a&b.txt", "--svg", "h.svg")
    assert svg_texts(tmp_path / "h.svg") == ["a&b.txt: 2 rows, 3 columns, 4 ones"]


def test_bad_codes(tercet, tmp_path):
    (tmp_path / "h.alist").write_text("4 2\n2 3\n1 2 1\n2 3\n")
    assert "h.alist:3:" in tercet("ldpc", "info", "h.alist", status=1).stderr
    assert "missing.alist" in tercet("ldpc", "info", "missing.alist", status=1).stderr
    assert "wifi-648-1/2" in tercet("ldpc", "info", "wifi-648", status=2).stderr


def test_a_transposed_alist_gives_a_notice(tercet):
    result = tercet("ldpc", "info", "/dev/stdin", input="1 2\n2 1\n2\n1 1\n1 2\n1\n1\n")
    assert "transposed" in result.stderr


def test_an_alist_of_more_rows_than_columns(tercet, tmp_path):
    (tmp_path / "h.alist").write_text("2 3\n3 2\n3 3\n2 2 2\n1 2 3\n1 2 3\n1 2\n1 2\n1 2\n")
    assert "--transposed no" in tercet("ldpc", "info", "h.alist").stderr
    [info] = tercet.json("ldpc", "info", "h.alist", "--transposed", "no")
    assert (info["n"], info["m"], info["k"]) == (2, 3, 1)


def test_matrices_as_numpy_and_scipy_save_them(tercet, tmp_path):
    matrix = np.random.default_rng(1).integers(0, 2, (4, 6))
    np.savetxt(tmp_path / "h.txt", matrix)
    for kind in ("csr", "csc", "coo", "dia"):
        sparse = scipy.sparse.coo_matrix(matrix.astype(float)).asformat(kind)
        scipy.sparse.save_npz(tmp_path / kind, sparse, compressed=kind != "csc")
    scipy.sparse.save_npz(tmp_path / "bsr", scipy.sparse.bsr_array(matrix.astype(bool), blocksize=(2, 3)))
    np.save(tmp_path / "c", matrix.astype(">i2"))
    np.save(tmp_path / "fortran", np.asfortranarray(matrix.astype(bool)))
    np.savez(tmp_path / "lone", matrix)
    np.savez_compressed(tmp_path / "named", G=matrix.T, H=matrix)
    copies = {tercet("ldpc", "make", "copy", path).stdout for path in tmp_path.iterdir()}
    assert len(copies) == 1


def test_bad_arrays_are_refused_with_the_cause(tercet, tmp_path):
    np.save(tmp_path / "shifts.npy", [[0, 1], [1, -1]])
    np.save(tmp_path / "flat.npy", [0, 1])
    np.save(tmp_path / "pickled.npy", scipy.sparse.csr_matrix(np.eye(2)))
    np.savez(tmp_path / "two.npz", np.eye(2), np.eye(2))
    scipy.sparse.save_npz(tmp_path / "twice.npz", scipy.sparse.coo_array(([1, 1], ([0, 0], [1, 1]))))
    whole = (tmp_path / "twice.npz").read_bytes()
    (tmp_path / "cut.npz").write_bytes(whole[:-30])
    (tmp_path / "damaged.npz").write_bytes(whole[:80] + b"xx" + whole[82:])
    causes = {
        "shifts.npy": "row 1, column 1 (from 0) holds -1",
        "flat.npy": "2 axes",
        "pickled.npy": "save_npz",
        "two.npz": "named H",
        "twice.npz": "twice",
        "cut.npz": "cut short",
        "damaged.npz": "is damaged",
    }
    for name, cause in causes.items():
        assert cause in tercet("ldpc", "info", name, status=1).stderr


@pytest.mark.parametrize("name", ["h.alist", "h.QC", "h.mtx"])
def test_copies_keep_the_matrix(tercet, name):
    made = tercet("ldpc", "make", "copy", "nr-bg2-z3", "-o", name)
    [original], [copy] = (tercet.json("ldpc", "info", code) for code in ("nr-bg2-z3", name))
    assert copy["sha256"] == original["sha256"]
    assert copy["punctured"] == (6 if name == "h.QC" else 0)
    assert ("0-5" in made.stderr) == (name != "h.QC")


def test_make(tercet):
    first, again, other = (tercet("ldpc", "make", "regular", 96, 3, 6, "--seed", s).stdout for s in (5, 5, 6))
    assert first == again != other
    assert first.startswith("96 48\n3 6\n")
    tercet("ldpc", "make", "peg", 200, 100, "--degrees", "2:0.4,3:0.6", "--edge-perspective", "-o", "peg")
    assert tercet.json("ldpc", "info", "peg")[0]["column_degrees"] == {"2": 100, "3": 100}
    assert "--degrees" in tercet("ldpc", "make", "peg", 200, 100, "--degrees", "2=1", status=2).stderr


def test_a_million_bits_load_and_simulate_without_an_encoder(tercet, tmp_path):
    shifts = np.random.default_rng(1).integers(0, 50_000, (3, 20))
    np.savetxt(tmp_path / "big.qc", shifts, "%d", header="20 3 50000", comments="")
    sim = ("ldpc", "sim", "big.qc", "--ebn0", 8, "--frames", 1, "--rule", "nms", "--device", "cpu")
    [point] = tercet.json(*sim, "--zero-word")
    assert (point["frames"], point["frame_errors"]) == (1, 0)


def test_plot(tercet, tmp_path):
    for rule in ("spa", "ms"):
        sim = ("ldpc", "sim", "ccsds-tc-128-1/2", "--ebn0", "2,3,9", "--frames", 200, "--device", "cpu")
        tercet(*sim, "--rule", rule, "--output", f"{rule}.json")
    tercet("ldpc", "plot", "spa.json", "ms.json", "-o", "curves.svg")
    assert {"sum-product, FER", "min-sum, BER", "uncoded BER"} <= set(svg_texts(tmp_path / "curves.svg"))
    tercet("ldpc", "plot", "--label", "A & <B>", "spa.json", "--show", "fer", "-o", "curves.svg")
    assert "A & <B>" in svg_texts(tmp_path / "curves.svg")
    tercet("ldpc", "plot", "spa.json", "-o", "./spa.json", status=2)
    tercet("ldpc", "plot", "curves.svg", status=1)

    (tmp_path / "paper.csv").write_text("Eb/N0 (dB),BLER\n2,0.3\n3,0.05\n")
    (tmp_path / "own.csv").write_text(tercet("ldpc", "merge", "ms.json", "--csv").stdout)
    tercet("ldpc", "plot", "spa.json", "paper.csv", "own.csv", "-o", "curves.svg")
    assert {"Tercet, FER", "paper, FER", "own, BER"} <= set(svg_texts(tmp_path / "curves.svg"))


def test_the_layouts_need_a_gpu_back_end_and_sum_product(tercet):
    sim = ("ldpc", "sim", "wifi-648-1/2", "--ebn0", 1, "--layout", "edge", "--device", "cpu")
    assert "opencl" in tercet(*sim, status=2).stderr
    assert "spa" in tercet(*sim, "--rule", "ms", status=2).stderr
    tercet("bench", "ldpc", "--layouts", "--device", "cpu", status=1)


def test_the_layout_benchmark(tercet, tmp_path, device_ids):
    if "opencl:0" not in device_ids:
        pytest.skip("no opencl:0")
    result = tercet("bench", "ldpc", "--layouts", "--lengths", 24, "--case-seconds", 0, "--device=opencl:0", "--json")
    assert any(line.split()[1:2] == ["24"] for line in result.stderr.splitlines())  # the table's row
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    kinds = [f"{layout}-{mode}" for mode in ("single", "batch") for layout in ("node", "edge", "tuned")]
    assert [row["case"] for row in rows] == [f"layouts-24-{kind}" for kind in ["sequential", *kinds]]
    assert all(row["value"] > 0 for row in rows)
    assert "edge layout, batches" in svg_texts(tmp_path / "layouts-opencl0-speed.svg")
    assert "one frame at a time" in svg_texts(tmp_path / "layouts-opencl0-gain.svg")
