import fcntl
import json
import re
import shutil
import signal
import zlib
from pathlib import Path

import pytest

from .gimps_folder import (
    AID,
    FACTORS,
    LONG_JOB,
    REFERENCE,
    fill,
    json_lines,
    names,
    outcomes,
    read_until,
    results,
    wait_for,
)

WORK = ("mersenne", "work")


def test_result_lines(tercet, tmp_path, device):
    fill(
        tmp_path,
        f"Factor={AID.lower()},11,1,9\nFactor=N/A,67,1,20\n",
        "V5UserID=ann\nComputerID=box\nLegacyResultsTxt=1\n",
    )
    printed = tercet.json(*WORK, "--device", device)
    found, none = results(tmp_path)
    assert printed == [found, none]
    assert " ".join(found) == (
        "exponent worktype status bitlo bithi rangecomplete factors program timestamp user computer aid os checksum"
    )
    assert (found["status"], found["factors"], found["aid"], found["user"]) == (
        "F",
        ["23", "89"],
        AID,
        "ann",
    )
    assert found["program"]["name"] == "Tercet"
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", found["timestamp"])
    assert none["status"] == "NF"
    assert not {"factors", "aid"} & none.keys()
    assert (tmp_path / "results.txt").read_text().startswith("UID: ann/box, M11 has a factor: 23 [TF:1:9:Tercet ")
    assert names(tmp_path) == [
        "audit.json.txt",
        "mfaktc.ini",
        "results.json.txt",
        "results.txt",
        "worktodo.txt",
    ]


