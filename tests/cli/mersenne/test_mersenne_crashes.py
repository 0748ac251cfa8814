"""However `work` is killed or starved of disk, running it again ends in the same files as an undisturbed run."""

import itertools
import random
import resource
import shutil
import signal
import subprocess
import time
import zlib

import pytest

from .gimps_folder import AID, REFERENCE, fill, json_lines, names, results

WORK = ("mersenne", "work", *REFERENCE, "--quiet")
# Stages, factors, a repeated line, lines that are not ours, and an addition that repeats a line once more.
LINES = f"[Worker #1]\nFactor={AID},458069,25,27\nFactor=1009,21,23\nTest=67\nFactor=11,1,5\nFactor=11,1,5"
INI = "Stages=1\nStopAfterFactor=0\nCheckpointDelay=0\nLegacyResultsTxt=1\n"


def prepared(folder):
    shutil.rmtree(folder, ignore_errors=True)
    fill(folder, LINES, INI)
    # A first stage that has just begun, since the program itself would make none so short.
    state = "tercet-mersenne-state 1\njob 458069 25 26\nnext 0 0\ntaken-over 4620 0\nmilliseconds 0\nkernel none\n"
    state += "factors \nwitness-bits 8\nwitnesses \n"
    (folder / "M458069_25-26.tercet").write_text(f"{state}crc32 {zlib.crc32(state.encode()):08X}\n")
    (folder / "worktodo.add").write_text("Factor=11,1,5\n// added\n")
    return folder


def content(folder):
    """All that must not depend on the disturbance."""

    def timeless(records):
        return [{key: value for key, value in r.items() if key not in ("timestamp", "checksum")} for r in records]

    texts = [(folder / name).read_text() for name in ("worktodo.txt", "results.txt")]
    return (
        names(folder),
        texts,
        timeless(results(folder)),
        timeless(json_lines(folder / "audit.json.txt")),
    )


@pytest.fixture
def undisturbed(tercet, tmp_path):
    tercet(*WORK, prepared(tmp_path / "undisturbed"))
    wanted = content(tmp_path / "undisturbed")
    assert wanted[1][0] == "[Worker #1]\nTest=67\n// added\n"
    assert len(wanted[2]) == 6
    return wanted


def test_kills_at_seeded_moments(tercet, tmp_path, undisturbed):
    folder = tmp_path / "killed"
    moments = random.Random(1)

    def start():
        """Returns once the process has begun to work on the folder."""
        owner = folder / "tercet.lock"
        before = owner.stat().st_mtime_ns if owner.exists() else None
        process = tercet.start(*WORK, folder)
        while process.poll() is None:
            try:
                if owner.stat().st_mtime_ns != before:
                    break
            except FileNotFoundError:
                pass
            time.sleep(0.0002)
        return process

    def run_time():
        prepared(folder)
        with start():
            begun = time.monotonic()
        return time.monotonic() - begun

    longest = min(run_time() for _ in range(3))
    kills = 0
    while kills < 200:
        prepared(folder)
        for attempt in itertools.count():  # a recovery is killed too, and the moments get later until a run ends
            with start() as process:
                time.sleep(moments.uniform(0, longest * (0.5 + attempt / 8)))
                process.kill()
            if process.returncode != -signal.SIGKILL:
                break
            kills += 1
        assert process.returncode == 0
        assert content(folder) == undisturbed


@pytest.mark.parametrize("restore_signals", [False, True], ids=["write fails", "killed in mid-line"])
def test_a_full_disk(tercet, tmp_path, undisturbed, restore_signals):
    """A limit on file size stands in for it. Python ignores SIGXFSZ; with that restored, the limit kills."""
    folder = tmp_path / "full"
    padding = "\n" * 20000  # so that these files, and not the journal, are the first to reach the limit
    appended = ["audit.json.txt", "results.json.txt", "results.txt"]
    cases = [(None, limit) for limit in (0, 20, 130, 1000)]
    cases += [(name, len(padding) + room) for name in appended for room in (0, 77, 400)]
    for name, limit in cases:
        prepared(folder)
        if name:
            (folder / name).write_text(padding)

        def set_limits(limit=limit):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

        run = tercet(
            *WORK,
            folder,
            status=None,
            preexec_fn=set_limits,
            restore_signals=restore_signals,
        )
        assert run.returncode == (-signal.SIGXFSZ if restore_signals else 1)
        tercet(*WORK, folder)
        if name:
            (folder / name).write_text((folder / name).read_text().removeprefix(padding))
        assert content(folder) == undisturbed, (name, limit)


@pytest.mark.parametrize("call", ["fsync", "write", "rename,renameat", "link,linkat", "unlink,unlinkat"])
@pytest.mark.parametrize("fault", ["signal=KILL", "error=ENOSPC"])
def test_a_fault_at_every_system_call(tercet, tmp_path, undisturbed, full, call, fault):
    if not shutil.which("strace") or subprocess.run(["strace", "-o/dev/null", "true"], check=False).returncode != 0:
        pytest.skip("strace cannot be used")
    folder, trace = tmp_path / "traced", tmp_path / "trace"
    calls = ",".join(f"?{name}" for name in call.split(","))
    for number in itertools.count(1):
        strace = [
            "strace",
            f"-o{trace}",
            f"--trace={calls}",
            f"--inject={calls}:{fault}:when={number}",
        ]
        subprocess.run(
            [*strace, *tercet.command(*WORK, prepared(folder))],
            capture_output=True,
            timeout=60,
            check=False,
        )
        tercet(*WORK, folder)
        assert content(folder) == undisturbed, number
        if "INJECTED" not in trace.read_text() and "SIGKILL" not in trace.read_text():
            break
    assert number > 3
