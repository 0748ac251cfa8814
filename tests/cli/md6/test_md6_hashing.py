"""`tercet md6 FILE...`.

Tests named test_case_N are the troubles that users of checksum tools report most.
Case 2 is in tests/md6/files/file_test.cpp.
"""

import os
import random
import subprocess
import time
from pathlib import Path

import pytest

ABC = "230637d4e6845cf0d092b558e87625f03881dd53a7439da34cf3b94ed0d8b2c5"
EMPTY = "bca38b24a804aa37d821d31af00f5598230122c5bbfc4c4ad5ed40e4258f04ca"
MIB = 1 << 20


def digests(result):
    return [line.split()[0] for line in result.stdout.splitlines()]


def names(result):
    return [line.split("  ", 1)[1] for line in result.stdout.splitlines()]


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def pattern(size):
    return (bytes(range(251)) * (size // 251 + 1))[:size]


def usage_at_exit(process):
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage


@pytest.fixture
def abc(tmp_path):
    (tmp_path / "abc").write_bytes(b"abc")


def test_files_standard_input_and_text(tercet, abc, device):
    result = tercet("md6", "--device", device, "abc", "-", "-Mabc", "-M", input="")
    assert result.stdout == f"{ABC}  abc\n{EMPTY}  -\n{ABC}  -Mabc\n{EMPTY}  -M\n"


def test_a_file_and_a_pipe_on_each_device_and_kernel(tercet, tmp_path, device):
    data = pattern(2 * MIB + 1)
    (tmp_path / "file").write_bytes(data)
    for kernel in ["auto", "wide", "cooperative"] if ":" in device else ["auto"]:
        result = tercet("md6", "--device", device, "--kernel", kernel, "file", "-", input=data, text=False)
        assert digests(result) == [b"8bcfa3901ea0f23df0ea3fa9895e65d7259a1b7afe7207cdca517f849c461ae0"] * 2


def test_options_attached_or_apart(tercet, tmp_path):
    (tmp_path / "key").write_bytes(b"abcde12345")
    for options in (["-d224", "-r5", "-Kabcde12345"], ["-d", "224", "-r", "5", "--key-file", "key"]):
        result = tercet("md6", *options, "--tag", "-B600")
        assert result.stdout == "MD6-224-k10-r5 (-B600) = 894cf0598ad3288ed4bb5ac5df23eba0ac388a11b7ed2e3dd5ec5131\n"
    assert tercet("md6", "-d13", input="abc").stdout == "7928  -\n"


def test_line_styles(tercet, abc):
    assert tercet("md6", "-b", "abc").stdout == f"{ABC} *abc\n"
    assert tercet("md6", "-t", "-z", "abc").stdout == f"{ABC}  abc\0"
    assert tercet.json("md6", "abc") == [{"name": "abc", "algorithm": "MD6-256", "digest": ABC}]


def test_runs_as_md6sum(tercet, abc, tmp_path):
    (tmp_path / "md6sum").symlink_to(tercet.path)
    assert subprocess.check_output(["./md6sum", "abc"], cwd=tmp_path, text=True) == f"{ABC}  abc\n"
    assert subprocess.check_output(["./md6sum", "--version"], cwd=tmp_path, text=True) == tercet("--version").stdout


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["-d0"], "--digest-bits"),
        (["-d", "513"], "--digest-bits"),
        (["-L65"], "--levels"),
        (["-r256"], "--rounds"),
        (["-rx"], "--rounds"),
        (["-K" + "secret" * 11], "64 bytes"),
        (["--key-file", "/dev/zero"], "--key-file"),
        (["--key-file", "-"], "standard input"),
        (["-Ksecret", "--key-file", "abc"], "--key-file"),
        (["-c", "--tag"], "--tag"),
        (["-c", "-z"], "--zero"),
        (["--strict"], "--strict"),
        (["--follow-links"], "--recursive"),
        (["--one-file-system"], "--recursive"),
        (["--audit", "list"], "folder"),
        (["--audit", "list", "--update", "list", "."], "--update"),
        (["--replace-changed"], "--update"),
        (["--write-tree", "tree"], "FILE"),
        (["--locate", "tree", "abc"], "--digest"),
        (["--locate", "tree", "--digest", ABC[:8], "abc"], "cut short"),
        (["--prove", "0:1", "abc"], "--output"),
        (["--prove", "5", "abc", "-o", "proof"], "OFFSET:LENGTH"),
        (["--prove", "0:2G", "abc", "-o", "proof"], "1 GiB"),
        (["--verify-proof", "proof", "--digest", ABC], "--range"),
        (["--verify-proof", "proof", "--digest", "xyz", "--range", "0:1"], "xyz"),
        (["--files-from", "-", "--key-file", "-"], "standard input"),
        (["-o", "list.json"], ".json"),
        (["--kernel", "tall"], "--kernel"),
        (["-d128", "abc", "-d512", "abc"], "-d"),
        (["-Ksecret", "-Mabc", "-Ksecret2", "-Mabc"], "-K"),
    ],
)
def test_wrong_usage(tercet, arguments, named):
    result = tercet("md6", *arguments, status=2)
    assert named in result.stderr
    assert "secret" not in result.stderr
    assert result.stdout == ""