# For each sample: the number of results, the numbers of the lines that stay, and the number of warnings.
SAMPLES = {
    "01_plain": (4, [], 0),
    "02_crlf": (3, [3], 0),
    "03_bom": (2, [], 0),
    "04_no_final_newline": (3, [], 0),
    "05_mixed_types": (2, [1, 3, 4, 6, 7, 8], 0),
    "06_worker_headers": (2, [1, 3, 4, 5, 7, 8], 0),
    "07_spaces_case": (6, [], 0),
    "08_comments": (3, [1, 3, 4, 5, 6, 9], 0),
    "09_known_factors": (3, [], 0),
    "10_bad_lines": (1, range(1, 11), 10),
    "11_long_lines": (3, [2, 3], 0),
    "12_duplicates": (3, [], 0),
    "13_wide_ranges": (6, [], 0),
    "14_empty": (0, [], 0),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_outside_samples(tercet, tmp_path, shared, name):
    for path in (shared / "mersenne/worktodo").glob(f"{name}.*"):
        shutil.copyfile(path, tmp_path / f"worktodo{path.suffix}")
    text = b"\n".join(path.read_bytes() for path in sorted(tmp_path.iterdir(), reverse=True))
    lines = text.splitlines(keepends=True)
    count, staying, warnings = SAMPLES[name]

    run = tercet(*WORK, "--device", "cpu")
    assert (tmp_path / "worktodo.txt").read_bytes() == b"".join(lines[number - 1] for number in staying)
    assert re.findall(r"warning: .*, line (\d+) ", run.stderr) == [str(n + 1) for n in range(warnings)]
    done = [line for number, line in enumerate(lines, 1) if number not in staying]
    aids = [(match := re.search(rb"[0-9A-F]{32}", line.upper())) and match[0].decode() for line in done]
    assert [result.get("aid") for result in results(tmp_path)] == aids
    assert len(aids) == count
    assert "no work" in run.stderr
    assert not (tmp_path / "worktodo.add").exists()
    if name == "09_known_factors":
        assert outcomes(tmp_path)[:2] == [(86000063, 36, 50, []), (86000063, 1, 36, [])]
    if name == "13_wide_ranges":
        assert outcomes(tmp_path)[:2] == [
            (11, 1, 11, ["23", "89"]),
            (1009, 1, 30, ["3454817"]),
        ]


def test_utf16_is_named_and_nothing_changes(tercet, tmp_path):
    text = "Factor=11,1,9\r\n".encode("utf-16")
    (tmp_path / "worktodo.txt").write_bytes(text)
    (tmp_path / "worktodo.add").write_text("Factor=11,1,9\n")
    assert re.search("UTF-16.*UTF-8", tercet(*WORK, status=1).stderr)
    assert (tmp_path / "worktodo.txt").read_bytes() == text
    assert names(tmp_path) == ["worktodo.add", "worktodo.txt"]

    (tmp_path / "worktodo.add").write_bytes(text)
    fill(tmp_path, "Factor=11,1,6\n")
    assert tercet(*WORK).stderr.count("UTF-16") == 1
    assert outcomes(tmp_path) == [(11, 1, 6, ["23"])]
    assert (tmp_path / "worktodo.add").read_bytes() == text


def test_a_missing_folder_or_work_file_is_an_error(tercet, tmp_path):
    assert "nowhere" in tercet(*WORK, "nowhere", status=1).stderr
    assert "worktodo.txt" in tercet(*WORK, status=1).stderr
    assert names(tmp_path) == []
    (tmp_path / "worktodo.add").write_text("Factor=11,1,6")
    tercet(*WORK)
    assert outcomes(tmp_path) == [(11, 1, 6, ["23"])]


def test_a_linked_work_file_keeps_its_link_and_mode(tercet, tmp_path):
    fill(tmp_path / "elsewhere", "Factor=11,1,6\nTest=67\n")
    target = tmp_path / "elsewhere/worktodo.txt"
    target.chmod(0o640)
    (tmp_path / "worktodo.txt").symlink_to(target)
    tercet(*WORK)
    assert (tmp_path / "worktodo.txt").is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("Test=67\n", 0o640)


@pytest.mark.parametrize(
    ("ini", "known", "wanted"),
    [
        ("", "", [(24, 28, FACTORS, True)]),
        ("Stages=1", "", [(24, 28, FACTORS, True)]),
        ("StopAfterFactor=2", "", [(24, 28, FACTORS[:1], False)]),
        ("StopAfterFactor=2", FACTORS[0], [(24, 28, FACTORS[1:2], False)]),
    ],
)
def test_stages_and_stopping(tercet, tmp_path, ini, known, wanted):
    fill(tmp_path, f'Factor=458069,24,28,"{known}"\n', ini)
    tercet(*WORK)
    assert [(r["bitlo"], r["bithi"], r.get("factors", []), r["rangecomplete"]) for r in results(tmp_path)] == wanted
    assert (tmp_path / "worktodo.txt").read_text() == ""
    tercet("mersenne", "verify", "results.json.txt", "--classes", "all")


@pytest.mark.parametrize(("ini", "first_stage"), [(None, 74), ("Stages=0", 74), ("Stages=1", 68), ("Logging=0", 68)])
def test_the_first_stage(tercet, tmp_path, ini, first_stage):
    fill(tmp_path, "Factor=189503747,60,74\n", ini)
    with tercet.start(*WORK, *REFERENCE) as process:
        assert f"from 2^60 to 2^{first_stage}:" in process.stderr.readline()
        process.terminate()


@pytest.mark.parametrize(
    ("ini", "known", "goes_on"), [("", "", False), ("StopAfterFactor=0", "", True), ("", f',"{FACTORS[0]}"', True)]
)
def test_a_stage_rewrites_its_line_unless_a_new_factor_ends_it(tercet, tmp_path, ini, known, goes_on):
    """A real stage is 10^12 values of k, so a checkpoint has all but done this one."""
    fill(tmp_path, f"[Worker #1]\r\nfactor= {AID.lower()}, M458069, 20, 74{known}\r\n", f"Logging=1\n{ini}")
    (tmp_path / "M458069.ckp").write_text(sealed(f"M458069 20 40 4620 0.24: 4600 1 {FACTORS[0]} 5"))
    with tercet.start(*WORK, "--device", "cpu", "--threads", 1) as process:
        wait_for(lambda: outcomes(tmp_path))
        process.terminate()
        process.communicate()
    rest = f"Factor={AID},458069,40,74{known}\r\n" if goes_on else ""
    assert (tmp_path / "worktodo.txt").read_bytes() == f"[Worker #1]\r\n{rest}".encode()
    assert "for M458069 from 2^20 to 2^40" in (tmp_path / "mfaktc.log").read_text()


def test_the_checkpoint_of_a_stage_is_where_autoprimenet_looks(tercet, tmp_path):
    fill(tmp_path, "Factor=189503747,62,74\n", "Stages=1\nCheckpointDelay=0\n")
    (tmp_path / "M189503747.ckp").write_text(sealed("M189503747 62 63 4620 0.24: 100 0 0 5"))
    checkpoint = tmp_path / "M189503747_62-74_4620.ckp"
    with tercet.start(*WORK, "--device", "cpu", "--threads", 1) as process:
        wait_for(checkpoint.exists)
        process.terminate()
    match = re.fullmatch(
        r"(M189503747 62 63 4620 [^ :]+: \d+ 0 0 \d+) ([0-9A-F]{8})",
        checkpoint.read_text(),
    )
    assert int(match[2], 16) == zlib.crc32(match[1].encode())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_the_work_inside_a_long_class(tercet, tmp_path, stop):
    fill(tmp_path, LONG_JOB, "CheckpointDelay=0\n")
    state = tmp_path / "M189503747_73-74.tercet"
    with tercet.start(*WORK, "--device", "cpu", "--threads", 1) as process:
        wait_for(state.exists)
        process.send_signal(stop)
        assert process.wait(timeout=2) == 0
    assert re.search(r"^next 0 [1-9]", state.read_text(), re.MULTILINE)
    assert names(tmp_path) == [state.name, "mfaktc.ini", "worktodo.txt"]
    assert (tmp_path / "worktodo.txt").read_text() == LONG_JOB


def test_a_factor_is_on_the_disk_at_once_even_without_checkpoints(tercet, tmp_path):
    fill(tmp_path, "Factor=458069,1,50\n", "Checkpoints=0\n")
    with tercet.start(*WORK, *REFERENCE) as process:
        read_until(process.stderr, FACTORS[0])
        process.kill()
    assert FACTORS[0] in (tmp_path / "M458069_1-50_4620.ckp").read_text()
    fill(tmp_path, "Factor=458069,1,50\n", "StopAfterFactor=2\n")
    assert "carrying on" in tercet(*WORK, "--device", "cpu").stderr
    assert FACTORS[0] in outcomes(tmp_path)[0][3]


def old_checksum(data):
    remainder = 0
    for byte in data:
        remainder ^= byte << 24
        for _ in range(8):
            remainder = (remainder << 1) ^ (0x104C11DB7 if remainder >> 31 else 0)
    return remainder


def sealed(body, checksum=zlib.crc32):
    return f"{body} {checksum(body.encode()):08X}"


# Each claims that the classes up to 100 held only the first factor. So the second is found only if they are searched.
TAKEOVERS = {
    "mfaktc 0.24": (
        "M458069_1-39_4620.ckp",
        sealed("M458069 1 39 4620 0.24: 100 1 50387591 1500"),
    ),
    "mfaktc 0.24, 420 classes": (
        "M458069_1-39_420.ckp",
        sealed("M458069 1 39 420 0.24: 100 1 50387591 1500"),
    ),
    "mfaktc 0.23": (
        "M458069.ckp",
        sealed('M458069 1 39 4620 0.23.5: 100 1 "50387591" 1500', old_checksum),
    ),
    "mfakto": (
        "M458069.ckp",
        sealed("458069 1 39 4620 mfakto 0.16.0-beta.5: 100 1 50387591 1500") + "\n",
    ),
    "mfakto's backup": (
        "M458069.ckp.bu",
        sealed("458069 1 39 4620 mfakto 0.16.0: 100 1 50387591 1500") + "\n",
    ),
}


@pytest.mark.parametrize("writer", TAKEOVERS)
def test_a_half_done_job_is_taken_over(tercet, tmp_path, writer):
    name, text = TAKEOVERS[writer]
    fill(tmp_path, "Factor=458069,1,40\n", "StopAfterFactor=0\n")
    (tmp_path / name).write_text(text)
    tercet(*WORK)
    assert outcomes(tmp_path) == [(458069, 1, 39, FACTORS[::2]), (458069, 39, 40, [])]
    taken_over = json_lines(tmp_path / "audit.json.txt")[0]["takenover"]
    assert taken_over == {"modulus": 420 if "420" in writer else 4620, "endclass": 101}
    verdicts = tercet.json("mersenne", "verify", "audit.json.txt", "--classes", "all")
    assert [verdict["verdict"] for verdict in verdicts] == ["partly audited", "passed"]
    assert not list(tmp_path.glob("M*"))


@pytest.mark.parametrize(("count", "factors"), [(0, FACTORS[2:]), (2, FACTORS)])
def test_classes_of_mfaktc_0_21_are_redone_if_they_held_factors(tercet, tmp_path, count, factors):
    fill(tmp_path, "Factor=458069,1,30\n")
    (tmp_path / "M458069.ckp").write_text(sealed(f"M458069 1 30 4620 0.21: 100 {count}", old_checksum))
    tercet(*WORK)
    assert outcomes(tmp_path) == [(458069, 1, 30, factors)]


def test_a_checkpoint_for_another_range_is_left_alone(tercet, tmp_path):
    fill(tmp_path, "Factor=458069,1,30\n")
    (tmp_path / "M458069.ckp").write_text(sealed("M458069 1 31 4620 0.24: 4000 0 0 5"))
    tercet(*WORK)
    assert outcomes(tmp_path) == [(458069, 1, 30, FACTORS)]
    assert (tmp_path / "M458069.ckp").exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "M458069_1-30_4620.ckp",
            "M458069 1 30 4620 0.24: 4000 1 50387591 1500 00000000",
        ),
        (
            "M458069_1-30_4620.ckp",
            sealed("M458069 1 30 4620 0.24: 4000 1 50387593 1500"),
        ),
        ("M458069.ckp", ""),
        (
            "M458069_1-30.tercet",
            "tercet-mersenne-state 1\njob 458069 1 30\nnext 4000 0\n",
        ),
    ],
)
def test_a_damaged_checkpoint_is_set_aside_whole(tercet, tmp_path, name, text):
    fill(tmp_path, "Factor=458069,1,30\n")
    (tmp_path / name).write_text(text)
    (tmp_path / f"{name}.bad").write_text("earlier")
    assert re.search(f"warning: .*{name} is damaged", tercet(*WORK, "--quiet").stderr)
    assert outcomes(tmp_path) == [(458069, 1, 30, FACTORS)]
    assert [path.read_text() for path in sorted(tmp_path.glob("M*"))] == [
        text,
        "earlier",
    ]


