"""MD6 digests: in the shape of hashlib, of files, and of many messages at once."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING, TypedDict

from . import _core

if TYPE_CHECKING:
    from collections.abc import Iterable

    from _typeshed import ReadableBuffer, StrOrBytesPath
    from typing_extensions import Unpack


class HashOptions(TypedDict, total=False):
    """The keywords of `md6`."""

    digest_bits: int
    key: bytes
    levels: int
    rounds: int | None
    device: str
    threads: int


def job_arguments(
    *,
    digest_bits: int = 256,
    key: bytes = b"",
    levels: int = 64,
    rounds: int | None = None,
    device: str = "auto",
    threads: int = 0,
) -> tuple[_core.Md6Parameters, str, int]:
    return _core.Md6Parameters(digest_bits, levels, rounds, memoryview(key).tobytes()), device, threads


def file_path(path: StrOrBytesPath) -> str:
    """To the library, "-" would be standard input or output."""
    text = os.fsdecode(path)
    if "\0" in text:
        raise ValueError("embedded null byte")
    return "./-" if text == "-" else text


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
    path: StrOrBytesPath,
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
    return _core.md6_file(file_path(path), parameters, device, threads).hex()


def md6_files(paths: Iterable[StrOrBytesPath], **options: Unpack[HashOptions]) -> list[str | Exception]:
    """For each path its hexadecimal digest, or the exception that `md6_file` would raise.

    Small files are hashed side by side. The keywords are those of `md6`.
    """
    if isinstance(paths, str | bytes):
        raise TypeError("paths must be several paths, not one")

    def error(number: int, message: str) -> Exception:
        return OSError(number, message) if number else _core.InputError(message)

    rows = _core.md6_files([file_path(path) for path in paths], *job_arguments(**options))
    return [digest or error(number, os.fsdecode(message)) for digest, number, message in rows]


def md6_batch(messages: Iterable[ReadableBuffer], **options: Unpack[HashOptions]) -> list[str]:
    """The hexadecimal digest of each message. Small ones share the SIMD lanes or the GPU; the keywords are `md6`'s."""
    return _core.md6_batch(messages, *job_arguments(**options))
