"""A GIMPS work folder as the tests see it, written from the formats alone."""

import json
import math
import time
import zlib

REFERENCE = ("--device", "reference", "--threads", 1)
AID = "0123456789ABCDEF0123456789ABCDEF"
# Weeks of work for the reference back end; a single class takes it an hour.
LONG_JOB = "Factor=189503747,73,74\n"
# M458069 has these factors below 2^39, in classes 55, 60 and 132.
FACTORS = ["50387591", "54968281", "120930217"]


def checksum_of(result):
    program, system = result["program"], result["os"]
    fields = [
        result["exponent"],
        result["worktype"],
        ",".join(result.get("factors", [])),
        ",".join(result.get("known-factors", [])),
        result["bitlo"],
        result["bithi"],
    ]
    fields += [
        int(result["rangecomplete"]),
        "",
        "",
        program["name"],
        program["version"],
        program["kernel"],
    ]
    fields += [
        program.get("details", ""),
        system["os"],
        system["architecture"],
        result["timestamp"],
    ]
    return f"{zlib.crc32(';'.join(map(str, fields)).encode()):08X}"


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def results(folder, name="results.json.txt"):
    """The lines of results.json.txt, each checked for its checksum."""
    lines = json_lines(folder / name)
    for result in lines:
        assert result["checksum"] == {"version": 1, "checksum": checksum_of(result)}
    return lines


def outcomes(folder):
    return [(r["exponent"], r["bitlo"], r["bithi"], r.get("factors", [])) for r in results(folder)]


def primes(first, last):
    return [n for n in range(max(first, 2), last + 1) if all(n % d for d in range(2, math.isqrt(n) + 1))]


def brute_force(p, bits, form="mersenne"):
    """The prime factors below 2^bits, by testing every k."""
    wanted, size = (1, 2 ** min(p, 200) - 1) if form == "mersenne" else (-1, (2 ** min(p, 200) + 1) // 3)
    candidates = range(2 * p + 1, min(2**bits, size), 2 * p)
    return [str(q) for q in candidates if pow(2, p, q) == wanted % q and primes(q, q)]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def fill(folder, work, ini=None):
    folder.mkdir(exist_ok=True)
    (folder / "worktodo.txt").write_bytes(work.encode())
    if ini is not None:
        (folder / "mfaktc.ini").write_text(ini)


def read_until(stream, text):
    """Reads a running command's output up to a line with this text."""
    for line in stream:
        if text in line:
            return line
    raise AssertionError(f"the command ended without saying {text!r}")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