@pytest.mark.parametrize("locked", ["worktodo.txt", "worktodo.add", "results.json.txt"])
def test_another_programs_lock_is_waited_for(tercet, tmp_path, locked):
    fill(tmp_path, "Factor=11,1,6\n")
    (tmp_path / "worktodo.add").write_text("Factor=11,6,9\n")
    lock = tmp_path / f"{locked}.lck"
    lock.touch()
    with tercet.start(*WORK) as process:
        assert lock.name in read_until(process.stderr, "waiting")
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=2) == 0
    assert list(tmp_path.glob("*.lck")) == [lock]
    assert outcomes(tmp_path) == []

    with tercet.start(*WORK) as process:
        read_until(process.stderr, "waiting")
        assert "another tercet" in tercet(*WORK, status=1).stderr
        lock.unlink()
        process.communicate()
    assert outcomes(tmp_path) == [(11, 1, 6, ["23"]), (11, 6, 9, ["89"])]


def test_the_lock_of_a_tercet_in_another_folder_holds_only_while_it_lives(tercet, tmp_path):
    fill(tmp_path, "Factor=11,1,6\n")
    with (tmp_path / "results.json.txt.lck").open("w") as lock:
        print("tercet lock 1", file=lock, flush=True)
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = tercet.start(*WORK)
        read_until(process.stderr, "waiting")
    process.communicate(timeout=60)
    assert outcomes(tmp_path) == [(11, 1, 6, ["23"])]


