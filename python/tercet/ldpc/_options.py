"""The keyword arguments of decoding and simulation. They mean what the command's options of the same names mean."""

import os
from collections.abc import Sequence
from typing import Literal, TypedDict

Modulation = Literal[
    "bpsk",
    "pi2bpsk",
    "qpsk",
    "8psk",
    "8apsk",
    "16apsk",
    "32apsk",
    "64apsk",
    "128apsk",
    "256apsk",
    "16qam",
    "64qam",
    "256qam",
    "1024qam",
]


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

    modulation: Modulation
    info_bits: int
    sent_bits: int | Sequence[int]
    punctured: Sequence[int]
    redundancy_versions: Sequence[int]
    buffer_bits: int
    interleave: bool


class StandardOptions(LinkOptions, total=False):
    """The parameters of a Link. A rate may be text, such as "517/1024"."""

    mcs: int
    mcs_table: int
    prbs: int
    symbols: int
    overhead: int
    tb_scaling: float
    payload_bits: int
    target_rate: float | str
    layers: int
    lbrm_bits: int
    rnti: int
    scrambling_id: int
    codeword_index: int
    harq: Sequence[int]
    bytes: int
    bandwidth: int
    streams: int
    symbol_bits: int
    code_rate: float | str
    stbc: bool
    scrambler_seed: int


class FrameLayout(TypedDict, total=False):
    """How a Decoder's frames lie in their arrays."""

    packed: bool
    codeword_input: bool
    codeword_output: bool
    positive_means: Literal[0, 1]
    input_scale: float


class ReceiverOptions(DecoderOptions, LinkOptions, FrameLayout, total=False):
    """All that a Decoder takes."""


class _ChannelOptions(TypedDict, total=False):
    demapper: Literal["exact", "max-log"]
    channel: Literal["awgn", "rayleigh", "bsc", "bec"]
    fading_block: int
    seconds: float
    seed: int
    zero_word: bool
    output: str | os.PathLike[str]


class SimulationOptions(DecoderOptions, StandardOptions, _ChannelOptions, total=False):
    errors: int
    frames: int
    min_fer: float
    min_ber: float


class FloorOptions(DecoderOptions, LinkOptions, _ChannelOptions, total=False):
    accuracy: float
    runs: int
    population: int
