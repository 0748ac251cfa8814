#!/usr/bin/env python3
"""Measures and checks the standard links, and prints the tables of the manual. Exits 1 if a check fails."""

import argparse
import csv
import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[1]
TERCET = os.environ.get("TERCET", str(ROOT / "build" / "tercet"))
CURVES = Path(os.environ.get("TERCET_SHARED", ROOT.parent / "shared")) / "ldpc" / "links" / "curves"
LAYERED = ["--schedule", "layered", "--iterations", 50]
LARGEST_Z = 4.0

Record = dict[str, Any]
Item = TypeVar("Item")


def tercet(*arguments: object) -> list[Record]:
    command = [TERCET, "ldpc", *map(str, arguments), "--json"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def simulate(options: argparse.Namespace, *arguments: object) -> list[Record]:
    return tercet("sim", *arguments, "--quiet", "--device", options.device, "--threads", options.threads)


def table(
    options: argparse.Namespace, headings: str, row: Callable[[Item], list[Any]], items: Iterable[Item]
) -> list[list[Any]]:
    print(f"| {headings} |\n{'|---' * (headings.count('|') + 1)}|")
    rows = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for cells in pool.map(row, items):
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)
            rows.append(cells)
    return rows


def read_curve(name: str) -> list[dict[str, str]]:
    lines = (CURVES / name).read_text().splitlines()
    return list(csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t"))


def z_score(their_errors: float, their_frames: float, ours: Record) -> float:
    pooled = (their_errors + ours["frame_errors"]) / (their_frames + ours["frames"])
    spread = math.sqrt(pooled * (1 - pooled) * (1 / their_frames + 1 / ours["frames"]))
    return round(float(ours["fer"] - their_errors / their_frames) / spread, 1)


def mcs(options: argparse.Namespace) -> bool:
    """Es/N0 for 10% of transport blocks lost, for all of MCS table 2 on 52 resource blocks; also plots them."""
    options.folder.mkdir(parents=True)

    def row(index: int) -> list[Any]:
        link = ["nr-tb", "--mcs-table", 2, "--mcs", index, "--prbs", 52]
        (info,) = tercet("info", *link)
        efficiency = info["payload_bits"] / info["sent_symbols"]
        start = round(10 * math.log10(2**efficiency - 1) + 1.5, 1)
        search = ["--target-fer", 0.1, "--esn0", start, "-o", options.folder / f"{index:02}.json"]
        found = simulate(options, *link, "--schedule", "layered", "--iterations", 20, *search)[-1]
        margin = max(found["esn0_db"] - found["esn0_db_low"], found["esn0_db_high"] - found["esn0_db"])
        sizes = [info["modulation"], f"{1024 * info['target_rate']:g}", info["payload_bits"], info["blocks"]]
        return [index, *sizes, f"{found['esn0_db']:.2f}", round(margin, 3)]

    begun = time.monotonic()
    rows = table(options, "MCS | Modulation | Rate x 1024 | Payload | Blocks | Es/N0, dB | 95% margin", row, range(28))
    labels = [word for index in range(28) for word in ("--label", f"MCS {index}")]
    runs = sorted(map(str, options.folder.glob("*.json")))
    look = ["--show", "fer", "--no-capacity", "--y-min", "0.01", "--title", "5G NR, MCS table 2, 52 resource blocks"]
    subprocess.run([TERCET, "ldpc", "plot", *runs, *labels, *look, "-o", options.folder / "mcs.svg"], check=True)
    print(f"\n{time.monotonic() - begun:.1f} s in all")
    return all(cells[-1] <= 0.05 for cells in rows)


def thresholds(options: argparse.Namespace) -> bool:
    """1,000 frames of each normal DVB-S2 mode at the standard's threshold."""

    def row(name: str) -> list[Any]:
        esn0 = tercet("info", name)[0]["threshold_esn0_db"]
        (point,) = simulate(
            options,
            name,
            *LAYERED,
            "--layer-order",
            options.layer_order,
            "--esn0",
            esn0,
            "--frames",
            1000,
            "--errors",
            0,
        )
        return [name, esn0, f"{point['mean_iterations']:.1f}", point["block_errors"], point["frame_errors"]]

    names = [link["name"] for link in tercet("list", "--links", "dvbs2-") if link["sent_bits"] == 64800]
    rows = table(options, "Mode | Es/N0, dB | Iterations | Wrong before BCH | Lost", row, names)
    return not any(cells[-1] for cells in rows)


def dvb_curves(options: argparse.Namespace) -> bool:
    """AFF3CT's five short-frame links."""

    def row(known: dict[str, str]) -> list[Any]:
        limits = ["--ebn0", known["ebn0_db"], "--frames", known["frames"], "--errors", 0, "--seconds", options.seconds]
        (point,) = simulate(options, known["mode"], *LAYERED, "--layer-order", options.layer_order, *limits)
        counts = [f"{known['frame_errors']}/{known['frames']}", f"{point['frame_errors']}/{point['frames']}"]
        return [
            known["mode"],
            known["ebn0_db"],
            *counts,
            z_score(int(known["frame_errors"]), int(known["frames"]), point),
        ]

    rows = table(options, "Mode | Eb/N0, dB | AFF3CT | Tercet | z", row, read_curve("dvbs2-short-links.tsv"))
    return all(abs(cells[-1]) < LARGEST_Z for cells in rows)


def nr_curves(options: argparse.Namespace) -> bool:
    """Sionna's tables of single code blocks, as transport blocks whose CRC stands in for their last 16 bits."""
    codes: dict[tuple[str, ...], list[dict[str, str]]] = {}
    for known in read_curve("nr-code-block-bler.tsv"):
        codes.setdefault((known["qm"], known["k"], known["e"], known["graph"]), []).append(known)

    def row(code: tuple[str, ...]) -> list[Any]:
        qm, k, e, graph = map(int, code)
        sizes = ["--payload-bits", k - 16, "--sent-bits", e, "--target-rate", 0.9 if graph == 1 else 0.2]
        sizes += ["--modulation", "qpsk" if qm == 2 else f"{2**qm}qam"]
        limits = ["--esn0", ",".join(known["esn0_db"] for known in codes[code]), "--frames", 1000, "--errors", 0]
        points = simulate(options, "nr-tb", *sizes, "--iterations", 20, "--no-early-stop", *limits)
        # Their counts are not published; 300 frames is the least that the values suggest.
        scores = [
            z_score(
                300 * float(known["bler"]),
                300,
                point | {"frame_errors": point["block_errors"], "fer": point["block_error_rate"]},
            )
            for known, point in zip(codes[code], points, strict=True)
        ]
        return [qm, k, e, len(points), max(scores, key=abs)]

    rows = table(options, "Qm | k | E | Points | Worst z", row, list(codes)[:: options.every])
    return all(abs(cells[-1]) < LARGEST_Z for cells in rows)


def speed(options: argparse.Namespace) -> bool:
    """Codewords a second of each link, beside its code, decoder and modulation alone."""
    cases = [
        ("nr-tb --mcs 16 --prbs 52", 9.5),
        ("nr-tb --mcs 16 --prbs 52 --harq 0,2,3,1 --rnti 1", 9.5),
        ("nr-tb --mcs 4 --prbs 4", 0.5),
        ("nr-tb --mcs 27 --mcs-table 2 --prbs 273 --layers 4", 26),
        ("dvbs2-qpsk-9/10", 7),
        ("dvbs2-8psk-2/3", 7.6),
        ("wifi-ht --mcs 7 --bytes 1500", 19),
        ("ccsds-c2-8160", 3.6),
    ]

    def rate(esn0: float, *code: object) -> float:
        limits = ["--errors", 0, "--seconds", options.seconds, "--preset", "fast"]
        point = simulate(options, *code, "--esn0", f"{esn0 + 0.01},{esn0}", *limits)[1]  # The first one warms up.
        return float(sum(point["iteration_histogram"]) / point["seconds"])

    def row(case: tuple[str, float]) -> list[Any]:
        link, esn0 = case[0].split(), case[1]
        (info,) = tercet("info", *link)
        alone = [info["code"], "--modulation", info["modulation"]]
        if link[0] == "nr-tb":
            alone += ["--info-bits", info["block_bits"], "--sent-bits", info["block_sent_bits"]]
        elif link[0].startswith("dvb"):
            alone += ["--interleave", "on"]
        whole, plain = rate(esn0, *link), rate(esn0, *alone)
        payload = whole * info["payload_bits"] / info["blocks"]
        return [f"`{case[0]}`", esn0, f"{payload / 1e6:.0f}", f"{whole:.0f}", f"{plain:.0f}", round(whole / plain, 2)]

    rows = table(
        options, "Link | Es/N0, dB | Mbit/s | Codewords/s | The code alone | Ratio", row, cases[:: options.every]
    )
    return all(cells[-1] >= 0.7 for cells in rows)


def main() -> int:
    tasks = {task.__name__.replace("_", "-"): task for task in (mcs, thresholds, dvb_curves, nr_curves, speed)}
    listing = "\n".join(f"{name}: {task.__doc__}" for name, task in tasks.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1, help="simulations side by side")
    parser.add_argument("--seconds", type=float, default=2, help="speed, dvb-curves: for each point")
    parser.add_argument("--every", type=int, default=1, help="speed, nr-curves: take only every so many cases")
    parser.add_argument("--layer-order", default="grouped", help="thresholds, dvb-curves")
    parser.add_argument("--folder", type=Path, default=Path("mcs"), help="mcs: a new one, for the results and the plot")
    options = parser.parse_args()
    return 0 if tasks[options.task](options) else 1


if __name__ == "__main__":
    sys.exit(main())
