"""`tercet md6` on trees of files: `-o`, the choice of files, `--audit` and `--update`."""

import os
import shutil
import signal
from pathlib import Path

import pytest

FILES = ["d/a", "d/b/x", "d/b/y.tmp", "d/b.txt", "d/c"]


def write(tmp_path, name, text=None):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(name if text is None else text)


@pytest.fixture
def listed(tercet, tmp_path):
    """The list of a folder `d`, in which each file holds its own name."""
    for name in FILES:
        write(tmp_path, name)
    assert tercet("md6", "-R", "d", "-o", "list").stdout == ""
    return tmp_path / "list"


def rearrange(tmp_path):
    write(tmp_path, "d/a", "changed")
    (tmp_path / "d/c").unlink()
    (tmp_path / "d/b/x").rename(tmp_path / "d/x")
    write(tmp_path, "d/b/new")


def names(result):
    return [line.split("  ", 1)[1] for line in result.stdout.splitlines()]


def results(rows):
    return {row["name"]: row["result"] for row in rows}


def test_a_list_passes_over_itself(tercet, tmp_path, listed):
    folder = tmp_path / "d"
    for _ in range(2):
        tercet("md6", "-R", ".", "-o", "SUMS", cwd=folder)
    expected = (folder / "SUMS").read_text()
    assert expected == listed.read_text().replace("  d/", "  ./")
    for arguments in (["."], ["./SUMS", "./a", "./b", "./b.txt", "./c"]):
        with (folder / "SUMS").open("w") as sums:
            tercet("md6", "-R", *arguments, stdout=sums, cwd=folder)
        assert (folder / "SUMS").read_text() == expected
    tercet("md6", "--audit", "SUMS", ".", cwd=folder)
    assert tercet("md6", "--update", "SUMS", ".", cwd=folder).stdout == ""


def test_a_failed_listing_loses_nothing(tercet, tmp_path, listed):
    before = listed.read_text()
    tercet("md6", "-R", "typo", "-o", "list", status=1)
    tercet("md6", "d/a", "list", "-o", "list", status=2)
    tercet("md6", "--files-from", "list", "-o", "list", status=2)
    process = tercet.start("md6", "--progress", "-r1", "d/a", "/dev/zero", "-o", "list")
    process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=30) != 0
    assert (listed.read_text(), sorted(os.listdir(tmp_path))) == (before, ["d", "list"])


def test_exclude(tercet, listed):
    for pattern, left_out in [
        ("*.tmp", ["d/b/y.tmp"]),
        ("b/", FILES[1:3]),
        ("b/?", ["d/b/x"]),
        ("./d/[ac]", FILES[::4]),
    ]:
        kept = [name for name in FILES if name not in left_out]
        assert names(tercet("md6", "-R", "d", "--exclude", pattern)) == kept
        assert list(results(tercet.json("md6", "--audit", "list", "d", "--exclude", pattern))) == kept
    assert names(tercet("md6", "-R", "./d", "--exclude", ".*", "--exclude", "[ab]*")) == ["./d/c"]


def test_one_file_system(tercet, tmp_path, listed):
    (tmp_path / "d/mount").symlink_to("/proc/sys/kernel/random")
    (tmp_path / "d/version").symlink_to("/proc/version")
    assert "d/version" in names(tercet("md6", "-R", "--follow-links", "d"))
    assert names(tercet("md6", "-R", "--follow-links", "--one-file-system", "d")) == FILES


def test_files_from(tercet, tmp_path, listed):
    for text in ["\n".join(FILES), "\ufeff" + "\r\n\r\n".join(FILES), "\0".join(FILES) + "\0"]:
        assert tercet("md6", "--files-from", "-", input=text.encode(), text=False).stdout == listed.read_bytes()
    assert tercet("md6", "--files-from", "-", input="").stdout == ""
    assert names(tercet("md6", "-C", "d", "-R", "--files-from", "-", input="c\nb\n")) == ["c", "b/x", "b/y.tmp"]
    assert list(results(tercet.json("md6", "--audit", "list", "--files-from", "-", input="d/c\nd/a"))) == FILES[::4]


