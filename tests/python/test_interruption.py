"""A timer thread sends SIGINT during each long call, which it can do only if the call has released the GIL."""

import mmap
import signal
import threading

import numpy as np
import pytest

import tercet


def interrupt(call):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.2, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT))
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.join()
        signal.signal(signal.SIGINT, previous)


def test_factoring():
    interrupt(lambda: tercet.mersenne.factor(189503747, 80, 81, device="cpu"))


def test_simulation():
    interrupt(lambda: tercet.ldpc.simulate("wifi-648-1/2", 9, frames=10**15, device="cpu"))


def test_a_search_for_sets():
    interrupt(lambda: tercet.ldpc.find_sets("wifi-648-1/2", max_size=100))


def test_hashing():
    interrupt(lambda: tercet.md6_file("/dev/zero", device="cpu"))
    zeros = mmap.mmap(-1, 1 << 40, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ)
    interrupt(lambda: tercet.md6(zeros, device="cpu", rounds=1))


def test_a_decoder_works_afterwards():
    decoder = tercet.ldpc.Decoder("wifi-648-1/2", iterations=10000, device="cpu")
    interrupt(lambda: decoder.decode(np.random.default_rng(1).normal(size=(20000, 648))))
    assert decoder.decode(np.where(np.arange(648) == 5, -1.0, 3.0)).converged
