"""ldpc encode and decode, on files that NumPy writes and reads."""

import io

import numpy as np
import pytest

WIFI = "wifi-648-1/2"


def random_bits(frames, length):
    return np.random.default_rng(1).integers(0, 2, (frames, length), dtype=np.uint8)


def noisy_llrs(bits, sigma=0.6):
    return 2 * (1 - 2.0 * bits + sigma * np.random.default_rng(2).standard_normal(bits.shape)) / sigma**2


@pytest.fixture
def codec(tercet, tmp_path):
    """Runs encode or decode from one array to another."""

    def run(command, code, array, *options):
        np.save(tmp_path / "in.npy", array)
        tercet("ldpc", command, code, "in.npy", "-o", "out.npy", *options)
        return np.load(tmp_path / "out.npy")

    return run


def test_round_trip_on_every_device(codec, device):
    messages = random_bits(5, 324)
    codewords = codec("encode", WIFI, messages)
    assert np.array_equal(codewords[:, :324], messages)
    assert np.array_equal(codec("decode", WIFI, noisy_llrs(codewords), "--device", device, "--batch", 2), messages)


@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<f8", "i1", ">i2", "<i8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_every_kind_of_array_gives_the_same_posteriors(codec, dtype, order):
    llrs = noisy_llrs(np.zeros((3, 648))).astype(dtype, order=order)
    wanted = codec("decode", WIFI, np.ascontiguousarray(llrs, "<f4"), "--soft")
    assert np.array_equal(codec("decode", WIFI, llrs, "--soft"), wanted)


def test_pipes_in_each_format(tercet):
    messages = random_bits(3, 324)

    def pipe(command, data, *options):
        return tercet("ldpc", command, WIFI, *options, input=data, text=False).stdout

    packed = np.packbits(messages).tobytes()
    codewords = np.loadtxt(io.BytesIO(pipe("encode", packed, "--input-format", "packed")))
    llrs = noisy_llrs(codewords).astype("<f4")
    assert pipe("decode", llrs.tobytes(), "--input-format", "f32", "--output-format", "packed") == packed
    for save in (np.save, np.savetxt):
        save(file := io.BytesIO(), llrs)
        assert np.array_equal(np.load(io.BytesIO(pipe("decode", file.getvalue(), "--output-format", "npy"))), messages)


def test_a_live_pipe_is_answered_frame_by_frame(tercet):
    with tercet.start("ldpc", "encode", WIFI, "--batch", 1, stdin=-1) as process:
        process.stdin.write("0" * 324 + "\n")
        process.stdin.flush()
        assert process.stdout.readline().split() == ["0"] * 648
        process.stdin.close()


def test_information_bits_that_are_not_the_first(tercet, codec):
    tercet("ldpc", "make", "regular", 200, 3, 6, "-o", "h.alist")
    positions = np.array(tercet("ldpc", "info", "h.alist", "--positions").stdout.split(), dtype=int)
    assert positions[-1] >= len(positions)
    messages = random_bits(4, len(positions))
    codewords = codec("encode", "h.alist", messages.astype(bool))
    assert np.array_equal(codewords[:, positions], messages)
    assert np.array_equal(codec("decode", "h.alist", noisy_llrs(codewords, 0.5)), messages)


def test_rate_matching_and_whole_codewords(codec):
    sizes = ("--info-bits", 552, "--sent-bits", 1200)
    messages = random_bits(2, 552)
    sent = codec("encode", "nr", messages, *sizes)
    whole = codec("encode", "nr", messages, *sizes, "--codeword")
    assert (sent.shape, whole.shape) == ((2, 1200), (2, 52 * 72))
    assert np.array_equal(codec("decode", "nr", noisy_llrs(sent), *sizes), messages)
    assert np.array_equal(codec("decode", "nr", noisy_llrs(whole), *sizes, "--codeword-input", "--codeword"), whole)


def test_either_llr_sign(codec):
    llrs = noisy_llrs(codec("encode", WIFI, random_bits(2, 324)))
    flipped = codec("decode", WIFI, -llrs, "--soft", "--positive-means", 1)
    assert np.array_equal(flipped, -codec("decode", WIFI, llrs, "--soft"))


@pytest.mark.parametrize("sign", [0, 1])
def test_bits_given_as_llrs_draw_a_warning(tercet, sign):
    result = tercet("ldpc", "decode", WIFI, "--positive-means", sign, input="0 1 " * 324)
    assert result.stderr.count("negative") == 1


