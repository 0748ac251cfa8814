"""Seeded mixtures of code, decoder, layout and batch, such as no one would write down."""

import numpy as np
import pytest

from tercet import ldpc

pytestmark = pytest.mark.filterwarnings("ignore:.*LLR:RuntimeWarning")

SCHEDULES = [{"schedule": "flooding"}, {"schedule": "layered"}, {"schedule": "layered", "layer_order": "grouped"}]
SHORT_CODES = [name for name in ldpc.codes() if name.startswith(("wifi-648", "wimax-576", "ccsds-tc"))]


def pick(random, *values):
    return values[random.integers(len(values))]


def some_code(random):
    kind = pick(random, "standard", "nr", "irregular", "generator")
    if kind == "standard":
        return ldpc.Code(pick(random, *SHORT_CODES))
    if kind == "nr":
        return ldpc.Code(f"nr-bg{pick(random, 1, 2)}-z{pick(random, 2, 5, 9, 16, 36)}")
    if kind == "irregular":
        n = random.integers(4, 300)
        return ldpc.Code(random.random((random.integers(1, n), n)) < pick(random, 3, 8, 60) / n)
    k = pick(random, 8, 40)
    parities = k * pick(random, 2, 30)
    return ldpc.Code(np.hstack([random.random((parities, k)) < 3 / k, np.eye(parities, dtype=bool)]))


def some_llrs(random, length):
    deviation = random.uniform(0.3, 1.2, (pick(random, 1, 3, 70), 1))
    llrs = 2 * random.normal(1, deviation, (len(deviation), length)) / deviation**2
    return pick(random, np.float32(llrs), np.rint(llrs).clip(-128, 127).astype(np.int8))


@pytest.mark.parametrize("seed", range(4))
def test_exact_decoders_give_the_references_outputs(seed):
    random = np.random.default_rng(seed)
    for _ in range(30):
        code = some_code(random)
        options = pick(random, *SCHEDULES) | {
            "rule": pick(random, "ms", "nms", "oms", "scms"),
            "precision": pick(random, "i8", "f32"),
            "iterations": pick(random, 1, 3, 8),
            "early_stop": pick(random, True, False),
            "packed": pick(random, True, False),
            "positive_means": pick(random, 0, 1),
        }
        llrs = some_llrs(random, code.n)
        made = ldpc.decode(code, llrs, soft=True, device="cpu", **options)
        known = ldpc.decode(code, llrs[-2:], soft=True, device="reference", **options)
        for ours, theirs in zip(made, known, strict=True):
            np.testing.assert_array_equal(ours[-2:], theirs, err_msg=f"{code} {options}")


@pytest.mark.parametrize("seed", range(4))
def test_decoders_that_round_pass_their_proof_and_keep_a_clean_word(seed):
    random = np.random.default_rng(seed)
    for _ in range(30):
        code = some_code(random)
        rule, precision = pick(random, ("spa", "f32"), ("spa", "f32"), ("amin", "f32"), ("scms", "f16"))
        word = code.encode(random.integers(0, 2, code.k, np.uint8))
        made = ldpc.decode(
            code, 4 - 8.0 * word, rule=rule, precision=precision, device="cpu", **pick(random, *SCHEDULES)
        )
        assert made.converged and np.array_equal(made.bits, word), f"{code} {rule}"
