"""MD6 hashing, LDPC codes and Mersenne trial factoring, on CPUs and GPUs.

Whatever computes takes `device` ("auto", "all", "reference", "cpu", "cuda[:N]", "opencl[:N]" or a comma list) and
`threads` (0: all), releases the GIL, and can be stopped with Ctrl-C.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import _core, mersenne
from ._core import Device, DeviceError, Error, InputError, UsageError, devices
from ._md6 import md6, md6_batch, md6_file, md6_files
from ._md6_lists import Md6Finding, Md6Report, md6_audit, md6_check, md6_update, md6_write_list
from ._md6_proofs import Md6Damage, md6_locate, md6_prove, md6_verify_proof, md6_write_tree

if TYPE_CHECKING:
    from . import ldpc
else:

    def __getattr__(name: str) -> ModuleType:
        # Only tercet.ldpc needs NumPy, which is slow to import.
        if name == "ldpc":
            return importlib.import_module(".ldpc", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__version__ = _core.version()
__all__ = [
    "Device",
    "DeviceError",
    "Error",
    "InputError",
    "Md6Damage",
    "Md6Finding",
    "Md6Report",
    "UsageError",
    "devices",
    "ldpc",
    "md6",
    "md6_audit",
    "md6_batch",
    "md6_check",
    "md6_file",
    "md6_files",
    "md6_locate",
    "md6_prove",
    "md6_update",
    "md6_verify_proof",
    "md6_write_list",
    "md6_write_tree",
    "mersenne",
]