def test_work_that_arrives_meanwhile_is_kept_and_run(tercet, tmp_path):
    fill(tmp_path, "Factor=11,1,6\n")
    lock = tmp_path / "results.json.txt.lck"
    lock.touch()
    with tercet.start(*WORK) as process:
        read_until(process.stderr, "waiting")
        fill(tmp_path, "Test=67\nFactor = 11,1,6\nFactor=11,6,9\n")
        (tmp_path / "worktodo.add").write_text("Factor=23,1,9\n")
        lock.unlink()
        process.communicate()
    assert outcomes(tmp_path) == [
        (11, 1, 6, ["23"]),
        (11, 6, 9, ["89"]),
        (23, 1, 9, ["47"]),
    ]
    assert (tmp_path / "worktodo.txt").read_text() == "Test=67\n"


def test_mfakto_names_its_files(tercet, tmp_path):
    (tmp_path / "mfakto.ini").write_text("WorkFile=todo.txt\nJSONResultsFile=done.txt\nLogging=1\n")
    (tmp_path / "todo.txt").write_text("Factor=11,1,6\n")
    tercet(*WORK)
    assert names(tmp_path) == [
        "audit.json.txt",
        "done.txt",
        "mfakto.ini",
        "mfakto.log",
        "todo.txt",
    ]
    assert tercet("mersenne", "results").stdout == (tmp_path / "done.txt").read_text()


def test_results_are_listed_until_they_are_sent(tercet, tmp_path):
    fill(tmp_path, "Factor=11,1,6\n")
    tercet(*WORK)
    with (tmp_path / "results.json.txt").open("a") as file:
        file.write('{"exponent":67, "worktype":"TF", "program":{"name":"mfaktc"}}')
    fill(tmp_path, "Factor=11,6,9\n")
    tercet(*WORK)

    first, _, second = (tmp_path / "results.json.txt").read_text().splitlines()
    (tmp_path / "results_sent.txt").write_bytes(f"{first}\r\n".encode())
    assert tercet("mersenne", "results").stdout.splitlines() == [first, second]
    assert tercet("mersenne", "results", tmp_path, "--unsent").stdout.splitlines() == [second]
    assert tercet("mersenne", "results", "--mark-sent").stdout.splitlines() == [second]
    assert tercet("mersenne", "results", "--unsent").stdout == ""


