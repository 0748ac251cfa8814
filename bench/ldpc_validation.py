#!/usr/bin/env python3
"""Checks the LDPC simulator's error rates, and prints the tables of docs/validation.md. Exits 1 if a check fails."""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
TERCET = os.environ.get("TERCET", str(ROOT / "build" / "tercet"))
SHARED = Path(os.environ.get("TERCET_SHARED", ROOT.parent / "shared"))

RULES = {"sum-product": "spa", "min-sum": "ms", "normalised min-sum": "nms", "offset min-sum": "oms"}
# Two honest runs differ by more than this many standard deviations at one of 130 points once in a hundred tries.
LARGEST_Z = 4.0
LARGEST_LOSS_DB = 0.1

Record = dict[str, Any]


def simulate(options: argparse.Namespace, *arguments: object) -> list[Record]:
    command = [TERCET, "ldpc", "sim", *map(str, arguments), "--json", "--quiet"]
    command += ["--device", options.device, "--threads", str(options.threads), "--seed", str(options.seed)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    if options.log:
        with options.log.open("a") as log:
            log.write(output)
    return [json.loads(line) for line in output.splitlines()]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*names: str) -> None:
    print_row(*names)
    print("|---" * len(names) + "|")


def count_z(errors: float, frames: float, other_errors: float, other_frames: float) -> float:
    """How far the first binomial count lies above the second: the signed root of the likelihood-ratio statistic."""
    pooled = (errors + other_errors) / (frames + other_frames)
    cells = [(errors, frames * pooled), (other_errors, other_frames * pooled)]
    cells += [(frames - errors, frames * (1 - pooled)), (other_frames - other_errors, other_frames * (1 - pooled))]
    statistic = 2 * sum(seen * math.log(seen / expected) for seen, expected in cells if seen > 0)
    return math.copysign(math.sqrt(max(statistic, 0)), errors / frames - other_errors / other_frames)


@dataclass
class OutsidePoint:
    ebn0_db: float
    frames: int
    frame_errors: int
    bit_errors: int | None

    @property
    def fer(self) -> float:
        return self.frame_errors / self.frames

    def fer_z(self, ours: Record) -> float:
        return count_z(ours["frame_errors"], ours["frames"], self.frame_errors, self.frames)

    def ber_z(self, ours: Record) -> float | None:
        """The source has no variance, so it is given ours, scaled to its number of failed frames."""
        if not self.bit_errors or min(ours["frame_errors"], self.frame_errors) < 20:
            return None
        our_deviation = math.log(ours["ber_high"] / ours["ber_low"]) / (2 * 1.96)
        ratio = ours["ber"] / (self.bit_errors / self.frames / ours["info_bits"])
        return math.log(ratio) / (our_deviation * math.sqrt(1 + ours["frame_errors"] / self.frame_errors))


class Curve:
    def __init__(self, path: Path) -> None:
        lines = path.read_text().splitlines()
        self.name = path.stem
        self.conditions = dict(line[2:].split(": ", 1) for line in lines if line.startswith("# "))
        rows = [line.split("\t") for line in lines if not line.startswith(("#", "ebn0_db"))]
        self.points = [OutsidePoint(float(x), int(n), int(e), None if b == "-" else int(b)) for x, n, e, b in rows]

    def points_down_to(self, fer: float) -> list[OutsidePoint]:
        """Up to and including the first one that lies below it."""
        below = next((index for index, point in enumerate(self.points) if point.fer < fer), len(self.points))
        return self.points[: below + 1]

    def arguments(self, point: OutsidePoint) -> tuple[object, ...]:
        given = self.conditions
        code = given["code"]
        rule, _, parameter = given["rule"].partition(", ")
        arguments: list[object] = [SHARED / "ldpc" / code if code.startswith("matrices/") else code]
        arguments += ["--info-bits", given["information_bits"], "--sent-bits", given["transmitted_bits"]]
        arguments += ["--rule", RULES[rule], "--schedule", given["schedule"], "--iterations", given["iterations"]]
        if found := re.match(r"(factor|offset) ([\d.]+)", parameter):
            rate = int(given["information_bits"]) / int(given["transmitted_bits"])
            to_llr = 4 * rate * 10 ** (point.ebn0_db / 10) if "raw channel output" in parameter else 1
            arguments += [f"--{found[1]}", float(found[2]) * to_llr]
        if given["early_stop"] == "none":
            arguments += ["--no-early-stop"]
        if point.frame_errors == 0:
            arguments += ["--frames", point.frames]
        return tuple(arguments)


