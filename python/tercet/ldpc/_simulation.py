"""Monte-Carlo error rates."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ._code import with_link
from ._link import Link, links, simulated
from ._options import SimulationOptions
from ._results import Record, Results

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Threshold(NamedTuple):
    """Where the FER meets its target, with a 95% interval, in dB or as a probability."""

    value: float
    low: float
    high: float
    results: Results
    """The points that the search took."""


class Replay(NamedTuple):
    """One frame of a simulation. The first four have an entry for each column."""

    codeword: NDArray[np.uint8]
    llrs: NDArray[np.float32]
    """From the channel, before any quantising."""
    decisions: NDArray[np.uint8]
    posteriors: NDArray[np.float32]
    wrong_columns: list[int]
    unsatisfied_checks: list[int]
    bit_errors: int
    """Among the information bits."""
    iterations: int
    converged: bool


def simulate(
    code: object,
    ebn0: ArrayLike | None = None,
    *,
    esn0: ArrayLike | None = None,
    probability: ArrayLike | None = None,
    progress: Callable[[Record], None] | None = None,
    device: str = "auto",
    threads: int = 0,
    **options: Unpack[SimulationOptions],
) -> Results:
    """One record for each point, with the fields of `tercet ldpc sim --json`; `pandas.DataFrame` takes the list.

    `code` is a Code, anything that Code takes, "nr" with `info_bits` and `sent_bits`, a Link, or a link's name with
    its options. The points are values of
    `ebn0` or `esn0` in dB, or of `probability` for the BSC and BEC. `progress` gets the running point's record as its
    counts grow, and once more when it ends; an exception from it stops the run. `output` names a result file, which is
    saved as the run goes, and carried on if it exists.
    """
    matrix, values = _request(code, options, ebn0, esn0, probability)
    return Results(_core.simulate(matrix, values, _on_record(progress), device, threads))


def find_threshold(
    code: object,
    target_fer: float,
    ebn0: float | None = None,
    *,
    esn0: float | None = None,
    probability: float | None = None,
    progress: Callable[[Record], None] | None = None,
    device: str = "auto",
    threads: int = 0,
    **options: Unpack[SimulationOptions],
) -> Threshold:
    """Searches for the point at which the FER is `target_fer`. `errors` sets the precision; the rest is as in simulate.

    A point, if one is given, chooses the start and the axis, which is otherwise Eb/N0 or the channel's probability.
    """
    start: list[ArrayLike | None] = [ebn0, esn0, probability]
    if ebn0 is None and esn0 is None and probability is None:
        start = [None, None, ()] if str(options.get("channel")).lower() in ("bsc", "bec") else [(), None, None]
    matrix, values = _request(code, options, *start)
    value, low, high, run = _core.find_threshold(matrix, values, target_fer, _on_record(progress), device, threads)
    return Threshold(value, low, high, Results(run))


def replay(
    code: object,
    frame: int,
    ebn0: float | None = None,
    *,
    esn0: float | None = None,
    probability: float | None = None,
    device: str = "auto",
    threads: int = 0,
    **options: Unpack[SimulationOptions],
) -> Replay:
    """Runs one frame of one point again. Give the options of the run, and the kind of device that it had."""
    matrix, values = _request(code, options, ebn0, esn0, probability)
    return _frame(_core.replay(matrix, values, frame, device, threads))


def _frame(done: _core.Replay) -> Replay:
    return Replay(
        np.array(done.codeword, np.uint8),
        np.array(done.llrs, np.float32),
        np.array(done.decisions, np.uint8),
        np.array(done.posteriors, np.float32),
        done.wrong_columns,
        done.unsatisfied_checks,
        done.bit_errors,
        done.iterations,
        done.converged,
    )


def _request(
    code: object, options: Mapping[str, Any], *points_by_axis: ArrayLike | None
) -> tuple[_core.Code, dict[str, Any]]:
    axes = zip(("ebn0_db", "esn0_db", "probability"), points_by_axis, strict=True)
    given = [(axis, points) for axis, points in axes if points is not None]
    if len(given) != 1:
        raise _core.UsageError("give one of ebn0, esn0 and probability")
    if isinstance(code, Link) or (isinstance(code, str) and code.lower() in links()):
        matrix, values = simulated(code, options)
    else:
        matrix, values = with_link(code, options)
    # Rounded, so that the 0.30000000000000004 of numpy.arange is the point 0.3, with that point's noise.
    points = [float(f"{value:.12g}") for value in np.asarray(given[0][1], float).ravel()]
    return matrix._code, dict(values, axis=given[0][0], points=points)


def _on_record(progress: Callable[[Record], None] | None) -> Callable[[Any], None] | None:
    return None if progress is None else lambda record: progress(dict(record))
