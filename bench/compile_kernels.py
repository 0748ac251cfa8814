#!/usr/bin/env python3
"""Compiles every kernel for cards that we cannot run, and prints the registers and spills of its worst function.

`make kernels` installs the compilers and runs this. Exits 1 if a kernel does not compile.
"""

import argparse
import ctypes
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"

# Jobs whose kernels are generated: the arguments of `tercet ldpc kernel`.
SPECIALISED = (
    "wifi-648-1/2",
    "wifi-648-1/2 --preset fast",
    "nr-bg1-z256 --preset fast",
    "nr-bg1-z384 --preset fast",
    "nr-bg2-z104 --schedule layered",
    "dvbs2-16200-1/2 --preset fast",
    "dvbs2-64800-1/2 --preset fast",
)


@dataclass
class Usage:
    registers: int
    spilled_bytes: int  # for each thread


def largest(pattern: str, text: str) -> int:
    return max(map(int, re.findall(pattern, text)), default=0)


def run_compiler(command: list[str], text: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.cl").write_text(text)
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr or done.stdout)
    return done.stdout + done.stderr


def for_nvidia(target: str, text: str) -> Usage:
    nvrtc = ctypes.CDLL(str(next(BUILD.glob("nvrtc/**/libnvrtc.so.12"))))
    options = [f"--gpu-architecture={target}", "--std=c++17", "--fmad=false", "-w", "--ptxas-options=-v"]
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), text.encode(), b"kernel", 0, None, None)
    status = nvrtc.nvrtcCompileProgram(
        program, len(options), (ctypes.c_char_p * len(options))(*map(str.encode, options))
    )
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, buffer)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    log = buffer.value.decode()
    if status != 0:
        raise RuntimeError(log)
    return Usage(largest(r"Used (\d+) registers", log), largest(r"(\d+) bytes spill stores", log))


def for_amd(target: str, text: str) -> Usage:
    command = f"""clang-19 -cl-std=CL1.2 -DTERCET_SM=0 -w -O2 -S -o - -target amdgcn--amdhsa -mcpu={target} -nogpulib
                  -cl-no-stdinc -Dcl_clang_storage_class_specifiers -include clc/clc.h
                  -Xclang -mlink-builtin-bitcode -Xclang /usr/lib/clc/amdgcn--amdhsa.bc kernel.cl"""
    code = run_compiler(command.split(), text)
    return Usage(largest(r"\.vgpr_count: +(\d+)", code), 4 * largest(r"\.vgpr_spill_count: +(\d+)", code))


def for_intel(_target: str, text: str) -> Usage:
    options = ["-device", "dg2-g10", "-options", "-cl-std=CL1.2 -DTERCET_SM=0"]
    log = run_compiler(["ocloc", "compile", "-file", "kernel.cl", *options], text)
    # A register has 32 bytes, which the 8 or more threads of an instruction share.
    spills = [32 * int(count) // int(width) for width, count in re.findall(r"SIMD(\d+) .* spilled around (\d+)", log)]
    return Usage(128, max(spills, default=0))


COMPILERS: dict[str, Callable[[str, str], Usage]] = {
    "sm_61": for_nvidia,
    "sm_86": for_nvidia,
    "gfx1030": for_amd,
    "dg2": for_intel,
}


def kernels(target: str) -> Iterator[tuple[str, str]]:
    for source in sorted((ROOT / "src").rglob("*.cl")):
        if not source.name.endswith(".jit.cl"):
            name = source.relative_to(ROOT / "src")
            yield str(name), (BUILD / "embedded" / f"{name}.cu").read_text()
    for job in SPECIALISED:
        command = [str(BUILD / "tercet"), "ldpc", "kernel", *job.split(), "--target", target]
        text = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        kind = text.split()[1].rstrip(",")  # the first line is a comment that names it
        yield f"{kind}: {job}", text


def report(target: str, name: str, text: str) -> bool:
    try:
        usage = COMPILERS[target](target, text)
    except RuntimeError as error:
        print(f"{target:8} {name:44} FAILED\n{error}", flush=True)
        return False
    print(f"{target:8} {name:44} {usage.registers:9} {usage.spilled_bytes:14}", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append", choices=COMPILERS, help="only for this one; may be repeated")
    parser.add_argument("--only", default="", help="a pattern for the kernels' names")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="compilers at a time")
    options = parser.parse_args()
    targets = options.target or list(COMPILERS)
    if not options.target and not shutil.which("ocloc"):
        print("dg2 is skipped: there is no ocloc")
        targets.remove("dg2")
    jobs = [
        (target, name, text) for target in targets for name, text in kernels(target) if re.search(options.only, name)
    ]
    print(f"{'target':8} {'kernel':44} registers  bytes spilled", flush=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        return 0 if all(list(pool.map(lambda job: report(*job), jobs))) else 1


if __name__ == "__main__":
    sys.exit(main())