def run_curve(options: argparse.Namespace, curve: Curve) -> list[tuple[OutsidePoint, Record]]:
    sweeps: dict[tuple[object, ...], list[OutsidePoint]] = {}
    for point in curve.points_down_to(options.min_fer):
        sweeps.setdefault(curve.arguments(point), []).append(point)
    pairs: list[tuple[OutsidePoint, Record]] = []
    for arguments, points in sweeps.items():
        ebn0 = "--ebn0=" + ",".join(str(point.ebn0_db) for point in points)
        records = simulate(options, *arguments, ebn0, "--errors", options.errors, "--seconds", options.seconds)
        pairs += zip(points, records, strict=True)
    return pairs


def check_curves(options: argparse.Namespace) -> bool:
    """Simulates the published curves under their own conditions, and compares point by point."""
    print_heading("Curve", "Points", "Worst z, FER", "Worst z, BER", "Last point", "Their FER", "Our FER", "Our errors")
    all_z: list[float] = []
    agrees = True
    for path in sorted((SHARED / "ldpc" / "curves").glob("*.tsv")):
        if not re.search(options.only, path.stem):
            continue
        pairs = run_curve(options, Curve(path))
        fer_z = [theirs.fer_z(ours) for theirs, ours in pairs]
        ber_z = [z for theirs, ours in pairs if (z := theirs.ber_z(ours)) is not None]
        agrees = agrees and all(abs(z) < LARGEST_Z for z in fer_z + ber_z)
        all_z += [z for z, (theirs, _) in zip(fer_z, pairs, strict=True) if 0 < theirs.fer < 0.9]
        theirs, ours = [pair for pair in pairs if pair[0].frame_errors > 0][-1]
        worst = [f"{max(z, key=abs):+.1f}" if z else "-" for z in (fer_z, ber_z)]
        rates = f"{theirs.fer:.2e}", f"{ours['fer']:.2e}"
        print_row(path.stem, len(pairs), *worst, f"{theirs.ebn0_db} dB", *rates, ours["frame_errors"])
    if not all_z:
        sys.exit(f"no curve in {SHARED} was compared")
    mean, spread = sum(all_z) / len(all_z), math.sqrt(sum(z * z for z in all_z) / len(all_z))
    print(f"\nOver the {len(all_z)} points with a FER below 0.9, z has mean {mean:+.2f} and RMS {spread:.2f}.")
    return agrees


def check_precision(options: argparse.Namespace) -> bool:
    """Finds the Eb/N0 for FER 1e-3 in each precision, on the benchmark's codes and decoder."""
    print_heading("Code", "f32", *(f"{precision}, loss" for precision in options.precisions))
    decoder = ["--preset", "fast", "--rule", options.rule, "--iterations", 10, "--errors", options.errors]
    agrees = True
    with tempfile.TemporaryDirectory() as folder:
        regular = Path(folder) / "regular.alist"
        subprocess.run([TERCET, "ldpc", "make", "regular", "1008", "3", "6", "-o", regular], check=True)
        codes: dict[str, list[object]] = {
            "(1008,504)": [regular, "--ebn0", 2.5],
            "wimax-2304-1/2": ["wimax-2304-1/2", "--ebn0", 2.1],
            "nr-bg1-z384, 25344 sent": ["nr-bg1-z384", "--ebn0", 1.2],
            "nr-bg1-z384, 16896 sent": ["nr-bg1-z384", "--sent-bits", 16896, "--ebn0", 1.8],
            "nr-bg1-z384, 9600 sent": ["nr-bg1-z384", "--sent-bits", 9600, "--ebn0", 3.9],
            "dvbs2-64800-1/2": ["dvbs2-64800-1/2", "--ebn0", 2.5 if options.rule == "nms" else 1.5],
        }
        for name, code in codes.items():
            if not re.search(options.only, name):
                continue
            exact, *reduced = (
                simulate(options, *code, *decoder, "--precision", precision, "--target-fer", 1e-3)[-1]
                for precision in ["f32", *options.precisions]
            )
            margins = [(found["ebn0_db_high"] - found["ebn0_db_low"]) / 2 for found in [exact, *reduced]]
            losses = [found["ebn0_db"] - exact["ebn0_db"] for found in reduced]
            agrees = agrees and max(losses) < LARGEST_LOSS_DB
            cells = [
                f"{loss:+.3f} ± {math.hypot(margins[0], m):.3f}" for loss, m in zip(losses, margins[1:], strict=True)
            ]
            print_row(name, f"{exact['ebn0_db']:.3f} dB", *cells)
    return agrees


