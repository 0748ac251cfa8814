"""`tercet md6 --write-tree`, `--locate`, `--prove` and `--verify-proof`."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

KIB = 1 << 10
DATA = (bytes(range(251)) * 13000)[: 3000 * KIB]
# The seeds of the fuzzers were written by the first release with these formats, for DATA[:9000].
STORED = Path(__file__).resolve().parents[2] / "fuzz" / "md6"

needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="no strace")


@pytest.fixture
def digest(tercet, tmp_path):
    """Of `file`, whose tree file is `tree`."""
    (tmp_path / "file").write_bytes(DATA)
    line = tercet("md6", "--write-tree", "tree", "file").stdout
    assert line == tercet("md6", "file").stdout
    return line.split()[0]


def traced(tercet, options, *arguments):
    command = [
        "strace",
        "-f",
        "-o",
        "trace",
        "-P",
        tercet.folder / "file",
        *options,
        *tercet.command("md6", *arguments),
    ]
    return subprocess.run(command, cwd=tercet.folder, capture_output=True, text=True, check=False)


def test_a_pipe_gives_the_same_tree_on_each_device(tercet, tmp_path, digest, device):
    tercet("md6", "--device", device, "--write-tree", "piped", "-", input=DATA, text=False)
    assert (tmp_path / "piped").read_bytes() == (tmp_path / "tree").read_bytes()
    assert (tmp_path / "tree").stat().st_size == 112 + 6 * 128


def test_locate(tercet, tmp_path, digest):
    locate = ["md6", "--locate", "tree", "--digest", digest.upper()]
    assert tercet(*locate, "file").stdout == ""
    (tmp_path / "copy").write_bytes(DATA[: 600 * KIB] + b"x" + DATA[600 * KIB + 1 : 2100 * KIB])
    assert tercet(*locate, "copy", status=1).stdout == "524288:524288 changed\n2097152:974848 missing\n"
    assert tercet.json(*locate, "copy", status=1)[0] == {"offset": 512 * KIB, "length": 512 * KIB, "kind": "changed"}

    tercet("md6", "--write-tree", "tree", "--group-size", "8K", "file")
    assert tercet(*locate, "copy", status=1).stdout.startswith(f"{600 * KIB}:8192 changed\n")
    for wrong, cause in [(["--digest", "0" * 64], "another digest"), (["-r", "80"], "is for MD6-256, but")]:
        result = tercet(*locate, *wrong, "copy", status=1)
        assert (result.stdout, cause in result.stderr) == ("", True)


@needs_strace
def test_locate_goes_on_past_what_cannot_be_read(tercet, digest):
    fault = ["-e", "trace=pread64", "-e", "inject=pread64:error=EIO:when=3"]
    result = traced(tercet, fault, "--threads=1", "--device=cpu", "--locate", "tree", "--digest", digest, "file")
    assert (result.returncode, result.stdout) == (1, "1048576:524288 unreadable\n")


def test_prove_and_verify(tercet, tmp_path, digest):
    tercet("md6", "--prove", "1M:5000", "file", "-o", "proof")
    proof = (tmp_path / "proof").read_bytes()
    assert len(proof) < 5000 + 5 * KIB
    assert tercet("md6", "--prove", "1048576:5e3", "--tree", "tree", "file", "-o", "-", text=False).stdout == proof

    verify = ["md6", "--verify-proof", "-", "--digest", digest, "--range", "1M:5000"]
    assert tercet(*verify, input=proof, text=False).stdout == DATA[1024 * KIB :][:5000]
    (tmp_path / "part").write_bytes(b"old")
    for bad in [b"", proof[:-1], proof + b"\0", proof + bytes(99999), proof[:-1] + bytes([proof[-1] ^ 1])]:
        assert tercet(*verify, input=bad, text=False, status=1).stdout == b""
        tercet(*verify, "-o", "part", input=bad, text=False, status=1)
    assert (tmp_path / "part").read_bytes() == b"old"
    assert "has 3072000 bytes" in tercet("md6", "--prove", "3000K:1", "file", "-o", "proof", status=1).stderr


@needs_strace
def test_with_a_tree_proving_reads_two_groups(tercet, tmp_path, digest):
    result = traced(tercet, ["-e", "trace=read,pread64"], "--prove", "1M:5000", "--tree", "tree", "file", "-o", "proof")
    assert result.returncode == 0, result.stderr
    counts = re.findall(r"= (\d+)$", (tmp_path / "trace").read_text(), re.MULTILINE)
    assert sum(map(int, counts)) == 512 * KIB + len(DATA) % (512 * KIB)


def test_no_input_is_destroyed(tercet, tmp_path, digest):
    tree = (tmp_path / "tree").read_bytes()
    for arguments in [
        ["--write-tree", "file", "file"],
        ["--write-tree", "file", "tree"],
        ["--write-tree", "tree", "file", "-o", "tree"],
        ["--prove", "0:1", "file", "-o", "file"],
        ["--prove", "0:1", "--tree", "tree", "file", "-o", "tree"],
        ["--verify-proof", "tree", "--digest", digest, "--range", "0:1", "-o", "tree"],
    ]:
        tercet("md6", *arguments, status=2)
    assert ((tmp_path / "file").read_bytes(), (tmp_path / "tree").read_bytes()) == (DATA, tree)


def test_files_of_format_version_1(tercet, tmp_path):
    (tmp_path / "file").write_bytes(DATA[:9000])
    trusted = ["--digest", tercet("md6", "--no-names", "file").stdout]
    tercet("md6", "--locate", STORED / "tree_file/version1", *trusted, "file")
    result = tercet("md6", "--verify-proof", STORED / "range_proof/version1", *trusted, "--range=2500:100", text=False)
    assert result.stdout == DATA[2500:2600]
