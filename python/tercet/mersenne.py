"""Trial factoring of Mersenne numbers, 2**p - 1, and of Wagstaff numbers, (2**p + 1) // 3."""

import operator
import os
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from . import _core

__all__ = ["Form", "Verification", "factor", "sweep", "verify"]

Form = Literal["mersenne", "wagstaff"]

_CLASS_COUNT = 4620


def factor(
    p: int,
    lo: int,
    hi: int,
    *,
    form: Form = "mersenne",
    k_range: tuple[int, int] | None = None,
    kernel: str = "",
    witnesses: int | None = None,
    audit: str | os.PathLike[str] | None = None,
    gpu_share: float = 1.0,
    progress: Callable[[float], None] | None = None,
    device: str = "auto",
    threads: int = 0,
) -> list[int]:
    """The prime factors q of the number with 2**lo <= q < 2**hi, ascending; never the number itself.

    `p` is a prime below 2**64, and `hi` at most 120. `k_range`, with both ends counted, narrows the search to those
    q = 2kp + 1. A record with about `witnesses` witnesses is appended to the file `audit`, for `verify`. A GPU is busy
    for at most `gpu_share` of the time. `progress` is called now and then with the fraction that is done.
    """
    keywords = _core.SearchKeywords(form, _window(k_range), kernel, witnesses, audit, gpu_share, device, threads)
    ((_, factors),) = _core.factor(_decimal(p), None, lo, hi, keywords, progress)
    return [int(q) for q in factors]


def sweep(
    first: int,
    last: int,
    lo: int,
    hi: int,
    *,
    form: Form = "mersenne",
    k_range: tuple[int, int] | None = None,
    kernel: str = "",
    witnesses: int | None = None,
    audit: str | os.PathLike[str] | None = None,
    gpu_share: float = 1.0,
    progress: Callable[[float], None] | None = None,
    device: str = "auto",
    threads: int = 0,
) -> dict[int, list[int]]:
    """What `factor` gives for each prime exponent from `first` to `last`, both counted, by rising exponent.

    Small jobs are searched many at a time, which is far faster than a loop over `factor`.
    """
    keywords = _core.SearchKeywords(form, _window(k_range), kernel, witnesses, audit, gpu_share, device, threads)
    found = _core.factor(_decimal(first), _decimal(last), lo, hi, keywords, progress)
    return {p: [int(q) for q in factors] for p, factors in found}


class Verification(NamedTuple):
    """The judgement of one line, with the fields of `tercet mersenne verify --json`."""

    line: int
    form: Form
    exponent: int  # this and the bit levels are 0 if the line cannot be read
    bitlo: int
    bithi: int
    verdict: Literal["passed", "partly audited", "not audited", "failed"]
    problems: list[str]
    factor_count: int
    witness_count: int
    expected_witnesses: float
    classes_taken_over: int
    classes_rerun: int


def verify(
    file: str | os.PathLike[str],
    *,
    exponent: int | None = None,
    classes: Iterable[int] | Literal["all"] = (),
    sample: int = 0,
    kernel: str = "",
    device: str = "auto",
    threads: int = 0,
) -> list[Verification]:
    """Checks each line of an audit file, or of a results file against the audit.json.txt beside it.

    `exponent` picks the lines of one exponent. The `classes`, from 0 to 4619, and `sample` more that are drawn at
    random, are searched again and compared exactly. A line that fails raises nothing: look at its `verdict`.
    """
    chosen = list(range(_CLASS_COUNT)) if isinstance(classes, str) and classes == "all" else list(classes)
    if not all(0 <= operator.index(number) < _CLASS_COUNT for number in chosen) or sample < 0:
        raise _core.UsageError("classes must be from 0 to 4619, and sample at least 0")
    wanted = None if exponent is None else _decimal(exponent)
    lines = _core.verify_factoring(file, wanted, chosen, min(sample, _CLASS_COUNT), kernel, device, threads)
    return [Verification(*fields) for fields in lines]


def _window(k_range: tuple[int, int] | None) -> tuple[str, str] | None:
    return None if k_range is None else (_decimal(k_range[0]), _decimal(k_range[1]))


def _decimal(number: int) -> str:
    return str(operator.index(number))
