"""Ranges of exponents, and the folders of Wagstaff numbers."""

import json
import signal
import zlib

import pytest

from .gimps_folder import AID, REFERENCE, brute_force, fill, json_lines, names, primes, read_until, results, wait_for

FACTOR = ("mersenne", "factor")
WORK = ("mersenne", "work")
WAGSTAFF = ("--form", "wagstaff")


@pytest.mark.parametrize("form", ["mersenne", "wagstaff"])
def test_a_sweep_equals_brute_force(tercet, form):
    records = tercet.json(*FACTOR, "0:400", 0, 21, "--form", form, "--device", "cpu")
    exponents = primes(2 if form == "mersenne" else 3, 400)
    assert [(r["exponent"], r["factors"]) for r in records] == [(p, brute_force(p, 21, form)) for p in exponents]
    assert all(r["rangecomplete"] and r.get("form", "mersenne") == form for r in records)


def test_text_and_a_range_without_primes(tercet):
    run = tercet(*FACTOR, "M11:M13", 1, 6)
    assert (
        run.stdout
        == "M11 has a factor: 23\nfound 1 factor for M11 from 2^1 to 2^6\nno factor for M13 from 2^1 to 2^6\n"
    )
    assert "2 prime exponents" in run.stderr
    run = tercet(*FACTOR, "24:28", 1, 6)
    assert (run.stdout, "0 prime exponents" in run.stderr) == ("", True)


def test_a_sweep_keeps_records_that_verify_accepts(tercet):
    tercet(*FACTOR, "1000:1030", 1, 31, "--audit", "a", "--witnesses", 200)
    checks = tercet.json("mersenne", "verify", "a", "--classes", "0-200")
    assert [(check["exponent"], check["verdict"]) for check in checks] == [(p, "passed") for p in primes(1000, 1030)]


def test_a_sweep_in_a_folder_reports_each_exponent_once_however_it_is_stopped(tercet, tmp_path):
    sweep = (*FACTOR, "1000000:1000700", 1, 40, "--folder", ".", "--json")
    for stop in (signal.SIGINT, signal.SIGKILL):
        count = len(results(tmp_path))
        # With a named kernel each job runs alone.
        with tercet.start(*sweep, *REFERENCE, "--kernel", "reference") as process:
            for _ in range(3):
                read_until(process.stderr, "values of k")
            if stop == signal.SIGKILL:
                process.send_signal(signal.SIGSTOP)
                (tmp_path / "results.json.txt.lck").touch()
                process.send_signal(signal.SIGCONT)
                read_until(process.stderr, "waiting for the lock")
            process.send_signal(stop)
            process.communicate()
        assert process.returncode == (130 if stop == signal.SIGINT else -stop)
        assert (len(results(tmp_path)) > count) == (stop == signal.SIGINT)
    (tmp_path / "results.json.txt.lck").unlink()
    assert "carrying on after" in tercet(*sweep, "--device", "cpu").stderr
    again = tercet(*sweep)
    assert (again.stdout, "is finished" in again.stderr) == ("", True)

    wanted = [(r["exponent"], r["factors"]) for r in tercet.json(*sweep[:5])]
    assert [(r["exponent"], r.get("factors", [])) for r in results(tmp_path)] == wanted
    assert [p for p, _ in wanted] == primes(1000000, 1000700)
    assert names(tmp_path) == ["M1000000-1000700_1-40.sweep", "audit.json.txt", "results.json.txt"]
    tercet("mersenne", "verify", "results.json.txt")


def test_small_jobs_in_a_folder_survive_a_kill(tercet, tmp_path):
    """They have no candidates, and are so many that results are written more than once."""
    sweep = (*FACTOR, "2000000:2400000", 1, 20, "--folder", ".", "--device", "cpu")
    with tercet.start(*sweep) as process:
        process.stdout.readline()  # it cannot end, since we read no more
        process.kill()
    assert "carrying on after" in tercet(*sweep).stderr
    exponents = [result["exponent"] for result in json_lines(tmp_path / "results.json.txt")]
    assert (len(exponents), exponents) == (27369, sorted(set(exponents)))


def test_an_interrupted_sweep_has_printed_a_whole_beginning(tercet):
    with tercet.start(*FACTOR, "1e9:2e9", 1, 46, "--json", "--device", "cpu") as process:
        lines = [process.stdout.readline()]
        process.send_signal(signal.SIGINT)
        lines += process.stdout.readlines()
    exponents = [json.loads(line)["exponent"] for line in lines]
    assert process.returncode == 130
    assert exponents == [n for n in range(10**9, exponents[-1] + 1) if pow(2, n - 1, n) == pow(3, n - 1, n) == 1]