def test_a_failed_write_is_an_error(tercet, abc):
    with Path("/dev/full").open("w") as full_disk:
        assert "No space" in tercet("md6", "abc", "abc", stdout=full_disk, status=1).stderr


def test_standard_input_is_read_from_where_it_stands(tercet, tmp_path):
    data = pattern(3 * MIB)
    (tmp_path / "whole").write_bytes(b"head" + data)
    (tmp_path / "tail").write_bytes(data)
    with (tmp_path / "whole").open("rb", buffering=0) as file:
        file.seek(4)
        first, second, tail = digests(tercet("md6", "-", "-", "tail", stdin=file))
    assert (first, second) == (tail, EMPTY)


def test_case_1_a_file_that_shrinks_or_cannot_be_read(tercet, abc, tmp_path):
    big = sparse(tmp_path / "big", 1 << 40)
    process = tercet.start("md6", "--device=cpu", "--progress", "big", "missing", ".", "/proc/self/mem", "abc")
    process.stderr.readline()  # progress: it is being read
    os.truncate(big, 10)
    output, errors = process.communicate()
    assert (process.returncode, output) == (1, f"{ABC}  abc\n")
    for message in ["big: changed", "missing: No such file", ".: Is a directory", "/proc/self/mem: Input/output"]:
        assert message in errors


def test_case_3_memory_is_bounded(tercet, tmp_path, peak_mebibytes):
    sparse(tmp_path / "big", 1024 * MIB)
    assert peak_mebibytes("md6", "--device=cpu", "--threads=4", "-r8", "big") < 64 + 4 * 4


def test_case_4_a_pipe_is_hashed_by_all_threads_which_sleep_while_it_is_empty(tercet, tmp_path):
    data = pattern(4 * MIB)
    (tmp_path / "file").write_bytes(data + b"end")
    process = tercet.start("md6", "--threads=3", "-r8", stdin=subprocess.PIPE, text=False)
    process.stdin.write(data)
    process.stdin.flush()
    time.sleep(0.6)
    assert len(list(Path(f"/proc/{process.pid}/task").iterdir())) >= 3
    process.stdin.write(b"end")
    process.stdin.close()
    usage = usage_at_exit(process)
    assert usage.ru_utime + usage.ru_stime < 0.4
    assert [process.stdout.read().split()[0].decode()] == digests(tercet("md6", "-r8", "file"))


@pytest.mark.parametrize("path", ["/proc/version", "/proc/kallsyms", "/sys/devices/system/cpu/online"])
def test_case_5_the_claimed_size_is_not_trusted(tercet, abc, tmp_path, path):
    if not os.access(path, os.R_OK):
        pytest.skip(f"no {path}")
    (tmp_path / "copy").write_bytes(Path(path).read_bytes())
    assert Path(path).stat().st_size != (tmp_path / "copy").stat().st_size
    assert len({*digests(tercet("md6", path)), *digests(tercet("md6", path, "copy"))}) == 1


