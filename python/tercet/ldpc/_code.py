"""Codes and their encoders."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ._frames import Frames


def codes() -> list[str]:
    """The names of the built-in codes."""
    return _core.standard_codes()


class GraphSummary(NamedTuple):
    """Properties of a code's Tanner graph."""

    column_degrees: dict[int, int]
    """How many columns have each degree."""
    row_degrees: dict[int, int]
    girth: int | None
    """The length of the shortest cycle, if there is any."""
    cycles4: int


class Code:
    """A code, given by its parity-check matrix H of `m` rows and `n` columns.

    `source` is the name of a built-in code, the path of a matrix file, or H itself, as a NumPy array or a SciPy sparse
    matrix of zeros and ones. `punctured` replaces the list of the columns that are never sent. `transposed` and
    `row_lists` say how to read a file, as the command's options do.
    """

    def __init__(
        self,
        source: object,
        *,
        punctured: Sequence[int] | None = None,
        transposed: bool | None = None,
        row_lists: Literal[0, 1] | None = None,
    ) -> None:
        if isinstance(source, str | os.PathLike):
            code = _core.load_code(source, transposed, row_lists)
        elif transposed is not None or row_lists is not None:
            raise _core.UsageError("transposed and row_lists are for matrix files")
        elif isinstance(source, Code):
            code = source._code
        elif isinstance(source, _core.Code):
            code = source
        else:
            code = _from_matrix(source)
        self._code: _core.Code = code if punctured is None else code.with_punctured(list(punctured))
        self._link: dict[str, Any] = source._link if isinstance(source, Code) else {}

    @staticmethod
    def nr(info_bits: int, sent_bits: int) -> Code:
        """The 5G NR base graph and lifting for K information bits, CRC included, sent as E bits.

        It keeps K and E, as the defaults of `simulate` and `Encoder`.
        """
        return with_link("nr", {"info_bits": info_bits, "sent_bits": sent_bits})[0]

    @staticmethod
    def regular(n: int, column_degree: int, row_degree: int, *, seed: int = 1) -> Code:
        """The random regular code of `tercet ldpc make regular`."""
        return Code(_core.make_regular(n, column_degree, row_degree, seed))

    @staticmethod
    def peg(
        n: int, m: int, degrees: int | Mapping[int, float], *, edge_perspective: bool = False, seed: int = 1
    ) -> Code:
        """The code of `tercet ldpc make peg`, by progressive edge growth.

        `degrees` is one for all columns, or the share of the columns (or of the edges) that has each.
        """
        shares = dict(degrees) if isinstance(degrees, Mapping) else {degrees: 1.0}
        return Code(_core.make_peg(n, m, shares, edge_perspective, seed))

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

    def save(self, path: str | os.PathLike[str], format: Literal["alist", "qc", "mtx"] | None = None) -> None:
        """Writes a matrix file, by default in the format of its extension, or else as an alist."""
        _core.save_matrix(self._code, path, format)

    def graph(self) -> GraphSummary:
        """Degrees, girth and 4-cycles."""
        return GraphSummary(*_core.summarize_graph(self._code))

    def svg(self) -> str:
        """A picture of H."""
        return _core.matrix_svg(self._code)

    def encode(self, messages: object) -> Any:  # noqa: ANN401
        """Codewords of shape (..., n) and type uint8, for messages of shape (..., k).

        A contiguous uint8 CUDA tensor (PyTorch, CuPy, JAX) is encoded where it lies, and gives a tensor of its kind.
        """
        frames = Frames(messages, "uint8", self.k, "messages")
        codewords = frames.output("uint8", self.n)
        if not frames.empty:
            self._code.encode(frames.data, codewords)
        return frames.result(codewords)

    def __getstate__(self) -> dict[str, Any]:
        code = self._code
        rows = None if _core.is_standard(code) else (self.n, code.row_starts().copy(), code.row_columns().copy())
        return vars(self) | {"_code": (self.name, rows, self.punctured.tolist())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        name, rows, punctured = state["_code"]
        code = _core.load_code(name, None, None) if rows is None else _from_rows(rows[0], rows[1], rows[2], name)
        vars(self).update(
            state, _code=code if code.punctured().tolist() == punctured else code.with_punctured(punctured)
        )

    def __repr__(self) -> str:
        return f"<Code {self.name}: {self.m} x {self.n}>"


def with_link(source: object, options: Mapping[str, Any]) -> tuple[Code, dict[str, Any]]:
    """The code, which may be "nr"; and the options, with the sizes that the code keeps as their defaults."""
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(source, str) and source.lower() == "nr":
        sizes = {name: given.get(name) for name in ("info_bits", "sent_bits")}
        code = Code(_core.Code.nr(dict(sizes)))
        code._link = sizes
    else:
        code = Code(source)
    return code, code._link | given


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
    return _from_rows(matrix.shape[1], starts, columns)


def _from_rows(n: int, starts: NDArray[Any], columns: NDArray[Any], name: str = "matrix") -> _core.Code:
    return _core.code_from_rows(n, starts.astype(np.uint32), columns.astype(np.uint32), name)
