"""Under mpirun, on this machine, the commands give what a single process gives."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("mpirun"), reason="no mpirun")

ON_CPU = ("--device", "cpu", "--threads", 1)
SIMULATION = ("ldpc", "sim", "wifi-648-1/2", "--preset", "fast", "--json", *ON_CPU)
COUNTS = ("ebn0_db", "frames", "frame_errors", "bit_errors", "mean_iterations")


def mpirun(tercet, ranks, *arguments):
    # Shared memory and loopback only, whatever network the machine has.
    local = ["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", *local, "-n", str(ranks)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*launcher, *tercet.command(*arguments)], cwd=tercet.folder, text=True, **pipes)


def output_of(process, status=0):
    out, err = process.communicate(timeout=300)
    assert process.returncode == status, err
    return out


def fields(text, names):
    return [[record.get(name) for name in names] for record in map(json.loads, text.splitlines())]


def kill_a_rank(process, rank, once):
    deadline = time.monotonic() + 120
    while not once():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    marker = f"OMPI_COMM_WORLD_RANK={rank}\0".encode()
    (victim,) = [pid for pid in children if marker in Path(f"/proc/{pid}/environ").read_bytes()]
    os.kill(int(victim), signal.SIGKILL)
    process.communicate(timeout=60)
    assert process.returncode != 0


@pytest.fixture(params=[1, 2, 3])
def ranks(request):
    return request.param


def test_digests(tercet, ranks):
    (tercet.folder / "big").write_bytes(random.Random(1).randbytes(1 << 20) * 130 + b"tail")
    (tercet.folder / "small").write_bytes(b"abc")
    job = ("md6", "-r", 12, "big", "small", *ON_CPU)
    process = mpirun(tercet, ranks, *job, "--verbose")
    out, err = process.communicate(timeout=300)
    assert (process.returncode, out) == (0, tercet(*job).stdout)
    assert ranks == 1 or f"rank {ranks - 1} is using cpu" in err


def test_error_counts(tercet, ranks):
    job = (*SIMULATION, "--ebn0", "1.5,2.25", "--errors", 150)
    spread = output_of(mpirun(tercet, ranks, *job))
    assert fields(spread, COUNTS) == fields(tercet(*job).stdout, COUNTS)
    assert ranks == 1 or "rank" in spread


def test_factors_and_witnesses(tercet, ranks):
    job = ("mersenne", "factor", 2773268279, 1, 59, "--witnesses", 200, "--json", *ON_CPU)
    spread = output_of(mpirun(tercet, ranks, *job, "--audit", "spread"))
    assert fields(spread, ["factors"]) == fields(tercet(*job, "--audit", "alone").stdout, ["factors"])
    [[witnesses]] = fields((tercet.folder / "alone").read_text(), ["witnesses"])
    assert witnesses
    assert fields((tercet.folder / "spread").read_text(), ["witnesses"]) == [[witnesses]]


def test_a_sweep(tercet):
    job = ("mersenne", "factor", "100000000:100003000", 1, 44, "--json", *ON_CPU)
    spread = output_of(mpirun(tercet, 2, *job, "--nice", 1))
    wanted = ["exponent", "factors", "witnesses"]
    assert fields(spread, wanted) == fields(tercet(*job).stdout, wanted)
    assert "on 2 ranks" in spread


def test_a_work_file_is_done_once(tercet, ranks):
    (tercet.folder / "worktodo.txt").write_text("Factor=29,1,20\nFactor=189503747,1,56\nFactor=67,20,30\n")
    output_of(mpirun(tercet, ranks, "mersenne", "work", *ON_CPU))
    results = fields((tercet.folder / "results.json.txt").read_text(), ["exponent", "factors"])
    assert results == [[29, ["233", "1103", "2089"]], [189503747, None], [67, ["193707721"]]]
    assert (tercet.folder / "worktodo.txt").read_text() == ""


def test_rank_0_alone_reports_an_error(tercet):
    process = mpirun(tercet, 2, "md6", "--frobnicate")
    _, err = process.communicate(timeout=60)
    assert (process.returncode, err.count("--frobnicate")) == (2, 1)


def test_a_simulation_resumes_after_a_killed_rank(tercet):
    job = (*SIMULATION, "--ebn0", "1,2.5", "--errors", 0, "--frames", 200000)
    saved = tercet.folder / "run.json"
    kill_a_rank(mpirun(tercet, 2, *job, "--output", saved), 1, once=saved.exists)
    resumed = output_of(mpirun(tercet, 2, *job, "--output", saved))
    assert fields(resumed, COUNTS) == fields(tercet(*job).stdout, COUNTS)


def test_factoring_resumes_after_a_killed_rank(tercet):
    (tercet.folder / "mfaktc.ini").write_text("CheckpointDelay=0\nStopAfterFactor=0\n")
    (tercet.folder / "worktodo.txt").write_text("Factor=2773268279,1,62\n")
    job = ("mersenne", "work", *ON_CPU)
    kill_a_rank(mpirun(tercet, 2, *job), 1, once=lambda: any(tercet.folder.glob("*.ckp")))
    output_of(mpirun(tercet, 2, *job))
    alone = tercet("mersenne", "factor", 2773268279, 1, 62, "--json", "--device", "cpu").stdout
    assert fields((tercet.folder / "results.json.txt").read_text(), ["factors"]) == fields(alone, ["factors"])
    tercet("mersenne", "verify", "results.json.txt")
