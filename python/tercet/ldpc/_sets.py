"""Light codewords and small trapping sets. An (a,b) set is a columns of H that leave b checks odd."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from .. import _core
from ._code import Code
from ._results import Svg


class SetOrbit(NamedTuple):
    """A set and its cyclic shifts."""

    columns: list[int]
    """Rising. Of all the shifts, the first in lexical order."""
    shifts: int
    """Those by 0 to `shifts` - 1 are distinct."""


class SetClass(NamedTuple):
    """The sets of `a` columns with `b` odd checks."""

    a: int
    b: int
    count: int  # type: ignore[assignment]  # the command's name for it, which hides tuple.count
    """Of sets, with all their shifts."""
    orbits: int
    exhaustive: bool
    """Otherwise the counts are lower bounds."""
    listed: list[SetOrbit]


class Sets(NamedTuple):
    """What a search found."""

    classes: list[SetClass]
    """Those that are not empty, by a and then b. `pandas.DataFrame` takes the list."""
    circulant_size: int
    """1 if H is not quasi-cyclic."""
    exhaustive_size: int
    """No set of up to this many columns was missed."""
    trials: int
    """The information sets that Stern's search tried."""
    ended_by: str
    """One of "finished", "seconds" and "memory"."""
    seconds: float


def find_sets(
    code: object,
    kind: Literal["leafless", "elementary", "codeword"] = "leafless",
    *,
    max_size: int,
    max_odd: int | None = None,
    seconds: float | None = None,
    exhaustive: bool = False,
    seed: int = 1,
    max_listed: int = 1000,
    progress: Callable[[str, float, float], None] | None = None,
    threads: int = 0,
) -> Sets:
    """Counts and lists sets by class, as `tercet ldpc sets` does; the keywords are its options.

    `code` is a Code, or anything that Code takes. `progress` gets a unit, how many are done, and their total or 0; an
    exception from it stops the search.
    """
    classes, *rest = _core.find_sets(
        Code(code)._code, kind, max_size, max_odd, seconds, exhaustive, seed, max_listed, progress, threads
    )
    listed = [SetClass(*fields[:5], [SetOrbit(*orbit) for orbit in fields[5]]) for fields in classes]
    return Sets._make([listed, *rest])


def shift_set(columns: Iterable[int], shift: int, circulant_size: int) -> list[int]:
    """The columns, each moved `shift` places within its block, rising."""
    if circulant_size < 1:
        raise _core.UsageError("the size of a circulant is at least 1")
    return _core.shift_set(_column_list(columns), shift % circulant_size, circulant_size)


def odd_checks(code: object, columns: Iterable[int]) -> list[int]:
    """The checks that these columns leave odd, rising."""
    return _core.odd_checks(Code(code)._code, _column_list(columns))


def set_svg(code: object, columns: Iterable[int], output: str | os.PathLike[str] | None = None) -> Svg:
    """A drawing of any columns with their checks, such as the `wrong_columns` of a replay. A notebook shows it."""
    return Svg(_core.set_svg(Code(code)._code, _column_list(columns), output))


def _column_list(columns: Iterable[int]) -> list[int]:
    numbers = [operator.index(column) for column in columns]
    for number in numbers:
        if not 0 <= number < 2**32:
            raise _core.UsageError(f"{number} is no column")
    return numbers
