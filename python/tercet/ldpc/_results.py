"""The counts of simulations: their files, sums and plots."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from .. import _core

Record = dict[str, Any]
Path = str | os.PathLike[str]


class FailedFrame(NamedTuple):
    """What `replay` needs of a frame, and how it failed."""

    seed: int
    frame: int
    bit_errors: int
    undetected: bool


class Results(list[Record]):
    """A run, or the sum of several: a record for each point, with the fields of `tercet ldpc sim --json`.

    `pandas.DataFrame` takes it. The records are copies: changing them, or the list, changes nothing that is saved,
    merged or plotted.
    """

    def __init__(self, run: _core.Results) -> None:
        super().__init__(dict(record) for record in run.records())
        self._run = run

    @staticmethod
    def load(path: Path) -> Results:
        """Reads a result file."""
        return Results(_core.Results.load(path))

    def save(self, path: Path) -> None:
        """Writes a result file, which `simulate(..., output=path)` and the command can carry on."""
        self._run.save(path)

    def failed_frames(self, point: int) -> list[FailedFrame]:
        """The first 1000 at the point of this index."""
        frames = self._run.failed_frames(range(len(self))[point])
        return [FailedFrame(frame.seed, frame.index, frame.bit_errors, frame.undetected) for frame in frames]

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_results, (self._run.text(), list(self))


def _unpickle_results(text: str, records: list[Record]) -> Results:
    results = Results(_core.Results.from_text(text))
    results[:] = records
    return results


def merge(*runs: Results | Path, output: Path | None = None) -> Results:
    """Adds up runs, or result files, that differ in their seeds only.

    `output` saves the sum. A file that exists is replaced only if the sum holds all of its frames.
    """
    return Results(_core.merge([(run if isinstance(run, Results) else Results.load(run))._run for run in runs], output))


class Svg(str):
    """The text of a picture, which a notebook shows."""

    __slots__ = ()

    def _repr_svg_(self) -> str:
        return str(self)


def plot(
    *sources: Results | Path | Mapping[str, Iterable[float]] | Iterable[Record],
    output: Path | None = None,
    show: Literal["both", "fer", "ber"] = "both",
    title: str | None = None,
    labels: Sequence[str] | None = None,
    uncoded: bool = True,
    capacity: bool = True,
    x_min: float | None = None,
    x_max: float | None = None,
    y_min: float | None = None,
    y_max: float | None = None,
) -> Svg:
    """The picture of `tercet ldpc plot`, which is also saved if `output` is given.

    A source is a Results, a Floor, a file of either, a CSV file, or such a table in memory: a DataFrame, a list of
    records, or a dictionary of columns like `{"ebn0_db": [1, 2], "fer": [0.3, 0.01]}`.
    """
    options = {"title": title, "labels": labels, "uncoded": uncoded, "capacity": capacity}
    options |= {"fer": show in ("both", "fer"), "ber": show in ("both", "ber")}
    frame = {"x_min": x_min, "x_max": x_max, "y_min": y_min, "y_max": y_max}
    drawn = [_drawn(source, f"curve {number}") for number, source in enumerate(sources, 1)]
    return Svg(_core.plot(drawn, {**options, **frame}, output))


def _drawn(source: Any, name: str) -> Any:  # noqa: ANN401
    if hasattr(source, "_run"):  # Results or a Floor
        return source._run
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    if hasattr(source, "keys"):
        headings = list(source)
        rows = list(zip(*(source[heading] for heading in headings), strict=True))
    else:
        records = list(source)
        headings = list(dict.fromkeys(heading for record in records for heading in record))
        rows = [tuple(map(record.get, headings)) for record in records]

    def quoted(cell: object) -> str:
        return '"' + ("" if cell is None else str(cell).replace('"', "")) + '"'

    return name, "\n".join(";".join(map(quoted, row)) for row in [headings, *rows])
