import pickle

import numpy as np
import pytest

import tercet
from tercet import ldpc


def through_noise(link, payloads, n0, seed):
    symbols = link.modulate(link.encode(payloads))
    noise = np.random.default_rng(seed).standard_normal((*symbols.shape, 2)) @ [1, 1j]
    return link.demap(symbols + noise * np.sqrt(n0 / 2), n0)


def test_a_soft_buffer_combines_transmissions():
    link = ldpc.Link("nr-tb", mcs=16, prbs=4, rnti=17)
    payloads = np.random.default_rng(1).integers(0, 2, (2, 3, link.payload_bits))
    decoder, buffer = ldpc.LinkDecoder(link, device="cpu"), ldpc.SoftBuffer(link, (2, 3))
    buffer.add(through_noise(link, payloads, 0.25, 1))
    assert not decoder.decode(buffer).passed.any()
    again = link.retransmission(2, modulation="qpsk")
    buffer.add(through_noise(again, payloads, 0.25, 2), again)
    decoded = decoder.decode(buffer)
    assert decoded.passed.all()
    assert np.array_equal(decoded.payloads, payloads)
    assert buffer.values.shape == (2, 3, 1, 50 * link.info["lifting_size"])
    buffer.clear(-1)
    assert decoder.decode(buffer).passed.tolist() == [[True] * 3, [True, True, False]]
    with pytest.raises(tercet.UsageError, match="cannot be combined"):
        ldpc.SoftBuffer(ldpc.Link("nr-tb", mcs=15, prbs=4), (2, 3)).add(np.zeros((2, 3, link.sent_bits)), link)


def test_links_and_decoders_pickle():
    link = ldpc.Link("wifi-ht", bytes=40, symbol_bits=208, code_rate="3/4", modulation="16qam", stbc=True)
    decoder = pickle.loads(pickle.dumps(ldpc.LinkDecoder(link, device="cpu", preset="fast")))
    assert decoder.link.info == link.info
    payload = np.ones(link.payload_bits)
    assert np.array_equal(decoder.decode(through_noise(link, payload, 0.06, 1)).payloads, payload)
    assert decoder.decode(np.zeros((0, link.sent_bits))).passed.shape == (0,)


def test_a_link_or_its_name_simulates():
    options = {"mcs": 10, "prbs": 2, "harq": [0, 2]}
    run = {"esn0": 0, "frames": 50, "errors": 0, "device": "cpu"}
    (by_name,) = ldpc.simulate("nr-tb", **options, **run)
    (by_link,) = ldpc.simulate(ldpc.Link("nr-tb", **options), **run)
    assert by_name["frame_errors_after"] == by_link["frame_errors_after"]
    assert by_name["mean_transmissions"] == 2
    assert "dvbs2-8psk-3/5" in ldpc.links()
    with pytest.raises(tercet.UsageError, match="a code alone"):
        ldpc.simulate("wifi-648-1/2", mcs=1, **run)
