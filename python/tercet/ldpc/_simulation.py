"""Monte-Carlo error rates."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ._code import Code
from ._options import SimulationOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack

Record = dict[str, Any]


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
) -> list[Record]:
    """One record for each point, with the fields of `tercet ldpc sim --json`; `pandas.DataFrame` takes the list.

    `code` is a Code, anything that Code takes, or "nr" with `info_bits` and `sent_bits`. The points are values of
    `ebn0` or `esn0` in dB, or of `probability` for the BSC and BEC. `progress` gets the running point's record as its
    counts grow, and once more when it ends; an exception from it stops the run.
    """
    axes = {"ebn0_db": ebn0, "esn0_db": esn0, "probability": probability}
    given = [axis for axis, points in axes.items() if points is not None]
    if len(given) != 1:
        raise _core.UsageError("give one of ebn0, esn0 and probability")
    if isinstance(code, str) and code.lower() == "nr":
        if "info_bits" not in options or "sent_bits" not in options:
            raise _core.UsageError('the code "nr" needs info_bits and sent_bits')
        code = Code.nr(options["info_bits"], options["sent_bits"])
    # Rounded, so that the 0.30000000000000004 of numpy.arange is the point 0.3, with that point's noise.
    points = [float(f"{value:.12g}") for value in np.asarray(axes[given[0]], float).ravel()]
    on_point = None if progress is None else lambda record: progress(dict(record))
    records = _core.simulate(Code(code)._code, dict(options, axis=given[0], points=points), on_point, device, threads)
    return [dict(record) for record in records]