def test_convergence_of_each_frame(tercet, tmp_path):
    np.savetxt(tmp_path / "llrs.txt", np.vstack([noisy_llrs(np.zeros(648), sigma) for sigma in (0.3, 3)]))
    frames = tercet.json("ldpc", "decode", WIFI, "llrs.txt", "--iterations", 7, "--report", "report.csv")
    assert frames[0] == {"frame": 0, "converged": True, "iterations": 1, "bits": "0" * 324}
    assert (tmp_path / "report.csv").read_text() == "frame,converged,iterations\n0,1,1\n1,0,7\n"


def test_bad_input_names_its_place_and_leaves_the_output_alone(tercet, tmp_path):
    llrs = noisy_llrs(np.zeros((3, 648)))
    llrs[2, 17] = np.nan
    np.save(tmp_path / "llrs.npy", llrs)
    (tmp_path / "out.txt").write_text("old")
    result = tercet("ldpc", "decode", WIFI, "llrs.npy", "-o", "out.txt", "--batch", 1, status=1)
    assert "llrs.npy: frame 2, position 17" in result.stderr
    assert (tmp_path / "out.txt").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["llrs.npy", "out.txt"]


def test_signed_bytes_are_read_when_named_and_recognised_when_not(tercet, codec, tmp_path):
    messages = random_bits(4, 324)
    noisy_llrs(codec("encode", WIFI, messages)).round().astype("i1").tofile(tmp_path / "llrs.bin")
    assert "--input-format i8" in tercet("ldpc", "decode", WIFI, "llrs.bin", status=1).stderr
    text = tercet("ldpc", "decode", WIFI, "llrs.bin", "--input-format", "i8").stdout
    assert np.array_equal(np.loadtxt(io.StringIO(text)), messages)


def test_a_recording_that_was_cut_keeps_its_whole_frames(tercet, codec, tmp_path):
    messages = random_bits(3, 324)
    (tmp_path / "cut.f32").write_bytes(noisy_llrs(codec("encode", WIFI, messages)).astype("<f4").tobytes()[:-101])
    decode = ("ldpc", "decode", WIFI, "cut.f32")
    assert np.array_equal(np.loadtxt(io.StringIO(tercet(*decode, status=1).stdout)), messages[:2])
    assert "--allow-cut" in tercet(*decode, "-o", "bits.npy", status=1).stderr
    assert not (tmp_path / "bits.npy").exists()
    assert "warning" in tercet(*decode, "-o", "bits.npy", "--allow-cut").stderr
    assert np.array_equal(np.load(tmp_path / "bits.npy"), messages[:2])


def test_frames_in_columns(tercet, codec, tmp_path):
    messages = random_bits(3, 324)
    columns = noisy_llrs(codec("encode", WIFI, messages)).T
    np.savetxt(tmp_path / "llrs.csv", columns, delimiter=",")
    np.save(tmp_path / "c.npy", np.ascontiguousarray(columns))
    np.save(tmp_path / "fortran.npy", np.asfortranarray(columns))
    for name in ("llrs.csv", "c.npy", "fortran.npy"):
        assert "--frames-in-columns" in tercet("ldpc", "decode", WIFI, name, status=1).stderr
        tercet("ldpc", "decode", WIFI, name, "--frames-in-columns", "-o", "bits.csv")
        assert np.array_equal(np.loadtxt(tmp_path / "bits.csv", delimiter=","), messages)
    np.savetxt(tmp_path / "short.txt", columns[:324, :2])
    assert "have 324 values" in tercet("ldpc", "decode", WIFI, "short.txt", "--frames-in-columns", status=1).stderr


def test_a_full_disk_is_an_error(tercet):
    with open("/dev/full", "w") as full:
        assert "standard output" in tercet("ldpc", "encode", WIFI, input="0" * 324, stdout=full, status=1).stderr


def test_fixed_point_posteriors_are_written_as_integers(tercet):
    (tercet.folder / "pair.txt").write_text("1 1 0\n0 1 1\n")
    decode = ["ldpc", "decode", "pair.txt", "--codeword", "--fixed-posteriors", "--rule", "oms", "--precision", "i8"]
    assert tercet(*decode, "--iterations", 1, input="-1 2.1 -30\n").stdout == "2 -23 -25\n"
    assert "i8" in tercet("ldpc", "decode", "pair.txt", "--fixed-posteriors", input="1 2 -3\n", status=2).stderr
