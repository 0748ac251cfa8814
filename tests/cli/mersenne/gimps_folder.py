"""A GIMPS work folder as the tests see it, written from the formats alone."""

import json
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
        "TF",
        ",".join(result.get("factors", [])),
        "",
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


def results(folder):
    """The lines of results.json.txt, each checked for its checksum."""
    lines = json_lines(folder / "results.json.txt")
    for result in lines:
        assert result["checksum"] == {"version": 1, "checksum": checksum_of(result)}
    return lines


def outcomes(folder):
    return [(r["exponent"], r["bitlo"], r["bithi"], r.get("factors", [])) for r in results(folder)]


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
