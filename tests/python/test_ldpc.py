import pickle
import types

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import tercet
from tercet import ldpc
from tercet.ldpc._frames import Frames

HAMMING = np.array([[1, 1, 0, 1, 1, 0, 0], [1, 0, 1, 1, 0, 1, 0], [0, 1, 1, 1, 0, 0, 1]])


def noisy_frames(code, shape):
    random = np.random.default_rng(1)
    messages = random.integers(0, 2, (*shape, code.k), np.uint8)
    codewords = code.encode(messages)
    return messages, codewords, (2 * (1 - 2.0 * codewords + random.normal(0, 0.6, codewords.shape)) / 0.36)


def test_every_source_gives_the_same_code(tmp_path):
    path = tmp_path / "hamming.txt"
    np.savetxt(path, HAMMING, fmt="%d")
    sources = [HAMMING, HAMMING.astype(bool), HAMMING.tolist(), scipy.sparse.coo_matrix(HAMMING), path, str(path)]
    assert len({ldpc.Code(source).sha256 for source in sources}) == 1
    code = ldpc.Code(HAMMING, punctured=[6])
    assert (code.n, code.m, code.k, code.edges, list(code.punctured)) == (7, 3, 4, 12, [6])
    assert (code.to_sparse().toarray() == HAMMING).all()


def test_built_in_codes():
    assert len(ldpc.codes()) == 299
    assert ldpc.Code("10gbaset-2048-1723").k == 1723
    assert ldpc.Code.nr(1000, 2000).name == "nr-bg2-z104"


@pytest.mark.parametrize("source", [2 * HAMMING, HAMMING[0], scipy.sparse.csr_array(-HAMMING), None])
def test_what_is_no_code_is_refused(source):
    with pytest.raises(tercet.UsageError):
        ldpc.Code(source)


@pytest.mark.parametrize("options", [{}, {"preset": "fast"}, {"rule": "oms", "precision": "i8", "offset": 0.25}])
def test_batches_keep_their_shape_and_decode(options):
    code = ldpc.Code("wifi-648-1/2")
    messages, codewords, llrs = noisy_frames(code, (3, 11))
    assert not (code.to_sparse() @ codewords.reshape(-1, code.n).T % 2).any()
    assert ((llrs < 0) != codewords).any()
    decoded = ldpc.decode(code, llrs, soft=True, **options)
    assert (decoded.bits[..., code.information_positions] == messages).all()
    assert ((decoded.posteriors < 0) == codewords).all()
    assert decoded.converged.shape == decoded.iterations.shape == (3, 11)
    assert decoded.converged.all()
    assert decoded.iterations.min() >= 1


def test_no_frames():
    code = ldpc.Code(HAMMING)
    assert code.encode(np.empty((0, 4))).shape == ldpc.decode(code, np.empty((0, 7))).bits.shape == (0, 7)


def test_bad_frames_and_options_are_named():
    code = ldpc.Code(HAMMING)
    with pytest.raises(ValueError, match="0 or 1"):
        code.encode([256, 0, 0, 1])
    with pytest.raises(ValueError, match="7 values"):
        ldpc.decode(code, np.ones((7, 2)))
    with pytest.raises(tercet.InputError, match="NaN"):
        ldpc.decode(code, [1, -1, np.nan, 1, 1, 1, 1])
    with pytest.raises(TypeError, match="iteration"):
        ldpc.Decoder(code, iteration=5)
    with pytest.raises(tercet.UsageError, match="spa"):
        ldpc.Decoder(code, rule="guess")
    with pytest.warns(RuntimeWarning, match="negative"):
        ldpc.decode(code, np.ones((40, 7)))


def test_simulation_gives_records_for_pandas():
    seen = []
    records = ldpc.simulate("wifi-648-1/2", np.arange(0.5, 1.6, 0.5), errors=20, preset="fast", progress=seen.append)
    table = pd.DataFrame(records)
    assert list(table.ebn0_db) == [0.5, 1.0, 1.5]
    assert (table.frame_errors == 20).all()
    assert table.fer.is_monotonic_decreasing
    assert ((table.fer_low < table.fer) & (table.fer < table.fer_high)).all()
    assert seen[-1]["frames"] == records[-1]["frames"]


def test_other_links():
    (nr,) = ldpc.simulate("nr", esn0=-5, info_bits=100, sent_bits=300, modulation="16qam", frames=10)
    (erasures,) = ldpc.simulate(HAMMING, probability=0.01, channel="bec", frames=100)
    assert (nr["frame_errors"], erasures["frame_errors"], erasures["frames"]) == (10, 0, 100)


