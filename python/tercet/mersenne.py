"""Trial factoring of Mersenne numbers."""

import operator
from collections.abc import Callable

from . import _core

__all__ = ["factor"]


def factor(
    p: int,
    lo: int,
    hi: int,
    *,
    k_range: tuple[int, int] | None = None,
    kernel: str = "",
    progress: Callable[[float], None] | None = None,
    device: str = "auto",
    threads: int = 0,
) -> list[int]:
    """The prime factors q of 2**p - 1 with 2**lo <= q < 2**hi, ascending; never 2**p - 1 itself.

    `p` is a prime below 2**64, and `hi` at most 120. `k_range`, with both ends counted, narrows the search to those
    q = 2kp + 1. `progress` is called now and then with the fraction that is done.
    """
    window = None if k_range is None else (_decimal(k_range[0]), _decimal(k_range[1]))
    return [int(q) for q in _core.factor(_decimal(p), lo, hi, window, kernel, progress, device, threads)]


def _decimal(number: int) -> str:
    return str(operator.index(number))
