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
    result = check(text.replace("\n", "\r\n"))
    assert result.stdout == "a: OK\n-Mabc: OK\nb: OK\n-B1e3: OK\n-b13: OK\n"
    assert "improperly" not in result.stderr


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


@pytest.mark.parametrize("text", [f"-r0\n{ABC} other\n", f"MD6-256-r0 (other) = {ABC}\n"])
def test_a_list_that_asks_for_no_rounds(check, tmp_path, text):
    (tmp_path / "other").write_bytes(bytes(480) + bytes.fromhex(ABC))  # at r = 0 the digest is the block's tail
    for options in ([], ["--status", "--quiet"]):
        assert check(text, *options).stderr.count("warning: list: the list asks for MD6-256-r0") == 1
    assert check(text, "--strict", status=1).stdout == "other: FAILED\n"
    assert check(text, "--strict", "-r0").stderr == ""


def test_a_list_that_asks_for_a_short_digest(check):
    every_digit = "".join(f"{digit:x}  a\n" for digit in range(16))
    assert "too weak" in check(every_digit, status=1).stderr
    for options in (["-Ksecret"], ["--strict"]):
        assert check(every_digit, *options, status=1).stdout == "a: FAILED\n" * 16
    assert check(every_digit, "-Ksecret", "-d4", status=1).stdout.count("a: OK") == 1


def test_sound_parameters_of_a_label_draw_no_warning(tercet, check):
    for options in (["-d128"], ["-d512", "-r80", "-L0"]):
        assert check(tercet("md6", "--tag", "-Kkey", *options, "a").stdout, "--strict", "-Kkey").stderr == ""


def test_an_empty_key_is_never_taken_in_silence(tercet, check, tmp_path):
    (tmp_path / "empty").touch()
    for key in (["--key-file", "empty"], ["--key-file", "-"], ["-K", ""]):
        assert "is empty" in tercet("md6", "--quiet", *key, "a").stderr
        assert check(f"{ABC}  a\n", "--strict", *key, status=1).stdout == ""


def test_damage_to_a_list_is_not_blamed_on_the_files(check):
    for text in ["\0\0\0\0", "2024 release checksums", "A note", f"{ABC[:-1]}  a", f"{ABC[:9]}7{ABC[9:]}  a"]:
        result = check(f"{ABC}  a\n{ABC}  b\n{text}")
        assert result.stdout == "a: OK\nb: OK\n"
        assert "1 line is improperly formatted" in result.stderr
    assert "lost or gained a digit" in check(f"{ABC[1:]}  a\n", status=1).stderr


def test_a_digest_of_an_unusual_length_is_still_a_digest(tercet, check, tmp_path):
    text = tercet("md6", "-d252", "a", "b").stdout
    assert check(text, "--strict").stdout == "a: OK\nb: OK\n"
    (tmp_path / "b").write_bytes(b"abd")
    assert check(text, status=1).stdout == "a: OK\nb: FAILED\n"
    assert check("13c4cfbd2a58de21ae166c6160  a\n", "-d100").stdout == "a: OK\n"


def test_a_name_that_spells_a_message_is_first_a_file(check, tmp_path):
    assert "no such file" in check(f"{ABC}  -Mabc\n").stderr
    (tmp_path / "-Mabc").write_bytes(b"other")
    assert check(f"{ABC}  -Mabc\n", status=1).stdout == "-Mabc: FAILED\n"


def test_lists_from_other_systems_work_or_name_the_cause(check, tmp_path):
    (tmp_path / "d").mkdir()
    for name in ["d/e", "\u00e9", " b"]:
        (tmp_path / name).write_bytes(b"abc")
    assert check(f"; by another tool\r\n{ABC} *d\\e\r\n", "--strict").stdout == "d\\e: OK\n"
    assert check(f"{ABC} a\n{ABC}  b\n").stdout == "a: OK\n b: OK\n"
    assert "Unicode form" in check(f"{ABC}  e\u0301\n", status=1).stderr
    assert "stands alone" in check(f"{ABC}\n", status=1).stderr


def test_a_copy_in_another_place(check, tmp_path):
    (tmp_path / "copy").mkdir()
    (tmp_path / "copy/a").write_bytes(b"abc")
    (tmp_path / "copy/b").write_bytes(b"abd")
    text = f"{ABC}  a\n{ABC}  b\n{ABC}  {tmp_path}/a\n"
    assert check(text, "-C", "copy", status=1).stdout == f"a: OK\nb: FAILED\n{tmp_path}/a: FAILED open or read\n"
    assert check(text, "-C", "copy", "--exclude", "b", "--exclude", tmp_path.name).stdout == "a: OK\n"
    assert "nowhere: No such file" in check(text, "-C", "nowhere", status=1).stderr


def test_a_failed_write_ends_a_check(check):
    with open("/dev/full", "w") as full_disk:
        assert check(f"{ABC}  a\n", "list", stdout=full_disk, status=1).stderr.count("No space") == 1