def check_floor(options: argparse.Namespace) -> bool:
    """Compares the precisions deep down the curve of wifi-648-1/2, on the same noise."""
    print_heading("Eb/N0", "Precision", "Frames", "Errors", "Undetected", "FER", "95% interval", "z against f32")
    run = ["wifi-648-1/2", "--preset", "fast", "--rule", options.rule, "--ebn0", options.ebn0]
    run += ["--errors", 0, "--frames", options.frames]
    curves = [simulate(options, *run, "--precision", precision) for precision in ["f32", *options.precisions]]
    agrees = True
    for points in zip(*curves, strict=True):
        for point in points:
            z = count_z(point["frame_errors"], point["frames"], points[0]["frame_errors"], points[0]["frames"])
            agrees = agrees and z < 3
            counts = f"{point['frames']:.1e}", point["frame_errors"], point["undetected_errors"]
            rates = f"{point['fer']:.2e}", f"{point['fer_low']:.1e} to {point['fer_high']:.1e}"
            print_row(f"{point['ebn0_db']} dB", point["precision"], *counts, *rates, f"{z:+.1f}")
    return agrees


FAMILY_ENDS = [
    "wifi-648-1/2",
    "wifi-1944-5/6",
    "wimax-576-1/2",
    "wimax-2304-5/6",
    "nr-bg1-z96",
    "nr-bg1-z96 --sent-bits 2304",
    "nr-bg2-z96",
    "nr-bg2-z96 --sent-bits 1440",
    "dvbs2-16200-1/4",
    "dvbs2-16200-8/9",
    "dvbs2-64800-1/4",
    "dvbs2-64800-9/10",
    "dvbs2x-32400-1/5",
    "dvbs2x-64800-2/9",
    "dvbs2x-64800-154/180",
    "dvbt2-16200-3/5",
    "dvbt2-64800-2/3",
    "ccsds-ar4ja-k1024-1/2",
    "ccsds-tc-256-1/2",
    "ccsds-c2-8176-7/8",
    "10gbaset-2048-1723",
]
FAMILY_STEPS_DB = [0, 0.1, 0.2, 0.3, 0.6, 1.0]


def compare_family_end(options: argparse.Namespace, code: str) -> tuple[str, bool]:
    def run(precision: str, *arguments: object) -> list[Record]:
        return simulate(options, *code.split(), "--preset", "fast", "--precision", precision, *arguments)

    start = round(run("f32", "--target-fer", "1e-2", "--errors", 10)[-1]["ebn0_db"], 2)
    points = ",".join(f"{start + step:.2f}" for step in FAMILY_STEPS_DB)
    sweeps = [
        run(precision, "--ebn0", points, "--frames", options.frames, "--errors", 0) for precision in ("i8", "f32")
    ]
    fixed, floating = ([point["frame_errors"] for point in sweep] for sweep in sweeps)
    allowed = floating[:3] + floating[4:]  # 0.1 dB lower in the waterfall, and at the same point after it
    frames = sweeps[0][0]["frames"]
    holds = all(count_z(errors, frames, most, frames) <= 3 for errors, most in zip(fixed[1:], allowed, strict=True))
    cells = " | ".join(f"{a} / {b}" for a, b in zip(fixed, floating, strict=True))
    return f"| `{code}` | {start:.2f} | {sweeps[0][0]['llr_scale']:g} | {cells} |{'' if holds else ' FAILS'}", holds


def check_families(options: argparse.Namespace) -> bool:
    """--preset fast in i8 against f32, in each family at its lowest and highest rate, from FER 1e-2 on."""
    print("| Code | Eb/N0 | Scale | " + " | ".join(f"+{step} dB" for step in FAMILY_STEPS_DB) + " |")
    print("|---|--:|--:|" + "--:|" * len(FAMILY_STEPS_DB))
    codes = [code for code in FAMILY_ENDS if re.search(options.only, code)]
    verdicts = []
    with ThreadPoolExecutor(8) as pool:  # which overlaps the starts and the kernels' builds
        for row, holds in pool.map(lambda code: compare_family_end(options, code), codes):
            print(row, flush=True)
            verdicts.append(holds)
    return all(verdicts)


def main() -> int:
    checks = {"curves": check_curves, "precision": check_precision, "families": check_families, "floor": check_floor}
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=" ".join(f"{name}: {check.__doc__}" for name, check in checks.items())
    )
    parser.add_argument("check", choices=checks)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--log", type=Path, help="append every simulated point to this file, as JSON lines")
    parser.add_argument("--only", default="", help="curves, precision, families: a pattern for the names to take")
    parser.add_argument("--errors", type=int, default=100, help="curves, precision: frame errors for each point")
    parser.add_argument("--min-fer", type=float, default=1e-5, help="curves: end at the first point below this")
    parser.add_argument("--seconds", type=float, default=600, help="curves: the most time for a point")
    parser.add_argument("--rule", default="nms", help="precision, floor")
    parser.add_argument("--precisions", nargs="+", default=["f16", "i8"], help="precision, floor")
    parser.add_argument("--ebn0", default="4", help="floor: the points")
    parser.add_argument("--frames", default="1e9", help="families, floor: frames for each point")
    options = parser.parse_args()
    return 0 if checks[options.check](options) else 1


if __name__ == "__main__":
    sys.exit(main())
