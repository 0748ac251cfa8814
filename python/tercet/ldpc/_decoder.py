"""Encoding and decoding of batches of frames."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .. import _core
from ._code import Code, with_link
from ._frames import Frames
from ._options import FrameLayout, LinkOptions, ReceiverOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Encoder:
    """From K information bits to the E bits that a link sends: `info_bits` and `sent_bits`.

    `code` is a Code, anything that Code takes, or "nr" with `info_bits` and `sent_bits`. With `packed`, bits are eight
    to a byte on both sides, as `numpy.packbits` makes them along the last axis.
    """

    def __init__(self, code: object, *, packed: bool = False, **link: Unpack[LinkOptions]) -> None:
        self.code, self._link = with_link(code, link)
        self._packed = packed
        self._encoder = _core.Encoder.make(self.code._code, dict(self._link), {"packed": packed})
        self.info_bits = self._encoder.input_length()
        self.sent_bits = self._encoder.output_length()

    def encode(self, messages: object) -> Any:  # noqa: ANN401
        """uint8 of shape (..., E), for messages of shape (..., K). A CUDA tensor is encoded where it lies."""
        frames = Frames(messages, "uint8", self.info_bits, "messages", packed=self._packed)
        sent = frames.output("uint8", _bytes_of(self.sent_bits, self._packed))
        if not frames.empty:
            self._encoder.encode(frames.data, sent)
        return frames.result(sent)

    def __reduce__(self) -> tuple[Any, ...]:
        return _made, (type(self), self.code, self._link | {"packed": self._packed})


class Decoded(NamedTuple):
    """Arrays of the input's kind: NumPy, or CUDA tensors of its framework."""

    bits: Any
    """uint8: (..., K) for a link. Otherwise (..., n), and the message is `bits[..., code.information_positions]`."""
    converged: Any
    """bool, (...): whether the frame's bits satisfy every check, and enough of its LLRs were not 0 to tell."""
    iterations: Any
    """int32, (...)."""
    posteriors: Any
    """One for each bit: float32 in LLR units, or the decoder's own int8. None unless `soft` was asked for."""


class Decoder:
    """A decoder that is set up once for many batches. The defaults are accurate sum-product.

    For a Code, or anything that Code takes, it turns n LLRs into n bits. For an Encoder, or with any of an Encoder's
    link options, it undoes that link: the E LLRs of the bits sent become the K information bits.
    """

    def __init__(
        self, code: object, *, device: str = "auto", threads: int = 0, **options: Unpack[ReceiverOptions]
    ) -> None:
        self._arguments = (code if isinstance(code, Encoder) else None, dict(options, device=device, threads=threads))
        rest: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        given = {name: rest.pop(name) for name in LinkOptions.__annotations__ if name in rest}
        layout = {name: rest.pop(name) for name in FrameLayout.__annotations__ if name in rest}
        link: dict[str, Any] | None
        if isinstance(code, Encoder):
            self.code, link = code.code, code._link | given
        elif given:
            self.code, link = with_link(code, given)
        else:
            self.code, link = Code(code), {} if layout else None
            layout = {"codeword_input": True, "codeword_output": True} | layout
        self._packed = bool(layout.get("packed"))
        self._decoder = _core.Decoder(self.code._code, rest, link, layout, device, threads)

    def decode(self, llrs: object, *, soft: bool | Literal["fixed"] = False, syndromes: object = None) -> Decoded:
        """Decodes LLRs of shape (..., E) for a link, and otherwise (..., n), with 0 for a punctured bit.

        int8 LLRs are taken as they are, and any others as float32. A contiguous CUDA tensor of either type (PyTorch,
        CuPy, JAX) is decoded where it lies, with no copy to the host. `soft="fixed"` gives the integer posteriors of
        precision i8. With `syndromes`, of shape (..., m), it looks for words x with H x equal to those.
        """
        inputs, outputs = self._decoder.lengths()
        frames = Frames(llrs, "float32", inputs, "LLRs")
        targets = None if syndromes is None else Frames(syndromes, "uint8", self.code.m, "syndromes")
        if targets and not targets.lies_beside(frames):
            raise _core.UsageError("there must be a syndrome for each frame of LLRs, on the same device")
        bits = frames.output("uint8", _bytes_of(outputs, self._packed))
        converged, iterations = frames.output("bool"), frames.output("int32")
        posteriors = frames.output("int8" if soft == "fixed" else "float32", outputs) if soft else None
        floats, integers = (None, posteriors) if soft == "fixed" else (posteriors, None)
        if not frames.empty:
            wanted = targets.data if targets else None
            self._decoder.decode(frames.data, wanted, bits, floats, integers, iterations, converged)
        return Decoded(*map(frames.result, (bits, converged, iterations, posteriors)))

    def __reduce__(self) -> tuple[Any, ...]:
        encoder, options = self._arguments
        return _made, (type(self), encoder or self.code, options)


def decode(
    code: object,
    llrs: object,
    *,
    soft: bool | Literal["fixed"] = False,
    syndromes: object = None,
    device: str = "auto",
    threads: int = 0,
    **options: Unpack[ReceiverOptions],
) -> Decoded:
    """Decodes one batch; see Decoder."""
    return Decoder(code, device=device, threads=threads, **options).decode(llrs, soft=soft, syndromes=syndromes)


def _bytes_of(bits: int, packed: bool) -> int:
    return -(-bits // 8) if packed else bits


def _made(kind: type, code: object, options: dict[str, Any]) -> object:
    return kind(code, **options)