def test_wagstaff_work_has_files_of_its_own(tercet, tmp_path):
    gimps = f"Factor={AID},29,1,9\nFactor=M29,1,9\nMMFactor=5,1,9\n"
    fill(tmp_path, f'Factor=N/A,6100483,20,31\n{gimps}Factor=W29,1,30,"59"\n')
    body = "W6100483 20 31 4620 0.24: 0 0 0 10"
    (tmp_path / "W6100483_20-31_4620.ckp").write_text(f"{body} {zlib.crc32(body.encode()):08X}")
    run = tercet(*WORK, *WAGSTAFF)
    assert ("taking over" in run.stderr, run.stderr.count("warning")) == (True, 3)
    assert (tmp_path / "worktodo.txt").read_text() == gimps
    assert names(tmp_path) == ["audit.json.txt", "results.txt", "wagstaff.json.txt", "worktodo.txt"]
    assert (tmp_path / "results.txt").read_text().startswith("W6100483 has a factor: 36602899 [TF:20:31:Tercet ")
    assert [(r["worktype"], r["factors"]) for r in results(tmp_path, "wagstaff.json.txt")] == [
        ("TF-Wagstaff", brute_force(6100483, 31, "wagstaff")),
        ("TF-Wagstaff", ["3033169"]),
    ]
    checks = tercet.json("mersenne", "verify", "wagstaff.json.txt", "--classes", "all")
    assert [check["form"] for check in checks] == ["wagstaff"] * 2

    (tmp_path / "wagstaff.json.txt").rename(tmp_path / "results.json.txt")
    run = tercet("mersenne", "results", "--unsent")
    assert (run.stdout, "Wagstaff" in run.stderr) == ("", True)


def test_a_wagstaff_job_resumes_from_its_own_checkpoint_only(tercet, tmp_path):
    job = (6100483, 1, 50, "--folder", ".", "--json")
    (tmp_path / "mfaktc.ini").write_text("CheckpointDelay=0\n")
    state = tmp_path / "W6100483_1-50.tercet"
    with tercet.start(*FACTOR, *job, *WAGSTAFF, *REFERENCE) as process:
        wait_for((tmp_path / "W6100483_1-50_4620.ckp").exists)
        process.terminate()
    other = tmp_path / "other"
    other.mkdir()
    (other / "M6100483_1-50.tercet").write_bytes(state.read_bytes())
    assert "carrying on" not in tercet(*FACTOR, *job, "--device", "cpu", cwd=other).stderr

    assert "carrying on" in tercet(*FACTOR, *job, *WAGSTAFF, "--device", "cpu").stderr
    assert "768660859" in json_lines(tmp_path / "wagstaff.json.txt")[0]["factors"]
    assert tercet.json("mersenne", "verify", "audit.json.txt", "--sample", 20)[0]["verdict"] == "passed"


@pytest.mark.parametrize(
    ("name", "text", "form"),
    [
        ("W6100483_20-31_4620.ckp", "", "wagstaff"),
        ("wagstaff.json.txt", "", "wagstaff"),
        ("results.txt", "no factor for W67 from 2^1 to 2^9 [mfaktc]\n", "wagstaff"),
        ("mfaktc.log", "  Wagstaff mode             enabled\n", "wagstaff"),
        ("M67.ckp", "", "mersenne"),
        ("results.json.txt", "{}\n", "mersenne"),
        ("results.txt", "found 1 factor for M11 from 2^1 to 2^6 [mfaktc]\n", "mersenne"),
        ("tercet-pending.txt", "", "mersenne"),
        ("prime.ini", "", "mersenne"),
    ],
)
def test_a_folder_of_the_other_form_is_refused(tercet, tmp_path, name, text, form):
    fill(tmp_path, "Factor=29,1,9\n")
    (tmp_path / name).write_text(text)
    other = WAGSTAFF if form == "mersenne" else ()
    for command in (WORK, (*FACTOR, 29, 1, 9, "--folder", ".")):
        message = tercet(*command, *other, status=1).stderr
        assert (name in message, f"--form {form}" in message) == (True, True)
    assert names(tmp_path) == sorted([name, "worktodo.txt"])
    assert (tmp_path / "worktodo.txt").read_text() == "Factor=29,1,9\n"
