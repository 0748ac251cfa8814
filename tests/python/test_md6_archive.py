import os
import random

import numpy as np
import pytest

import tercet


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_batches():
    messages = [b"", bytearray(b"abc"), np.arange(600.0).reshape(20, 30), bytes(3_000_000)]
    assert tercet.md6_batch(iter(messages), key=b"k") == [tercet.md6(m, key=b"k").hexdigest() for m in messages]
    assert tercet.md6_batch([]) == []
    with pytest.raises(TypeError):
        tercet.md6_batch(["text"])


def test_many_files(tmp_path):
    (tmp_path / "-").write_bytes(b"abc")
    first, absent, last = tercet.md6_files(["-", b"\xff", tmp_path / "-"], digest_bits=13)
    assert first == last == "7928"
    assert isinstance(absent, FileNotFoundError)


def test_lists(tmp_path):
    odd = os.fsdecode(b"d/\xff")
    (tmp_path / "d").mkdir()
    for name in ["d/a", "d/b", "d/c.tmp", odd]:
        (tmp_path / name).write_bytes(os.fsencode(name))
    assert tercet.md6_write_list("list", "d", exclude="*.tmp", tag=True, key=b"k").added == 3
    assert tercet.md6_check("list", key=b"k").ok == 3
    assert tercet.md6_check("list").rejected == 3

    (tmp_path / "d/a").write_bytes(b"changed")
    (tmp_path / odd).rename("d/z")
    report = tercet.md6_audit("list", ["d"], key=b"k")
    assert not report
    assert [finding[:3] for finding in report.findings] == [
        ("d/a", "changed", ""),
        ("d/z", "moved", odd),
        ("d/c.tmp", "added", ""),
    ]
    assert tercet.md6_update("list", "d", key=b"k", replace_changed=True).changed == 1
    os.chdir("/")
    assert tercet.md6_audit(tmp_path / "list", "d", key=b"k", directory=tmp_path).ok == 4
    with pytest.raises(TypeError, match="strickt"):
        tercet.md6_check("list", strickt=True)


def test_a_weak_list_warns(tmp_path):
    (tmp_path / "a").write_bytes(b"abc")
    tercet.md6_write_list("list", "a", digest_bits=8)
    with pytest.warns(RuntimeWarning, match="too weak"):
        assert tercet.md6_check("list")
    assert not tercet.md6_check("list", strict=True)


def test_trees_and_proofs(tmp_path):
    data = random.Random(1).randbytes(100_000)
    (tmp_path / "file").write_bytes(data)
    digest = tercet.md6_write_tree("file", "tree", group_size=8192, digest_bits=512)
    assert digest == tercet.md6(data, digest_bits=512).hexdigest()

    proof = tercet.md6_prove("file", 70_000, 99, tree="tree", digest_bits=512)
    assert tercet.md6_verify_proof(bytearray(proof), digest, 70_000, 99) == data[70_000:70_099]
    with pytest.raises(tercet.InputError):
        tercet.md6_verify_proof(proof[:-1], digest, 70_000, 99)
    with pytest.raises(tercet.UsageError, match="offset"):
        tercet.md6_prove("file", -1, 1)

    (tmp_path / "file").write_bytes(data[:9000] + bytes(9) + data[9009:])
    assert tercet.md6_locate("file", "tree", digest) == [tercet.Md6Damage(8192, 8192, "changed")]