def test_audit(tercet, tmp_path, listed):
    result = tercet("md6", "--audit", "list", "./d/")
    assert (result.stdout, result.stderr) == (
        "",
        "tercet: audit passed: 5 ok, 0 changed, 0 missing, 0 added, 0 moved\n",
    )
    rearrange(tmp_path)
    result = tercet("md6", "--audit", "list", "d", status=1)
    assert result.stdout == "d/a: changed\nd/x: moved from d/b/x\nd/c: missing\nd/b/new: added\n"
    assert "audit FAILED: 2 ok, 1 changed, 1 missing, 1 added, 1 moved" in result.stderr
    rows = tercet.json("md6", "--audit", "list", "d", status=1)
    assert {"name": "d/x", "result": "moved", "from": "d/b/x"} in rows
    assert results(rows)["d/b.txt"] == "ok"
    assert results(tercet.json("md6", "--audit", "list", "d/b", status=1)) == {
        "d/b/y.tmp": "ok",
        "d/b/x": "missing",
        "d/b/new": "added",
    }


def test_files_with_one_content_move_one_to_one(tercet, tmp_path):
    for name in ["d/p/1", "d/p/2", "d/p/3"]:
        write(tmp_path, name, "same")
    tercet("md6", "-R", "d", "-o", "list")
    (tmp_path / "d/p").rename(tmp_path / "d/q")
    (tmp_path / "d/q/1").rename(tmp_path / "d/q/4")
    write(tmp_path, "d/q/5", "same")
    assert tercet("md6", "--audit", "list", "d", status=1).stdout.splitlines() == [
        "d/q/2: moved from d/p/2",
        "d/q/3: moved from d/p/3",
        "d/q/4: moved from d/p/1",
        "d/q/5: added",
    ]


def test_audit_of_a_copy_or_by_another_name(tercet, tmp_path, listed):
    shutil.copytree(tmp_path / "d", tmp_path / "backup/d")
    tercet("md6", "-C", "d", "-R", ".", "-o", "inside")
    write(tmp_path, "backup/d/c", "changed")
    for arguments in (["list", "d", "-C", "backup"], ["list", "backup/d"], ["list", tmp_path / "backup/d"]):
        assert tercet("md6", "--audit", *arguments, status=1).stdout == "d/c: changed\n"
    assert tercet("md6", "--audit", "inside", "backup/d", status=1).stdout == "./c: changed\n"
    (tmp_path / "empty").mkdir()
    assert "none of its files" in tercet("md6", "--audit", "list", "empty", status=1).stderr
    assert "typo: No such file" in tercet("md6", "--audit", "list", "typo", status=1).stderr


def test_an_audit_does_not_let_the_list_weaken_it(tercet, listed):
    tercet("md6", "-R", "d", "--tag", "-r1", "-o", "list")
    assert "too weak" in tercet("md6", "--audit", "list", "d").stderr
    assert set(results(tercet.json("md6", "--audit", "list", "d", "--strict", status=1)).values()) == {"rejected"}


def test_a_file_that_became_something_else_is_missing(tercet, tmp_path, listed):
    (tmp_path / "d/a").unlink()
    os.mkfifo(tmp_path / "d/a")
    shutil.rmtree(tmp_path / "d/b")
    write(tmp_path, "d/b")
    result = tercet("md6", "--audit", "list", "d", status=1)
    assert result.stdout == "d/a: missing\nd/b/x: missing\nd/b/y.tmp: missing\nd/b: added\n"


@pytest.mark.parametrize("style", [[], ["-b"], ["-z"], ["--tag", "-d160", "-L3"]])
def test_update_keeps_a_changed_digest_until_told(tercet, tmp_path, listed, style):
    listed.unlink()
    tercet("md6", "--update", "list", "d", *style)
    rearrange(tmp_path)
    write(tmp_path, "d/new\nline\\")
    assert "2 added, 1 dropped, 1 moved" in tercet("md6", "--update", "list", "d").stderr
    assert tercet("md6", "--audit", "list", "d", status=1).stdout == "d/a: changed\n"
    assert tercet("md6", "--update", "list", "d", "--replace-changed").stdout == "d/a: changed\n"
    assert listed.read_bytes() == tercet("md6", "-R", "d", *style, text=False).stdout