def test_an_nr_code_keeps_its_sizes():
    (point,) = ldpc.simulate(ldpc.Code.nr(1000, 2000), ebn0=1, frames=1)
    assert (point["info_bits"], point["sent_bits"]) == (1000, 2000)
    assert ldpc.Encoder(ldpc.Code.nr(100, 200), sent_bits=300).sent_bits == 300
    assert ldpc.decode(ldpc.Code.nr(100, 200), -np.ones(52 * 18)).bits.shape == (52 * 18,)


@pytest.mark.parametrize("dtype", [np.float64, np.int8])
def test_a_decoder_undoes_an_encoder(dtype):
    encoder = ldpc.Encoder("nr", info_bits=101, sent_bits=[160, 40], redundancy_versions=[0, 2], modulation="16qam")
    messages = np.random.default_rng(1).integers(0, 2, (2, 5, 101))
    llrs = (24.0 * encoder.encode(messages) - 12).astype(dtype)
    llrs[..., ::17] //= -3
    decoder = ldpc.Decoder(encoder, positive_means=1, input_scale=4, packed=True, preset="fast")
    for each in (decoder, pickle.loads(pickle.dumps(decoder))):
        decoded = each.decode(llrs, soft="fixed")
        assert (decoded.bits == np.packbits(messages, axis=-1)).all()
        assert decoded.posteriors.dtype == np.int8
        assert ((decoded.posteriors < 0) == messages).all()
    with pytest.raises(tercet.UsageError, match="i8"):
        ldpc.decode(encoder, llrs, soft="fixed")


def test_decoding_towards_a_syndrome():
    code = ldpc.Code("wifi-648-1/2")
    random = np.random.default_rng(1)
    keys = random.integers(0, 2, (4, code.n))
    llrs = 3 - 6 * (keys ^ (random.random(keys.shape) < 0.04))
    syndromes = keys @ code.to_sparse().T % 2
    assert (ldpc.decode(code, llrs, syndromes=syndromes).bits == keys).all()
    with pytest.raises(tercet.UsageError, match="each frame"):
        ldpc.decode(code, llrs, syndromes=syndromes[0])


def test_a_factor_for_each_iteration():
    (point,) = ldpc.simulate(HAMMING, 1, rule="nms", factor=np.array([0.5, 0.75, 0.75]), frames=1)
    assert point["factor"] == "0.5,0.75"


def test_an_exception_from_the_callback_stops_the_run():
    with pytest.raises(ZeroDivisionError):
        ldpc.simulate("wifi-648-1/2", 9, frames=10**15, device="cpu", progress=lambda record: 1 / 0)


@pytest.mark.parametrize("framework", ["torch", "cupy"])
def test_cuda_tensors_stay_on_the_card(framework):
    if "cuda:0" not in [device.id for device in tercet.devices()]:
        pytest.skip("no CUDA device")
    module = pytest.importorskip(framework)
    to_card = (lambda array: module.tensor(array, device="cuda")) if framework == "torch" else module.asarray
    code = ldpc.Code("wifi-648-1/2")
    messages, codewords, llrs = noisy_frames(code, (5, 200))
    assert code.encode(to_card(messages)).tolist() == codewords.tolist()
    on_card = to_card(llrs.astype(np.float32))
    decoded = ldpc.decode(code, on_card, soft=True)
    assert all(type(array) is type(on_card) and array.device == on_card.device for array in decoded)
    assert decoded.bits.tolist() == (decoded.posteriors < 0).tolist() == codewords.tolist()
    assert bool(decoded.converged.all())
    with pytest.raises(tercet.UsageError, match="float32"):
        ldpc.decode(code, to_card(llrs))
    encoder = ldpc.Encoder(code)
    assert encoder.encode(to_card(messages)).tolist() == codewords.tolist()
    assert ldpc.decode(encoder, to_card(llrs.astype(np.int8))).bits.tolist() == messages.tolist()


def test_a_tensor_on_a_second_card_is_exported_there():
    current = [0]

    class Switch:
        def __init__(self, index):
            self.index = index

        def __enter__(self):
            current.append(self.index)

        def __exit__(self, *_):
            current.pop()

    class Tensor:
        """As PyTorch's, on cuda:1."""

        dtype, ndim, shape = "float32", 1, (8,)

        def __array_namespace__(self):
            return types.SimpleNamespace(cuda=types.SimpleNamespace(device=Switch, Device=int | str))

        def __dlpack_device__(self):
            return 2, 1

        def __dlpack__(self, stream):
            return f"exported on {current[-1]}"

    assert Frames(Tensor(), "float32", 8, "LLRs").data == "exported on 1"
    assert current == [0]
