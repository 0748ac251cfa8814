"""Batches of frames, in NumPy arrays or in another framework's CUDA memory."""

import importlib
import inspect
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from .. import _core

_DLPACK_CUDA = 2
_LEGACY_DEFAULT_STREAM = 1


class Frames:
    """The input of a call, checked; it also makes the call's outputs, in the same place and framework."""

    def __init__(self, array: object, dtype: str, length: int, what: str, *, packed: bool = False) -> None:
        """`dtype` float32 lets int8 through too. Packed frames have `length` bits in their bytes."""
        source: Any = array
        kind, index = source.__dlpack_device__() if hasattr(source, "__dlpack_device__") else (0, 0)
        self._device: int = index
        if dtype == "float32" and str(getattr(source, "dtype", "")).rpartition(".")[2] == "int8":
            dtype = "int8"
        length = -(-length // 8) if packed else length
        self._framework = None
        if kind == _DLPACK_CUDA:
            if not str(source.dtype).endswith(dtype):
                raise _core.UsageError(f"{what} on a GPU must be {dtype}, not {source.dtype}")
            self._framework = _framework_of(source)
        else:
            source = _on_host(source, dtype, what, 255 if packed else 1)
        if source.ndim == 0 or source.shape[-1] != length:
            raise _core.UsageError(f"{what} must have {length} values on the last axis; the shape is {source.shape}")
        self._batch = tuple(source.shape[:-1])
        self.empty = 0 in self._batch
        # The producer makes the default stream wait for its own work, and the library waits for the default stream.
        with self._on_own_card():
            self.data: Any = source.__dlpack__(stream=_LEGACY_DEFAULT_STREAM) if self._framework else source

    def _on_own_card(self) -> AbstractContextManager[object]:
        """PyTorch exports only from the current card, and CuPy orders its streams there."""
        cuda = getattr(self._framework, "cuda", None)
        # Both have both names: PyTorch's `Device` is a type alias, and CuPy's `device` a module.
        switches: list[Any] = [getattr(cuda, name, None) for name in ("device", "Device")]
        switch: Any = next(filter(inspect.isclass, switches), nullcontext)
        context: AbstractContextManager[object] = switch(self._device)
        return context

    def lies_beside(self, other: "Frames") -> bool:
        """Whether it has as many frames, in the same place."""
        return (self._batch, self._device, not self._framework) == (other._batch, other._device, not other._framework)

    def output(self, dtype: str, *tail: int) -> Any:  # noqa: ANN401
        """An array for the library to fill, with `tail` in place of the input's last axis."""
        if self._framework:
            return _core.empty_on_cuda(self._device, self._batch + tail, dtype)
        return np.empty(self._batch + tail, dtype)

    def result(self, output: object) -> Any:  # noqa: ANN401
        """A filled output, as the caller's kind of array."""
        with self._on_own_card():
            return self._framework.from_dlpack(output) if self._framework and output is not None else output


def _framework_of(array: Any) -> Any:  # noqa: ANN401
    if hasattr(array, "__array_namespace__"):
        return array.__array_namespace__()
    # PyTorch and CuPy: the package of the first class that exports, whatever subclass a user has made.
    defining = next(cls for cls in reversed(type(array).__mro__) if "__dlpack__" in vars(cls))
    return importlib.import_module(defining.__module__.partition(".")[0])


def _on_host(array: object, dtype: str, what: str, largest: int) -> np.ndarray[Any, Any]:
    values = np.asarray(array)
    if values.dtype.kind not in "biuf":
        raise _core.UsageError(f"{what} must be real numbers, not {values.dtype}")
    # A cast alone would turn 256 or 0.5 into a valid bit.
    if dtype == "uint8" and values.dtype != np.uint8 and not np.isin(values, range(largest + 1)).all():
        raise _core.UsageError(f"{what} must be {'0 or 1' if largest == 1 else 'bytes'}")
    with np.errstate(over="ignore"):
        return np.asarray(values, dtype, order="C")
