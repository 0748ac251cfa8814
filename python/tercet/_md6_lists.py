"""MD6 checksum lists of whole folders."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from . import _core
from ._md6 import file_path

if TYPE_CHECKING:
    from collections.abc import Iterable

    from _typeshed import StrOrBytesPath
    from typing_extensions import Unpack

    Names = StrOrBytesPath | Iterable[StrOrBytesPath]


class ListOptions(TypedDict, total=False):
    """The command's options of the same names. A parameter that is given binds every entry of a list."""

    digest_bits: int
    key: bytes
    levels: int
    rounds: int
    directory: StrOrBytesPath
    exclude: Names
    follow_links: bool
    one_file_system: bool
    tag: bool
    zero: bool
    strict: bool
    ignore_missing: bool
    replace_changed: bool
    device: str
    threads: int


class Md6Finding(NamedTuple):
    """`result` is "changed", "missing", "added", "moved", "unreadable", "rejected", or "malformed" for a `line`."""

    name: str
    result: str
    moved_from: str
    reason: str
    line: int


class Md6Report(NamedTuple):
    """True if it has `passed`, as when the command's status is 0. `findings` leaves out the files that are ok."""

    passed: bool
    findings: list[Md6Finding]
    ok: int
    changed: int
    missing: int
    added: int
    moved: int
    unreadable: int
    rejected: int
    malformed: int
    unread: int

    def __bool__(self) -> bool:
        return self.passed


def _encoded(names: Names) -> list[bytes]:
    several = [names] if isinstance(names, str | bytes | os.PathLike) else names
    return [os.fsencode(file_path(name)) for name in several]


def _job_arguments(options: ListOptions) -> tuple[_core.Md6ListOptions, str, int]:
    if unknown := options.keys() - ListOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    core_options = _core.Md6ListOptions(
        options.get("digest_bits"),
        options.get("levels"),
        options.get("rounds"),
        memoryview(options["key"]).tobytes() if "key" in options else None,
        _encoded(options.get("directory", ""))[0],
        _encoded(options.get("exclude", ())),
        options.get("follow_links", False),
        options.get("one_file_system", False),
        options.get("tag", False),
        options.get("zero", False),
        options.get("strict", False),
        options.get("ignore_missing", False),
        options.get("replace_changed", False),
    )
    return core_options, options.get("device", "auto"), options.get("threads", 0)


def _report(summary: _core.Md6ListSummary, found: list[_core.Md6Finding]) -> Md6Report:
    findings = [
        Md6Finding(os.fsdecode(name), result, os.fsdecode(moved_from), os.fsdecode(reason), line)
        for name, result, moved_from, reason, line in (finding.fields() for finding in found)
    ]
    return Md6Report(summary.passed, findings, *summary.counts())


def md6_write_list(checksum_list: StrOrBytesPath, names: Names, **options: Unpack[ListOptions]) -> Md6Report:
    """Lists a file or folder, or several, as `tercet md6 -R NAMES -o LIST` does."""
    return _report(*_core.md6_write_list(file_path(checksum_list), _encoded(names), *_job_arguments(options)))


def md6_check(checksum_list: StrOrBytesPath, **options: Unpack[ListOptions]) -> Md6Report:
    """Hashes the files that a list names, as `tercet md6 --check` does."""
    return _report(*_core.md6_check(file_path(checksum_list), *_job_arguments(options)))


def md6_audit(checksum_list: StrOrBytesPath, names: Names, **options: Unpack[ListOptions]) -> Md6Report:
    """Finds the changed, missing, added and moved files of a folder, or of several, as `tercet md6 --audit` does."""
    return _report(*_core.md6_audit(file_path(checksum_list), _encoded(names), *_job_arguments(options)))


def md6_update(checksum_list: StrOrBytesPath, names: Names, **options: Unpack[ListOptions]) -> Md6Report:
    """Adds new files to a list and drops missing ones, as `tercet md6 --update` does. Ctrl-C saves what was hashed."""
    return _report(*_core.md6_update(file_path(checksum_list), _encoded(names), *_job_arguments(options)))
