#!/usr/bin/env python3
"""Times whole commands under --device auto and under each named device, with empty and with warm caches."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

TERCET = os.environ.get("TERCET", str(Path(__file__).resolve().parents[1] / "build" / "tercet"))


def jobs(scale: int, folder: Path) -> dict[str, str]:
    """For each engine: far less than a GPU's start, about as much, and far more, on `scale` cores."""
    for name, mebibytes in {"small": 8, "medium": 256, "large": 512}.items():
        with open(folder / name, "wb") as file:
            for _ in range(mebibytes * scale // 8):
                file.write(b"\x55" * (8 << 20))
    level = 56 + scale.bit_length()
    sweep = "ldpc sim wifi-648-1/2 --preset fast --ebn0"
    return {
        "md6, short": f"md6 {folder}/small",
        "md6, medium": f"md6 {folder}/medium",
        "md6, long": f"md6 {folder}/large",
        "ldpc, short": "ldpc sim nr-bg1-z384 --preset fast --ebn0 0",
        "ldpc, medium": f"{sweep} 1:3:0.5 --errors {2 * scale}",
        "ldpc, long": f"{sweep} 1:3:0.5 --errors {6 * scale}",
        "mersenne, short": f"mersenne factor 189503747 {level - 5} {level - 4}",
        "mersenne, medium": f"mersenne factor 189503747 {level} {level + 1}",
        "mersenne, long": f"mersenne factor 189503747 {level + 1} {level + 2}",
    }


def seconds(job: str, device: str, cache: Path) -> float:
    caches = {name: str(cache / name) for name in ("TERCET_CACHE_DIR", "CUDA_CACHE_PATH")}
    command = [TERCET, *job.split(), "--device", device, "--quiet"]
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, env=os.environ | caches, check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of which the median counts")
    parser.add_argument("--only", default="", help="the jobs whose names hold this")
    parser.add_argument("--folder", help="for the files to hash (0.8 GiB a core), which should stay in memory")
    options = parser.parse_args()
    devices = [json.loads(line) for line in subprocess.check_output([TERCET, "devices", "--json"]).splitlines()]
    cores = next(device["compute_units"] for device in devices if device["id"] == "cpu")
    names = ["auto", "cpu", *[device["id"] for device in devices if device["gpu"]][:1]]
    print(f"{'job':18} cache  " + "".join(f"{name:>9}" for name in names) + "  within 10% + 50 ms")
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        for name, job in jobs(cores, Path(scratch)).items():
            if options.only not in name:
                continue
            # Each pair of runs has a new cache. The devices take turns, so that all meet the same noise.
            pairs: dict[str, list[list[float]]] = {device: [] for device in names}
            for _ in range(options.runs):
                for device in names:
                    cache = Path(tempfile.mkdtemp(dir=scratch))
                    pairs[device].append([seconds(job, device, cache), seconds(job, device, cache)])
            for run, state in enumerate(("empty", "warm")):
                times = [statistics.median(pair[run] for pair in pairs[device]) for device in names]
                verdict = "yes" if times[0] <= 1.1 * min(times[1:]) + 0.05 else "NO"
                print(
                    f"{name:18} {state:6} " + "".join(f"{value:9.3f}" for value in times) + f"  {verdict}", flush=True
                )


if __name__ == "__main__":
    main()
