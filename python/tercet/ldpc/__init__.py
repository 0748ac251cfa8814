"""LDPC codes: encoding, decoding and error-rate simulation.

An LLR is ln(P(bit = 0) / P(bit = 1)): positive means 0. Frames lie along the last axis of an array.
"""

from ._code import Code, codes
from ._decoder import Decoded, Decoder, decode
from ._options import DecoderOptions, SimulationOptions
from ._simulation import Record, simulate

__all__ = ["Code", "Decoded", "Decoder", "DecoderOptions", "Record", "SimulationOptions", "codes", "decode", "simulate"]