def test_unsent_results_wait_for_their_assignment_and_are_told_apart_by_server(tercet, tmp_path):
    fill(tmp_path, f"Factor={AID},67,1,9\nFactor=1000000007,1,32\nFactor=11,1,6\n")
    tercet(*WORK)
    stage, large, small = (tmp_path / "results.json.txt").read_text().splitlines()
    fill(tmp_path, f"Factor={AID},67,9,70\n")
    run = tercet("mersenne", "results", "--unsent")
    assert run.stdout.splitlines() == [large, small]
    assert re.search("1 result is held back.*1 for PrimeNet.*1 for mersenne.ca", run.stderr, re.DOTALL)
    assert tercet("mersenne", "results", "--server", "mersenne.ca", "--mark-sent").stdout.splitlines() == [large]
    fill(tmp_path, f"Factor={AID[::-1]},67,9,70\n")
    assert tercet("mersenne", "results", "--server", "primenet").stdout.splitlines() == [stage, small]
    assert tercet("mersenne", "results", "--unsent").stdout.splitlines() == [stage, small]


def test_known_factors_are_in_the_result_and_its_checksum(tercet, tmp_path):
    fill(tmp_path, 'Factor=113,11,16,"1066818132868207,03391,15,3391"\n')
    tercet(*WORK)
    (result,) = results(tmp_path)
    assert (result["factors"], result["known-factors"]) == (["23279"], ["3391", "1066818132868207"])
    tercet("mersenne", "verify", "results.json.txt")


def test_lines_that_mfaktc_and_mmff_run(tercet, tmp_path):
    fill(tmp_path, "Factor=mine,11,1,6\nFactor=,11,6,9\nFactor=N/A,23,1,9 for Tuesday\nMMFactor=31,48,49\n")
    tercet(*WORK)
    assert [(p, factors) for p, _, _, factors in outcomes(tmp_path)] == [
        (11, ["23"]),
        (11, ["89"]),
        (23, ["47"]),
        (2**31 - 1, ["295257526626031"]),
    ]
    assert not any("aid" in result for result in results(tmp_path))
    assert (tmp_path / "worktodo.txt").read_text() == ""


def test_mfaktos_flags_and_an_ini_file_whose_lines_end_in_cr(tercet, tmp_path):
    (tmp_path / "other.ini").write_bytes(b"# settings\rV5UserID=ann\rWorkFile=todo.txt\rJSONResultsFile=done.txt\r")
    (tmp_path / "todo.txt").write_text("Factor=11,1,6\n")
    tercet("mersenne", "-i", "other.ini", "-d", "c")
    assert json.loads(tercet("mersenne", "results", "-i", "other.ini").stdout)["user"] == "ann"
    assert "missing.ini" in tercet(*WORK, "-i", "missing.ini", status=1).stderr
    assert "device 8 of OpenCL platform 7" in tercet("mersenne", "-d", 78, status=1).stderr


def released(name, folder):
    shutil.copytree(Path(__file__).parent / "release-0.1.0" / name, folder, dirs_exist_ok=True)


def test_a_stage_that_the_first_release_left_half_done_carries_on(tercet, tmp_path):
    released("staged", tmp_path)
    assert "carrying on at class 2092" in tercet(*WORK, "--device", "cpu").stderr
    assert [outcome[1:3] for outcome in outcomes(tmp_path)] == [(44, 45), (45, 46), (46, 48)]
    assert {result["aid"] for result in results(tmp_path)} == {AID}
    checks = tercet.json("mersenne", "verify", "results.json.txt", "--classes", "2080-2100", "--device", "cpu")
    assert [check["verdict"] for check in checks] == ["passed"] * 3
    assert not list(tmp_path.glob("M*"))


def test_a_journal_of_the_first_release_is_completed(tercet, tmp_path):
    released("journal", tmp_path)
    tercet(*WORK)
    assert outcomes(tmp_path) == [(458069, 1, 30, FACTORS[1:])]
    assert names(tmp_path) == ["audit.json.txt", "results.json.txt", "worktodo.txt"]
    assert (tmp_path / "worktodo.txt").read_text() == "Test=67\n"
    tercet("mersenne", "verify", "results.json.txt")
