import array
import concurrent.futures
import hashlib
import hmac
import random

import numpy as np
import pytest

import tercet

ABC = "230637d4e6845cf0d092b558e87625f03881dd53a7439da34cf3b94ed0d8b2c5"
PATTERN = bytes.fromhex("11223344556677") * 200


def test_behaves_like_a_hashlib_object():
    hasher = tercet.md6(b"a")
    twin = hasher.copy()
    hasher.update(bytearray(b"b"))
    hasher.digest()
    hasher.update(memoryview(b"c"))
    assert hasher.hexdigest() == hasher.digest().hex() == ABC
    assert twin.hexdigest() == tercet.md6(b"a").hexdigest() != ABC
    assert (hasher.name, hasher.digest_size, hasher.block_size) == ("md6-256", 32, 512)
    assert len(hmac.new(b"key", b"abc", tercet.md6).digest()) == 32


def test_parameters_give_the_reports_examples():
    keyed = tercet.md6(PATTERN[:600], digest_bits=224, rounds=5, key=b"abcde12345")
    assert keyed.hexdigest() == "894cf0598ad3288ed4bb5ac5df23eba0ac388a11b7ed2e3dd5ec5131"
    assert tercet.md6(PATTERN[:800], levels=0).hexdigest().startswith("4e78ab5ec8926a3d")
    assert tercet.md6(b"abc", digest_bits=13).digest() == b"\x79\x28"


def test_any_contiguous_buffer_is_its_bytes():
    for data in (np.arange(600.0).reshape(20, 30), array.array("i", range(99)), np.empty((0, 3))):
        assert tercet.md6(data).digest() == tercet.md6(data.tobytes()).digest()


@pytest.mark.skipif(not hasattr(hashlib, "file_digest"), reason="needs Python 3.11")
def test_files(tmp_path):
    data = random.Random(1).randbytes(3_000_001)
    path = tmp_path / "data"
    path.write_bytes(data)
    with path.open("rb") as file:
        assert (
            hashlib.file_digest(file, tercet.md6).hexdigest() == tercet.md6_file(path) == tercet.md6(data).hexdigest()
        )
    with pytest.raises(FileNotFoundError, match="absent"):
        tercet.md6_file(tmp_path / "absent")


def test_threads_may_share_an_object():
    hasher = tercet.md6()
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(hasher.update, [PATTERN * 20] * 64))
    assert hasher.digest() == tercet.md6(PATTERN * 20 * 64).digest()


@pytest.mark.parametrize("options", [{"digest_bits": 513}, {"key": bytes(65)}, {"device": "abacus"}, {"threads": -1}])
def test_bad_options_are_value_errors(options):
    with pytest.raises(tercet.UsageError) as caught:
        tercet.md6(**options)
    assert isinstance(caught.value, ValueError)


def test_text_is_refused():
    with pytest.raises(TypeError, match="encoded"):
        tercet.md6("abc")
