"""The keyword arguments of decoding and simulation. They mean what the command's options of the same names mean."""

import os
from collections.abc import Sequence
from typing import Literal, TypedDict


class DecoderOptions(TypedDict, total=False):
    preset: Literal["accurate", "fast"]
    rule: str
    schedule: Literal["flooding", "layered"]
    layer_order: Literal["natural", "grouped"]
    precision: Literal["f32", "f16", "i8", "fastest"]
    layout: Literal["tuned", "node", "edge"]
    iterations: int
    early_stop: bool
    factor: float | Sequence[float]
    offset: float | Sequence[float]
    clip: float
    llr_bits: int
    message_bits: int
    llr_scale: float


class LinkOptions(TypedDict, total=False):
    """Which bits are sent, and in which order."""

    modulation: Literal["bpsk", "qpsk", "8psk", "16apsk", "32apsk", "16qam", "64qam", "256qam", "1024qam"]
    info_bits: int
    sent_bits: int | Sequence[int]
    punctured: Sequence[int]
    redundancy_versions: Sequence[int]
    buffer_bits: int
    interleave: bool


class FrameLayout(TypedDict, total=False):
    """How a Decoder's frames lie in their arrays."""

    packed: bool
    codeword_input: bool
    codeword_output: bool
    positive_means: Literal[0, 1]
    input_scale: float


class ReceiverOptions(DecoderOptions, LinkOptions, FrameLayout, total=False):
    """All that a Decoder takes."""


class SimulationOptions(DecoderOptions, LinkOptions, total=False):
    demapper: Literal["exact", "max-log"]
    channel: Literal["awgn", "rayleigh", "bsc", "bec"]
    fading_block: int
    errors: int
    frames: int
    seconds: float
    min_fer: float
    min_ber: float
    seed: int
    zero_word: bool
    output: str | os.PathLike[str]
