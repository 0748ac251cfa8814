"""`work` beside AutoPrimeNet, on a desktop, and with a long queue."""

import os
import re
import signal
import time
from pathlib import Path

import pytest

from .gimps_folder import AID, LONG_JOB, REFERENCE, fill, names, outcomes, read_until, results, wait_for

WORK = ("mersenne", "work")
STOCK = (
    "CUDA_RESULT_PATTERN = None\nRESULT_PATTERN = re.compile(r'\"(?:Prime95|mfakt[co])\"')  # not Tercet\nTercet = 0\n"
)
PATCHED = STOCK.replace("Prime95", "Prime95|Tercet")
NAMED = "[PrimeNet]\nmfaktc = True\nsw_version = Linux64,Tercet,v0.1.0\n"


def test_a_line_that_gains_an_id_is_run_once_and_reported_with_it(tercet, tmp_path):
    fill(tmp_path, "Factor=458069,1,43\nFactor=N/A,11,1,6\n")
    with tercet.start(*WORK, *REFERENCE) as process:
        read_until(process.stderr, "values of k")
        process.send_signal(signal.SIGSTOP)
        (tmp_path / "worktodo.txt.lck").touch()
        process.send_signal(signal.SIGCONT)
        wait_for((tmp_path / "M458069_1-43.tercet").exists)
        fill(tmp_path, f"Factor={AID},458069,1,43\nFactor=N/A,11,1,6\n")
        (tmp_path / "worktodo.txt.lck").unlink()
        process.communicate()
    assert [(result["exponent"], result.get("aid")) for result in results(tmp_path)] == [(458069, AID), (11, None)]
    assert (tmp_path / "worktodo.txt").read_text() == ""


@pytest.mark.parametrize(
    ("files", "warned"),
    [
        ({}, []),
        ({"gpu/results_sent.txt": '{"name":"Tercet"}\n'}, []),
        ({"gpu/prime.ini": NAMED, "gpu/autoprimenet.py": PATCHED}, []),
        ({"gpu/prime.ini": NAMED, "gpu/autoprimenet.py": STOCK}, ["skip"]),
        ({"gpu/prime.ini": NAMED}, ["skip"]),
        ({"gpu/prime.ini": "[PrimeNet]\n[Internals]\nprogram = Tercet 0.1.0\n"}, []),
        ({"gpu/prime.ini": "[PrimeNet]\nmfaktc = True\n", "gpu/autoprimenet.py": PATCHED}, ["as mfaktc"]),
        ({"gpu/prime.ini": NAMED.replace("PrimeNet", "Email"), "gpu/autoprimenet.py": PATCHED}, ["as mfaktc"]),
        ({"gpu/prime.ini": NAMED + "resultsfile = results.txt\r\n", "gpu/autoprimenet.py": PATCHED}, ["resultsfile"]),
        ({"prime.ini": "[Worker #2]\ndirectory = gpu\n", "autoprimenet.py": STOCK}, ["skip", "as mfaktc"]),
        ({"prime.ini": NAMED + "[Worker #2]\ndirectory = gpu\n", "autoprimenet.py": PATCHED}, []),
        ({"prime.ini": "[Worker #1]\ndirectory = other\n", "autoprimenet.py": STOCK}, []),
        ({"prime.ini": "[PrimeNet]\n", "worktodo.txt": ""}, []),
        ({"prime.ini": "[PrimeNet]\n"}, ["skip", "as mfaktc"]),
        ({"local.ini": "[editor]\n"}, []),
    ],
)
def test_warnings_about_the_set_up(tercet, tmp_path, files, warned):
    fill(tmp_path / "gpu", "")
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    warnings = tercet(*WORK, "gpu", "--quiet").stderr.splitlines()
    assert len(warnings) == len(warned)
    assert all(word in warning for word, warning in zip(warned, warnings, strict=True))


def cpu_ticks(process):
    return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]))


def test_wait_sleeps_until_there_is_work(tercet, tmp_path):
    with tercet.start(*WORK, "--wait", "--device", "cpu") as process:
        read_until(process.stderr, "waiting for more")
        (tmp_path / "worktodo.add").write_text("Factor=11,1,6\n")
        read_until(process.stderr, "waiting for more")
        assert outcomes(tmp_path) == [(11, 1, 6, ["23"])]
        before = cpu_ticks(process)
        time.sleep(1.5)
        assert cpu_ticks(process) - before <= 10
        fill(tmp_path, "Factor=11,6,9\n")
        read_until(process.stderr, "waiting for more")
        process.terminate()
        assert process.wait(timeout=2) == 0
    assert outcomes(tmp_path)[1:] == [(11, 6, 9, ["89"])]
    assert names(tmp_path) == ["audit.json.txt", "results.json.txt", "worktodo.txt"]


@pytest.mark.parametrize(("options", "niceness"), [((), 10), (("--nice", 17), 17), (("--nice", 0), 0)])
def test_cpu_threads_have_low_priority(tercet, tmp_path, options, niceness):
    fill(tmp_path, "Factor=458069,1,70\n")
    with tercet.start(*WORK, "--device", "reference", "--threads", 2, *options) as process:
        wait_for(lambda: cpu_ticks(process) > 20)
        values = [os.getpriority(os.PRIO_PROCESS, int(thread)) for thread in os.listdir(f"/proc/{process.pid}/task")]
        process.kill()
    own = os.getpriority(os.PRIO_PROCESS, 0)
    assert (values[0], max(values)) == (own, max(own, niceness))


def test_a_progress_line_a_minute_off_a_terminal(tercet, tmp_path, full):
    fill(tmp_path, LONG_JOB * 3)
    with tercet.start(*WORK, "--device", "cpu", "--threads", 1) as process:
        process.stderr.readline()
        line = process.stderr.readline()
        process.terminate()
    assert re.fullmatch(r"M189503747 73-74  class \d+/4620 .* ETA .* GHz-d/day  queue ETA .*\n", line)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_long_work_file_is_rewritten_late_and_loses_nothing(tercet, tmp_path, stop):
    """Its second job outlasts the test, so the first one's line is still to be removed when the signal comes."""
    rest = LONG_JOB + "Factor=11,1,6\n" + "\n" * (48 << 20)
    fill(tmp_path, "Factor=11,1,6\n" + rest)
    with tercet.start(*WORK, "--device", "cpu", "--threads", 1) as process:
        read_until(process.stdout, "found 1 factor")
        assert (tmp_path / "worktodo.txt").stat().st_size > len(rest)
        process.send_signal(stop)
        process.communicate()
    if stop == signal.SIGKILL:
        with tercet.start(*WORK, "--device", "cpu", "--threads", 1) as process:
            assert "M189503747" in read_until(process.stderr, "values of k")
            process.terminate()
            process.communicate()
    assert outcomes(tmp_path) == [(11, 1, 6, ["23"])]
    assert (tmp_path / "worktodo.txt").read_text() == rest
    assert not list(tmp_path.glob("*pending*"))
    (tmp_path / "worktodo.txt").unlink()
