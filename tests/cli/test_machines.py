"""On machines that are not ours: cards that cannot run (stand-ins from tests/drivers), and limits on threads."""

import os
import resource
import signal
import time

import pytest

# Each runs until it is stopped.
LONG_JOBS = {
    "mersenne": ("mersenne", "factor", 189503747, 73, 74),
    "ldpc": ("ldpc", "sim", "wifi-648-1/2", "--ebn0", 9, "--frames", "1e15"),
    "md6": ("md6", "-r", 255, "sparse"),
}


@pytest.fixture
def machine(tercet):
    """Gives the environment of a machine with such a CUDA driver and such an OpenCL card."""
    drivers = tercet.path.parent / "drivers"
    if not (drivers / "libcuda.so.1").exists():
        pytest.skip("the stand-in drivers are not built")
    if not os.path.exists("/etc/OpenCL/vendors/pocl.icd"):
        pytest.skip("no PoCL")
    with open(tercet.folder / "sparse", "wb") as file:
        file.truncate(1 << 38)
    own = {"LD_LIBRARY_PATH": str(drivers), "OPENCL_LAYERS": str(drivers / "libopencl_layer.so")}
    own |= {"OCL_ICD_VENDORS": "pocl.icd", "TERCET_CACHE_DIR": str(tercet.folder / "cache")}
    return lambda cuda, card="": os.environ | own | {"TERCET_TEST_CUDA": cuda, "TERCET_TEST_CARD": card}


def notices_until(process, last):
    lines = []
    for line in process.stderr:
        lines.append(line)
        if last in line:
            break
    assert process.poll() is None, lines
    return "".join(lines)


def interrupt(process):
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=30)  # the stand-ins hold on for a minute
    assert process.returncode in (-signal.SIGINT, 128 + signal.SIGINT)


@pytest.mark.parametrize(
    ("engine", "cuda", "cause"),
    [("mersenne", "old", "driver is too old"), ("ldpc", "full", "card is full"), ("md6", "mismatch", "error 803")],
)
def test_auto_goes_on_past_cards_that_cannot_run(tercet, machine, engine, cuda, cause):
    environment = machine(cuda, "gpu full")
    listed = tercet("devices", env=environment).stderr
    if "no CUDA machine code" in listed:
        cause = "no CUDA machine code"
    assert cause in listed and "cannot use opencl:0: OpenCL could not allocate" in listed
    process = tercet.start(*LONG_JOBS[engine], env=environment)
    assert cause in notices_until(process, "cannot use opencl:0")
    interrupt(process)


def test_a_driver_that_has_no_times_yet_does_not_end_a_run(tercet, machine):
    job = ["ldpc", "sim", "nr-bg2-z2", "--ebn0", 1, "--errors", 0, "--frames", 64, "--device", "opencl:0", "--json"]
    assert '"frames":64' in tercet(*job, env=machine("full", "late")).stdout


@pytest.mark.parametrize("decoder", [("--rule", "spa"), ("--rule", "spa", "--soft"), ("--rule", "ms")])
def test_decode_catches_a_card_that_goes_wrong_only_in_large_batches(tercet, machine, decoder):
    (tercet.folder / "ones.txt").write_text(("1 " * 324 + "\n") * 100)
    words = tercet("ldpc", "encode", "wifi-648-1/2", "ones.txt").stdout.split()
    (tercet.folder / "llrs.txt").write_text(" ".join("-4" if bit == "1" else "4" for bit in "".join(words)))
    job = ("ldpc", "decode", "wifi-648-1/2", "llrs.txt", *decoder, "--device", "opencl:0")
    assert len(set(tercet(*job, env=machine("full")).stdout.splitlines())) == 1
    refused = tercet(*job, env=machine("full", "lossy"), status=1)
    assert "frames that the host decoded again" in refused.stderr and not refused.stdout


def test_a_named_card_is_refused_and_not_replaced(tercet, machine):
    refusal = tercet("mersenne", "factor", 67, 1, 40, "--device", "cuda", env=machine("full"), status=1)
    assert "card is full" in refusal.stderr


@pytest.mark.parametrize("device", ["auto", "all"])
def test_a_job_does_not_wait_for_a_driver_that_it_no_longer_needs(tercet, machine, device):
    job = ("mersenne", "factor", 189503747, 57, 58, "--device", device)
    assert "no factor" in tercet(*job, env=machine("stuck"), timeout=45).stdout


def test_neither_the_end_nor_an_interruption_waits_for_a_build(tercet, machine):
    environment = machine("mismatch", "gpu slow")
    job = ("ldpc", "sim", "wifi-648-1/2", "--ebn0", "1,9", "--seconds", 0.8)
    assert [point["device"] for point in tercet.json(*job, env=environment, timeout=45)] == ["cpu", "cpu"]
    process = tercet.start(*job, "--device", "opencl", "--verbose", env=environment)
    notices_until(process, "using opencl")
    time.sleep(0.2)
    interrupt(process)


def test_a_stored_run_goes_on_with_the_kind_that_made_it(tercet):
    job = ("ldpc", "sim", "wifi-648-1/2", "--ebn0", 1, "--errors", 0, "--output", "run.json")
    tercet(*job, "--frames", 16, "--device", "cpu")
    stored = tercet.folder / "run.json"
    stored.write_text(stored.read_text().replace('"cpu"', '"cuda:0"'))
    resumed = tercet(*job, "--frames", 32, env=os.environ | {"CUDA_VISIBLE_DEVICES": "", "OCL_ICD_VENDORS": "/none"})
    assert "made under cuda" in resumed.stderr and '"cuda:0+cpu"' in stored.read_text()


def test_a_long_simulation_moves_to_a_faster_gpu_whole(tercet, device_ids):
    if "cuda:0" not in device_ids:
        pytest.skip("no cuda:0")
    job = ("ldpc", "sim", "wifi-648-1/2", "--preset", "fast", "--ebn0", "1,2,4", "--errors", 20, "--threads", 1)
    moved, named = ([(p["device"], p["frames"]) for p in tercet.json(*job, "--device", d)] for d in ("auto", "cuda"))
    assert moved == named


@pytest.mark.parametrize("job", [("mersenne", "factor", 189503747, 55, 56), (*LONG_JOBS["ldpc"][:-1], 20000)])
def test_a_limit_on_address_space_means_fewer_threads(tercet, job):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

    assert "of 4096 threads" in tercet(*job, "--device", "cpu", "--threads", 4096, preexec_fn=limit).stderr


@pytest.mark.parametrize("most", [1, 3, 6, 12])
def test_a_limit_on_processes_gives_a_run_or_a_message(tercet, most):
    if os.geteuid() != 0:
        pytest.skip("only root can become a user with no other processes")
    program = os.open(tercet.path, os.O_RDONLY)  # that user may not see the folder

    def limit():
        resource.setrlimit(resource.RLIMIT_NPROC, (most, most))

    as_other = {"user": 54321 + most, "executable": f"/proc/self/fd/{program}", "pass_fds": [program], "cwd": "/"}
    result = tercet("mersenne", "factor", 189503747, 55, 56, "--threads", 32, preexec_fn=limit, status=None, **as_other)
    os.close(program)
    assert ((result.returncode, most) == (1, 1) and "ulimit -u" in result.stderr) or "no factor" in result.stdout
