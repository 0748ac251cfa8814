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

ON_CPU = ("--device", "cpu", "--threads", 1)
SIMULATION = ("ldpc", "sim", "wifi-648-1/2", "--preset", "fast", "--json", *ON_CPU)
COUNTS = ("ebn0_db", "frames", "frame_errors", "bit_errors", "mean_iterations")


@pytest.fixture(params=["openmpi", "mpich"])
def mpirun(request, tercet):
    """Starts the command, or with `script` a shell in which "$0" is the command, on so many ranks."""
    program = shutil.which(f"mpirun.{request.param}")
    if not program:
        pytest.skip(f"no mpirun.{request.param}")
    # Shared memory and loopback only, whatever network the machine has.
    local = ["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
    if ") 4." in subprocess.check_output([program, "--version"], text=True):  # release 5 refuses this
        local += ["--mca", "oob_tcp_if_include", "lo"]
    options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", *local]
    if request.param == "mpich":
        options = ["-genv", "UCX_TLS", "self,sm"]

    def start(ranks, *arguments, script=None):
        command = tercet.command(*arguments)
        if script:
            command = ["sh", "-c", "rank=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}; " + script, *command]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([program, *options, "-n", str(ranks), *command], cwd=tercet.folder, text=True, **pipes)

    return start


open_mpi_only = pytest.mark.parametrize("mpirun", ["openmpi"], indirect=True)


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


@pytest.fixture(params=[1, 3])
def ranks(request):
    return request.param


def test_digests(tercet, mpirun, ranks):
    (tercet.folder / "big").write_bytes(random.Random(1).randbytes(1 << 20) * 130 + b"tail")
    (tercet.folder / "small").write_bytes(b"abc")
    job = ("md6", "-r", 60, "big", "small", *ON_CPU)
    # Each rank's shell tells how many bytes its children have read.
    out = output_of(mpirun(ranks, *job, script='"$0" "$@" && grep rchar /proc/$$/io > read$rank'))
    assert out == tercet(*job).stdout
    shares = [int((tercet.folder / f"read{rank}").read_text().split()[1]) for rank in range(ranks)]
    assert ranks == 1 or sum(shares[1:]) > 10 << 20
    assert sum(shares) < 160 << 20


def test_error_counts(tercet, mpirun, ranks):
    job = (*SIMULATION, "--ebn0", "1.5,2.25", "--errors", 150)
    spread = output_of(mpirun(ranks, *job))
    assert fields(spread, COUNTS) == fields(tercet(*job).stdout, COUNTS)
    assert ranks == 1 or "rank" in spread


def test_trapping_sets(tercet, mpirun):
    job = ("ldpc", "sets", "wifi-648-1/2", "--max-size", 8, "--max-odd", 3, "--list", "--json")
    assert output_of(mpirun(2, *job)) == tercet(*job).stdout != ""


@open_mpi_only
def test_a_floor(tercet, mpirun):
    job = ("ldpc", "floor", "ccsds-tc-128-1/2", "--ebn0", 6, "--runs", 100, "--population", 64, *SIMULATION[3:])
    spread = output_of(mpirun(2, *job))
    names = ("fer", "fer_low", "decodings", "classes", "frame")
    assert fields(spread, names) == fields(tercet(*job).stdout, names)
    assert "rank" in spread


def test_harq_counts(tercet, mpirun):
    link = ("nr-tb", "--mcs", 10, "--prbs", 8, "--rnti", 5, "--harq", "0,2,3")
    job = ("ldpc", "sim", *link, "--esn0", 3.3, "--errors", 0, "--frames", 8000, *SIMULATION[3:])
    spread = output_of(mpirun(2, *job))
    counts = (*COUNTS, "frame_errors_after", "transmissions", "block_errors", "rejected_frames")
    assert fields(spread, counts) == fields(tercet(*job).stdout, counts)
    assert "rank" in spread


def test_factors_and_witnesses(tercet, mpirun, ranks):
    job = ("mersenne", "factor", 2773268279, 1, 59, "--witnesses", 200, "--json", *ON_CPU)
    spread = output_of(mpirun(ranks, *job, "--audit", "spread"))
    assert fields(spread, ["factors"]) == fields(tercet(*job, "--audit", "alone").stdout, ["factors"])
    [[witnesses]] = fields((tercet.folder / "alone").read_text(), ["witnesses"])
    assert witnesses
    assert fields((tercet.folder / "spread").read_text(), ["witnesses"]) == [[witnesses]]


@open_mpi_only
def test_a_sweep(tercet, mpirun):
    job = ("mersenne", "factor", "100000000:100003000", 1, 44, "--json", *ON_CPU)
    spread = output_of(mpirun(2, *job, "--nice", 1))
    wanted = ["exponent", "factors", "witnesses"]
    assert fields(spread, wanted) == fields(tercet(*job).stdout, wanted)
    assert "on 2 ranks" in spread


@open_mpi_only
def test_a_work_file_is_done_once(tercet, mpirun, ranks):
    (tercet.folder / "worktodo.txt").write_text("Factor=29,1,20\nFactor=189503747,1,56\nFactor=67,20,30\n")
    output_of(mpirun(ranks, "mersenne", "work", *ON_CPU))
    results = fields((tercet.folder / "results.json.txt").read_text(), ["exponent", "factors"])
    assert results == [[29, ["233", "1103", "2089"]], [189503747, None], [67, ["193707721"]]]
    assert (tercet.folder / "worktodo.txt").read_text() == ""


@open_mpi_only
def test_a_rank_that_has_looked_for_a_gpu_is_announced_once(mpirun):
    process = mpirun(2, "mersenne", "factor", 189503747, 58, 59, "--threads", 1, "--verbose")
    _, err = process.communicate(timeout=300)
    assert (process.returncode, err.count("rank 1 is using cpu\n")) == (0, 1), err


def test_rank_0_alone_reports_an_error(mpirun):
    process = mpirun(2, "md6", "--frobnicate")
    _, err = process.communicate(timeout=60)
    assert (process.returncode, err.count("--frobnicate")) == (2, 1)


@open_mpi_only
def test_a_simulation_resumes_after_a_killed_rank(tercet, mpirun):
    job = (*SIMULATION, "--ebn0", 2.5, "--errors", 0)
    saved = tercet.folder / "run.json"

    def saved_frames():
        return json.loads(saved.read_text())["points"][0]["frames"] if saved.exists() else 0

    kill_a_rank(mpirun(2, *job, "--frames", "1e12", "--output", saved), 1, once=saved_frames)
    job = (*job, "--frames", saved_frames() + 5000)
    stored = json.loads(saved.read_text())
    stored["points"][0]["bit_errors"] += 1  # which a run that began anew would lose
    saved.write_text(json.dumps(stored))
    [resumed] = fields(output_of(mpirun(2, *job, "--output", saved)), COUNTS)
    resumed[COUNTS.index("bit_errors")] -= 1
    assert [resumed] == fields(tercet(*job).stdout, COUNTS)


@open_mpi_only
def test_factoring_resumes_after_a_killed_rank(tercet, mpirun):
    (tercet.folder / "mfaktc.ini").write_text("CheckpointDelay=0\nStopAfterFactor=0\n")
    (tercet.folder / "worktodo.txt").write_text("Factor=2773268279,1,62\n")
    job = ("mersenne", "work", *ON_CPU)
    kill_a_rank(mpirun(2, *job), 1, once=lambda: any(tercet.folder.glob("*.ckp")))
    output_of(mpirun(2, *job))
    alone = tercet("mersenne", "factor", 2773268279, 1, 62, "--json", "--device", "cpu").stdout
    assert fields((tercet.folder / "results.json.txt").read_text(), ["factors"]) == fields(alone, ["factors"])
    tercet("mersenne", "verify", "results.json.txt")


def test_ranks_with_other_arguments_or_input_do_their_own_work(tercet, mpirun):
    for rank in (0, 1):
        (tercet.folder / f"file{rank}").write_text(f"data {rank}")
        (tercet.folder / f"list{rank}").write_text(tercet("md6", f"file{rank}").stdout)
    digests = {(tercet.folder / f"list{rank}").read_text()[:64] for rank in (0, 1)}
    printed = output_of(mpirun(2, "md6", script='cat file$rank | "$0" "$@"; true'))
    assert {line[:64] for line in printed.splitlines()} == digests

    (tercet.folder / "file1").write_text("corrupt")
    output_of(mpirun(2, "md6", "--check", script='"$0" "$@" list$rank; echo $? > status$rank'))
    assert [(tercet.folder / f"status{rank}").read_text() for rank in (0, 1)] == ["0\n", "1\n"]


def test_a_script_may_call_it_again_or_on_one_rank(mpirun):
    script = '[ $rank = 1 ] || "$0" --version; "$0" "$@"; "$0" "$@"'
    process = mpirun(2, "mersenne", "factor", 29, 1, 8, script=script)
    out, err = process.communicate(timeout=120)
    assert (process.returncode, out.count("233")) == (0, 1 + 2), err
    assert "has used MPI" in err


def test_a_variable_turns_mpi_off(mpirun):
    assert output_of(mpirun(2, "mersenne", "factor", 29, 1, 8, script='TERCET_MPI=off "$0" "$@"')).count("233") == 2


def test_a_launcher_that_cannot_be_joined_is_refused(tercet):
    under_srun = os.environ | {"SLURM_STEP_NUM_TASKS": "4"}
    assert "--mpi=pmix" in tercet("md6", env=under_srun, status=1).stderr
    tercet("md6", env=under_srun | {"TERCET_MPI": "off"})