def test_case_6_past_4_gib(tercet, tmp_path):
    sparse(tmp_path / "big", 4096 * MIB + 1)
    expected = ["efe8b6c80b16670e7d69dc4607a25031410486a632ba74f7c5a8df5f9ed9148b"]  # from the reference md6sum
    assert digests(tercet("md6", "--device=cpu", "-r6", "big")) == expected


def test_case_6_past_4_gib_from_a_pipe(tercet, full):
    process = tercet.start("md6", stdin=subprocess.PIPE, text=False)
    block = pattern(251 << 16)
    for first in range(0, 4096 * MIB + 1, len(block)):
        process.stdin.write(block[: 4096 * MIB + 1 - first])
    assert process.communicate()[0] == b"e6f73f5a395a1ef89b9512e1540a0f6370047580d1ab77ca229a2f8a89a621e9  -\n"


def test_case_12_recursion(tercet, tmp_path):
    for name in ["d/b", "d/B", "d/a/z", "d/a.x", "other/f"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "d/link").symlink_to("../other")
    os.mkfifo(tmp_path / "d/pipe")
    files = ["d/B", "d/a/z", "d/a.x", "d/b"]
    assert names(tercet("md6", "--recursive", "d")) == names(tercet("md6", "-R", "d/")) == files
    assert names(tercet("md6", "-R", "d/link", "d/b")) == ["d/link/f", "d/b"]

    (tmp_path / "d/a/loop").symlink_to("..")
    (tmp_path / "d/broken").symlink_to("nowhere")
    result = tercet("md6", "-R", "--follow-links", "d", status=1)
    assert names(result) == [*files, "d/link/f"]
    assert "d/a/loop" in result.stderr
    assert "d/broken" in result.stderr


def test_case_13_many_small_files_keep_their_order(tercet, tmp_path):
    order = [str(number) for number in range(1500)]
    for name in order:
        (tmp_path / name).write_text(name * (int(name) % 300))
    random.Random(1).shuffle(order)
    result = tercet("md6", "--threads=4", *order)
    assert names(result) == order
    assert digests(result) == digests(tercet("md6", *(f"-M{name * (int(name) % 300)}" for name in order)))


def test_case_14_progress_goes_to_standard_error_on_request(tercet):
    process = tercet.start("md6", "--progress", "-r8", stdin=subprocess.PIPE, text=False)
    for _ in range(3):
        process.stdin.write(bytes(2 * MIB))
        time.sleep(0.6)
    output, errors = process.communicate()
    silent = tercet("md6", "-r8", input=bytes(6 * MIB), text=False)
    assert b"B/s" in errors
    assert (output, b"") == (silent.stdout, silent.stderr)


def test_case_15_no_gpu_is_started_where_the_cpu_ends_first(tercet, abc, tmp_path):
    sparse(tmp_path / "medium", 32 * MIB)
    errors = tercet("md6", "--verbose", "abc", "medium", env=os.environ | {"LD_DEBUG": "libs"}).stderr
    assert "using cpu" in errors
    assert not any(library in errors for library in ["libcuda", "libOpenCL", "libmpi"])


def test_a_long_file_gets_the_same_digest_after_its_start_is_timed(tercet, tmp_path):
    with sparse(tmp_path / "long", 260 * MIB + 1).open("r+b") as file:
        file.seek(31 * MIB)
        file.write(pattern(3 * MIB))
    options = ["md6", "--threads=1", "-r10", "long"]
    assert tercet(*options).stdout == tercet(*options, "--device=cpu").stdout


def test_bench_sizes(tercet, tmp_path):
    rows = tercet.json("bench", "md6", "--sizes", "--max-bytes=100", "--device=cpu", "--threads=2")
    assert [row["case"] for row in rows] == ["md6 2 B", "md6 8 B", "md6 32 B", "md6 100 B"] * 3
    assert all(row["value"] > 0 for row in rows)
    assert "cpu 2 threads" in (tmp_path / "md6-sizes.svg").read_text()


def test_a_plot_is_refused_before_the_benchmark(tercet):
    for plot, status in [("sizes.pdf", 2), ("no/folder/sizes.svg", 1)]:
        assert tercet("bench", "md6", "--sizes", "--max-bytes=2", "--plot", plot, status=status).stdout == ""
