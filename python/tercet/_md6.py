"""MD6 in the shape of hashlib."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING

from . import _core

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class md6:
    """An MD6 hash object, as those of hashlib: `hashlib.file_digest(file, tercet.md6)` works.

    `digest_bits` is MD6's d (1 to 512), `levels` its L (0 to 64), `rounds` its r (0 to 255; by default 40 + d / 4,
    and at least 80 with a key), and `key` has up to 64 bytes. MD6 was a SHA-3 candidate; it is not a standard.
    """

    block_size = 512

    def __init__(
        self,
        data: ReadableBuffer = b"",
        *,
        digest_bits: int = 256,
        key: bytes = b"",
        levels: int = 64,
        rounds: int | None = None,
        device: str = "auto",
        threads: int = 0,
        usedforsecurity: bool = True,
    ) -> None:
        parameters = _core.Md6Parameters(digest_bits, levels, rounds, memoryview(key).tobytes())
        self.name = parameters.name.lower()
        self.digest_size = (digest_bits + 7) // 8
        self._hasher = _core.Md6Hasher(parameters, device, threads)
        self._lock = threading.Lock()
        self.update(data)

    def update(self, data: ReadableBuffer, /) -> None:
        """Appends the bytes of a contiguous buffer."""
        if isinstance(data, str):
            raise TypeError("Strings must be encoded before hashing")
        view = memoryview(data)
        if view.nbytes > 0:
            with self._lock:
                self._hasher.update(view.cast("B"))

    def digest(self) -> bytes:
        """The digest of the data so far. More may follow."""
        with self._lock:
            return self._hasher.digest().raw()

    def hexdigest(self) -> str:
        """The digest as ceil(d / 4) hexadecimal digits."""
        with self._lock:
            return self._hasher.digest().hex()

    def copy(self) -> md6:
        """An object that goes on by itself from the same point."""
        twin = object.__new__(type(self))
        with self._lock:
            vars(twin).update(vars(self), _hasher=self._hasher.copy(), _lock=threading.Lock())
        return twin

    __copy__ = copy


def md6_file(
    path: str | os.PathLike[str],
    *,
    digest_bits: int = 256,
    key: bytes = b"",
    levels: int = 64,
    rounds: int | None = None,
    device: str = "auto",
    threads: int = 0,
) -> str:
    """The hexadecimal digest of a file, read and hashed on all threads, as `tercet md6` does."""
    parameters = _core.Md6Parameters(digest_bits, levels, rounds, memoryview(key).tobytes())
    return _core.md6_file(os.path.abspath(path) if os.fspath(path) == "-" else path, parameters, device, threads).hex()
