"""Decoding of batches of frames."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _core
from ._code import Code
from ._frames import Frames
from ._options import DecoderOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Decoded(NamedTuple):
    """Arrays of the input's kind: NumPy, or CUDA tensors of its framework."""

    bits: Any
    """uint8, (..., n). The message is `bits[..., code.information_positions]`."""
    converged: Any
    """bool, (...): whether the frame's bits satisfy every check."""
    iterations: Any
    """int32, (...)."""
    posteriors: Any
    """float32, (..., n), in LLR units; None unless `soft` was asked for."""


class Decoder:
    """A decoder that is set up once for many batches. The defaults are accurate sum-product.

    `code` is a Code, or anything that Code takes.
    """

    def __init__(
        self, code: object, *, device: str = "auto", threads: int = 0, **options: Unpack[DecoderOptions]
    ) -> None:
        self.code = Code(code)
        self._decoder = _core.Decoder(self.code._code, dict(options), device, threads)

    def decode(self, llrs: object, *, soft: bool = False) -> Decoded:
        """Decodes LLRs of shape (..., n), with 0 for a punctured bit.

        A contiguous float32 CUDA tensor (PyTorch, CuPy, JAX) is decoded where it lies, with no copy to the host.
        """
        n = self.code.n
        frames = Frames(llrs, "float32", n, "LLRs")
        bits, converged, iterations = frames.output("uint8", n), frames.output("bool"), frames.output("int32")
        posteriors = frames.output("float32", n) if soft else None
        if not frames.empty:
            self._decoder.decode(frames.data, bits, posteriors, iterations, converged)
        return Decoded(*map(frames.result, (bits, converged, iterations, posteriors)))


def decode(
    code: object,
    llrs: object,
    *,
    soft: bool = False,
    device: str = "auto",
    threads: int = 0,
    **options: Unpack[DecoderOptions],
) -> Decoded:
    """Decodes one batch; see Decoder."""
    return Decoder(code, device=device, threads=threads, **options).decode(llrs, soft=soft)
