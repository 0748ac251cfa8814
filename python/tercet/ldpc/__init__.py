"""LDPC codes: encoding, decoding and error-rate simulation.

An LLR is ln(P(bit = 0) / P(bit = 1)): positive means 0. Frames lie along the last axis of an array.
"""

from ._code import Code, GraphSummary, codes
from ._decoder import Decoded, Decoder, Encoder, decode
from ._floor import Floor, FloorClass, estimate_floor
from ._link import DecodedFrames, Link, LinkDecoder, SoftBuffer, links
from ._options import DecoderOptions, FloorOptions, FrameLayout, LinkOptions, SimulationOptions, StandardOptions
from ._results import FailedFrame, Record, Results, merge, plot
from ._sets import SetClass, SetOrbit, Sets, find_sets, odd_checks, set_svg, shift_set
from ._simulation import Replay, Threshold, find_threshold, replay, simulate

__all__ = [
    "Code",
    "Decoded",
    "DecodedFrames",
    "Decoder",
    "DecoderOptions",
    "Encoder",
    "FailedFrame",
    "Floor",
    "FloorClass",
    "FloorOptions",
    "FrameLayout",
    "GraphSummary",
    "Link",
    "LinkDecoder",
    "LinkOptions",
    "Record",
    "Replay",
    "Results",
    "SetClass",
    "SetOrbit",
    "Sets",
    "SimulationOptions",
    "SoftBuffer",
    "StandardOptions",
    "Threshold",
    "codes",
    "decode",
    "estimate_floor",
    "find_sets",
    "find_threshold",
    "links",
    "merge",
    "odd_checks",
    "plot",
    "replay",
    "set_svg",
    "shift_set",
    "simulate",
]