def test_update_leaves_other_lines_as_they_are(tercet, tmp_path, listed):
    a, x, y, text, c = listed.read_text().splitlines()
    other = f"{'0' * 64}  elsewhere/file"
    lines = ["\ufeff# head", a[:64].upper() + a[64:], "some prose", "", x, y, text, c, other]
    listed.write_bytes("\r\n".join(lines).encode())
    for name in ["d/b/x", "d/b/y.tmp"]:
        (tmp_path / name).unlink()
    write(tmp_path, "z/new")
    tercet("md6", "--update", "list", "d", "z", "--exclude", "*.tmp")
    lines.remove(x)
    assert listed.read_bytes().decode() == "\r\n".join([*lines, tercet("md6", "z/new").stdout.strip(), ""])


def test_update_spells_names_as_the_list_does(tercet, tmp_path, listed):
    tercet("md6", "-C", "d", "-R", ".", "-o", "inside")
    write(tmp_path, "d/new")
    assert tercet("md6", "--update", "inside", "d").stdout == "./new: added\n"
    assert tercet("md6", "--update", "list", tmp_path / "d").stdout == "d/new: added\n"
    shutil.copytree(tmp_path / "d", tmp_path / "copy")
    assert "6 added, 0 dropped" in tercet("md6", "--update", "list", "copy").stderr


def test_update_refuses_what_would_spoil_the_list(tercet, tmp_path, listed):
    tercet("md6", "-R", "d", "--tag", "-Kkey", "-o", "keyed")
    write(tmp_path, "notes", "not a list\n")
    write(tmp_path, "reference", f"-d256\n{'0' * 64} d/a\n")
    shutil.rmtree(tmp_path / "d")
    (tmp_path / "d").mkdir()
    causes = {"list": "mounted", "keyed": "needs a key", "notes": "no properly formatted", "reference": "reference"}
    for name, cause in causes.items():
        before = (tmp_path / name).read_bytes()
        assert cause in tercet("md6", "--update", name, "d", status=1).stderr
        assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize("style", [[], ["--tag"]])
def test_update_resumes_a_listing_that_was_cut_anywhere(tercet, tmp_path, style):
    for name in ["dir/a", "dir/a.bak", "dir/b/c"]:
        write(tmp_path, name)
    whole = tercet("md6", "-R", "dir", *style).stdout
    for size in range(len(whole)):
        if size > 3 and set(whole[size - 2 : size + 2]) <= set("0123456789abcdef") and size % 16:
            continue
        write(tmp_path, "list", whole[:size])
        tercet("md6", "--update", "list", "dir", *style)
        assert (tmp_path / "list").read_text().rstrip("\n") == whole.rstrip("\n"), whole[:size]


def test_an_interrupted_update_saves_what_it_has_hashed(tercet, tmp_path, listed):
    with (tmp_path / "d/huge").open("wb") as file:
        file.truncate(1 << 40)
    process = tercet.start("md6", "--update", "new", "d", "--progress", "--device=cpu", "--threads=1")
    process.stderr.readline()
    assert "another run" in tercet("md6", "--update", "new", "d", status=1).stderr
    process.send_signal(signal.SIGTERM)
    assert process.wait(timeout=30) == 128 + signal.SIGTERM
    assert (tmp_path / "new").read_text() == listed.read_text()


def test_memory_for_each_file_allows_a_million_in_512_mib(tercet, tmp_path, peak_mebibytes):
    count = 50_000
    write(tmp_path, "d/kept")
    folder = "d/" + "a folder with a long name/" * 3
    write(tmp_path, "list", "".join(f"{number:064x}  {folder}{number}\n" for number in range(count)))
    idle = peak_mebibytes("md6", "d/kept")
    assert (peak_mebibytes("md6", "--update", "list", "d", "--quiet") - idle) * 1e6 / count < 300
    assert (tmp_path / "list").read_text() == tercet("md6", "d/kept").stdout


@pytest.mark.parametrize("path", sorted((Path(__file__).parent / "lists-0.1.0").iterdir()), ids=lambda path: path.name)
def test_lists_of_the_first_release_check(tercet, tmp_path, path):
    """Each is named after the options of `-c` that it needs, which follow a comma."""
    for name in ["a", "new\nline\\", "-Mfile"]:
        write(tmp_path, name)
    assert tercet("md6", "-c", path, *path.name.split(",")[1:]).stdout.count(": OK\n") == 5
