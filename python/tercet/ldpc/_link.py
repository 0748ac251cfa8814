"""The standards' whole coding chains: 5G NR transport blocks, DVB frames, Wi-Fi packets and CCSDS frames."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ._code import Code
from ._decoder import _made
from ._frames import _on_host
from ._options import DecoderOptions, Modulation, StandardOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


def links() -> list[str]:
    """The names of the standard links."""
    return _core.standard_links()


class Link:
    """A transmitter, from a payload to bits and symbols. `name` is one of `links()`.

    `info` has the fields of `tercet ldpc info LINK --json`, and `code` is the code of each block.
    """

    def __init__(self, name: str, **options: Unpack[StandardOptions]) -> None:
        self._take(_core.Link.make(name, dict(options)))

    def _take(self, link: _core.Link) -> None:
        self._link = link
        self.info: dict[str, Any] = dict(link.summary())
        self.code = Code(link.code())
        self.name: str = self.info["name"]
        self.payload_bits: int = self.info["payload_bits"]
        self.sent_bits: int = self.info["sent_bits"]
        self.sent_symbols: int = self.info["sent_symbols"]
        self.blocks: int = self.info["blocks"]

    def encode(self, payloads: ArrayLike) -> NDArray[np.uint8]:
        """The bits as they are mapped, (..., sent_bits), for payloads of shape (..., payload_bits)."""
        frames = _frames(payloads, "uint8", self.payload_bits, "payloads")
        return _shaped(self._link.encode(frames), frames.shape[:-1], self.sent_bits)

    def modulate(self, bits: ArrayLike) -> NDArray[np.complex64]:
        """Symbols of unit mean energy, (..., sent_symbols), for bits of shape (..., sent_bits)."""
        frames = _frames(bits, "uint8", self.sent_bits, "bits")
        return _shaped(self._link.modulate(frames), frames.shape[:-1], self.sent_symbols)

    def demap(
        self, symbols: ArrayLike, n0: float, *, demapper: Literal["exact", "max-log"] = "exact"
    ) -> NDArray[np.float32]:
        """The LLRs of received symbols. `n0` is the variance of the complex noise, so Es/N0 is 1 / n0."""
        frames = _frames(symbols, "complex64", self.sent_symbols, "symbols")
        return _shaped(self._link.demap(frames, n0, demapper), frames.shape[:-1], self.sent_bits)

    def retransmission(
        self,
        redundancy_version: int,
        *,
        modulation: Modulation | None = None,
        sent_bits: int | None = None,
        layers: int | None = None,
    ) -> Link:
        """The link that sends the same 5G transport block again. What is not given stays as it was."""
        link = object.__new__(type(self))
        link._take(self._link.retransmission(redundancy_version, modulation, sent_bits, layers))
        return link

    def __reduce__(self) -> tuple[Any, ...]:
        return _made, (type(self), self.name, dict(self._link.keywords()))

    def __repr__(self) -> str:
        return f"<Link {self.name}: {self.payload_bits} bits sent as {self.sent_bits}>"


class SoftBuffer:
    """What a receiver keeps between transmissions: the sums of the LLRs, and the blocks that have passed their check.

    It holds one frame, or with `frames` an array of that shape.
    """

    def __init__(self, link: Link, frames: int | tuple[int, ...] = ()) -> None:
        self.link = link
        self.shape = frames if isinstance(frames, tuple) else (frames,)
        if any(extent < 0 for extent in self.shape):
            raise _core.UsageError(f"a buffer cannot have the shape {self.shape}")
        self._buffer = _core.SoftBuffer(link._link, math.prod(self.shape))

    def add(self, llrs: ArrayLike, transmission: Link | None = None) -> None:
        """Adds the LLRs of the buffer's own link, or of one of its retransmissions. Give zeros for a frame not sent."""
        link = transmission or self.link
        frames = _frames(llrs, "float32", link.sent_bits, "LLRs")
        if frames.shape[:-1] != self.shape:
            raise _core.UsageError(f"the LLRs must have the shape {(*self.shape, link.sent_bits)}, not {frames.shape}")
        self._buffer.add(link._link, frames)

    def clear(self, frame: int | None = None) -> None:
        """Forgets all the frames, or the one of this flat index, for new data."""
        self._buffer.clear(None if frame is None else range(math.prod(self.shape))[frame])

    @property
    def values(self) -> NDArray[np.float32]:
        """A copy of the sums, (..., blocks, N), without the code's punctured columns."""
        code = self.link.code
        return _shaped(self._buffer.values(), (*self.shape, self.link.blocks), code.n - len(code.punctured))


class DecodedFrames(NamedTuple):
    payloads: NDArray[np.uint8]
    """(..., payload_bits)"""
    passed: NDArray[np.bool_]
    """(...): whether the CRCs hold, the BCH decoder succeeded or, where there is neither, all blocks converged."""
    corrected: NDArray[np.int32]
    """(...): the bits that the BCH decoder mended."""
    blocks_passed: NDArray[np.bool_]
    """(..., blocks), as are the next two."""
    converged: NDArray[np.bool_]
    iterations: NDArray[np.int32]
    """0 for a block that had passed before."""


class LinkDecoder:
    """A link's receiver, from LLRs to payloads and verdicts. The defaults are accurate sum-product."""

    def __init__(
        self, link: Link, *, device: str = "auto", threads: int = 0, **options: Unpack[DecoderOptions]
    ) -> None:
        self.link = link
        self._options = dict(options, device=device, threads=threads)
        self._decoder = _core.LinkDecoder(link._link, dict(options), device, threads)

    def decode(self, received: ArrayLike | SoftBuffer) -> DecodedFrames:
        """Decodes LLRs of shape (..., sent_bits), or those blocks of a SoftBuffer that have not passed yet."""
        if isinstance(received, SoftBuffer):
            shape, arrays = received.shape, self._decoder.decode(np.zeros(0, np.float32), received._buffer)
        else:
            frames = _frames(received, "float32", self.link.sent_bits, "LLRs")
            shape, arrays = frames.shape[:-1], self._decoder.decode(frames, None)
        payloads, passed, corrected, blocks_passed, converged, iterations = arrays
        return DecodedFrames(
            _shaped(payloads, shape, self.link.payload_bits),
            passed.view(bool).reshape(shape),
            corrected.view(np.int32).reshape(shape),
            _shaped(blocks_passed.view(bool), shape, self.link.blocks),
            _shaped(converged.view(bool), shape, self.link.blocks),
            _shaped(iterations.view(np.int32), shape, self.link.blocks),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _made, (type(self), self.link, self._options)


def simulated(link: Link | str, options: Mapping[str, Any]) -> tuple[Code, dict[str, Any]]:
    """The code and the options of a link's simulation."""
    given = {name: value for name, value in options.items() if value is not None}
    name = link if isinstance(link, str) else link.name
    values = given if isinstance(link, str) else dict(link._link.keywords()) | given
    own = {key: value for key, value in values.items() if key in StandardOptions.__annotations__}
    return Code(_core.Link.make(name, own).code()), values | {"link": name}


def _frames(array: object, dtype: str, length: int, what: str) -> NDArray[Any]:
    frames = np.asarray(array, dtype, order="C") if dtype == "complex64" else _on_host(array, dtype, what, 1)
    if frames.ndim == 0 or frames.shape[-1] != length:
        raise _core.UsageError(f"{what} must have {length} values on the last axis; the shape is {frames.shape}")
    return frames


def _shaped(flat: Any, batch: tuple[int, ...], length: int) -> NDArray[Any]:  # noqa: ANN401
    return np.reshape(flat, (*batch, length))
