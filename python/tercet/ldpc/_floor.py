"""Frame error rates too low to simulate."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import ArrayLike

from .. import _core
from ._options import FloorOptions
from ._results import Path, Record
from ._simulation import Replay, _frame, _on_record, _request

if TYPE_CHECKING:
    from typing_extensions import Unpack


class FloorClass(NamedTuple):
    """The failures that end with `a` wrong columns and `b` odd checks. Detected ones of over 40 columns have a = 0."""

    a: int
    b: int
    share: float


class Floor(list[Record]):
    """A record for each point, with the fields of `tercet ldpc floor --csv`.

    `fer_high` is None where only "at least `fer_low`" is claimed, and `doubt` then says why. The records are copies.
    """

    def __init__(self, run: _core.FloorResults) -> None:
        super().__init__(dict(record) for record in run.records())
        self._run = run

    @staticmethod
    def load(path: Path) -> Floor:
        """Reads a floor file."""
        return Floor(_core.FloorResults.load(path))

    def save(self, path: Path) -> None:
        """Writes a floor file, which `estimate_floor(..., output=path)` and the command can carry on."""
        self._run.save(path)

    def classes(self, point: int) -> list[FloorClass]:
        """Where the failures end at the point of this index, by falling share of its FER."""
        return [FloorClass(*entry) for entry in self._run.classes(range(len(self))[point])]

    def frame(self, point: int) -> Replay | None:
        """A frame that failed at the point of this index, of a leading class."""
        frame = self._run.frame(range(len(self))[point])
        return None if frame is None else _frame(frame)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_floor, (self._run.text(),)


def _unpickle_floor(text: str) -> Floor:
    return Floor(_core.FloorResults.from_text(text))


def estimate_floor(
    code: object,
    ebn0: ArrayLike | None = None,
    *,
    esn0: ArrayLike | None = None,
    progress: Callable[[Record], None] | None = None,
    device: str = "auto",
    threads: int = 0,
    **options: Unpack[FloorOptions],
) -> Floor:
    """Estimates the FER of a decoder for BPSK or QPSK on AWGN, however low it is. The arguments are as in simulate.

    A point ends at the first of `accuracy`, `seconds` and `runs` that is given; with none, at an accuracy of 0.3 or
    1000 runs.
    """
    if unknown := options.keys() - FloorOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if (ebn0 is None) == (esn0 is None):
        raise _core.UsageError("give one of ebn0 and esn0")
    matrix, values = _request(code, options, ebn0, esn0, None)
    return Floor(_core.estimate_floor(matrix, values, _on_record(progress), device, threads))
