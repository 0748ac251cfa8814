#!/usr/bin/env python3
"""Checks `tercet ldpc floor` against counted error rates and bounds, and prints the tables of docs/validation.md.

Exits 1 if a check fails. Arguments that it does not know, such as --device, go to the command.
"""

import argparse
import csv
import json
import math
import re
import statistics
import subprocess
import sys
from dataclasses import dataclass

from ldpc_validation import SHARED, TERCET, Record, print_heading, print_row

FLOORS = SHARED / "ldpc" / "floors"
WIFI = "wifi-648-1/2 --rule oms --schedule layered --layer-order grouped --iterations 20 --precision f32"


@dataclass
class Counted:
    name: str
    arguments: list[object]
    frames: int
    errors: int
    undetected: int

    def limits(self) -> tuple[float, float]:
        """Of 95%, by the square root of a Poisson count."""
        return (math.sqrt(self.errors) - 0.98) ** 2 / self.frames, (
            math.sqrt(self.errors + 1) + 0.98
        ) ** 2 / self.frames


def counted_rows(pattern: str) -> list[Counted]:
    lines = [line for line in (FLOORS / "brute-force.tsv").read_text().splitlines() if not line.startswith("#")]
    rows = []
    for row in csv.DictReader(lines, delimiter="\t"):
        code = FLOORS / row["code"] if row["code"].endswith(".alist") else row["code"]
        arguments: list[object] = [code, *row["decoder"].split(), "--ebn0", row["ebn0_db"]]
        counts = (int(row[name]) for name in ("frames", "frame_errors", "undetected_errors"))
        rows.append(Counted(f"`{row['code']}`, {row['ebn0_db']} dB", arguments, *counts))
    return [row for row in rows if re.search(pattern, row.name)]


def estimate(*arguments: object) -> list[Record]:
    command = [TERCET, "ldpc", "floor", *map(str, arguments), "--json", "--quiet"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def cells_of(point: Record) -> tuple[str, ...]:
    low, high = point["fer_low"], point["fer_high"]
    interval = f"{low:.2e} to {high:.2e}" if high else f"at least {low:.2e}"
    covered = point["covered_fer"] / (point["fer"] or 1)
    return f"{point['fer']:.2e}", interval, f"{covered:.0%}", str(point["runs"]), f"{point['seconds']:.0f} s"


def check_counted(options: argparse.Namespace, given: list[str]) -> bool:
    """Each counted rate is met within the two intervals, and at most one by a mere lower bound."""
    print_heading("Code", "Counted", "Errors", "Estimate", "95% interval", "Covered", "Runs", "Time")
    missed = bounds = 0
    for row in counted_rows(options.only):
        (point,) = estimate(*row.arguments, "--accuracy", options.accuracy, "--seconds", options.seconds, *given)
        low, high = row.limits()
        missed += point["fer_low"] > high or (point["fer_high"] or 1) < low
        bounds += point["fer_high"] is None
        print_row(row.name, f"{row.errors / row.frames:.2e}", row.errors, *cells_of(point))
    return missed == 0 and bounds <= 1


def holds(point: Record, field: str, errors: int, frames: int) -> bool:
    """Whether the estimate's interval holds a count, the margin of the count being added in squares."""
    if point["fer_high"] is None:
        return False
    gap = errors / frames - point[field]
    margin = point[f"{field}_high" if gap > 0 else f"{field}_low"] - point[field]
    return bool(abs(gap) <= math.hypot(margin, 1.96 * math.sqrt(max(errors, 1)) / frames))


def check_coverage(options: argparse.Namespace, given: list[str]) -> bool:
    """85% of the seeds' intervals hold a rate that rests on over 1000 errors, and their mean is not biased.

    The undetected part rests on fewer errors. All the seeds share that count's own error, so only their mean is judged.
    """
    undetected_columns = ("Undetected held", "Undetected: expected; counted")
    print_heading(
        "Code", "Seeds", "At least", "Held", "Without the count's margin", "Mean / counted", *undetected_columns
    )
    passes = True
    for row in (row for row in counted_rows(options.only) if row.errors > 1000):
        stop = ("--accuracy", options.accuracy, "--seconds", options.seconds)
        points = [estimate(*row.arguments, *stop, "--seed", seed + 1, *given)[0] for seed in range(options.seeds)]
        rate = row.errors / row.frames
        bounds = sum(point["fer_high"] is None for point in points)
        held = sum(holds(point, "fer", row.errors, row.frames) for point in points)
        strictly = sum(point["fer_low"] <= rate <= (point["fer_high"] or 0) for point in points)
        undetected = sum(holds(point, "undetected_fer", row.undetected, row.frames) for point in points)
        ratios = [point["fer"] / rate for point in points]
        error = math.sqrt(statistics.variance(ratios) / len(ratios) + 1 / row.errors)
        mean = statistics.mean(ratios)
        expected = statistics.mean(point["undetected_fer"] for point in points) * row.frames
        cells = (f"{mean:.3f} ± {error:.3f}", undetected, f"{expected:.0f}; {row.undetected}")
        print_row(row.name, len(points), bounds, held, strictly, *cells)
        passes = passes and held >= 0.85 * len(points) and abs(mean - 1) <= 3 * error
        passes = passes and abs(expected - row.undetected) <= 3 * math.sqrt(max(expected, 1))
    return passes


def check_depth(options: argparse.Namespace, given: list[str]) -> bool:
    """wifi-648-1/2 from 4 to 7 dB stays above what its 27 words of weight 15 alone cost any decoder."""
    print_heading("Eb/N0", "Bound", "Estimate", "95% interval", "Covered", "Runs", "Time")
    passes = True
    stop = ("--accuracy", options.accuracy, "--seconds", options.seconds)
    for point in estimate(*WIFI.split(), "--ebn0", "4:7:1", *stop, *given):
        bound = 27 * math.erfc(math.sqrt(7.5 * 10 ** (point["ebn0_db"] / 10))) / 2
        print_row(f"{point['ebn0_db']:g} dB", f"{bound:.1e}", *cells_of(point))
        passes = passes and point["fer_low"] > bound
    return passes


def main() -> int:
    checks = {"counted": check_counted, "coverage": check_coverage, "depth": check_depth}
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=" ".join(f"{name}: {check.__doc__}" for name, check in checks.items()),
        allow_abbrev=False,
    )
    parser.add_argument("check", choices=checks)
    parser.add_argument("--only", default="", help="counted, coverage: a pattern for the rows to take")
    parser.add_argument("--accuracy", type=float, default=0.3)
    parser.add_argument("--seconds", type=float, default=300, help="the most time for a point")
    parser.add_argument("--seeds", type=int, default=40, help="coverage")
    options, given = parser.parse_known_args()
    return 0 if checks[options.check](options, given) else 1


if __name__ == "__main__":
    sys.exit(main())
