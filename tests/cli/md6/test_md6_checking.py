"""`tercet md6 --check`. Tests named test_case_N go on from those of test_md6_hashing.py."""

import os

import pytest

ABC = "230637d4e6845cf0d092b558e87625f03881dd53a7439da34cf3b94ed0d8b2c5"
WRONG = "0" * 64


@pytest.fixture
def check(tercet, tmp_path):
    """Checks a list with this text, in a folder where `a` and `b` hold "abc"."""
    for name in "ab":
        (tmp_path / name).write_bytes(b"abc")

    def run(text, *arguments, encoding="utf-8", **options):
        (tmp_path / "list").write_bytes(text.encode(encoding))
        return tercet("md6", "--check", "list", *arguments, **options)

    return run


def test_case_7_lists_as_editors_save_them(check):
    result = check(f"\ufeff{ABC.upper()}  a\r\n\r\n# comment\r\n{ABC} *b", "--strict")
    assert (result.stdout, result.stderr) == ("a: OK\nb: OK\n", "")
    assert check(f"{ABC}  a\r{ABC}  b\r").stdout == "a: OK\nb: OK\n"
    assert "white space" in check(f"{ABC}  a \n", status=1).stderr
    assert "UTF-16" in check(f"{ABC}  a\n", encoding="utf-16", status=1).stderr


def test_case_8_every_entry_is_checked_and_failures_are_counted(check):
    text = f"{WRONG}  a\n{ABC}  missing\nnonsense\n{WRONG}  b\n{ABC}  a\n"
    failures = "a: FAILED\nmissing: FAILED open or read\nb: FAILED\n"
    result = check(text, status=1)
    assert result.stdout == failures + "a: OK\n"
    assert result.stderr.splitlines() == [
        "tercet: missing: No such file or directory",
        "tercet: WARNING: 1 line is improperly formatted",
        "tercet: WARNING: 1 listed file could not be read",
        "tercet: WARNING: 2 computed checksums did NOT match",
    ]
    assert check(text, "--quiet", status=1).stdout == failures
    result = check(text, "--status", status=1)
    assert (result.stdout, result.stderr) == ("", "tercet: missing: No such file or directory\n")


@pytest.mark.parametrize("text", ["", "# only a comment\n", "nonsense\n"])
def test_case_9_a_list_with_no_valid_line_fails(check, text):
    for options in ([], ["--status"]):
        assert "no properly formatted" in check(text, *options, status=1).stderr


def test_case_10_tags_missing_files_and_bare_digests(tercet, check):
    text = tercet("md6", "--tag", "a").stdout + tercet("md6", "--tag", "-d13", "-L0", "-r9", "b").stdout
    assert text.startswith(f"MD6-256 (a) = {ABC}\nMD6-13-L0-r9 (b) = ")
    assert check(text + f"{ABC}  missing\n", "--ignore-missing").stdout == "a: OK\nb: OK\n"
    assert "no file was verified" in check(f"{ABC}  missing\n", "--ignore-missing", status=1).stderr
    assert tercet("md6", "--no-names", "a", "b").stdout == f"{ABC}\n{ABC}\n"


@pytest.mark.parametrize("style", [[], ["--tag"], ["-z"], ["-b"]])
def test_case_11_whatever_is_listed_checks(tercet, tmp_path, style):
    names = [b"new\nline", b"back\\slash", b"return\r", b"\xff\xfe", b" lead", b"*", b"-Mtext", b"a) = b", b"[a,b]"]
    for name in names:
        (tmp_path / os.fsdecode(name)).write_bytes(b"a\r\nb\x1a\0")
    listed = tercet("md6", *style, "--", *names, text=False).stdout
    assert tercet("md6", "-c", "--strict", input=listed, text=False).stdout.count(b": OK\n") == len(names)
    for name in names:
        (tmp_path / os.fsdecode(name)).write_bytes(b"a\nb\x1a\0")
    assert tercet("md6", "-c", input=listed, text=False, status=1).stdout.count(b": FAILED\n") == len(names)


def test_malformed_lines_warn_or_fail(check):
    text = f"{ABC}  a\nnonsense\n"
    assert "list: 2: improperly formatted" in check(text, "--warn").stderr
    assert check(text, "--strict", status=1).stdout == "a: OK\n"


def test_a_list_that_is_missing_does_not_stop_the_next(check):
    result = check(f"{ABC}  a\n", "missing", "list", status=1)
    assert result.stdout == "a: OK\na: OK\n"
    assert "missing: No such file" in result.stderr


def test_a_list_of_the_reference_program(check):
    text = """-d128
-Kkey
-L1
-- Fri Dec 25 12:57:21 2026
91e1b42585b982f2418196c687d5bc0a a
91e1b42585b982f2418196c687d5bc0a -Mabc
-d13
-r7
2360 b
7ae0 -B1e3
e648 -b13
35e0 -
"""
    result = check(text.replace("\n", "\r\n"), "--strict")
    assert result.stdout == "a: OK\n-Mabc: OK\nb: OK\n-B1e3: OK\n-b13: OK\n"


def test_keys_are_needed_and_never_printed(tercet, check):
    text = tercet("md6", "--tag", "-Ksecret", "a").stdout
    assert text.startswith("MD6-256-k6 (a)")
    assert check(text, "-Ksecret").stdout == "a: OK\n"
    assert check(text, "-Ksecre7", status=1).stdout == "a: FAILED\n"
    assert "needs a key of 6 bytes" in check(text, status=1).stderr
    result = check(f"-Ksecret1\n{ABC} a\n-K{'secret' * 11}\n", "-Ksecret2", "--warn", "--verbose", status=1)
    assert "another key" in result.stderr
    assert "secret" not in result.stdout + result.stderr


def test_json(tercet, check):
    check(f"{ABC}  a\n{WRONG}  b\n", status=1)
    assert tercet.json("md6", "-c", "list", status=1) == [
        {"name": "a", "result": "OK"},
        {"name": "b", "result": "FAILED"},
    ]
