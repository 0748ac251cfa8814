"""Codes and their encoders."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ._frames import Frames


def codes() -> list[str]:
    """The names of the built-in codes."""
    return _core.standard_codes()


class Code:
    """A code, given by its parity-check matrix H of `m` rows and `n` columns.

    `source` is the name of a built-in code, the path of a matrix file, or H itself, as a NumPy array or a SciPy sparse
    matrix of zeros and ones. `punctured` replaces the list of the columns that are never sent.
    """

    def __init__(self, source: object, *, punctured: Sequence[int] | None = None) -> None:
        if isinstance(source, Code):
            code = source._code
        elif isinstance(source, _core.Code):
            code = source
        elif isinstance(source, str | os.PathLike):
            code = _core.Code.load(source)
        else:
            code = _from_matrix(source)
        self._code: _core.Code = code if punctured is None else code.with_punctured(list(punctured))

    @staticmethod
    def nr(info_bits: int, sent_bits: int) -> Code:
        """The 5G NR base graph and lifting for K information bits, CRC included, sent as E bits."""
        return Code(_core.Code.nr(info_bits, sent_bits))

    @property
    def name(self) -> str:
        return self._code.name()

    @property
    def n(self) -> int:
        """Bits of a codeword, punctured ones included."""
        return self._code.n()

    @property
    def m(self) -> int:
        """Checks, dependent ones included."""
        return self._code.m()

    @property
    def k(self) -> int:
        """Information bits: n less the rank of H."""
        return self._code.k()

    @property
    def edges(self) -> int:
        """Ones in H."""
        return self._code.edges()

    @property
    def sha256(self) -> str:
        """The hash of H that `tercet ldpc info` prints."""
        return self._code.sha256()

    @property
    def punctured(self) -> NDArray[np.uint32]:
        """The columns that are never sent."""
        return self._code.punctured()

    @property
    def information_positions(self) -> NDArray[np.uint32]:
        """Where the k message bits stand in a codeword."""
        return self._code.information_positions()

    def to_sparse(self) -> Any:  # noqa: ANN401
        """H as a scipy.sparse.csr_array."""
        from scipy.sparse import csr_array  # type: ignore[import-untyped]

        ones = np.ones(self.edges, np.uint8)
        return csr_array((ones, self._code.row_columns(), self._code.row_starts()), (self.m, self.n), copy=True)

    def encode(self, messages: object) -> Any:  # noqa: ANN401
        """Codewords of shape (..., n) and type uint8, for messages of shape (..., k).

        A contiguous uint8 CUDA tensor (PyTorch, CuPy, JAX) is encoded where it lies, and gives a tensor of its kind.
        """
        frames = Frames(messages, "uint8", self.k, "messages")
        codewords = frames.output("uint8", self.n)
        if not frames.empty:
            self._code.encode(frames.data, codewords)
        return frames.result(codewords)

    def __repr__(self) -> str:
        return f"<Code {self.name}: {self.m} x {self.n}>"


def _from_matrix(matrix: Any) -> _core.Code:  # noqa: ANN401
    sparse = hasattr(matrix, "tocsr")
    matrix = matrix if sparse else np.asarray(matrix)
    if matrix.ndim != 2:
        raise _core.UsageError("a code needs a name, a path, or a matrix with two axes")
    if max(matrix.shape) >= 2**32:
        raise _core.UsageError(f"a matrix of shape {matrix.shape} is too large")
    if sparse:
        matrix = matrix.tocsr(copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        starts, columns, values = matrix.indptr, matrix.indices, matrix.data
    else:
        rows, columns = np.nonzero(matrix)
        starts, values = np.searchsorted(rows, np.arange(len(matrix) + 1)), matrix[rows, columns]
    if (values != 1).any():
        raise _core.UsageError(f"H must hold only zeros and ones, not {values[values != 1][0]}")
    return _core.Code.from_rows(matrix.shape[1], starts.astype(np.uint32), columns.astype(np.uint32))
