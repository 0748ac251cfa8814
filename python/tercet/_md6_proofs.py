"""Inside one file: tree files, damaged stretches and range proofs, all against the ordinary MD6 digest.

The keywords are those of `md6`. Where there is a trusted `digest`, `digest_bits` is by default four times its digits.
A proof or tree file that is changed, cut or lengthened raises InputError.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from . import _core
from ._md6 import HashOptions, file_path, job_arguments

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, StrOrBytesPath
    from typing_extensions import Unpack


class Md6Damage(NamedTuple):
    """A stretch of a copy. Its `kind` is "changed", "unreadable", "missing" or "extra"."""

    offset: int
    length: int
    kind: str


def _require_counts(**counts: int) -> None:
    for name, count in counts.items():
        if not 0 <= count < 2**64:
            raise _core.UsageError(f"{name} must be 0 to 2**64 - 1, not {count}")


def md6_write_tree(
    path: StrOrBytesPath, tree: StrOrBytesPath, *, group_size: int = 0, **options: Unpack[HashOptions]
) -> str:
    """`md6_file`, which also saves a tree file. `group_size` is 2 KiB, 8 KiB, ... 32 MiB; 0 means 512 KiB."""
    _require_counts(group_size=group_size)
    return _core.md6_write_tree(file_path(path), file_path(tree), group_size, *job_arguments(**options)).hex()


def md6_locate(
    path: StrOrBytesPath, tree: StrOrBytesPath, digest: str, **options: Unpack[HashOptions]
) -> list[Md6Damage]:
    """The damaged stretches of a copy of the file that has this tree file and digest; none if it is intact."""
    trusted = _core.md6_parse_digest(digest, options.get("digest_bits"))
    stretches = _core.md6_locate(file_path(path), file_path(tree), trusted, *job_arguments(**options))
    return [Md6Damage(*stretch) for stretch in stretches]


def md6_prove(
    path: StrOrBytesPath,
    offset: int,
    length: int,
    *,
    tree: StrOrBytesPath | None = None,
    **options: Unpack[HashOptions],
) -> bytes:
    """A proof that holds these bytes of a file. With a tree file, only the groups that it needs are read."""
    _require_counts(offset=offset, length=length)
    return _core.md6_prove(file_path(path), offset, length, file_path(tree or ""), *job_arguments(**options))


def md6_verify_proof(
    proof: ReadableBuffer, digest: str, offset: int, length: int, **options: Unpack[HashOptions]
) -> bytes:
    """These bytes of the file that has this digest, from a proof that need not be trusted."""
    _require_counts(offset=offset, length=length)
    trusted = _core.md6_parse_digest(digest, options.get("digest_bits"))
    frozen = proof if isinstance(proof, bytes) else memoryview(proof).tobytes()
    return _core.md6_verify_proof(frozen, trusted, offset, length, *job_arguments(**options))
